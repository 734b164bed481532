package fit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/score"
)

// An Option makes a Cluster answer like a scheduler that is configured away
// from the default profile. NewCluster reports a bad one, such as nil. Options
// keep none of their arguments once applied, and may be reused concurrently.
type Option interface {
	apply(*engine.Config) error
}

type option func(*engine.Config) error

func (o option) apply(c *engine.Config) error { return o(c) }

// profileOption edits the scheduler's profile.
func profileOption(edit func(*rule.Profile) error) Option {
	return option(func(c *engine.Config) error { return edit(&c.Profile) })
}

// WithOrigin says where the objects given to Set and to the method Compile come
// from, for a caller whose UIDs do not tell.
func WithOrigin(origin Origin) Option {
	return option(func(c *engine.Config) error {
		c.Origin = engine.Origin(origin)
		if err := c.Origin.Check(); err != nil {
			return fmt.Errorf("WithOrigin: %w", err)
		}
		return nil
	})
}

// WithWeight sets the weight of a score plugin. 0 turns its score off.
func WithWeight(plugin score.Plugin, weight int32) Option {
	return profileOption(func(p *rule.Profile) error {
		if int(plugin) >= len(p.Weights) {
			return fmt.Errorf("WithWeight: unknown score plugin %s", plugin)
		}
		if weight < 0 {
			return fmt.Errorf("WithWeight: the weight %d of %s is negative", weight, plugin)
		}
		p.Weights[plugin] = weight
		return nil
	})
}

// WithAddedAffinity applies a node affinity to every pod, besides its own.
func WithAddedAffinity(affinity *corev1.NodeAffinity) Option {
	return profileOption(func(p *rule.Profile) (err error) {
		const path = "addedAffinity"
		if affinity == nil {
			affinity = &corev1.NodeAffinity{}
		}
		args := parts.Edit(&p.Args, nodeaffinity.Args{})
		args.Required = nodeaffinity.Compile(nil, affinity.RequiredDuringSchedulingIgnoredDuringExecution, path+"."+nodeaffinity.RequiredField)
		args.Preferred, err = nodeaffinity.CompilePreferred(affinity, path)
		if err = errors.Join(args.Required.Err(), err); err != nil {
			return fmt.Errorf("WithAddedAffinity: %w", err)
		}
		return nil
	})
}

// WithHardPodAffinityWeight sets what a bound pod's required affinity for the
// pod adds to the score of its domain: 0 to 100, and 1 by default.
func WithHardPodAffinityWeight(weight int32) Option {
	return profileOption(func(p *rule.Profile) error {
		if weight < 0 || weight > score.Max {
			return fmt.Errorf("WithHardPodAffinityWeight: %d is outside 0 to %d", weight, score.Max)
		}
		parts.Edit(&p.Args, interpod.DefaultArgs).HardWeight = int64(weight)
		return nil
	})
}

// WithoutExistingPreferredTerms is ignorePreferredTermsOfExistingPods: a pod
// with no preferred pod affinity terms of its own gets no InterPodAffinity score.
func WithoutExistingPreferredTerms() Option {
	return profileOption(func(p *rule.Profile) error {
		parts.Edit(&p.Args, interpod.DefaultArgs).IgnoreExisting = true
		return nil
	})
}

// WithDefaultConstraints replaces the spread constraints of pods that have
// none. They take no selector, which comes from the pod's Services and
// controller. Passing none turns default spreading off.
func WithDefaultConstraints(constraints ...corev1.TopologySpreadConstraint) Option {
	return profileOption(func(p *rule.Profile) error {
		for i, c := range constraints {
			var fault string
			switch {
			case c.MaxSkew <= 0:
				fault = fmt.Sprintf("maxSkew: %d is not positive", c.MaxSkew)
			case !match.ValidKey(c.TopologyKey):
				fault = fmt.Sprintf("topologyKey: %q is not a label key", c.TopologyKey)
			case c.WhenUnsatisfiable != corev1.DoNotSchedule && c.WhenUnsatisfiable != corev1.ScheduleAnyway:
				fault = fmt.Sprintf("whenUnsatisfiable: %q is neither DoNotSchedule nor ScheduleAnyway", c.WhenUnsatisfiable)
			case c.LabelSelector != nil:
				fault = "labelSelector: must be unset, as each pod gets its own"
			case slices.ContainsFunc(constraints[:i], func(d corev1.TopologySpreadConstraint) bool {
				return d.TopologyKey == c.TopologyKey && d.WhenUnsatisfiable == c.WhenUnsatisfiable
			}):
				fault = fmt.Sprintf("topologyKey: %q is repeated for %s", c.TopologyKey, c.WhenUnsatisfiable)
			default:
				continue
			}
			return fmt.Errorf("WithDefaultConstraints: defaultConstraints[%d].%s", i, fault)
		}
		args := parts.Edit(&p.Args, spread.Args{})
		args.Hard = spread.Compile(constraints, corev1.DoNotSchedule, nil)
		args.Soft = spread.Compile(constraints, corev1.ScheduleAnyway, nil)
		return nil
	})
}

// WithIgnoredResources exempts extended resources, such as "example.com/gpu",
// from the Resources rule. As upstream, other resources cannot be exempted.
func WithIgnoredResources(names ...string) Option {
	return profileOption(func(p *rule.Profile) error {
		for _, name := range names {
			if !match.ValidKey(name) {
				return fmt.Errorf("WithIgnoredResources: %q is not a resource name", name)
			}
		}
		args := parts.Edit(&p.Args, resources.Args{})
		args.Ignored = append(args.Ignored, names...)
		return nil
	})
}

// WithIgnoredResourceGroups is WithIgnoredResources for all the resources of
// some groups, such as "example.com".
func WithIgnoredResourceGroups(groups ...string) Option {
	return profileOption(func(p *rule.Profile) error {
		for _, group := range groups {
			if strings.Contains(group, "/") || !match.ValidKey(group) {
				return fmt.Errorf("WithIgnoredResourceGroups: %q is not the part of a resource name before its slash", group)
			}
		}
		args := parts.Edit(&p.Args, resources.Args{})
		args.IgnoredGroups = append(args.IgnoredGroups, groups...)
		return nil
	})
}

// WithComparisonTolerations enables the Gt and Lt operators of tolerations, like
// the feature gate TaintTolerationComparisonOperators. Without it they tolerate
// nothing in a stored pod, and are an error in a manifest.
func WithComparisonTolerations() Option {
	return profileOption(func(p *rule.Profile) error {
		parts.Edit(&p.Args, taints.Args{}).Comparisons = true
		return nil
	})
}

// WithSchedulerName names the scheduler that the Cluster answers for. Pods of
// any other have SchedulerName unchecked. The default is "default-scheduler".
func WithSchedulerName(name string) Option {
	return profileOption(func(p *rule.Profile) error {
		p.SchedulerName = cmp.Or(name, corev1.DefaultSchedulerName)
		return nil
	})
}

// WithoutRules turns rules off: they neither fail nor show as unchecked. Scores
// are turned off by WithWeight.
func WithoutRules(rules Rules) Option {
	return profileOption(func(p *rule.Profile) error {
		unknown := rules
		for known := range rules.All() {
			unknown &^= known
		}
		if unknown != 0 {
			return fmt.Errorf("WithoutRules: unknown rules %#x", uint32(unknown))
		}
		p.Rules = slices.DeleteFunc(p.Rules, func(r *rule.Rule) bool { return rules.Has(Rules(r.ID)) })
		return nil
	})
}
