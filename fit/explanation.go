package fit

import (
	"encoding/json"
	"errors"

	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/opaque"
)

// An Explanation says why a pod fits where it does and not elsewhere. It holds
// the facts compactly, and its methods spell out what they are asked for. It is
// immutable, unaffected by later changes to the cluster, and safe for concurrent
// use. The zero value is that of a cluster with no nodes.
type Explanation struct {
	explanationBox
}

type explanationBox = opaque.Box[explain.Explanation]

func (e *Explanation) inner() *explain.Explanation { return opaque.In(&e.explanationBox) }

// Fits reports whether some node is feasible, and no rule is unchecked.
func (e *Explanation) Fits() bool { return e.inner().Feasible() > 0 && e.Unchecked() == 0 }

// Message returns the scheduler's "0/5 nodes are available: ..." up to its words
// on preemption, which Preemption has, or "" if a node is feasible.
func (e *Explanation) Message() string { return e.inner().Message() }

// String returns the explanation as short, aligned text for people: likely
// mistakes first, then the best nodes, the causes and the ways out. Control
// characters are escaped. The wording may change.
func (e *Explanation) String() string { return e.inner().String() }

// Unchecked returns the rules that apply to the pod but were not evaluated.
func (e *Explanation) Unchecked() Rules { return Rules(e.inner().Unchecked) }

// Node returns the report of one node, if the cluster had it.
func (e *Explanation) Node(name string) (NodeReport, bool) {
	r, ok := e.inner().Node(name)
	return nodeReport(r), ok
}

// Feasible returns the reports of the feasible nodes, best first and then by name.
func (e *Explanation) Feasible() []NodeReport { return convert(e.inner().Ranking(), nodeReport) }

// Groups returns the nodes that fail, with those that fail alike together, the
// largest group first.
func (e *Explanation) Groups() (groups []Group) {
	for names, first := range e.inner().Groups {
		groups = append(groups, Group{names, nodeReport(first).Failures})
	}
	return groups
}

// Suggestions returns, for a pod that fits nowhere, up to five of the smallest
// sets of changes that would let it fit, those that open the most nodes first.
// Each has been verified by filtering the changed pod. The search stops after
// some hundred sets, which only a pod with dozens of hard constraints reaches.
func (e *Explanation) Suggestions() (list []Suggestion) {
	for changes, nodes := range e.inner().Suggestions {
		list = append(list, Suggestion{convert(changes, change), nodes})
	}
	return list
}

// Hints returns the likely mistakes in the pod's rules, whether or not it fits.
func (e *Explanation) Hints() []Hint { return convert(e.inner().Hints, hint) }

// MarshalJSON encodes what the methods return: "pod", "message", "unchecked",
// "preemption", "hints", "suggestions", "groups", "feasible", and in "failed" the report of
// every other node.
func (e *Explanation) MarshalJSON() ([]byte, error) {
	var failed []NodeReport
	for r := range e.inner().Failed {
		failed = append(failed, nodeReport(r))
	}
	return json.Marshal(struct {
		Pod         string       `json:"pod"`
		Message     string       `json:"message,omitempty"`
		Unchecked   Rules        `json:"unchecked,omitempty"`
		Preemption  Preemption   `json:"preemption,omitzero"`
		Hints       []Hint       `json:"hints,omitempty"`
		Suggestions []Suggestion `json:"suggestions,omitempty"`
		Groups      []Group      `json:"groups,omitempty"`
		Feasible    []NodeReport `json:"feasible"`
		Failed      []NodeReport `json:"failed,omitempty"`
	}{e.inner().Pod, e.Message(), e.Unchecked(), e.Preemption(), e.Hints(), e.Suggestions(), e.Groups(), e.Feasible(), failed})
}

// UnmarshalJSON returns an error, as the JSON has too little to make an Explanation
// of. Decode it into a struct with the fields that MarshalJSON names.
func (*Explanation) UnmarshalJSON([]byte) error {
	return errors.New("a fit.Explanation cannot be decoded: decode it into a struct with the fields that its MarshalJSON names")
}
