package fit

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/bitset"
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
		fits := "fits"
		if e.unchecked != 0 && e.feasible() > 0 {
			fits = "may fit"
		}
		p.line(fmt.Sprintf("%s %s %d of %s", e.pod, fits, e.feasible(), text.Count(total, "node")))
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
	for i, s := range e.Suggestions() {
		p.line(fmt.Sprintf("  To fit %s (%s):", text.Count(len(s.Nodes), "node"), text.Some(s.Nodes, len(s.Nodes))))
		for _, c := range s.Changes {
			p.line("    " + c.Action + e.advice(c, e.suggestions[i].nodes))
		}
	}
	_ = p.w.Flush() // a strings.Builder does not fail
	return b.String()
}

// advice returns what a reader needs to know beside a change that opens some nodes.
func (e *Explanation) advice(c Change, nodes bitset.Set) string {
	if strings.Contains(c.Action, corev1.TaintNodeUnschedulable) {
		return ", or rather uncordon the node"
	}
	at := slices.IndexFunc(e.findings, func(f finding) bool { return f.Rule == Resources && f.Field == c.Field })
	if at < 0 {
		return ""
	}
	var most resource.Quantity
	var roomiest string
	for slot := range nodes.All() {
		stock, name := e.findings[at].on(slot).Resource, e.roster.Name(slot)
		stock.Allocatable.Sub(stock.Used)
		if order := stock.Allocatable.Cmp(most); order > 0 || order == 0 && name < roomiest {
			most, roomiest = stock.Allocatable, name
		}
	}
	if roomiest == "" {
		return "; none is free"
	}
	return fmt.Sprintf("; %s has the most free, %s", roomiest, text.Size(most))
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
	if unnamed > 0 {
		p.line(fmt.Sprintf("  Not on %s, as the pod asks for a node by name", text.Count(unnamed, "other node")))
	}
}

func (e *Explanation) printGroup(p printer, slots []int) {
	p.line(fmt.Sprintf("  Not on %s (%s):", text.Count(len(slots), "node"), text.Some(e.names(slots), len(slots))))
	var said []string
	var last *finding
	for _, f := range e.findingsOf(e.classOf[slots[0]]) {
		finds := distinctFinds(f, slots)
		saying := termOf(f) + f.Needs + strings.Join(finds, "")
		if f.Rule.Has(PodAntiAffinity | ExistingAntiAffinity) { // replicas repel both ways
			saying = strings.Join(finds, "")
		}
		if slices.Contains(said, saying) {
			continue
		}
		needs := "needs "
		if last != nil && last.Rule == f.Rule && termOf(last) != "" && termOf(last) != termOf(f) {
			needs = "or needs "
		}
		said, last = append(said, saying), f
		p.line("    "+f.Rule.String(), needs+f.Needs)
		for _, found := range finds {
			p.line("", found)
		}
	}
}

// termOf returns the position of a finding's node selector term, or "". Such
// terms are alternatives.
func termOf(f *finding) string {
	_, rest, _ := strings.Cut(f.Field, ".nodeSelectorTerms[")
	position, _, _ := strings.Cut(rest, "]")
	return position
}

// distinctFinds returns what a finding finds on some nodes, or only the first
// of it if that is more than a few things.
func distinctFinds(f *finding, slots []int) (finds []string) {
	for _, slot := range slots {
		found := "found " + f.on(slot).Found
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
