package resources

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A Pair is millicores and bytes of memory. It is a plain value.
type Pair struct{ CPU, Memory int64 }

// A Usage is what a pod takes of a node, besides its place among the pods. The
// zero value takes nothing. It is immutable.
type Usage struct {
	Plain  Pair
	Padded Pair     // with stand-ins for absent requests, for LeastAllocated
	Others []Amount // by name
}

// A Request is what a pod asks for. It is immutable.
type Request struct {
	// Wanted has the spec's requests. Its Padded leaves out pod-level ones,
	// as upstream's LeastAllocated does for the incoming pod.
	Wanted Usage
	// Bound is what the pod is charged on a node, which a resize may make more.
	// BalancedAllocation reads this for the incoming pod too.
	Bound Usage
	// OfContainers is the Others of Wanted without pod-level requests, for NodeResourcesFit.
	OfContainers []Amount

	older *olderUsage // nil if all releases agree on Bound
}

// RequestOf reads the requests of a pod.
func RequestOf(pod *corev1.Pod) (Request, error) {
	r := reader{pod: pod}
	spec := r.containers(fromSpec)
	bound := r.charged(spec)
	ofContainers := spec
	podLevel, set := r.podLevel()
	if set {
		spec.override(&podLevel)
	}
	r.addOverhead(&spec)
	request := Request{Wanted: r.usage(&spec), Bound: r.usage(&bound)}
	if request.OfContainers = request.Wanted.Others; len(podLevel.others) > 0 {
		r.addOverhead(&ofContainers)
		request.OfContainers = r.usage(&ofContainers).Others
	}
	if r.resizing(&request) {
		request.older = r.older()
	}
	return request, r.err
}

// A reader adds up the resources of a pod, and keeps the first error.
type reader struct {
	pod        *corev1.Pod
	infeasible bool
	err        error
}

func (r *reader) read(s *sums, list corev1.ResourceList, path string) {
	if err := s.read(list); err != nil && r.err == nil {
		r.err = fmt.Errorf("%s%w", path, err)
	}
}

func (r *reader) usage(s *sums) Usage {
	u, err := s.usage()
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("spec.containers[*].resources.requests: %w", err)
	}
	return u
}

// charged returns the largest of what is asked for, what the kubelet has set
// aside and what is in force. An infeasible resize asks for nothing.
func (r *reader) charged(spec sums) sums {
	status := &r.pod.Status
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type == corev1.PodResizePending {
			r.infeasible = c.Reason == corev1.PodReasonInfeasible
			break
		}
	}
	total := spec
	if r.infeasible {
		total = sums{}
	}
	if status.AllocatedResources != nil && status.Resources != nil && status.Resources.Requests != nil {
		r.raiseToPodStatus(&total)
	} else if r.infeasible || len(status.ContainerStatuses)+len(status.InitContainerStatuses) > 0 {
		allocated, actuated := r.containers(fromAllocated), r.containers(fromActuated)
		total.raise(&allocated)
		total.raise(&actuated)
	}

	podLevel, set := r.podLevel()
	if set {
		if status.Resources != nil {
			if r.infeasible {
				podLevel = sums{}
			}
			r.raiseToPodStatus(&podLevel)
		}
		total.override(&podLevel)
	}
	r.finish(&total, set)
	return total
}

func (r *reader) finish(total *sums, hasPodLevel bool) {
	r.addOverhead(total)
	if hasPodLevel { // then stand-ins count only for a resource that nothing requests
		total.paddedCPU, total.paddedMemory = total.cpu.or(total.paddedCPU), total.memory.or(total.paddedMemory)
	}
}

func (r *reader) raiseToPodStatus(total *sums) {
	var s sums
	r.read(&s, r.pod.Status.AllocatedResources, "status.allocatedResources")
	total.raise(&s)
	r.read(&s, r.pod.Status.Resources.Requests, "status.resources.requests")
	total.raise(&s)
}

func (r *reader) podLevel() (s sums, set bool) {
	if r.pod.Spec.Resources == nil {
		return s, false
	}
	r.read(&s, r.pod.Spec.Resources.Requests, "spec.resources.requests")
	return s, s.cpu.set || s.memory.set || slices.ContainsFunc(s.others, func(o other) bool { return isHugePages(o.name) })
}

func (r *reader) addOverhead(total *sums) {
	if len(r.pod.Spec.Overhead) > 0 {
		var s sums
		r.read(&s, r.pod.Spec.Overhead, "spec.overhead")
		total.add(&s)
	}
}

// A source is where a container's requests are read.
type source uint8

const (
	fromSpec source = iota
	fromAllocated
	fromActuated
	fromLargest // of the three
)

// containers returns the most that runs at once: all containers and sidecars,
// or one init container with the sidecars started before it.
func (r *reader) containers(from source) (running sums) {
	var one, starting sums
	for i := range r.pod.Spec.InitContainers {
		c := &r.pod.Spec.InitContainers[i]
		r.container(&one, c, from, "initContainers", i)
		if isSidecar(c) {
			running.add(&one)
		} else {
			one.add(&running)
			starting.raise(&one)
		}
	}
	for i := range r.pod.Spec.Containers {
		r.container(&one, &r.pod.Spec.Containers[i], from, "containers", i)
		running.add(&one)
	}
	if len(r.pod.Spec.InitContainers) > 0 {
		running.raise(&starting)
	}
	return running
}

func isSidecar(initContainer *corev1.Container) bool {
	return initContainer.RestartPolicy != nil && *initContainer.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (r *reader) container(s *sums, c *corev1.Container, from source, listName string, i int) {
	list, path := c.Resources.Requests, "spec.%s[%d].resources.requests%w"
	if from == fromAllocated || from == fromActuated {
		const statusPath = "the status of spec.%s[%d]: resources%w"
		switch status := r.statusOf(c.Name); {
		case status != nil && from == fromActuated && status.Resources != nil && status.Resources.Requests != nil:
			list, path = status.Resources.Requests, statusPath
		case status != nil && status.AllocatedResources != nil:
			list, path = status.AllocatedResources, statusPath
		case r.infeasible:
			list = nil
		}
	}
	if err := s.read(list); err != nil && r.err == nil {
		r.err = fmt.Errorf(path, listName, i, err)
	}
	if from == fromLargest {
		r.raiseToStatus(s, c, listName == "initContainers")
	}
	s.paddedCPU, s.paddedMemory = s.cpu.or(standInCPU), s.memory.or(standInMemory)
}

func (r *reader) statusOf(container string) *corev1.ContainerStatus {
	for _, list := range [...][]corev1.ContainerStatus{r.pod.Status.ContainerStatuses, r.pod.Status.InitContainerStatuses} {
		for i := range list {
			if list[i].Name == container {
				return &list[i]
			}
		}
	}
	return nil
}

// Allocatable reads what a node offers.
func Allocatable(list corev1.ResourceList) ([]Amount, error) {
	amounts := make([]Amount, 0, len(list))
	for name, q := range list {
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourcePods && !isOther(name) {
			continue
		}
		value, err := exactOf(&q)
		a := Amount{Name: name}
		if err == nil {
			a.Value, err = value.round(name)
		}
		if err != nil {
			return nil, fmt.Errorf("status.allocatable[%s]: %s %w", name, q.String(), err)
		}
		amounts = append(amounts, a)
	}
	return amounts, nil
}

// Without returns u with none of a resource.
func (u Usage) Without(name corev1.ResourceName) Usage {
	switch name {
	case corev1.ResourceCPU:
		u.Plain.CPU = 0
	case corev1.ResourceMemory:
		u.Plain.Memory = 0
	default:
		u.Others = slices.DeleteFunc(slices.Clone(u.Others), func(a Amount) bool { return a.Name == name })
	}
	return u
}
