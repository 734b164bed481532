package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// An Explanation holds the facts compactly, and its methods spell out what they are
// asked for. It is immutable and safe for concurrent use. The zero value is that of
// a cluster with no nodes.
type Explanation struct {
	Pod        string // "namespace/name"
	Unchecked  rule.Set
	Hints      []rule.Hint
	Preemption Preemption

	nominated string // the pod's own nominated node
	notes     []note
	roster    index.Roster
	nodes     bitset.Set
	byName    func() map[string]int

	findings  []rule.Finding
	classes   []class             // the first is that of the feasible nodes
	classOf   []int32             // by slot
	contested map[int]rule.Status // by slot, for the failing nodes that have nominated pods

	rejection  string     // the scheduler's reason, if it looks at no node
	passedOver string     // its reason for the nodes that it does not look at
	searched   bitset.Set // the others, if there are such nodes

	scores      []pluginScores // by plugin
	handicap    map[int]rule.Distance
	near        func() *closeness
	remarks     []string // on the closest node
	suggestions []suggestion
	remedies    []remedy
}

// A note says why a rule is unchecked.
type note struct {
	rule *rule.Rule
	why  string
}

// A class is the nodes that have the same findings: those of its parent, and one more.
type class struct {
	parent, finding int32
	size            int
}

type pluginScores struct {
	weight          int64
	raw, normalized []int64 // by slot; nil if the plugin is off
}

// A NodeReport is fit.NodeReport. It is a plain value.
type NodeReport struct {
	Name         string
	Failed       rule.Set
	Failures     []Failure
	MoreFailures int
	Resolvable   bool
	Total        int64
	Scores       []PluginScore
}

// A Failure is one way in which a node fails a rule. It is a plain value.
type Failure struct {
	rule.Failure
	Rule rule.Set
}

// A PluginScore is fit.PluginScore. It is a plain value.
type PluginScore struct {
	Plugin                    score.Plugin
	Raw, Normalized, Weighted int64
}

func (e *Explanation) findingsOf(c int32) (list []*rule.Finding) {
	for ; c != 0; c = e.classes[c].parent {
		list = append(list, &e.findings[e.classes[c].finding])
	}
	slices.Reverse(list)
	return list
}

// members returns a new set with the nodes of a class.
func (e *Explanation) members(class int32) bitset.Set {
	nodes := make(bitset.Set, len(e.nodes))
	for slot := range e.nodes.All() {
		if e.classOf[slot] == class {
			nodes.Add(slot)
		}
	}
	return nodes
}

// reported returns those of a node's findings that the scheduler reports.
func reported(findings []*rule.Finding) []*rule.Finding {
	n := min(1, len(findings))
	for n < len(findings) && findings[0].Rule.ReportsAll && findings[n].Rule == findings[0].Rule {
		n++
	}
	return slices.DeleteFunc(slices.Clone(findings[:n]), func(f *rule.Finding) bool { return f.Unreported })
}

// Feasible returns the number of feasible nodes.
func (e *Explanation) Feasible() int {
	if len(e.classes) == 0 {
		return 0
	}
	return e.classes[0].size
}

// Message is fit.Explanation.Message.
func (e *Explanation) Message() string {
	total := e.nodes.Len()
	switch {
	case total == 0:
		return "no nodes available to schedule pods"
	case e.Feasible() > 0:
		return ""
	}
	if e.rejection != "" {
		return unavailable(total, e.rejection)
	}
	return unavailable(total, histogram(e.countReasons()))
}

func unavailable(nodes int, reasons string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, reasons)
}

func histogram(counts map[string]int) string {
	var parts []string
	for reason, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", reason))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func (e *Explanation) countReasons() map[string]int {
	counts, sizes := map[string]int{}, make([]int, len(e.classes))
	if e.searched == nil {
		for c := range sizes {
			sizes[c] = e.classes[c].size
		}
	} else {
		counts[e.passedOver] = e.nodes.Len() - e.searched.Len()
	}
	for slot := range e.searched.All() {
		sizes[e.classOf[slot]]++
	}
	for slot, status := range e.contested {
		if e.isSearched(slot) {
			sizes[e.classOf[slot]]--
			for _, reason := range status.Reasons {
				counts[reason]++
			}
		}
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

func (e *Explanation) isSearched(slot int) bool { return e.searched == nil || e.searched.Has(slot) }

// statusOf returns the scheduler's status for a node with these findings.
func statusOf(findings []*rule.Finding, slot int) rule.Status {
	status := rule.Status{Resolvable: true}
	for _, f := range reported(findings) {
		status.Reasons, status.Resolvable = append(status.Reasons, f.Reason), status.Resolvable && f.Resolves(slot)
	}
	return status
}

// resolvable reports whether the scheduler would try evictions on a node that fails.
func (e *Explanation) resolvable(slot int) bool {
	if e.rejection != "" || !e.isSearched(slot) {
		return false
	}
	if status, ok := e.contested[slot]; ok {
		return status.Resolvable
	}
	// The chain of classes runs from the last finding to the first.
	var later *rule.Rule
	var resolvable bool
	for c := e.classOf[slot]; c != 0; c = e.classes[c].parent {
		f := &e.findings[e.classes[c].finding]
		resolvable, later = f.Resolves(slot) && (resolvable || f.Rule != later || !later.ReportsAll), f.Rule
	}
	return resolvable
}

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
	return e.reportWith(slot, e.findingsOf(e.classOf[slot]), math.MaxInt)
}

// Reports returns the reports of some nodes of one group, with no more than so many
// failures each.
func (e *Explanation) Reports(slots []int, most int) []NodeReport {
	reports, findings := make([]NodeReport, len(slots)), e.findingsOf(e.classOf[slots[0]])
	for i, slot := range slots {
		reports[i] = e.reportWith(slot, findings, most)
	}
	return reports
}

func (e *Explanation) reportWith(slot int, findings []*rule.Finding, most int) NodeReport {
	r := NodeReport{Name: e.roster.Name(slot)}
	if len(findings) > 0 {
		r.Failures, r.MoreFailures = make([]Failure, 0, min(most, len(findings))), max(0, len(findings)-most)
		for i, f := range findings {
			if r.Failed |= f.Rule.ID; i < most {
				r.Failures = append(r.Failures, Failure{f.On(slot), f.Rule.ID})
			}
		}
		r.Resolvable = e.resolvable(slot)
		return r
	}
	r.Scores = slices.Grow(r.Scores, len(e.scores))
	for plugin, s := range e.scores {
		score := PluginScore{Plugin: score.Plugin(plugin)}
		if s.raw != nil {
			score.Raw, score.Normalized, score.Weighted = s.raw[slot], s.normalized[slot], s.normalized[slot]*s.weight
		}
		r.Scores, r.Total = append(r.Scores, score), r.Total+score.Weighted
	}
	return r
}

// Best returns the reports of up to n feasible nodes, best first and then by name.
func (e *Explanation) Best(n int) []NodeReport {
	if e.Feasible() == 0 {
		return []NodeReport{}
	}
	feasible, totals := e.members(0), make([]int64, len(e.classOf))
	for slot := range feasible.All() {
		for _, s := range e.scores {
			if s.raw != nil {
				totals[slot] += s.normalized[slot] * s.weight
			}
		}
		if e.roster.Name(slot) == e.nominated {
			totals[slot] = math.MaxInt64
		}
	}
	slots := e.roster.Least(feasible, n, func(a, b int) int { return cmp.Compare(totals[b], totals[a]) })
	reports := make([]NodeReport, len(slots))
	for i := range reports {
		reports[i] = e.report(slots[i])
	}
	return reports
}

// Groups returns the slots of each class that fails, sorted by name, the
// largest class first.
func (e *Explanation) Groups() [][]int {
	groups := make([][]int, len(e.classes))
	for slot := range e.nodes.All() {
		if c := e.classOf[slot]; c != 0 {
			groups[c] = append(groups[c], slot)
		}
	}
	groups = slices.DeleteFunc(groups, func(g []int) bool { return g == nil })
	byName := e.roster.Compare
	for _, g := range groups {
		slices.SortFunc(g, byName)
	}
	slices.SortFunc(groups, func(a, b []int) int { return cmp.Or(len(b)-len(a), byName(a[0], b[0])) })
	return groups
}

// Names returns the names of some slots.
func (e *Explanation) Names(slots []int) []string { return e.roster.Names(slots) }

// Suggestions calls visit for each set of changes, with the first n names of the nodes that
// it opens, and the number of the others.
func (e *Explanation) Suggestions(n int, visit func(changes []*rule.Change, nodes []string, more int)) {
	for _, s := range e.suggestions {
		first := e.roster.Least(s.nodes, n, nil)
		visit(s.changes, e.Names(first), s.nodes.Len()-len(first))
	}
}
