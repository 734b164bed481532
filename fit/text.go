package fit

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/podfit/podfit/internal/text"
)

// How much of a large cluster the text shows.
const (
	shownNodes  = 5
	shownGroups = 6
	shownFinds  = 3
)

var uncheckedNotes = map[Rules]string{
	VolumeRestrictions: "an inline disk may clash with another pod's",
	VolumeBinding:      "a claim is not bound yet, and its volume may limit the nodes",
	ResourceClaims:     "the pod claims devices",
	NodeFeatures:       "the pod needs features that a node has to declare",
	SchedulingGates:    "the scheduler leaves the pod alone until its gates are removed",
	SchedulerName:      "the pod names another scheduler",
}

// String returns the explanation as short, aligned text for people: likely
// mistakes first, then the best nodes, the causes and the ways out. Control
// characters are escaped. The wording may change.
func (e *Explanation) String() string {
	var b strings.Builder
	p := printer{tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)}
	if total := e.nodes.Len(); total == 0 {
		p.line(e.pod + " fits nowhere: there are no nodes")
	} else {
		p.line(fmt.Sprintf("%s fits %d of %s", e.pod, e.feasible(), text.Count(total, "node")))
	}
	for _, h := range e.hints {
		p.line("  Likely mistake: " + h.Text)
		p.line("    at " + h.Field)
	}
	for rule := range e.unchecked.All() {
		p.line(fmt.Sprintf("  Not checked: %s (%s)", uncheckedNotes[rule], rule))
	}
	e.printFeasible(p)
	e.printGroups(p)
	for _, s := range e.Suggestions() {
		p.line(fmt.Sprintf("  To fit %s (%s):", text.Count(len(s.Nodes), "node"), text.Some(s.Nodes, len(s.Nodes))))
		for _, c := range s.Changes {
			p.line("    " + c.Action)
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
	reports := e.Feasible()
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
	groups := e.groups()
	shown := groups[:min(len(groups), shownGroups)]
	for _, slots := range shown {
		p.line(fmt.Sprintf("  Not on %s (%s):", text.Count(len(slots), "node"), text.Some(e.names(slots), len(slots))))
		var said []string
		for _, f := range e.findingsOf(e.classOf[slots[0]]) {
			finds := distinctFinds(f, slots)
			if saying := f.Field + f.Needs + finds[0]; !slices.Contains(said, saying) { // volume rules overlap
				said = append(said, saying)
				p.line("    "+f.Rule.String(), "needs "+f.Needs)
				for _, found := range finds {
					p.line("", found)
				}
			}
		}
	}
	var nodes int
	var rules Rules
	for _, slots := range groups[len(shown):] {
		nodes += len(slots)
		for _, f := range e.findingsOf(e.classOf[slots[0]]) {
			rules |= f.Rule
		}
	}
	if nodes > 0 {
		p.line(fmt.Sprintf("  Not on %s, for other mixes of: %s", text.Count(nodes, "more node"), rules))
	}
}

// distinctFinds returns the first few things that a finding finds on some nodes.
func distinctFinds(f *finding, slots []int) (finds []string) {
	for _, slot := range slots {
		found := "found " + f.on(slot).Found
		if slices.Contains(finds, found) {
			continue
		}
		if len(finds) == shownFinds {
			return append(finds, "and so on")
		}
		finds = append(finds, found)
	}
	return finds
}
