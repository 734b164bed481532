package spread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// Rule is the DoNotSchedule constraints.
var Rule = rule.Rule{
	Name: "Spread", Plugin: "PodTopologySpread", Mirrors: "podtopologyspread.PodTopologySpread.Filter", Data: &data, Kinds: owners.Kinds,
	Abort:  func(q *rule.Query) error { return ownOf(q).hard.Err },
	Filter: filter, Explain: explain, Follow: followRule, Trial: newTrial,
	Without: without,
}

// Score is the ScheduleAnyway constraints.
var Score = rule.Score{
	Plugins: []score.Plugin{score.PodTopologySpread}, Mirrors: "podtopologyspread.PodTopologySpread.Score", Data: &data, Kinds: owners.Kinds,
	Raw: rawScores, Follow: followScore,
	PreScore: func(q *rule.Query) error { return ownOf(q).soft.Err },
}

var data = rule.Data{Compile: compile, Hint: hint}

// Args are the profile's constraints for pods that have none of their own. It is
// immutable.
type Args struct{ Hard, Soft Constraints }

// systemDefaults are those of a profile that lists none.
var systemDefaults = Args{Soft: Constraints{lenient: true, List: []Constraint{
	{Key: corev1.LabelHostname, MaxSkew: 3, honorAffinity: true},
	{Key: corev1.LabelTopologyZone, MaxSkew: 5, honorAffinity: true},
}}}

// own is what is compiled of a pod.
type own struct {
	hard, soft Constraints
	count      int // of either kind; any turns the defaults off
}

var none own

func ownOf(q *rule.Query) *own { return parts.Or(q.Pod.Parts, &none) }

func compile(p *rule.Pod, pod *corev1.Pod) error {
	if list := pod.Spec.TopologySpreadConstraints; len(list) > 0 {
		parts.Add(&p.Parts, &own{Compile(list, corev1.DoNotSchedule, pod.Labels), Compile(list, corev1.ScheduleAnyway, pod.Labels), len(list)})
	}
	return nil
}

// NewArgs compiles default constraints that have been checked.
func NewArgs(defaults []corev1.TopologySpreadConstraint) *Args {
	return &Args{Hard: Compile(defaults, corev1.DoNotSchedule, nil), Soft: Compile(defaults, corev1.ScheduleAnyway, nil)}
}

type scratch struct {
	defaults Constraints
	owners   owners.Scratch
	included Inclusion
	serial   uint64 // of the query that included is for
}

func hardOf(q *rule.Query) *Constraints {
	return orDefaults(q, &ownOf(q).hard, &parts.Or(q.Profile.Args, &systemDefaults).Hard)
}

func softOf(q *rule.Query) *Constraints {
	return orDefaults(q, &ownOf(q).soft, &parts.Or(q.Profile.Args, &systemDefaults).Soft)
}

// orDefaults returns the pod's own constraints of one kind, or else the defaults
// of that kind, until the next call.
func orDefaults(q *rule.Query, own, defaults *Constraints) *Constraints {
	if len(defaults.List) == 0 || ownOf(q).count > 0 {
		return own
	}
	s := rule.Scratch[scratch](q)
	selector := owners.Selector(q.Store, &s.owners, &q.Pod.Meta, &q.Pod.Controller)
	if selector.IsEverything() {
		return own
	}
	s.defaults = defaults.selecting(selector, s.defaults.List)
	return &s.defaults
}

func inclusion(q *rule.Query) Inclusion { return inclusionFor(q, true) }

// inclusionFor works each part out once for each query, and the taints only if they are wanted.
func inclusionFor(q *rule.Query, withTaints bool) Inclusion {
	s := rule.Scratch[scratch](q)
	in := &s.included
	if s.serial != q.Serial {
		s.serial, in.Affinity, in.Taints = q.Serial, in.Affinity.Zero(q.Words()), in.Taints[:0]
		in.Affinity.Copy(q.Nodes())
		nodeaffinity.Filter(q, in.Affinity)
	}
	if withTaints && len(in.Taints) == 0 {
		in.Taints = in.Taints.Zero(q.Words())
		in.Taints.Copy(q.Nodes())
		taints.Filter(q, in.Taints)
	}
	return *in
}

func (cs *Constraints) honorTaints() bool {
	return slices.ContainsFunc(cs.List, func(c Constraint) bool { return c.honorTaints })
}

func without(q *rule.Query, kind string) rule.Loss {
	byDefault := ownOf(q).count == 0 && len(parts.Or(q.Profile.Args, &systemDefaults).Hard.List) > 0
	if kind == "Node" || kind == "Pod" {
		return rule.LossIf(byDefault || len(ownOf(q).hard.List) > 0, rule.Doubtful)
	}
	return rule.LossIf(byDefault && slices.ContainsFunc(owners.Kinds, func(k *store.Kind) bool { return k.Name() == kind }), rule.Blind)
}

func filter(q *rule.Query, nodes bitset.Set) {
	if hard := hardOf(q); len(hard.List) > 0 {
		hard.Filter(&q.Query, inclusionFor(q, hard.honorTaints()), nodes)
	}
}

func rawScores(q *rule.Query, nodes bitset.Set) (bool, error) {
	soft := softOf(q)
	if len(soft.List) == 0 {
		return false, soft.Err
	}
	soft.Score(&q.Query, inclusionFor(q, soft.honorTaints()), nodes)
	return true, nil
}
