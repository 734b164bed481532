// Package affinity evaluates node selectors, node affinity, and inter-pod
// affinity and anti-affinity as kube-scheduler does: against one object, given
// by its name and labels, or over a topology.Index. Matching one object never
// allocates. Objects are taken as stored: nothing is defaulted.
package affinity

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/topology"
)

// Required is a pod's nodeSelector and required node affinity. The zero value
// matches every node. It is immutable and safe for concurrent use.
type Required struct {
	rule nodeaffinity.Required
}

// CompileRequired is nodeaffinity.GetRequiredNodeAffinity. A term that is empty
// or malformed matches no node, and the other terms still can; Err reports the
// malformed ones. The spec is not kept, and nil matches every node.
func CompileRequired(spec *corev1.PodSpec) Required { return Required{nodeaffinity.CompilePod(spec)} }

// Matches reports whether a node matches. As upstream, a node with no name
// passes any well-formed matchFields.
func (r Required) Matches(nodeName string, nodeLabels map[string]string) bool {
	return r.rule.Matches(nodeName, nodeLabels)
}

// Err returns what is wrong with the malformed terms, with their field paths,
// or nil if there are none.
func (r Required) Err() error { return r.rule.Err() }

// maxPartialSteps bounds the proof that terms cover every case between them.
const maxPartialSteps = 100_000

// MatchesPartial is Matches for a node whose labels are known in part. Here an
// empty name is one that is not known. It allocates. The answer is exact, except
// that it is Maybe when only a long search, over dozens of overlapping terms,
// would show that one of them always matches.
func (r Required) MatchesPartial(nodeName string, nodeLabels selector.Partial) selector.Answer {
	var open []match.Selector
	for _, s := range r.rule.Alternatives(nodeName) {
		if s = s.Given(nodeLabels.Labels, nodeLabels.Knows); satisfiable(s) {
			open = append(open, s)
		}
	}
	switch steps := maxPartialSteps; {
	case len(open) == 0:
		return selector.No
	case match.Exhaustive(open, &steps):
		return selector.Yes
	}
	return selector.Maybe
}

func satisfiable(s match.Selector) bool {
	_, ok := match.Witness(s)
	return ok
}

// Filter removes the nodes that do not match.
func (r Required) Filter(x *topology.Index, nodes *topology.NodeSet) {
	opaque.Open(x).Narrow(nil, opaque.Open(nodes), r.rule.Filter)
}

// Preferred is a pod's preferred node affinity. The zero value prefers no node.
// It is immutable and safe for concurrent use.
type Preferred struct {
	rule nodeaffinity.Preferred
}

// CompilePreferred is nodeaffinity.NewPreferredSchedulingTerms. It fails if any
// term is malformed, apart from those with a weight of 0. The spec is not kept,
// and may be nil.
func CompilePreferred(spec *corev1.PodSpec) (Preferred, error) {
	rule, err := nodeaffinity.CompilePreferred(nodeaffinity.OfPod(spec), nodeaffinity.PodPath)
	return Preferred{rule}, err
}

// Weight returns the sum of the weights of the terms that a node matches, which
// is its raw NodeAffinity score.
func (p Preferred) Weight(nodeName string, nodeLabels map[string]string) int64 {
	return p.rule.Weight(nodeName, nodeLabels)
}

// Score adds the normalised NodeAffinity score, times a weight, to the totals.
// Only a term with a negative weight can lead to an error.
func (p Preferred) Score(x *topology.Index, nodes *topology.NodeSet, weight int32) (err error) {
	set := opaque.Open(nodes)
	opaque.Open(x).Narrow(nil, set, func(q *index.Query, members bitset.Set) {
		q.Raw.Reset(members)
		p.rule.AddWeights(q, members)
		err = q.Raw.AddTo(set, score.NodeAffinity, int64(weight))
	})
	return err
}
