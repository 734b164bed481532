package fit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/score"
)

// A profile is the scheduler's configuration. It is immutable once built.
type profile struct {
	schedulerName string
	rules         Rules
	weights       score.Weights
	comparisons   bool

	addedRequired  nodeaffinity.Required
	addedPreferred nodeaffinity.Preferred

	hardAffinityWeight int64
	ignoreExisting     bool

	defaultHard, defaultSoft spread.Constraints

	ignoredResources, ignoredGroups []string
}

var defaultProfile = profile{
	schedulerName:      corev1.DefaultSchedulerName,
	rules:              allRules,
	weights:            score.DefaultWeights(),
	hardAffinityWeight: interpod.DefaultHardWeight,
	defaultSoft:        spread.SystemDefaults(),
}

func (p *profile) ignores(name corev1.ResourceName) bool {
	if len(p.ignoredResources)+len(p.ignoredGroups) == 0 || !resources.IsExtended(name) {
		return false
	}
	group, _, _ := strings.Cut(string(name), "/")
	return slices.Contains(p.ignoredResources, string(name)) || slices.Contains(p.ignoredGroups, group)
}

// An Option makes a Cluster answer like a scheduler that is configured away
// from the default profile. NewCluster reports a bad one, such as nil. Options
// keep none of their arguments once applied, and may be reused concurrently.
type Option func(*profile) error

// WithWeight sets the weight of a score plugin. 0 turns its score off.
func WithWeight(plugin score.Plugin, weight int32) Option {
	return func(p *profile) error {
		if int(plugin) >= len(p.weights) {
			return fmt.Errorf("WithWeight: unknown score plugin %s", plugin)
		}
		if weight < 0 {
			return fmt.Errorf("WithWeight: the weight %d of %s is negative", weight, plugin)
		}
		p.weights[plugin] = weight
		return nil
	}
}

// WithAddedAffinity applies a node affinity to every pod, besides its own.
func WithAddedAffinity(affinity *corev1.NodeAffinity) Option {
	return func(p *profile) (err error) {
		const path = "addedAffinity"
		if affinity == nil {
			p.addedRequired, p.addedPreferred = nodeaffinity.Required{}, nil
			return nil
		}
		p.addedRequired = nodeaffinity.Compile(nil, affinity.RequiredDuringSchedulingIgnoredDuringExecution, path+"."+nodeaffinity.RequiredField)
		p.addedPreferred, err = nodeaffinity.CompilePreferred(affinity, path)
		if err = errors.Join(p.addedRequired.Err(), err); err != nil {
			return fmt.Errorf("WithAddedAffinity: %w", err)
		}
		return nil
	}
}

// WithHardPodAffinityWeight sets what a bound pod's required affinity for the
// pod adds to the score of its domain: 0 to 100, and 1 by default.
func WithHardPodAffinityWeight(weight int32) Option {
	return func(p *profile) error {
		if weight < 0 || weight > score.Max {
			return fmt.Errorf("WithHardPodAffinityWeight: %d is outside 0 to %d", weight, score.Max)
		}
		p.hardAffinityWeight = int64(weight)
		return nil
	}
}

// WithoutExistingPreferredTerms is ignorePreferredTermsOfExistingPods: a pod
// with no preferred pod affinity terms of its own gets no InterPodAffinity score.
func WithoutExistingPreferredTerms() Option {
	return func(p *profile) error {
		p.ignoreExisting = true
		return nil
	}
}

// WithDefaultConstraints replaces the spread constraints of pods that have
// none. They take no selector, which comes from the pod's Services and
// controller. Passing none turns default spreading off.
func WithDefaultConstraints(constraints ...corev1.TopologySpreadConstraint) Option {
	return func(p *profile) error {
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
		p.defaultHard = spread.Compile(constraints, corev1.DoNotSchedule, nil)
		p.defaultSoft = spread.Compile(constraints, corev1.ScheduleAnyway, nil)
		return nil
	}
}

// WithIgnoredResources exempts extended resources, such as "example.com/gpu",
// from the Resources rule. As upstream, other resources cannot be exempted.
func WithIgnoredResources(names ...string) Option {
	return func(p *profile) error {
		for _, name := range names {
			if !match.ValidKey(name) {
				return fmt.Errorf("WithIgnoredResources: %q is not a resource name", name)
			}
		}
		p.ignoredResources = append(p.ignoredResources, names...)
		return nil
	}
}

// WithIgnoredResourceGroups is WithIgnoredResources for all the resources of
// some groups, such as "example.com".
func WithIgnoredResourceGroups(groups ...string) Option {
	return func(p *profile) error {
		for _, group := range groups {
			if strings.Contains(group, "/") || !match.ValidKey(group) {
				return fmt.Errorf("WithIgnoredResourceGroups: %q is not the part of a resource name before its slash", group)
			}
		}
		p.ignoredGroups = append(p.ignoredGroups, groups...)
		return nil
	}
}

// WithComparisonTolerations enables the Gt and Lt operators of tolerations, like
// the feature gate TaintTolerationComparisonOperators. Without it they tolerate
// nothing in a stored pod, and are an error in a manifest.
func WithComparisonTolerations() Option {
	return func(p *profile) error {
		p.comparisons = true
		return nil
	}
}

// WithSchedulerName names the scheduler that the Cluster answers for. Pods of
// any other have SchedulerName unchecked. The default is "default-scheduler".
func WithSchedulerName(name string) Option {
	return func(p *profile) error {
		p.schedulerName = cmp.Or(name, corev1.DefaultSchedulerName)
		return nil
	}
}

// WithoutRules turns rules off: they neither fail nor show as unchecked. Scores
// are turned off by WithWeight.
func WithoutRules(rules Rules) Option {
	return func(p *profile) error {
		if unknown := rules &^ allRules; unknown != 0 {
			return fmt.Errorf("WithoutRules: unknown rules %#x", uint32(unknown))
		}
		p.rules &^= rules
		return nil
	}
}
