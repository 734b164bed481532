package admit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	helpers "k8s.io/component-helpers/resource"
)

// podResources defaults and checks spec.resources, once the containers have
// their own defaults.
func podResources(spec *corev1.PodSpec) *field.Error {
	if spec.Resources == nil {
		return nil
	}
	if spec.OS != nil && spec.OS.Name == corev1.Windows {
		return forbidden("resources", "a Windows pod cannot have pod-level resources")
	}
	r := *spec.Resources
	if r.Claims != nil {
		return forbidden("resources.claims", "only containers can have claims")
	}
	if len(r.Requests)+len(r.Limits) == 0 {
		return nil
	}
	spec.Resources = &r
	sum := &corev1.Pod{Spec: corev1.PodSpec{Containers: spec.Containers, InitContainers: spec.InitContainers}}
	p := podLevel{
		spec:     spec,
		requests: helpers.AggregateContainerRequests(sum, helpers.PodResourcesOptions{}),
		limits:   helpers.AggregateContainerLimits(sum, helpers.PodResourcesOptions{}),
	}
	p.fillIn()
	if err := p.check(); err != nil {
		return under(err, "resources")
	}
	return each("containers", spec.Containers, func(c *corev1.Container) *field.Error {
		return under(eachEntry(c.Resources.Limits, func(name corev1.ResourceName, limit resource.Quantity) *field.Error {
			if most, ok := r.Limits[name]; ok && limit.Cmp(most) > 0 {
				return badAmount(limit, "must not be above the pod's limit of "+most.String())
			}
			return nil
		}), "resources.limits")
	})
}

// podLevel is a pod with the totals of its containers.
type podLevel struct {
	spec             *corev1.PodSpec
	requests, limits corev1.ResourceList
}

// fillIn mirrors DefaultPodLevelResources. The order of its steps matters.
func (p podLevel) fillIn() {
	r := p.spec.Resources
	var ownRequests, ownLimits bool
	fill(&r.Limits, &ownLimits, p.limits, func(name corev1.ResourceName) bool {
		_, requested := r.Requests[name]
		return hugePages(name) && !requested
	})
	fill(&r.Requests, &ownRequests, p.requests, func(name corev1.ResourceName) bool {
		return name == corev1.ResourceCPU || name == corev1.ResourceMemory
	})
	fill(&r.Requests, &ownRequests, r.Limits, helpers.IsSupportedPodLevelResource)

	for name, request := range r.Requests {
		_, limited := r.Limits[name]
		limit, summed := p.limits[name]
		if limited || !summed || !allLimit(p.spec.Containers, name) || !allLimit(p.spec.InitContainers, name) {
			continue
		}
		if request.Cmp(limit) > 0 {
			limit = request
		}
		put(&r.Limits, &ownLimits, name, limit)
	}
}

func allLimit(containers []corev1.Container, name corev1.ResourceName) bool {
	for i := range containers {
		if _, ok := containers[i].Resources.Limits[name]; !ok {
			return false
		}
	}
	return true
}

// check also rounds the amounts.
func (p podLevel) check() *field.Error {
	r := p.spec.Resources
	var seen kinds
	covers := func(totals corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) *field.Error {
		if !helpers.IsSupportedPodLevelResource(name) {
			return invalid("", string(name), "must be cpu, memory or hugepages-SIZE at the level of the pod")
		}
		if err := seen.checkContainerAmount(name, amount); err != nil {
			return err
		}
		if total := totals[name]; total.Cmp(amount) > 0 {
			return badAmount(amount, "must not be below the containers' total of "+total.String())
		}
		return nil
	}
	_, err := quantities(&r.Requests, func(name corev1.ResourceName, request resource.Quantity) *field.Error {
		return covers(p.requests, name, request)
	})
	if err != nil {
		return under(err, "requests")
	}
	_, err = quantities(&r.Limits, func(name corev1.ResourceName, limit resource.Quantity) *field.Error {
		if hugePages(name) {
			return covers(p.limits, name, limit)
		}
		return covers(nil, name, limit)
	})
	if err != nil {
		return under(err, "limits")
	}
	err = eachEntry(r.Requests, func(name corev1.ResourceName, request resource.Quantity) *field.Error {
		if limit, ok := r.Limits[name]; ok {
			return checkWithinLimit(name, request, limit)
		}
		return nil
	})
	if err != nil {
		return under(err, "requests")
	}
	return seen.check()
}
