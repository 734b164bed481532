package dra

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
)

// A DeviceClass may provide an extended resource, such as example.com/gpu. On a
// node that does not offer the resource itself, a request for it becomes a claim.

// An extendedRequest is one for a resource of a third party.
type extendedRequest struct {
	name  corev1.ResourceName
	class *resourcev1.DeviceClass // nil if none provides it
}

func isExtended(claim *resourcev1.ResourceClaim) bool {
	return claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true"
}

func mayBeProvided(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix) ||
		strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// provider returns the class that provides a resource, or nil. Of several it is
// the newest, and then the first by name.
func provider(s fit.State, name corev1.ResourceName) (best *resourcev1.DeviceClass) {
	if className, ok := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix); ok {
		best, _ = classes.Get(s, className)
		return best
	}
	for _, class := range classes.All(s) {
		if ptr.Deref(class.Spec.ExtendedResourceName, "") == string(name) &&
			(best == nil || cmp.Or(best.CreationTimestamp.Compare(class.CreationTimestamp.Time), strings.Compare(class.Name, best.Name)) < 0) {
			best = class
		}
	}
	return best
}

// extendedRequests returns a pod's by name.
func extendedRequests(s fit.State, pod *corev1.Pod) (list []extendedRequest) {
	asks := func(c corev1.Container) bool { return hasExtended(c.Resources.Requests) }
	if !slices.ContainsFunc(pod.Spec.Containers, asks) && !slices.ContainsFunc(pod.Spec.InitContainers, asks) && !hasExtended(pod.Spec.Overhead) {
		return nil // as for most pods, and without allocating
	}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if amount := requests[name]; mayBeProvided(name) && !amount.IsZero() {
			list = append(list, extendedRequest{name, provider(s, name)})
		}
	}
	return list
}

func hasExtended(list corev1.ResourceList) bool {
	for name := range list {
		if mayBeProvided(name) {
			return true
		}
	}
	return false
}

func (r extendedRequest) provided() bool { return r.class != nil }

// namesClass reports whether the resource's name is made from that of a class.
func (r extendedRequest) namesClass() bool {
	return strings.HasPrefix(string(r.name), resourcev1.ResourceDeviceClassPrefix)
}

// onDevices reports whether a node meets the request with its devices.
func (r extendedRequest) onDevices(node *corev1.Node) bool {
	offered := node.Status.Allocatable[r.name]
	return r.class != nil && offered.IsZero()
}

// unoffered reports whether a node can meet the request in neither way.
func (r extendedRequest) unoffered(node *corev1.Node) bool {
	_, listed := node.Status.Allocatable[r.name]
	return r.class == nil && !listed
}

// extendedClaim returns the claim that stands for the pod's requests on a node,
// or nil. It mirrors createRequestsAndMappings.
func (c *cycle) extendedClaim(node *corev1.Node) *resourcev1.ResourceClaim {
	var spec resourcev1.ResourceClaimSpec
	for _, r := range c.extended {
		if r.onDevices(node) {
			spec.Devices.Requests = append(spec.Devices.Requests, r.deviceRequests(&c.Pod.Spec)...)
		}
	}
	if len(spec.Devices.Requests) == 0 {
		return nil
	}
	slices.SortFunc(spec.Devices.Requests, func(a, b resourcev1.DeviceRequest) int { return strings.Compare(a.Name, b.Name) })
	return c.makeUp("<extended-resources>", spec)
}

// deviceRequests has one for each container and sidecar. An init container
// borrows the devices of those that start after it, and the one that then still
// lacks the most asks for them on behalf of all.
func (r extendedRequest) deviceRequests(pod *corev1.PodSpec) (list []resourcev1.DeviceRequest) {
	var later int64
	var lacking *resourcev1.DeviceRequest
	for i, container := range slices.Backward(slices.Concat(pod.InitContainers, pod.Containers)) {
		amount := container.Resources.Requests[r.name]
		count, whole := amount.AsInt64()
		if !whole || count == 0 {
			continue
		}
		request := resourcev1.DeviceRequest{
			Name:    fmt.Sprintf("container-%d-request-%d", i, slices.Index(slices.Sorted(maps.Keys(container.Resources.Requests)), r.name)),
			Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: r.class.Name, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count},
		}
		if i >= len(pod.InitContainers) || ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			list, later = append(list, request), later+count
		} else if request.Exactly.Count -= later; count > later && (lacking == nil || request.Exactly.Count >= lacking.Exactly.Count) {
			lacking = &request
		}
	}
	if lacking != nil {
		list = append(list, *lacking)
	}
	return list
}

// stock counts a node's devices of the class that provides a resource, for the
// resource scores. It mirrors calculateDRAResourceTotals.
func (c *cycle) stock(node *corev1.Node, name corev1.ResourceName) (allocatable, used int64) {
	i := slices.IndexFunc(c.extended, func(r extendedRequest) bool { return r.name == name && r.class != nil })
	if i < 0 {
		return 0, 0
	}
	return c.count(node, c.extended[i].class.Spec.Selectors)
}

// count returns how many of a node's devices some selectors match, and how many of those are in use.
func (c *cycle) count(node *corev1.Node, selectors []resourcev1.DeviceSelector) (all, used int64) {
	for _, s := range c.devices.slicesFor(node) {
		for j := range s.devices {
			if !c.devices.reaches(node, s, j) {
				continue
			}
			member, err := c.matches(selectors, s, j)
			if err != nil {
				return 0, 0
			}
			if member {
				all++
				used += int64(min(len(c.devices.usesOf(deviceID{s.pool(), s.Spec.Devices[j].Name})), 1))
			}
		}
	}
	return all, used
}

// matches evaluates selectors once for all devices that are alike.
func (c *cycle) matches(selectors []resourcev1.DeviceSelector, s *slice, i int) (member bool, err error) {
	c.buffer = c.likeness.appendDevice(append(c.buffer[:0], s.shape[:]...), &s.devices[i])
	for _, selector := range selectors {
		c.buffer = append(append(c.buffer, selector.CEL.Expression...), 0)
	}
	if member, known := c.members[string(c.buffer)]; known {
		return member, nil
	}
	d := cel.Device{Driver: s.Spec.Driver, Attributes: s.Spec.Devices[i].Attributes, Capacity: s.Spec.Devices[i].Capacity}
	member = true
	for j := 0; j < len(selectors) && member; j++ {
		compiled := c.release.compiled().GetOrCompile(selectors[j].CEL.Expression)
		if compiled.Error != nil {
			return false, compiled.Error
		}
		if member, _, err = compiled.DeviceMatches(context.Background(), d); err != nil {
			return false, err
		}
	}
	c.members[string(c.buffer)] = member
	return member, nil
}
