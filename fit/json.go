package fit

import (
	"encoding/json"
	"errors"
	"math"
)

// How many items of a list JSON has: always of a node's failures, and of any list if brief.
const listed = 10

// Brief returns the same explanation, but one whose JSON does not grow with the
// cluster. Each list in it is cut to ten, with the closest nodes first.
func (e *Explanation) Brief() *Explanation { return &Explanation{e.explanationBox, true} }

// MarshalJSON encodes what the methods return: "pod", "summary", "message",
// "unchecked", "preemption", "hints", "suggestions", "remedies", "groups", "feasible",
// and in "failed" the report of every other node. A node or a group has its first
// ten failures. Where a list is cut, a field such as "moreFailures" counts the rest.
func (e *Explanation) MarshalJSON() ([]byte, error) {
	inner, most := e.inner(), math.MaxInt
	var alike [][]int
	if e.brief {
		most, alike = listed, inner.Closest(listed)
	} else {
		alike = inner.Groups()
	}
	var groups []Group
	var failed []NodeReport
	for _, slots := range alike {
		shown := min(len(slots), most-len(failed))
		reports := convert(inner.Reports(slots[:max(1, shown)], listed), nodeReport)
		first := reports[0]
		groups = append(groups, Group{inner.Names(slots), first.Failures, inner.Alike(slots[0]) - len(slots), first.MoreFailures})
		failed = append(failed, reports[:shown]...)
	}
	feasible, hints, suggestions := convert(inner.Best(most), nodeReport), e.Hints(), e.suggestions(most)
	return json.Marshal(struct {
		Pod          string       `json:"pod"`
		Summary      string       `json:"summary"`
		Message      string       `json:"message,omitempty"`
		Unchecked    Rules        `json:"unchecked,omitempty"`
		Preemption   Preemption   `json:"preemption,omitzero"`
		Hints        []Hint       `json:"hints,omitempty"`
		MoreHints    int          `json:"moreHints,omitempty"`
		Suggestions  []Suggestion `json:"suggestions,omitempty"`
		Remedies     []Remedy     `json:"remedies,omitempty"`
		Groups       []Group      `json:"groups,omitempty"`
		Feasible     []NodeReport `json:"feasible"`
		MoreFeasible int          `json:"moreFeasible,omitempty"`
		Failed       []NodeReport `json:"failed,omitempty"`
		MoreFailed   int          `json:"moreFailed,omitempty"`
	}{
		inner.Pod, e.Summary(), e.Message(), e.Unchecked(), e.Preemption(), hints[:min(len(hints), most)], max(0, len(hints)-most),
		suggestions, e.Remedies(), groups, feasible, inner.Feasible() - len(feasible), failed, inner.Size() - inner.Feasible() - len(failed),
	})
}

// UnmarshalJSON returns an error, as the JSON has too little to make an Explanation
// of. Decode it into a struct with the fields that MarshalJSON names.
func (*Explanation) UnmarshalJSON([]byte) error {
	return errors.New("a fit.Explanation cannot be decoded: decode it into a struct with the fields that its MarshalJSON names")
}
