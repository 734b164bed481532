package admit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// A Charge is what one object counts for in the ResourceQuotas of its namespace.
// It mirrors the evaluators in pkg/quota/v1/evaluator/core.
type Charge struct {
	usage corev1.ResourceList
	// unstated are the cpu and memory entries that some container leaves out. A
	// quota that limits one of them refuses the pod.
	unstated []corev1.ResourceName
	// scopes are those that the object is in, each with its value if it has one.
	scopes map[corev1.ResourceQuotaScope]string
	// subject are the scopes that this kind of object can be in.
	subject func(corev1.ResourceQuotaScope) bool
}

var one = resource.MustParse("1")

// CountCharge is the charge for one object of a resource, such as "jobs.batch".
func CountCharge(resource string) Charge {
	return Charge{usage: corev1.ResourceList{corev1.ResourceName("count/" + resource): one}}
}

// ClassOf returns the name of a claim's class, or "".
func ClassOf(claim *corev1.PersistentVolumeClaim) string {
	if class, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return class
	}
	return ptr.Deref(claim.Spec.StorageClassName, "")
}

// ClaimCharge is the charge for a claim that has its class filled in.
func ClaimCharge(claim *corev1.PersistentVolumeClaim) Charge {
	c := CountCharge("persistentvolumeclaims")
	prefixes := []corev1.ResourceName{""}
	if class := ClassOf(claim); class != "" {
		prefixes = append(prefixes, corev1.ResourceName(class+".storageclass.storage.k8s.io/"))
	}
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	size.RoundUp(0)
	for _, prefix := range prefixes {
		c.usage[prefix+corev1.ResourcePersistentVolumeClaims], c.usage[prefix+corev1.ResourceRequestsStorage] = one, size
	}
	c.subject = func(scope corev1.ResourceQuotaScope) bool {
		return scope == corev1.ResourceQuotaScopeVolumeAttributesClass
	}
	if class := claim.Spec.VolumeAttributesClassName; class != nil && *class != "" {
		c.scopes = map[corev1.ResourceQuotaScope]string{corev1.ResourceQuotaScopeVolumeAttributesClass: *class}
	}
	return c
}

// PodCharge is the charge for a pod that is admitted and has not finished.
func PodCharge(pod *corev1.Pod) Charge {
	c := CountCharge("pods")
	c.usage[corev1.ResourcePods] = one
	options := helpers.PodResourcesOptions{UseStatusResources: true}
	for name, amount := range helpers.PodRequests(pod, options) {
		if c.usage["requests."+name] = amount; native(name) {
			c.usage[name] = amount
		}
	}
	for name, amount := range helpers.PodLimits(pod, options) {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
			c.usage["limits."+name] = amount
		}
	}
	podLevel, bestEffort := helpers.IsPodLevelResourcesSet(pod), true
	read := func(r *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := entry(r.Requests, name), entry(r.Limits, name)
			bestEffort = bestEffort && request.IsZero() && limit.IsZero()
			if !request.set && !podLevel {
				c.unstated = append(c.unstated, name, "requests."+name)
			}
			if !limit.set && !podLevel {
				c.unstated = append(c.unstated, "limits."+name)
			}
		}
	}
	if podLevel {
		read(pod.Spec.Resources)
	} else {
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			read(&container.Resources)
		}
	}
	c.scopes = podScopes(&pod.Spec, bestEffort)
	c.subject = func(scope corev1.ResourceQuotaScope) bool { return scope == corev1.ResourceQuotaScopePriorityClass }
	return c
}

func podScopes(spec *corev1.PodSpec, bestEffort bool) map[corev1.ResourceQuotaScope]string {
	lifetime, quality := corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeNotBestEffort
	if spec.ActiveDeadlineSeconds != nil {
		lifetime = corev1.ResourceQuotaScopeTerminating
	}
	if bestEffort {
		quality = corev1.ResourceQuotaScopeBestEffort
	}
	scopes := map[corev1.ResourceQuotaScope]string{lifetime: "", quality: ""}
	if spec.PriorityClassName != "" {
		scopes[corev1.ResourceQuotaScopePriorityClass] = spec.PriorityClassName
	}
	if crossesNamespaces(spec.Affinity) {
		scopes[corev1.ResourceQuotaScopeCrossNamespacePodAffinity] = ""
	}
	return scopes
}

func crossesNamespaces(affinity *corev1.Affinity) bool {
	if affinity == nil {
		return false
	}
	crosses := func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }
	weighted := func(t corev1.WeightedPodAffinityTerm) bool { return crosses(t.PodAffinityTerm) }
	return slices.ContainsFunc([]*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)}, func(a *corev1.PodAffinity) bool {
		return a != nil && (slices.ContainsFunc(a.RequiredDuringSchedulingIgnoredDuringExecution, crosses) ||
			slices.ContainsFunc(a.PreferredDuringSchedulingIgnoredDuringExecution, weighted))
	})
}

// within reports whether the object is in every scope of a quota.
func (c Charge) within(spec *corev1.ResourceQuotaSpec) bool {
	for _, scope := range spec.Scopes {
		if _, in := c.scopes[scope]; !in {
			return false
		}
	}
	return spec.ScopeSelector == nil || !slices.ContainsFunc(spec.ScopeSelector.MatchExpressions, func(r corev1.ScopedResourceSelectorRequirement) bool {
		value, in := c.scopes[r.ScopeName]
		switch {
		case c.subject == nil || !c.subject(r.ScopeName) || r.Operator == corev1.ScopeSelectorOpExists:
			return !in
		case r.Operator == corev1.ScopeSelectorOpDoesNotExist:
			return in
		}
		return (in && slices.Contains(r.Values, value)) != (r.Operator == corev1.ScopeSelectorOpIn)
	})
}

// Room returns how many such objects a quota admits beside its status.used, and
// why it refuses the next.
func (c Charge) Room(quota *corev1.ResourceQuota) (n int, refusal func() string) {
	n = math.MaxInt32
	if !c.within(&quota.Spec) {
		return n, nil
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		if slices.Contains(c.unstated, name) {
			return 0, func() string {
				return fmt.Sprintf("the ResourceQuota %q requires every container to set %s", quota.Name, name)
			}
		}
		each, hard := c.usage[name], quota.Spec.Hard[name]
		if each.IsZero() {
			continue
		}
		after := func(count int) *resource.Quantity {
			total := each.DeepCopy()
			total.Mul(int64(count))
			total.Add(quota.Status.Used[name])
			return &total
		}
		if most := sort.Search(n, func(i int) bool { return after(i+1).Cmp(hard) > 0 }); most < n {
			used := after(most)
			n, refusal = most, func() string {
				return fmt.Sprintf("the ResourceQuota %q limits %s to %s; %s is used, and %s more is asked for",
					quota.Name, name, &hard, used, &each)
			}
		}
	}
	return n, refusal
}

// Add counts n such objects in a quota's status.used. With a negative n it takes
// them off.
func (c Charge) Add(quota *corev1.ResourceQuota, n int) {
	if !c.within(&quota.Spec) {
		return
	}
	for name := range quota.Spec.Hard {
		if each, ok := c.usage[name]; ok {
			total := each.DeepCopy()
			total.Mul(int64(n))
			if total.Add(quota.Status.Used[name]); total.Sign() < 0 {
				total.Set(0)
			}
			quota.Status.Used[name] = total
		}
	}
}
