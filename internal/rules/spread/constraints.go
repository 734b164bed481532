// Package spread holds the rule and the score of topology spread constraints.
package spread

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// A Constraint is one compiled constraint.
type Constraint struct {
	Selector            match.Selector
	Key                 string
	MaxSkew, MinDomains int32
	Position            int32 // in the pod's list

	honorAffinity, honorTaints bool
}

// path returns the field path of the constraint at a position.
func path(position int32) string {
	return fmt.Sprintf("spec.topologySpreadConstraints[%d]", position)
}

// Constraints are the hard or the soft constraints of a pod. The zero value has
// none. It is immutable.
type Constraints struct {
	List []Constraint
	Err  error // a malformed selector, which aborts the scheduling cycle

	// The system's default constraints also take in nodes that lack a key.
	lenient bool
}

// Compile compiles those of a pod's constraints that have the given action.
func Compile(list []corev1.TopologySpreadConstraint, action corev1.UnsatisfiableConstraintAction, podLabels map[string]string) (cs Constraints) {
	for i := range list {
		source := &list[i]
		if source.WhenUnsatisfiable != action {
			continue
		}
		selector, err := match.Compile(source.LabelSelector)
		if err != nil {
			return Constraints{Err: fmt.Errorf("%s.labelSelector: %w", path(int32(i)), err)}
		}
		c := Constraint{
			Selector: withLabelKeys(selector, source.MatchLabelKeys, podLabels),
			Key:      source.TopologyKey, MaxSkew: source.MaxSkew, MinDomains: 1, Position: int32(i),

			honorAffinity: source.NodeAffinityPolicy == nil || *source.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
			honorTaints:   source.NodeTaintsPolicy != nil && *source.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
		}
		if source.MinDomains != nil {
			c.MinDomains = *source.MinDomains
		}
		cs.List = append(cs.List, c)
	}
	return cs
}

// withLabelKeys adds the pod's present values. The API server has usually
// merged the same ones into the selector already.
func withLabelKeys(selector match.Selector, keys []string, podLabels map[string]string) match.Selector {
	if selector.IsNothing() {
		return selector
	}
	var b match.Builder
	for _, key := range keys {
		value, present := podLabels[key]
		merged := slices.ContainsFunc(selector.Requirements(), func(r match.Requirement) bool {
			return r.Key == key && r.IsEquality() && r.Values[0] == value
		})
		if present && !merged {
			b.Add(match.Requirement{Key: key, Values: []string{value}})
		}
	}
	return match.All(append(slices.Clip(selector.Requirements()), b.Selector().Requirements()...))
}

// selecting returns default constraints with the selector deduced for a pod,
// in the memory of buffer.
func (cs Constraints) selecting(selector match.Selector, buffer []Constraint) Constraints {
	cs.List = append(buffer[:0], cs.List...)
	for i := range cs.List {
		cs.List[i].Selector = selector
	}
	return cs
}

// Inclusion holds the nodes that pass the pod's node affinity, and those whose
// taints it tolerates.
type Inclusion struct {
	Affinity, Taints bitset.Set
}

// keepKeyed removes the nodes that lack the key of any constraint.
func (cs *Constraints) keepKeyed(q *index.Query, nodes bitset.Set) {
	for i := 0; i < len(cs.List) && !cs.lenient; i++ {
		q.Key(cs.List[i].Key).Objects().Narrow(nodes)
	}
}

// keyed borrows the set of nodes that the constraints can take in.
func (cs *Constraints) keyed(q *index.Query) bitset.Set {
	keyed := q.Borrow(q.Nodes())
	cs.keepKeyed(q, keyed)
	return keyed
}

// count leaves the matching pods per node in q.Counts, and borrows the set of
// nodes whose pods count.
func (c *Constraint) count(q *index.Query, keyed bitset.Set, in Inclusion) (eligible bitset.Set) {
	q.Counts.Reset(q.Words())
	if !c.Selector.IsEverything() { // upstream counts nothing for an empty selector
		q.SelectPeers(c.Selector)
		q.Count(&q.Counts, 1)
	}
	eligible = q.Borrow(keyed)
	if c.honorAffinity {
		eligible.And(in.Affinity)
	}
	if c.honorTaints {
		eligible.And(in.Taints)
	}
	return eligible
}
