package fit

import (
	"math"

	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
)

// An Explanation says why a pod fits where it does and not elsewhere. It holds
// the facts compactly, and its methods spell out what they are asked for. It is
// immutable, unaffected by later changes to the cluster, and safe for concurrent
// use. The zero value is that of a cluster with no nodes.
type Explanation struct {
	explanationBox
	brief bool
}

type explanationBox = opaque.Box[explain.Explanation]

func (e *Explanation) inner() *explain.Explanation { return opaque.In(&e.explanationBox) }

// Fits reports whether some node is feasible, and no rule is unchecked.
func (e *Explanation) Fits() bool { return e.inner().Feasible() > 0 && e.Unchecked() == 0 }

// Message returns the scheduler's "0/5 nodes are available: ..." up to its words
// on preemption, which Preemption has, or "" if a node is feasible.
func (e *Explanation) Message() string { return e.inner().Message() }

// Summary returns one sentence for people. For a pod that fits nowhere it names the
// cause and the way out. Control characters are escaped. The wording may change.
func (e *Explanation) Summary() string { return e.inner().Summary() }

// String returns the Summary and then, in a few aligned lines, likely mistakes, the
// best or the closest nodes, and the ways out. The wording may change.
func (e *Explanation) String() string { return e.inner().String() }

// Unchecked returns the rules that apply to the pod but were not evaluated.
func (e *Explanation) Unchecked() Rules { return Rules(e.inner().Unchecked) }

// Node returns the report of one node, if the cluster had it.
func (e *Explanation) Node(name string) (NodeReport, bool) {
	r, ok := e.inner().Node(name)
	return nodeReport(r), ok
}

// Feasible returns the reports of the feasible nodes, best first and then by name.
func (e *Explanation) Feasible() []NodeReport {
	return convert(e.inner().Best(math.MaxInt), nodeReport)
}

// Groups returns the nodes that fail, with those that fail alike together, the
// largest group first.
func (e *Explanation) Groups() (groups []Group) {
	for _, slots := range e.inner().Groups() {
		groups = append(groups, Group{Nodes: e.inner().Names(slots), Failures: nodeReport(e.inner().Reports(slots[:1], math.MaxInt)[0]).Failures})
	}
	return groups
}

// Suggestions returns, for a pod that fits nowhere, up to five of the smallest
// sets of changes to it that would let it fit, those that open the most nodes
// first. Each has been verified by filtering the changed pod, and none is harmful,
// as it would be to tolerate a node that is not ready or to do without a claim.
// After some hundred sets the search settles for one from which nothing can be
// left out.
func (e *Explanation) Suggestions() []Suggestion { return e.suggestions(math.MaxInt) }

func (e *Explanation) suggestions(mostNodes int) (list []Suggestion) {
	e.inner().Suggestions(mostNodes, func(changes []*rule.Change, nodes []string, more int) {
		list = append(list, Suggestion{Changes: convert(changes, change), Nodes: nodes, MoreNodes: more})
	})
	return list
}

// Remedies returns, for a pod that fits nowhere and preempts nobody, a few changes to
// the cluster that would let it fit, such as uncordoning a node or adding one. Each
// has been verified by trying it.
func (e *Explanation) Remedies() (list []Remedy) {
	for r := range e.inner().Remedies {
		list = append(list, Remedy(r))
	}
	return list
}

// Hints returns the likely mistakes in the pod's rules, whether or not it fits.
func (e *Explanation) Hints() []Hint { return convert(e.inner().Hints, hint) }
