package oracle

import (
	"fmt"
	"slices"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/podfit/podfit/internal/testing/gen"
)

// Config says which scheduler to build. The zero Config is the default profile,
// evaluating every node with upstream's default parallelism.
type Config struct {
	Profile gen.Profile
	// Sample keeps upstream's default share of the nodes, in filtering and in preemption.
	Sample bool
	// Ordered takes nodes, volumes, capacities and disruption budgets by name,
	// where upstream depends on their order. It costs time, so benchmarks leave it off.
	Ordered bool
	// Parallelism is the number of workers; 0 keeps upstream's default.
	Parallelism int32
	// HostnameFastPath turns on the InterPodAffinityHostnameFastPath gate.
	HostnameFastPath bool
	// MostAllocated replaces the default scoring strategy.
	MostAllocated bool
}

// setGate changes one of the process's feature gates, which is slow, only if it differs.
func setGate(gate featuregate.Feature, on bool) error {
	if utilfeature.DefaultFeatureGate.Enabled(gate) == on {
		return nil
	}
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(gate): on})
}

// upstreamProfile writes c over upstream's default profile.
func upstreamProfile(c Config) (config.KubeSchedulerProfile, error) {
	p := c.Profile
	defaults, err := latest.Default()
	if err != nil {
		return config.KubeSchedulerProfile{}, fmt.Errorf("default configuration: %w", err)
	}
	out := defaults.Profiles[0]
	if p.SchedulerName != "" {
		out.SchedulerName = p.SchedulerName
	}
	setPlugins(out.Plugins, p)
	for _, plugin := range out.PluginConfig {
		switch args := plugin.Args.(type) {
		case *config.NodeAffinityArgs:
			args.AddedAffinity = p.AddedAffinity
		case *config.NodeResourcesFitArgs:
			args.IgnoredResources, args.IgnoredResourceGroups = p.IgnoredResources, p.IgnoredResourceGroups
			if c.MostAllocated {
				args.ScoringStrategy.Type = config.MostAllocated
			}
		case *config.InterPodAffinityArgs:
			args.IgnorePreferredTermsOfExistingPods = p.IgnoreExistingTerms
			if p.HardPodAffinityWeight != nil {
				args.HardPodAffinityWeight = *p.HardPodAffinityWeight
			}
		case *config.PodTopologySpreadArgs:
			if p.ListDefaults {
				args.DefaultingType, args.DefaultConstraints = config.ListDefaulting, p.DefaultConstraints
			}
		}
	}
	return out, nil
}

func setPlugins(plugins *config.Plugins, p gen.Profile) {
	disable := func(name string, sets ...*config.PluginSet) {
		for _, set := range sets {
			set.Disabled = append(set.Disabled, config.Plugin{Name: name})
		}
	}
	for i, plugin := range plugins.MultiPoint.Enabled {
		if weight, ok := p.Weights[plugin.Name]; ok && weight == 0 {
			disable(plugin.Name, &plugins.PreScore, &plugins.Score)
		} else if ok {
			plugins.MultiPoint.Enabled[i].Weight = weight
		}
	}
	for _, name := range p.Off {
		disable(name, &plugins.PreFilter, &plugins.Filter)
	}
	if slices.Contains(p.Off, names.VolumeBinding) {
		// Both rely on VolumeBinding's PreFilter having vetted the pod's claims.
		disable(names.VolumeBinding, &plugins.PreScore, &plugins.Score)
		disable(names.NodeVolumeLimits, &plugins.PreFilter, &plugins.Filter)
	}
}
