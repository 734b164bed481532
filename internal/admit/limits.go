package admit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// LimitRange returns a copy with the defaults that the server derives: a
// container's limit from the maximum, and its request from that or the minimum.
func LimitRange(manifest *corev1.LimitRange) *corev1.LimitRange {
	limits := &corev1.LimitRange{Spec: *manifest.Spec.DeepCopy()}
	limits.Namespace, limits.Name = manifest.Namespace, manifest.Name
	for i := range limits.Spec.Limits {
		if item := &limits.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			fill(&item.Default, new(bool), item.Max, anyResource)
			fill(&item.DefaultRequest, new(bool), item.Default, anyResource)
			fill(&item.DefaultRequest, new(bool), item.Min, anyResource)
		}
	}
	return limits
}

func anyResource(corev1.ResourceName) bool { return true }

// A Demand is what a Policy reads of a pod. It shares no memory with the pod.
type Demand struct {
	priorityClass, runtimeClass string
	priority                    int32
	preemption                  corev1.PreemptionPolicy
	overhead                    corev1.ResourceList
	containers                  []corev1.ResourceRequirements
	total                       corev1.ResourceRequirements
}

// DemandOf reads a pod that has the defaults of [Pod].
func DemandOf(pod *corev1.Pod) *Demand {
	spec := &pod.Spec
	d := &Demand{
		priorityClass: spec.PriorityClassName, runtimeClass: ptr.Deref(spec.RuntimeClassName, ""),
		priority: ptr.Deref(spec.Priority, 0), preemption: ptr.Deref(spec.PreemptionPolicy, corev1.PreemptLowerPriority),
		overhead: spec.Overhead.DeepCopy(),
	}
	for _, list := range [...][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			d.containers = append(d.containers, *list[i].Resources.DeepCopy())
		}
	}
	if len(d.containers) == 1 && spec.Resources == nil {
		d.total = d.containers[0]
		return d
	}
	d.total.Requests = helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{})
	d.total.Limits = helpers.AggregateContainerLimits(pod, helpers.PodResourcesOptions{})
	if own := spec.Resources; own != nil {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if amount, ok := own.Requests[name]; ok {
				d.total.Requests[name] = amount.DeepCopy()
			}
			if amount, ok := own.Limits[name]; ok {
				d.total.Limits[name] = amount.DeepCopy()
			}
		}
	}
	return d
}

// defaultResources gives containers the defaults that they lack. It reports
// whether it gave any, and whether another LimitRange would have given another.
func (p Policy) defaultResources(spec *corev1.PodSpec) (changed, disputed bool) {
	if len(p.LimitRanges) == 0 {
		return false, false
	}
	give := func(list *corev1.ResourceList, own, defaults corev1.ResourceList) {
		for name, amount := range defaults {
			_, isOwn := own[name]
			if given, ok := (*list)[name]; !ok {
				put(list, new(bool), name, amount)
				changed = true
			} else if !isOwn && !given.Equal(amount) {
				disputed = true
			}
		}
	}
	for _, list := range [...]*[]corev1.Container{&spec.Containers, &spec.InitContainers} {
		own(list, new(bool))
		for i := range *list {
			r := &(*list)[i].Resources
			before := *r
			for item := range p.items(corev1.LimitTypeContainer) {
				give(&r.Requests, before.Requests, item.DefaultRequest)
				give(&r.Limits, before.Limits, item.Default)
			}
		}
	}
	return changed, disputed
}

// items yields the limits of one type, each with its LimitRange.
func (p Policy) items(kind corev1.LimitType) func(func(*corev1.LimitRangeItem, *corev1.LimitRange) bool) {
	return func(yield func(*corev1.LimitRangeItem, *corev1.LimitRange) bool) {
		for _, limits := range p.LimitRanges {
			for i := range limits.Spec.Limits {
				if item := &limits.Spec.Limits[i]; item.Type == kind && !yield(item, limits) {
					return
				}
			}
		}
	}
}

func (p Policy) addsDefaults(d *Demand) bool {
	for item := range p.items(corev1.LimitTypeContainer) {
		for i := range d.containers {
			if lacksAny(d.containers[i].Requests, item.DefaultRequest) || lacksAny(d.containers[i].Limits, item.Default) {
				return true
			}
		}
	}
	return false
}

func lacksAny(list, wanted corev1.ResourceList) bool {
	for name := range wanted {
		if _, ok := list[name]; !ok {
			return true
		}
	}
	return false
}

// A breach is a bound of a LimitRange that is not met. The zero value is none.
type breach struct {
	limitRange *corev1.LimitRange
	kind       corev1.LimitType
	bound      string
	name       corev1.ResourceName
	enforced   resource.Quantity
	have       corev1.ResourceRequirements
}

func (b breach) String() string {
	amount := func(list corev1.ResourceList) string {
		if q, ok := list[b.name]; ok {
			return q.String()
		}
		return "none"
	}
	return fmt.Sprintf("the LimitRange %q sets the %s of %s for a %s at %s; the request is %s and the limit %s",
		b.limitRange.Name, b.bound, b.name, b.kind, b.enforced.String(), amount(b.have.Requests), amount(b.have.Limits))
}

// firstBreach mirrors PodValidateLimitFunc.
func (p Policy) firstBreach(d *Demand) breach {
	for i := range d.containers {
		if b := p.breachOf(corev1.LimitTypeContainer, d.containers[i]); b.limitRange != nil {
			return b
		}
	}
	return p.breachOf(corev1.LimitTypePod, d.total)
}

// ClaimRefusal returns why the LimitRanges refuse a new claim, or "".
func (p Policy) ClaimRefusal(claim *corev1.PersistentVolumeClaim) string {
	size := claim.Spec.Resources.Requests // which both bounds apply to
	if b := p.breachOf(corev1.LimitTypePersistentVolumeClaim, corev1.ResourceRequirements{Requests: size, Limits: size}); b.limitRange != nil {
		return b.String()
	}
	return ""
}

func (p Policy) breachOf(kind corev1.LimitType, r corev1.ResourceRequirements) (first breach) {
	for item, limits := range p.items(kind) {
		for _, bound := range [...]struct {
			name    string
			amounts corev1.ResourceList
			holds   func(request, limit optional, enforced resource.Quantity) bool
		}{{"minimum", item.Min, holdsMinimum}, {"maximum", item.Max, holdsMaximum}, {"largest limit-to-request ratio", item.MaxLimitRequestRatio, holdsRatio}} {
			for name, enforced := range bound.amounts {
				if (first.limitRange == nil || name < first.name) && !bound.holds(entry(r.Requests, name), entry(r.Limits, name), enforced) {
					first = breach{limits, kind, bound.name, name, enforced, r}
				}
			}
		}
	}
	return first
}

// An optional is an amount that may be absent, and is then zero.
type optional struct {
	resource.Quantity
	set bool
}

func entry(list corev1.ResourceList, name corev1.ResourceName) optional {
	amount, set := list[name]
	return optional{amount, set}
}

// whole returns amounts as the server compares them: in thousandths, unless one
// is too large for that.
func whole(request, limit optional, bound resource.Quantity) (r, l, b int64) {
	scale := resource.Milli
	if max(request.Value(), limit.Value(), bound.Value()) > resource.MaxMilliValue {
		scale = 0
	}
	return request.ScaledValue(scale), limit.ScaledValue(scale), bound.ScaledValue(scale)
}

func holdsMinimum(request, limit optional, bound resource.Quantity) bool {
	r, l, least := whole(request, limit, bound)
	return request.set && r >= least && (!limit.set || l >= least)
}

func holdsMaximum(request, limit optional, bound resource.Quantity) bool {
	r, l, most := whole(request, limit, bound)
	return limit.set && max(r, l) <= most
}

// holdsRatio divides floats, as upstream does.
func holdsRatio(request, limit optional, ratio resource.Quantity) bool {
	r, l, _ := whole(request, limit, ratio)
	return r != 0 && l != 0 && float64(l)/float64(r)*1000 <= float64(ratio.MilliValue())
}
