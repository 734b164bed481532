package gen

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

// Profile is a scheduler configuration as plain data. Plugins go by upstream's
// names. The zero Profile is the default one; it is safe to share while unchanged.
type Profile struct {
	// Weights overrides score weights. A weight of 0 turns that score off.
	Weights map[string]int32 `json:"weights,omitempty"`
	// Off names the plugins whose PreFilter and Filter do not run.
	Off                   []string             `json:"off,omitempty"`
	AddedAffinity         *corev1.NodeAffinity `json:"addedAffinity,omitempty"`
	HardPodAffinityWeight *int32               `json:"hardPodAffinityWeight,omitempty"`
	IgnoreExistingTerms   bool                 `json:"ignoreExistingTerms,omitempty"`
	IgnoredResources      []string             `json:"ignoredResources,omitempty"`
	IgnoredResourceGroups []string             `json:"ignoredResourceGroups,omitempty"`
	ComparisonTolerations bool                 `json:"comparisonTolerations,omitempty"`
	SchedulerName         string               `json:"schedulerName,omitempty"`
	// ListDefaults replaces the system's default spreading with DefaultConstraints.
	ListDefaults       bool                              `json:"listDefaults,omitempty"`
	DefaultConstraints []corev1.TopologySpreadConstraint `json:"defaultConstraints,omitempty"`
}

const otherScheduler = "other-scheduler"

var (
	scorePlugin = oneOf("TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread",
		"InterPodAffinity", "NodeResourcesBalancedAllocation", "ImageLocality", "VolumeBinding")
	filterPlugin = oneOf("NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit",
		"VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity", "NodeDeclaredFeatures")
)

// Profiles draws a configuration that the scheduler accepts.
func Profiles() *rapid.Generator[Profile] { return rapid.Custom(profile) }

func profile(t *rapid.T) Profile {
	var p Profile
	if !chance(t, 75) {
		return p
	}
	p.Weights = map[string]int32{}
	for _, plugin := range some(t, 40, 4, scorePlugin) {
		p.Weights[plugin] = pick[int32](t, 0, 0, 1, 7, 100, math.MaxInt32)
	}
	p.Off = some(t, 30, 3, filterPlugin)
	slices.Sort(p.Off)
	p.Off = slices.Compact(p.Off)
	if chance(t, 25) {
		p.AddedAffinity = nodeAffinity(t, 0)
	}
	if chance(t, 40) {
		p.HardPodAffinityWeight = new(pick[int32](t, 0, 2, 50, 100))
	}
	if chance(t, 5) {
		p.SchedulerName = otherScheduler
	}
	p.IgnoreExistingTerms = chance(t, 25)
	p.ComparisonTolerations = chance(t, 50)
	p.IgnoredResources = some(t, 25, 2, oneOf(gpu, gpu, hugePages, battery, "cpu"))
	p.IgnoredResourceGroups = some(t, 25, 2, oneOf("example.com", "vendor.io", "kubernetes.io"))
	if p.ListDefaults = chance(t, 35); p.ListDefaults {
		p.DefaultConstraints = defaultConstraints(t)
	}
	return p
}

func defaultConstraints(t *rapid.T) []corev1.TopologySpreadConstraint {
	var out []corev1.TopologySpreadConstraint
	for _, c := range some(t, 75, 3, spreadShape) {
		repeats := func(earlier corev1.TopologySpreadConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}
		if c.TopologyKey != "" && !slices.ContainsFunc(out, repeats) {
			out = append(out, c)
		}
	}
	return out
}
