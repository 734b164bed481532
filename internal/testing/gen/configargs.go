package gen

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// scoredResources draws the resources of a score. Only a strategy may repeat one.
func (c configurer) scoredResources(t *rapid.T, repeats bool, weight func(*rapid.T) any) []fields {
	var names []string
	if chance(t, 70) {
		names = []string{"cpu", "memory"}
	}
	for _, name := range some(t, 60, 4, oneOf("cpu", "memory", "ephemeral-storage", gpu, gpu, fpga, hugePages, battery, "pods")) {
		if repeats || !slices.Contains(names, name) || chance(t, 10*c.faults) {
			names = append(names, name)
		}
	}
	list := make([]fields, len(names))
	for i, name := range names {
		list[i] = fields{"name": name}
		maybe(t, list[i], 70, "weight", weight)
	}
	return list
}

func (c configurer) shape(t *rapid.T) []fields {
	utilizations := several(t, 70, 5, oneOf(0, 0, 3, 10, 25, 50, 85, 100, 100))
	if !chance(t, 3*c.faults) {
		slices.Sort(utilizations)
		utilizations = slices.Compact(utilizations)
	}
	points := []fields{}
	for _, u := range utilizations {
		if !chance(t, c.faults) {
			points = append(points, fields{"utilization": u, "score": pick(t, 0, 0, 1, 3, 7, 10, 10)})
			maybe(t, points[len(points)-1], c.faults, pick(t, "utilization", "score"), oneOf(-1, 11, 101))
		}
	}
	return points
}

func (c configurer) setFitArgs(t *rapid.T, a fields) {
	maybe(t, a, 20, "ignoredResources", func(t *rapid.T) []any { return some(t, 70, 2, c.or(oneOf[any](gpu, hugePages, "cpu"), "a b")) })
	maybe(t, a, 15, "ignoredResourceGroups", func(t *rapid.T) []any { return some(t, 70, 2, c.or(oneOf[any]("vendor.io"), gpu, "")) })
	s := fields{"type": c.or(oneOf[any]("LeastAllocated", "MostAllocated", "MostAllocated", "RequestedToCapacityRatio"), "", "Packed")(t)}
	maybe(t, s, 70, "resources", func(t *rapid.T) []fields {
		return c.scoredResources(t, true, c.or(oneOf[any](0, 1, 2, 3, 7, 100), -1, 101))
	})
	if (s["type"] == "RequestedToCapacityRatio") != chance(t, 3*c.faults) {
		s["requestedToCapacityRatio"] = fields{"shape": c.shape(t)}
	}
	maybe(t, a, 90, "scoringStrategy", oneOf(c.spoil(t, s)))
}

func (c configurer) setBalanceArgs(t *rapid.T, a fields) {
	a["resources"] = c.scoredResources(t, false, c.or(oneOf[any](0, 1), 2, -1))
}

func (c configurer) setPodAffinityArgs(t *rapid.T, a fields) {
	maybe(t, a, 70, "hardPodAffinityWeight", c.or(oneOf[any](0, 2, 100), -1, 101))
	maybe(t, a, 50, "ignorePreferredTermsOfExistingPods", oneOf(true, false))
}

func (c configurer) setSpreadArgs(t *rapid.T, a fields) {
	list := defaultConstraints(t)
	if len(list) > 0 && chance(t, 6*c.faults) {
		switch bad := &list[0]; below(t, 5) {
		case 0:
			bad.MaxSkew = 0
		case 1:
			bad.TopologyKey = pick(t, "", "a b")
		case 2:
			bad.WhenUnsatisfiable = pick[corev1.UnsatisfiableConstraintAction](t, "", "Never")
		case 3:
			bad.LabelSelector = &metav1.LabelSelector{}
		default:
			list = append(list, *bad)
		}
	}
	a["defaultConstraints"], a["defaultingType"] = list, c.or(oneOf[any]("List"), "System", "", "None")(t)
}

func (c configurer) setVolumeArgs(t *rapid.T, a fields) {
	maybe(t, a, 50, "bindTimeoutSeconds", c.or(oneOf[any](0, 30), -1))
	maybe(t, a, 70, "shape", c.shape)
}

func (c configurer) setPreemptionArgs(t *rapid.T, a fields) {
	maybe(t, a, 70, "minCandidateNodesPercentage", c.or(oneOf[any](0, 100), -1, 101))
	maybe(t, a, 70, "minCandidateNodesAbsolute", c.or(oneOf[any](0, 500), -1))
}

func (c configurer) setDeviceArgs(t *rapid.T, a fields) {
	maybe(t, a, 70, "filterTimeout", c.or(oneOf[any]("0s", "1m", nil), "-1s", "x"))
	maybe(t, a, 50, "bindingTimeout", c.or(oneOf[any]("1s", "1h"), "999ms"))
}
