package admission

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
)

// below draws from 0 to n-1 with coins, which keeps it even and suits gen.Fuzz.
func below(t *rapid.T, n int) int {
	u, span := 0, 1
	for ; span < 4*n; span *= 2 {
		u *= 2
		if rapid.Bool().Draw(t, "") {
			u++
		}
	}
	return u * n / span
}

func pick[T any](t *rapid.T, from ...T) T { return from[below(t, len(from))] }

func oneIn(t *rapid.T, n int) bool { return below(t, n) == n-1 }

// manifestPod adds to a generated pod what only matters before the server has
// seen it, and may then spoil one value.
func manifestPod(t *rapid.T) *corev1.Pod {
	pod := rapid.OneOf(gen.Pod(), gen.BoundPod()).Draw(t, "pod")
	pod.UID, pod.OwnerReferences = "", nil
	spec := &pod.Spec
	if oneIn(t, 3) {
		pod.Namespace = ""
	}
	if oneIn(t, 20) {
		spec.Containers = nil
	}
	spec.HostNetwork, spec.HostUsers = oneIn(t, 5), nil
	for range pick(t, 0, 0, 0, 0, 0, 0, 1, 2) {
		spec.SchedulingGates = append(spec.SchedulingGates, corev1.PodSchedulingGate{Name: pick(t, "a", "example.com/b")})
	}
	if len(spec.SchedulingGates) > 0 && !oneIn(t, 8) {
		spec.NodeName = ""
	}
	for range pick(t, 0, 0, 1, 2) {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
			Key:      pick(t, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable),
			Operator: pick(t, corev1.TolerationOpExists, corev1.TolerationOpEqual),
			Effect:   pick(t, "", corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule),
		})
	}
	for _, list := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			list[i].VolumeMounts, list[i].RestartPolicyRules = nil, nil // admit does not check what node features need
			addLimits(t, &list[i].Resources)
			for j := range list[i].Ports {
				if p := &list[i].Ports[j]; spec.HostNetwork && !oneIn(t, 4) {
					p.ContainerPort, p.HostPort = pick[int32](t, 80, 443, 53), 0
				}
			}
		}
	}
	if oneIn(t, 5) {
		spec.Resources = podLevelResources(t)
	}
	if oneIn(t, 15) {
		spec.OS = &corev1.PodOS{Name: pick(t, corev1.Linux, corev1.Windows)}
	}
	if oneIn(t, 2) {
		parts := []any{
			&pod.Namespace, &pod.Labels, &spec.NodeName, &spec.NodeSelector, &spec.Tolerations, &spec.Affinity,
			&spec.TopologySpreadConstraints, &spec.SchedulingGates, &spec.Overhead, &spec.Resources,
		}
		for i := range spec.Containers {
			parts = append(parts, &spec.Containers[i].Resources, &spec.Containers[i].Ports)
		}
		for i := range spec.InitContainers {
			c := &spec.InitContainers[i]
			parts = append(parts, &c.Resources, &c.Ports, &c.RestartPolicy)
		}
		for _, v := range spec.Volumes {
			parts = append(parts, v.PersistentVolumeClaim)
		}
		spoil(t, parts...)
	}
	return pod
}

// addLimits gives some requests a limit, and turns some into one.
func addLimits(t *rapid.T, r *corev1.ResourceRequirements) {
	if r.Limits != nil || oneIn(t, 3) {
		return
	}
	r.Limits = corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		r.Limits[name] = r.Requests[name].DeepCopy()
		switch below(t, 4) {
		case 1:
			delete(r.Requests, name)
		case 2:
			delete(r.Limits, name)
		case 3:
			limit := r.Limits[name]
			limit.Add(r.Requests[name])
			r.Limits[name] = limit
		}
	}
}

func podLevelResources(t *rapid.T) *corev1.ResourceRequirements {
	list := func() corev1.ResourceList {
		out := corev1.ResourceList{}
		add := func(n int, name corev1.ResourceName, amounts ...string) {
			if oneIn(t, n) {
				out[name] = resource.MustParse(pick(t, amounts...))
			}
		}
		add(2, corev1.ResourceCPU, "4", "4", "8", "4000100u", "200m")
		add(3, corev1.ResourceMemory, "8Gi", "8Gi", "16Gi", "256Mi")
		add(8, "hugepages-2Mi", "64Mi", "64Mi", "2Mi")
		return out
	}
	r := &corev1.ResourceRequirements{Requests: list(), Limits: list()}
	if oneIn(t, 30) {
		r.Claims = []corev1.ResourceClaim{{Name: "a"}}
	}
	return r
}

func manifestNode(t *rapid.T) *corev1.Node {
	node := gen.Node().Draw(t, "node")
	node.UID = ""
	switch status := &node.Status; below(t, 4) {
	case 1:
		status.Capacity, status.Allocatable = status.Allocatable, nil
	case 2:
		status.Capacity, status.Allocatable = status.Allocatable, corev1.ResourceList{}
	case 3:
		status.Capacity = gen.Node().Draw(t, "other").Status.Allocatable
	}
	if oneIn(t, 2) {
		spoil(t, &node.Labels, &node.Spec.Taints, &node.Status.Capacity, &node.Status.Allocatable)
	}
	return node
}

// Each of these is right in some field and wrong in another.
var (
	words = []string{
		"", "a", "A", "a.b", "a_b", "-a", "a-", "a..b", "a b", "a/b", "A/b", "a/b/c", "/a", "é", "a\n", "5", "-5", "007", "+5",
		strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a", 253), strings.Repeat("a", 254),
		"In", "in", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Equal", "metadata.name",
		"NoSchedule", "NoExecute", "PreferNoschedule", "DoNotSchedule", "ScheduleAnyway", "Honor", "SCTP", "tcp", "Always", "always", "Never",
	}
	resourceNames = []string{
		"cpu", "CPU", "memory", "ephemeral-storage", "storage", "pods", "gpu", "example.com/gpu", "example.com/g pu", "kubernetes.io/a",
		"requests.example.com/a", "requests.kubernetes.io/a", "hugepages-1Gi", "hugepages-2Mi", "hugepages-0", "hugepages-x", "hugepages-1m",
		"hugepages-a.com/b", strings.Repeat("a", 244) + "/b", strings.Repeat("a", 245) + "/b", "",
	}
	amounts = []string{"0", "1", "-1", "-1n", "1n", "1500m", "999999u", "2Mi", "3Mi", "1Gi", "1.5Gi", "100", "1e18", "8Ei", "1e30"}
	numbers = []int64{0, 1, -1, 80, 100, 101, 65535, 65536}
)

// spoil changes one value, anywhere under the pointers given.
func spoil(t *rapid.T, parts ...any) {
	var changes []func()
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				walk(v.Elem())
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if v.Field(i).CanSet() {
					walk(v.Field(i))
				}
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
			if v.Len() > 0 {
				changes = append(changes, func() { v.Set(pick(t, v.Slice(1, v.Len()), reflect.Append(v, v.Index(0)))) })
			}
		case reflect.Map:
			changes = append(changes, func() { addEntry(t, v.Addr().Interface()) })
		case reflect.String:
			changes = append(changes, func() { v.SetString(pick(t, words...)) })
		case reflect.Int32, reflect.Int64:
			changes = append(changes, func() { v.SetInt(pick(t, numbers...)) })
		}
	}
	for _, part := range parts {
		walk(reflect.ValueOf(part))
	}
	pick(t, changes...)()
}

func addEntry(t *rapid.T, pointer any) {
	switch m := pointer.(type) {
	case *map[string]string:
		*m = with(*m, pick(t, words...), pick(t, words...))
	case *corev1.ResourceList:
		*m = with(*m, corev1.ResourceName(pick(t, resourceNames...)), resource.MustParse(pick(t, amounts...)))
	}
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	out := map[K]V{}
	maps.Copy(out, m)
	out[key] = value
	return out
}
