package gen

import corev1 "k8s.io/api/core/v1"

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
