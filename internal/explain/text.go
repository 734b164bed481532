package explain

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/text"
)

// How much of a large cluster the text shows.
const (
	shownNodes  = 5
	shownGroups = 6
	shownFinds  = 3
)

// String is fit.Explanation.String.
func (e *Explanation) String() string {
	var b strings.Builder
	p := printer{tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)}
	if total := e.nodes.Len(); total == 0 {
		p.line(e.Pod + " fits nowhere: there are no nodes")
	} else {
		fits := "fits"
		if e.Unchecked != 0 && e.Feasible() > 0 {
			fits = "may fit"
		}
		p.line(fmt.Sprintf("%s %s %d of %s", e.Pod, fits, e.Feasible(), text.Count(total, "node")))
	}
	for _, h := range e.Hints {
		p.line("  Likely mistake: " + h.Text)
		p.line("    at " + h.Field)
	}
	for _, n := range e.notes {
		p.line(fmt.Sprintf("  Not checked: %s (%s)", n.why, n.rule.Name))
	}
	e.printFeasible(p)
	e.printGroups(p)
	for _, s := range e.suggestions {
		names := e.roster.Names(s.nodes)
		p.line(fmt.Sprintf("  To fit %s (%s):", text.Count(len(names), "node"), text.Some(names, len(names))))
		for _, c := range s.changes {
			var advice string
			if c.Advice != nil {
				advice = c.Advice(s.nodes, e.roster.Name)
			}
			p.line("    " + c.Action + advice)
		}
	}
	_ = p.w.Flush() // a strings.Builder does not fail
	return b.String()
}

type printer struct{ w *tabwriter.Writer }

// line prints cells that align with those of the lines around it.
func (p printer) line(cells ...string) {
	for i := range cells {
		cells[i] = text.Escape(cells[i])
	}
	_, _ = fmt.Fprintln(p.w, strings.Join(cells, "\t"))
}

func (e *Explanation) printFeasible(p printer) {
	reports := e.Ranking()
	if len(reports) == 0 {
		return
	}
	p.line("  Best first:")
	for _, r := range reports[:min(len(reports), shownNodes)] {
		// What all nodes score alike does not explain their order.
		var parts []string
		for i, s := range r.Scores {
			if slices.ContainsFunc(reports, func(other NodeReport) bool { return other.Scores[i].Weighted != s.Weighted }) {
				parts = append(parts, fmt.Sprint(s.Plugin, " ", s.Weighted))
			}
		}
		cells := []string{"    " + r.Name, fmt.Sprint(r.Total)}
		if parts != nil {
			cells = append(cells, "("+strings.Join(parts, ", ")+")")
		}
		p.line(cells...)
	}
	if more := len(reports) - shownNodes; more > 0 {
		p.line(fmt.Sprintf("    and %d more", more))
	}
}

func (e *Explanation) printGroups(p printer) {
	groups, unnamed := e.groups(), 0
	if !e.searched.Empty() { // as for a DaemonSet's pod, the other nodes are beside the point
		for i := range groups {
			groups[i] = slices.DeleteFunc(groups[i], func(slot int) bool { return !e.searched.Has(slot) })
		}
		groups, unnamed = slices.DeleteFunc(groups, func(g []int) bool { return len(g) == 0 }), e.nodes.Len()-e.searched.Len()
	}
	shown := groups[:min(len(groups), shownGroups)]
	for _, slots := range shown {
		e.printGroup(p, slots)
	}
	var nodes int
	var failed rule.Set
	var rules []string
	for _, slots := range groups[len(shown):] {
		nodes += len(slots)
		for _, f := range e.findingsOf(e.classOf[slots[0]]) {
			failed |= f.Rule.ID
		}
	}
	for _, f := range e.findings { // in the scheduler's order
		if failed&f.Rule.ID != 0 {
			rules, failed = append(rules, f.Rule.Name), failed&^f.Rule.ID
		}
	}
	if nodes > 0 {
		p.line(fmt.Sprintf("  Not on %s, for other mixes of: %s", text.Count(nodes, "more node"), strings.Join(rules, ", ")))
	}
	if unnamed > 0 {
		p.line(fmt.Sprintf("  Not on %s, as the pod asks for a node by name", text.Count(unnamed, "other node")))
	}
}

func (e *Explanation) printGroup(p printer, slots []int) {
	p.line(fmt.Sprintf("  Not on %s (%s):", text.Count(len(slots), "node"), text.Some(e.names(slots), len(slots))))
	var said []string
	var last *rule.Finding
	for _, f := range e.findingsOf(e.classOf[slots[0]]) {
		finds := distinctFinds(f, slots)
		saying := fmt.Sprint(f.Alternative, f.Needs, finds)
		if f.Kind == rule.Mutual {
			saying = fmt.Sprint(finds)
		}
		if slices.Contains(said, saying) {
			continue
		}
		needs := "needs "
		if last != nil && last.Rule == f.Rule && last.Alternative != 0 && last.Alternative != f.Alternative {
			needs = "or needs "
		}
		said, last = append(said, saying), f
		p.line("    "+f.Rule.Name, needs+f.Needs)
		for _, found := range finds {
			p.line("", found)
		}
	}
}

// distinctFinds returns what a finding finds on some nodes, or only the first
// of it if that is more than a few things.
func distinctFinds(f *rule.Finding, slots []int) (finds []string) {
	for _, slot := range slots {
		found := "found " + f.On(slot).Found
		if slices.Contains(finds, found) {
			continue
		}
		if len(finds) == shownFinds {
			return []string{finds[0] + ", and so on"}
		}
		finds = append(finds, found)
	}
	return finds
}
