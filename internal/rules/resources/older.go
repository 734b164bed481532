package resources

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/release"
)

// A pod is compiled for any cluster, so one in the middle of a resize keeps what
// each release would charge it.

// olderUsage is the Bound of a Request up to 1.36.
type olderUsage struct {
	withPodStatus, withoutPodStatus Usage
}

// BoundIn returns what a release charges the pod on a node.
func (r *Request) BoundIn(gates *release.Gates) *Usage {
	switch {
	case r.older == nil || !gates.ResizeByContainer:
		return &r.Bound
	case gates.NoPodLevelResize:
		return &r.older.withoutPodStatus
	}
	return &r.older.withPodStatus
}

// resizing reports whether the status of a pod says anything that its spec does not.
func (r *reader) resizing(request *Request) bool {
	differs := func(c corev1.Container) bool {
		status := r.statusOf(c.Name)
		return status != nil && status.Resources != nil &&
			(!maps.EqualFunc(status.Resources.Requests, c.Resources.Requests, resource.Quantity.Equal) ||
				!maps.EqualFunc(status.AllocatedResources, c.Resources.Requests, resource.Quantity.Equal))
	}
	bound, wanted := &request.Bound, &request.Wanted
	return r.infeasible || bound.Plain != wanted.Plain || bound.Padded != wanted.Padded || !slices.Equal(bound.Others, wanted.Others) ||
		r.pod.Spec.Resources != nil && r.pod.Status.Resources != nil ||
		len(r.pod.Status.ContainerStatuses)+len(r.pod.Status.InitContainerStatuses) > 0 &&
			(slices.ContainsFunc(r.pod.Spec.Containers, differs) || slices.ContainsFunc(r.pod.Spec.InitContainers, differs))
}

// older mirrors PodRequests of k8s.io/component-helpers v0.36.
func (r *reader) older() *olderUsage {
	with := r.containers(fromLargest)
	without := with
	podLevel, set := r.podLevel()
	if set {
		without.override(&podLevel)
		if listed := podLevel; r.pod.Status.Resources != nil {
			if r.infeasible {
				podLevel = sums{}
			}
			r.raiseToPodStatus(&podLevel)
			podLevel.keepTo(&listed)
		}
		with.override(&podLevel)
	}
	r.finish(&with, set)
	r.finish(&without, set)
	return &olderUsage{r.usage(&with), r.usage(&without)}
}

// raiseToStatus takes the largest of what a container asks for, what the kubelet
// has set aside and what is in force. One that runs to its end has only its spec.
func (r *reader) raiseToStatus(s *sums, c *corev1.Container, isInit bool) {
	status := r.statusOf(c.Name)
	if status == nil || status.Resources == nil || isInit && !isSidecar(c) {
		return
	}
	if r.infeasible {
		*s = sums{}
	}
	for _, list := range [...]corev1.ResourceList{status.Resources.Requests, status.AllocatedResources} {
		var reported sums
		r.read(&reported, list, "the status of container "+c.Name+": resources")
		s.raise(&reported)
	}
}

// keepTo leaves s with just the resources that listed has, and 0 of any that it lacks.
func (s *sums) keepTo(listed *sums) {
	keep := func(value, wanted exact) exact {
		if !wanted.set {
			return exact{}
		}
		return value.or(exact{set: true})
	}
	s.cpu, s.memory = keep(s.cpu, listed.cpu), keep(s.memory, listed.memory)
	kept := make([]other, len(listed.others))
	for i, o := range listed.others {
		kept[i] = other{o.name, exact{set: true}}
		if at := slices.IndexFunc(s.others, func(p other) bool { return p.name == o.name }); at >= 0 {
			kept[i] = s.others[at]
		}
	}
	s.others = kept
}
