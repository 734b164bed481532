package gen

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
)

const (
	gpu       = "example.com/gpu"
	fpga      = "vendor.io/fpga"
	hugePages = "hugepages-2Mi"
	// The scheduler counts this one, though it is not an extended resource and cannot be ignored.
	battery = "kubernetes.io/battery"
	// It does not count this one at all.
	uncounted = "storage"
)

// resources says how common each resource is, in percent, and its usual amounts.
var resources = []struct {
	name               corev1.ResourceName
	offered, requested float64
	unit, node         int64 // a container asks for a few units; a node has a few times node of them
}{
	{corev1.ResourceCPU, 98, 65, 50, 40},
	{corev1.ResourceMemory, 98, 65, 64 << 20, 48},
	{corev1.ResourceEphemeralStorage, 75, 5, 1 << 30, 12},
	{gpu, 70, 4, 1, 8},
	{fpga, 60, 1.5, 1, 8},
	{hugePages, 70, 2, 2 << 20, 12},
	{battery, 60, 1, 1, 8},
	{uncounted, 5, 1, 1, 1},
}

// quantity is that many millicores of CPU, or whole units of anything else.
func quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.BinarySI)
}

// fraction is less than the scheduler's unit, so it matters when sums are rounded.
func fraction(t *rapid.T) resource.Quantity {
	return resource.MustParse(pick(t, "100u", "600u", "1500u", "400m"))
}

func allocatable(t *rapid.T) corev1.ResourceList {
	list := corev1.ResourceList{}
	if chance(t, 99) {
		list[corev1.ResourcePods] = quantity(corev1.ResourcePods, 110)
	}
	if chance(t, 7) {
		list[corev1.ResourcePods] = quantity(corev1.ResourcePods, int64(below(t, 5)))
	}
	for _, r := range resources {
		if !chance(t, r.offered) {
			continue
		}
		amount := r.unit * r.node * pick[int64](t, 1, 2, 2, 4)
		if chance(t, 15) {
			amount = r.unit*int64(below(t, 128)) + int64(below(t, 2))
		}
		if chance(t, 4) {
			amount = pick(t, 0, 1<<(46+below(t, 11))-int64(below(t, 2)))
		}
		q := quantity(r.name, amount)
		if chance(t, 2) {
			q.Add(fraction(t))
		}
		list[r.name] = q
	}
	return list
}

func requests(t *rapid.T) corev1.ResourceList {
	if !chance(t, 85) {
		return nil
	}
	list := corev1.ResourceList{}
	for _, r := range resources {
		if !chance(t, r.requested) {
			continue
		}
		amount := r.unit * pick[int64](t, 1, 1, 2, 2, 4, 5, 10, 0)
		if chance(t, 12) {
			amount = r.unit * int64(below(t, 32))
		}
		q := quantity(r.name, amount)
		if chance(t, 5) {
			q.Add(fraction(t))
		}
		list[r.name] = q
	}
	return list
}

func port(t *rapid.T) corev1.ContainerPort {
	return corev1.ContainerPort{
		ContainerPort: 8080,
		HostPort:      pick[int32](t, 80, 80, 80, 80, 80, 443, 443, 0),
		Protocol:      pick(t, corev1.ProtocolTCP, corev1.ProtocolTCP, "", corev1.ProtocolUDP),
		HostIP:        pick(t, "", "", "", "0.0.0.0", "10.0.0.1", "10.0.0.1", "10.0.0.2", "::"),
	}
}

func container(t *rapid.T) corev1.Container {
	c := corev1.Container{Ports: some(t, 18, 3, port)}
	c.Resources.Requests = requests(t)
	if chance(t, 5) {
		c.Resources.Limits = requests(t)
	}
	return c
}

func setContainers(t *rapid.T, spec *corev1.PodSpec) {
	spec.Containers = several(t, 20, 3, container)
	for i := range spec.Containers {
		spec.Containers[i].Name = "c" + strconv.Itoa(i)
	}
	if chance(t, 20) {
		spec.InitContainers = several(t, 50, 3, container)
	}
	for i := range spec.InitContainers {
		spec.InitContainers[i].Name = "i" + strconv.Itoa(i)
		if chance(t, 45) {
			spec.InitContainers[i].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
	}
	if chance(t, 10) {
		spec.Resources = &corev1.ResourceRequirements{Requests: requests(t)}
	}
	if chance(t, 8) {
		spec.Overhead = requests(t)
	}
}

// setResize reports resources in the status that differ from the spec's.
func setResize(t *rapid.T, pod *corev1.Pod) {
	pod.Status.ContainerStatuses = statuses(t, pod.Spec.Containers)
	pod.Status.InitContainerStatuses = statuses(t, pod.Spec.InitContainers)
	if pod.Spec.Resources != nil || chance(t, 20) {
		pod.Status.AllocatedResources, pod.Status.Resources = reported(t)
	}
	if chance(t, 50) {
		reason := pick(t, corev1.PodReasonInfeasible, corev1.PodReasonInfeasible, corev1.PodReasonDeferred)
		pending := corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason}
		pod.Status.Conditions = append(pod.Status.Conditions, pending)
	}
}

func statuses(t *rapid.T, containers []corev1.Container) []corev1.ContainerStatus {
	var out []corev1.ContainerStatus
	for i := range containers {
		if chance(t, 80) {
			status := corev1.ContainerStatus{Name: containers[i].Name}
			status.AllocatedResources, status.Resources = reported(t)
			out = append(out, status)
		}
	}
	return out
}

func reported(t *rapid.T) (allocated corev1.ResourceList, actuated *corev1.ResourceRequirements) {
	if chance(t, 80) {
		actuated = &corev1.ResourceRequirements{Requests: requests(t)}
	}
	return requests(t), actuated
}
