package fit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/score"
)

// An Explanation says why a pod fits where it does and not elsewhere. It holds
// the facts compactly, and its methods spell out what they are asked for. It is
// immutable, unaffected by later changes to the cluster, and safe for concurrent
// use. The zero value is that of a cluster with no nodes.
type Explanation struct {
	pod       string
	unchecked Rules
	roster    index.Roster
	nodes     bitset.Set
	byName    func() map[string]int

	findings []finding
	classes  []class // the first is that of the feasible nodes
	classOf  []int32 // by slot

	rejection string     // the scheduler's reason, if it looks at no node
	narrowing string     // its reason for the nodes that it passes over
	searched  bitset.Set // the others, if it passes over any

	scores      [len(score.Weights{})]pluginScores
	suggestions []suggestion
	hints       []Hint
}

// A finding is one way of failing, which any number of nodes share.
type finding struct {
	Failure
	lift   *lift                      // nil if the pod cannot lift it
	detail func(slot int, f *Failure) // fills in what is particular to a node
}

// A class is the nodes that have the same findings: those of its parent, and
// one more.
type class struct {
	parent, finding int32
	size            int
}

type pluginScores struct {
	weight          int64
	raw, normalized []int64 // by slot; nil if the plugin is off
}

func (e *Explanation) findingsOf(c int32) (list []*finding) {
	for ; c != 0; c = e.classes[c].parent {
		list = append(list, &e.findings[e.classes[c].finding])
	}
	slices.Reverse(list)
	return list
}

func (f *finding) on(slot int) Failure {
	failure := f.Failure
	if f.detail != nil {
		f.detail(slot, &failure)
	}
	return failure
}

// reported returns the findings that the scheduler reports for a node: the
// first, or every resource that is short.
func reported(findings []*finding) []*finding {
	n := min(1, len(findings))
	for n < len(findings) && findings[0].Rule == Resources && findings[n].Rule == Resources {
		n++
	}
	return findings[:n]
}

func (e *Explanation) feasible() int {
	if len(e.classes) == 0 {
		return 0
	}
	return e.classes[0].size
}

// Message returns the scheduler's "0/5 nodes are available: ..." up to its words
// on preemption, or "" if a node is feasible.
func (e *Explanation) Message() string {
	total := e.nodes.Len()
	switch {
	case total == 0:
		return "no nodes available to schedule pods"
	case e.feasible() > 0:
		return ""
	}
	reason := e.rejection
	if reason == "" {
		var parts []string
		for reason, n := range e.countReasons() {
			parts = append(parts, fmt.Sprint(n, " ", reason))
		}
		slices.Sort(parts)
		reason = strings.Join(parts, ", ")
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", total, reason)
}

func (e *Explanation) countReasons() map[string]int {
	counts, sizes := map[string]int{}, make([]int, len(e.classes))
	if e.searched == nil {
		for c := range sizes {
			sizes[c] = e.classes[c].size
		}
	} else if passedOver := e.nodes.Len() - e.searched.Len(); passedOver > 0 {
		counts[e.narrowing] = passedOver
	}
	for slot := range e.searched.All() {
		sizes[e.classOf[slot]]++
	}
	for c, size := range sizes {
		if size > 0 {
			for _, f := range reported(e.findingsOf(int32(c))) {
				counts[f.Reason] += size
			}
		}
	}
	return counts
}

// Unchecked returns the rules that apply to the pod but were not evaluated.
func (e *Explanation) Unchecked() Rules { return e.unchecked }

// Node returns the report of one node, if the cluster had it.
func (e *Explanation) Node(name string) (NodeReport, bool) {
	if e.byName != nil {
		if slot, ok := e.byName()[name]; ok {
			return e.report(slot), true
		}
	}
	return NodeReport{}, false
}

func (e *Explanation) report(slot int) NodeReport {
	r := NodeReport{Name: e.roster.Name(slot)}
	findings := e.findingsOf(e.classOf[slot])
	for _, f := range findings {
		r.Failed |= f.Rule
		r.Failures = append(r.Failures, f.on(slot))
	}
	if len(findings) > 0 {
		r.Resolvable = e.rejection == "" && (e.searched == nil || e.searched.Has(slot)) &&
			!slices.ContainsFunc(r.Failures[:len(reported(findings))], func(f Failure) bool { return !f.Resolvable })
		return r
	}
	r.Scores = make([]PluginScore, len(e.scores))
	for plugin, s := range e.scores {
		r.Scores[plugin].Plugin = score.Plugin(plugin)
		if s.raw != nil {
			r.Scores[plugin] = PluginScore{score.Plugin(plugin), s.raw[slot], s.normalized[slot], s.normalized[slot] * s.weight}
			r.Total += r.Scores[plugin].Weighted
		}
	}
	return r
}

// Feasible returns the reports of the feasible nodes, best first and then by name.
func (e *Explanation) Feasible() []NodeReport {
	reports := make([]NodeReport, 0, e.feasible())
	for slot := range e.nodes.All() {
		if e.classOf[slot] == 0 {
			reports = append(reports, e.report(slot))
		}
	}
	slices.SortFunc(reports, func(a, b NodeReport) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), strings.Compare(a.Name, b.Name))
	})
	return reports
}

// groups returns the slots of each class that fails, sorted by name, the
// largest class first.
func (e *Explanation) groups() [][]int {
	groups := make([][]int, len(e.classes))
	for slot := range e.nodes.All() {
		if c := e.classOf[slot]; c != 0 {
			groups[c] = append(groups[c], slot)
		}
	}
	groups = slices.DeleteFunc(groups, func(g []int) bool { return g == nil })
	byName := func(a, b int) int { return strings.Compare(e.roster.Name(a), e.roster.Name(b)) }
	for _, g := range groups {
		slices.SortFunc(g, byName)
	}
	slices.SortFunc(groups, func(a, b []int) int { return cmp.Or(len(b)-len(a), byName(a[0], b[0])) })
	return groups
}

func (e *Explanation) names(slots []int) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = e.roster.Name(slot)
	}
	return names
}

// Groups returns the nodes that fail, with those that fail alike together, the
// largest group first.
func (e *Explanation) Groups() []Group {
	var groups []Group
	for _, slots := range e.groups() {
		groups = append(groups, Group{e.names(slots), e.report(slots[0]).Failures})
	}
	return groups
}

// Suggestions returns, for a pod that fits nowhere, up to five of the smallest
// sets of changes that would let it fit, those that open the most nodes first.
// Each has been verified by filtering the changed pod. The search stops after
// some hundred sets, which only a pod with dozens of hard constraints reaches.
func (e *Explanation) Suggestions() []Suggestion {
	var list []Suggestion
	for _, s := range e.suggestions {
		list = append(list, Suggestion{slices.Clone(s.changes), e.roster.Names(s.nodes)})
	}
	return list
}

// Hints returns the likely mistakes in the pod's rules, whether or not it fits.
func (e *Explanation) Hints() []Hint { return slices.Clone(e.hints) }

// MarshalJSON encodes what the methods return: "pod", "message", "unchecked",
// "hints", "suggestions", "groups", "feasible", and in "failed" the report of
// every other node.
func (e *Explanation) MarshalJSON() ([]byte, error) {
	var failed []NodeReport
	for _, slots := range e.groups() {
		for _, slot := range slots {
			failed = append(failed, e.report(slot))
		}
	}
	return json.Marshal(struct {
		Pod         string       `json:"pod"`
		Message     string       `json:"message,omitempty"`
		Unchecked   Rules        `json:"unchecked,omitempty"`
		Hints       []Hint       `json:"hints,omitempty"`
		Suggestions []Suggestion `json:"suggestions,omitempty"`
		Groups      []Group      `json:"groups,omitempty"`
		Feasible    []NodeReport `json:"feasible"`
		Failed      []NodeReport `json:"failed,omitempty"`
	}{e.pod, e.Message(), e.unchecked, e.hints, e.Suggestions(), e.Groups(), e.Feasible(), failed})
}
