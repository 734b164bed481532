// Package answer holds kube-scheduler's answer for one pod as plain data, and
// verifies podfit's queries against it. The conformance module takes answers
// from the live scheduler; fit's tests replay recorded ones.
package answer

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/score"
)

// Answer is what the scheduler says of one pod. The zero Answer has no nodes.
// Like all types here it is safe to share while unchanged.
type Answer struct {
	// FilterError is set when filtering aborts. Nodes then holds names only.
	FilterError bool `json:"filterError,omitempty"`
	// NodeError is set too if one node is the cause, and so only a pod that gets to it aborts.
	NodeError bool `json:"nodeError,omitempty"`
	// ScoreError is set when scoring aborts. No node then has scores.
	ScoreError bool   `json:"scoreError,omitempty"`
	Message    string `json:"message,omitempty"`
	// Nominated is the node that the pod is nominated to, if it is feasible.
	Nominated string `json:"nominated,omitempty"`
	// Preemption is zero unless there are nodes and none is feasible.
	Preemption Preemption `json:"preemption,omitzero"`
	// Nodes holds every node, by name.
	Nodes []Node `json:"nodes,omitempty"`
	// Undecided holds the rules that upstream cannot evaluate for this pod, because
	// they are malformed and something else rejects the pod before it reaches them.
	Undecided Rules `json:"undecided,omitzero"`
}

// Preemption is what DefaultPreemption does when it tries every node.
type Preemption struct {
	Node string `json:"node,omitempty"`
	// Victims starts with the most important.
	Victims []types.NamespacedName `json:"victims,omitempty"`
	// Violations counts the victims that a disruption budget does not allow.
	Violations int `json:"violations,omitempty"`
	// Message is what the scheduler appends to the Answer's, after a space.
	Message string `json:"message,omitempty"`
	// Tied is set, alone, if evictions help but the choice among them is open.
	Tied bool `json:"tied,omitempty"`
	// Failing is set, alone, if a plugin fails on some node that evictions may get to.
	Failing bool `json:"failing,omitempty"`
}

// Verify reports how podfit's preemption differs from p.
func (p Preemption) Verify(got fit.Preemption) error {
	if p.Tied && len(got.Victims) > 0 || p.Failing && (got.Unchecked != 0 || got.Node == "") {
		return nil
	}
	if p.Tied || got.Node != p.Node || !slices.Equal(got.Victims, p.Victims) || got.Violations != p.Violations || got.Message != p.Message {
		return fmt.Errorf("preemption gives\n%+v; want\n%+v", got, p)
	}
	return nil
}

// Node is the scheduler's verdict on one node. The zero Node is infeasible.
type Node struct {
	Name     string `json:"name"`
	Feasible bool   `json:"feasible,omitempty"`
	Failed   Rules  `json:"failed,omitzero"`
	// Resolvable is set when the status is Unschedulable, not UnschedulableAndUnresolvable.
	Resolvable bool   `json:"resolvable,omitempty"`
	Total      int64  `json:"total,omitempty"`
	Raw        Scores `json:"raw,omitzero"`
	Normalized Scores `json:"normalized,omitzero"`
	Weighted   Scores `json:"weighted,omitzero"`
}

// Rules is a fit.Rules that can be read back from its text.
type Rules struct{ fit.Rules }

// UnmarshalText reads what MarshalText writes.
func (r *Rules) UnmarshalText(text []byte) error {
	names := strings.Split(string(text), ", ")
	r.Rules = 0
	for rule := range (^fit.Rules(0)).All() {
		if slices.Contains(names, rule.String()) {
			r.Rules |= rule
		}
	}
	if r.String() != string(text) {
		return fmt.Errorf("unknown rule among %q", text)
	}
	return nil
}

// Scores holds one number for each score.Plugin that podfit has built in: 0 where it is skipped.
type Scores [score.DynamicResources]int64
