package answer

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/score"
)

// Filters maps each of upstream's filter plugins to the rules that it enforces.
// NodeName is left out: it has no say on a stored pod.
var Filters = map[string]fit.Rules{
	"NodeUnschedulable":    fit.Cordon,
	"TaintToleration":      fit.Taints,
	"NodeAffinity":         fit.AddedAffinity | fit.NodeAffinity,
	"NodePorts":            fit.HostPorts,
	"NodeResourcesFit":     fit.Resources,
	"VolumeRestrictions":   fit.VolumeRestrictions,
	"NodeVolumeLimits":     fit.VolumeLimits,
	"VolumeBinding":        fit.VolumeBinding,
	"VolumeZone":           fit.VolumeZone,
	"PodTopologySpread":    fit.Spread,
	"InterPodAffinity":     fit.PodAffinity | fit.PodAntiAffinity | fit.ExistingAntiAffinity,
	"NodeDeclaredFeatures": fit.NodeFeatures,
}

// Load builds a Cluster configured like the profile, then by any further options, and sets the objects.
func Load(p gen.Profile, objects []runtime.Object, more ...fit.Option) (*fit.Cluster, error) {
	c, err := fit.NewCluster(append(options(p), more...)...)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := c.Set(object); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func options(p gen.Profile) []fit.Option {
	var out []fit.Option
	for plugin := range score.Plugin(len(Scores{})) {
		if weight, ok := p.Weights[plugin.String()]; ok {
			out = append(out, fit.WithWeight(plugin, weight))
		}
	}
	var off fit.Rules
	for _, plugin := range p.Off {
		off |= Filters[plugin]
	}
	if off != 0 {
		out = append(out, fit.WithoutRules(off))
	}
	if p.AddedAffinity != nil {
		out = append(out, fit.WithAddedAffinity(p.AddedAffinity))
	}
	if p.HardPodAffinityWeight != nil {
		out = append(out, fit.WithHardPodAffinityWeight(*p.HardPodAffinityWeight))
	}
	if p.IgnoreExistingTerms {
		out = append(out, fit.WithoutExistingPreferredTerms())
	}
	if p.IgnoredResources != nil {
		out = append(out, fit.WithIgnoredResources(p.IgnoredResources...))
	}
	if p.IgnoredResourceGroups != nil {
		out = append(out, fit.WithIgnoredResourceGroups(p.IgnoredResourceGroups...))
	}
	if p.ComparisonTolerations {
		out = append(out, fit.WithComparisonTolerations())
	}
	if p.SchedulerName != "" {
		out = append(out, fit.WithSchedulerName(p.SchedulerName))
	}
	if p.ListDefaults {
		out = append(out, fit.WithDefaultConstraints(p.DefaultConstraints...))
	}
	return out
}
