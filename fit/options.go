package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/score"
)

// An Option makes a Cluster answer like a scheduler that is configured away
// from the default profile. NewCluster reports a bad one, such as nil. Options
// keep none of their arguments once applied, and may be reused concurrently.
type Option interface {
	apply(*engine.Setup) error
}

// An option has a name, for its error.
type option struct {
	name string
	edit func(*engine.Setup) error
}

func (o option) apply(s *engine.Setup) error {
	if err := o.edit(s); err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	return nil
}

// argsOption edits the arguments of each profile's plugins, unless there is a fault.
func argsOption(name string, fault error, edit func(*config.Args)) Option {
	return option{name, func(s *engine.Setup) error {
		s.Args = append(s.Args, edit)
		return fault
	}}
}

// profileOption edits each compiled profile, unless there is a fault.
func profileOption(name string, fault error, edit func(*rule.Profile)) Option {
	return option{name, func(s *engine.Setup) error {
		s.Edits = append(s.Edits, edit)
		return fault
	}}
}

// faultIf returns an error if bad is true.
func faultIf(bad bool, format string, args ...any) error {
	if bad {
		return fmt.Errorf(format, args...)
	}
	return nil
}

// WithConfig answers for the scheduler that a KubeSchedulerConfiguration sets up.
// Each pod is judged by the profile of its schedulerName. What the scheduler would
// refuse is an error that names the field. Other options apply on top of every
// profile, wherever they stand in the list.
//
// An extender, or a plugin that is neither upstream's nor given to [WithPlugins],
// leaves [Plugins] unchecked.
func WithConfig(yamlOrJSON []byte) Option {
	return option{"WithConfig", func(s *engine.Setup) error {
		s.File = append([]byte{}, yamlOrJSON...)
		return nil
	}}
}

// WithRelease answers as a release of Kubernetes does with its default feature
// gates, given a version such as "1.35" or "v1.35.2-eks-1a2b3c". One outside 1.34
// to 1.37 is an error. The default is 1.37.
func WithRelease(version string) Option {
	return option{"WithRelease", func(s *engine.Setup) (err error) {
		s.Gates, err = release.Parse(version)
		return err
	}}
}

// WithOrigin says where the objects given to Set and to the method Compile come
// from, for a caller whose UIDs do not tell.
func WithOrigin(origin Origin) Option {
	return option{"WithOrigin", func(s *engine.Setup) error {
		s.Origin = engine.Origin(origin)
		return s.Origin.Check()
	}}
}

// WithWeight sets the weight of a score plugin. 0 turns its score off.
func WithWeight(plugin score.Plugin, weight int32) Option {
	fault := cmp.Or(
		faultIf(int(plugin) >= len(score.Weights{}), "unknown score plugin %s", plugin),
		faultIf(weight < 0, "the weight %d of %s is negative", weight, plugin))
	return profileOption("WithWeight", fault, func(p *rule.Profile) { p.Weights[plugin] = weight })
}

// WithMostAllocated makes NodeResourcesFit prefer the fullest nodes, as a cluster
// that packs its pods does. It counts the given resources, each with a weight from
// 1 to 100, or with nil cpu and memory.
func WithMostAllocated(weights map[corev1.ResourceName]int64) Option {
	return strategyOption(config.MostAllocated, nil, weights)
}

// WithLeastAllocated is the default strategy, which prefers the emptiest nodes,
// over resources as in WithMostAllocated.
func WithLeastAllocated(weights map[corev1.ResourceName]int64) Option {
	return strategyOption(config.LeastAllocated, nil, weights)
}

// WithRequestedToCapacityRatio makes NodeResourcesFit score how full each resource
// is by a shape, over resources as in WithMostAllocated.
func WithRequestedToCapacityRatio(shape score.Shape, weights map[corev1.ResourceName]int64) Option {
	return strategyOption(config.RequestedToCapacityRatio, shape, weights)
}

func strategyOption(kind string, shape score.Shape, weights map[corev1.ResourceName]int64) Option {
	var listed []config.Resource
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		listed = append(listed, config.Resource{Name: name, Weight: weights[name]})
	}
	if listed == nil {
		listed = config.Weigh(nil)
	}
	strategy := config.Strategy{Type: kind, Resources: listed, Shape: slices.Clone(shape)}
	return argsOption("With"+kind, strategy.Check(), func(a *config.Args) { a.Strategy = strategy })
}

// WithBalancedResources sets the resources that BalancedAllocation tries to keep
// equally full. With none they are cpu and memory.
func WithBalancedResources(names ...corev1.ResourceName) Option {
	listed := make([]config.Resource, len(names))
	for i, name := range names {
		listed[i].Name = name
	}
	listed = config.Weigh(listed)
	return argsOption("WithBalancedResources", config.CheckBalanced(listed), func(a *config.Args) { a.Balanced = listed })
}

// WithAddedAffinity applies a node affinity to every pod, besides its own.
func WithAddedAffinity(affinity *corev1.NodeAffinity) Option {
	affinity = affinity.DeepCopy()
	return argsOption("WithAddedAffinity", config.CheckAffinity(affinity), func(a *config.Args) { a.AddedAffinity = affinity })
}

// WithHardPodAffinityWeight sets what a bound pod's required affinity for the
// pod adds to the score of its domain: 0 to 100, and 1 by default.
func WithHardPodAffinityWeight(weight int32) Option {
	fault := faultIf(weight < 0 || weight > score.Max, "%d is outside 0 to %d", weight, score.Max)
	return argsOption("WithHardPodAffinityWeight", fault, func(a *config.Args) { a.HardPodAffinityWeight = weight })
}

// WithoutExistingPreferredTerms is ignorePreferredTermsOfExistingPods: a pod
// with no preferred pod affinity terms of its own gets no InterPodAffinity score.
func WithoutExistingPreferredTerms() Option {
	return argsOption("WithoutExistingPreferredTerms", nil, func(a *config.Args) { a.IgnoreExistingTerms = true })
}

// WithDefaultConstraints replaces the spread constraints of pods that have
// none. They take no selector, which comes from the pod's Services and
// controller. Passing none turns default spreading off.
func WithDefaultConstraints(constraints ...corev1.TopologySpreadConstraint) Option {
	constraints = (&corev1.PodSpec{TopologySpreadConstraints: constraints}).DeepCopy().TopologySpreadConstraints
	return argsOption("WithDefaultConstraints", config.CheckConstraints(constraints), func(a *config.Args) {
		a.ListsConstraints, a.DefaultConstraints = true, constraints
	})
}

// WithIgnoredResources exempts extended resources, such as "example.com/gpu",
// from the Resources rule. As upstream, other resources cannot be exempted.
func WithIgnoredResources(names ...string) Option {
	names = slices.Clone(names)
	return argsOption("WithIgnoredResources", config.CheckIgnored(names, nil), func(a *config.Args) {
		a.IgnoredResources = slices.Concat(a.IgnoredResources, names)
	})
}

// WithIgnoredResourceGroups is WithIgnoredResources for all the resources of
// some groups, such as "example.com".
func WithIgnoredResourceGroups(groups ...string) Option {
	groups = slices.Clone(groups)
	return argsOption("WithIgnoredResourceGroups", config.CheckIgnored(nil, groups), func(a *config.Args) {
		a.IgnoredResourceGroups = slices.Concat(a.IgnoredResourceGroups, groups)
	})
}

// WithComparisonTolerations enables the Gt and Lt operators of tolerations, like
// the feature gate TaintTolerationComparisonOperators. Without it they tolerate
// nothing in a stored pod, and are an error in a manifest.
func WithComparisonTolerations() Option {
	return profileOption("WithComparisonTolerations", nil, func(p *rule.Profile) { parts.Edit(&p.Args, taints.Args{}).Comparisons = true })
}

// WithSchedulerName names the scheduler that the Cluster answers for. Pods of
// any other have SchedulerName unchecked. The default is "default-scheduler". It
// is an error beside a configuration of several profiles.
func WithSchedulerName(name string) Option {
	return option{"WithSchedulerName", func(s *engine.Setup) error {
		s.SchedulerName = cmp.Or(name, corev1.DefaultSchedulerName)
		return nil
	}}
}

// WithoutRules turns rules off: they neither fail nor show as unchecked. Scores
// are turned off by WithWeight. VolumeBinding takes its score and VolumeLimits with
// it, as both rely on it to vet the pod's claims.
func WithoutRules(rules Rules) Option {
	unknown := rules
	for known := range rules.All() {
		unknown &^= known
	}
	if rules.Has(VolumeBinding) {
		rules |= VolumeLimits
	}
	off := func(r *rule.Rule) bool { return rules.Has(Rules(r.ID)) }
	return profileOption("WithoutRules", faultIf(unknown != 0, "unknown rules %#x", uint32(unknown)), func(p *rule.Profile) {
		p.Rules, p.Early = slices.DeleteFunc(p.Rules, off), slices.DeleteFunc(p.Early, off)
		p.Unscored &^= rule.Set(rules)
	})
}
