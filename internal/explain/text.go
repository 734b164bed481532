package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/text"
)

// How much of a large cluster, or of a large pod, the text shows.
const (
	shownNodes    = 5
	shownGroups   = 3
	shownFindings = 6
	shownFinds    = 3
	shownHints    = 3
	shownWays     = 4
)

var obstacles = map[Obstacle]string{
	NeverPreempts:   "its preemptionPolicy is Never",
	Unresolvable:    "other pods are not the cause",
	NoLowerPriority: "no pod in its way has a lower priority",
	StillFails:      "it would not fit even without the pods of lower priority",
}

// String is fit.Explanation.String.
func (e *Explanation) String() string {
	var b strings.Builder
	summary := e.Summary()
	b.WriteString(summary + "\n")
	p := printer{tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)}
	for _, h := range e.Hints[:min(len(e.Hints), shownHints)] {
		p.line("  Likely mistake: " + h.Text)
		p.line("    at " + h.Field)
	}
	if more := len(e.Hints) - shownHints; more > 0 {
		p.line("  And " + text.Count(more, "more likely mistake"))
	}
	for _, n := range e.notes {
		p.line(fmt.Sprintf("  Not checked: %s (%s)", n.why, n.rule.Name))
	}
	e.printFeasible(p)
	e.printGroups(p)
	if why := obstacles[e.Preemption.Obstacle]; why != "" {
		p.line("  No eviction helps: " + why)
	} else if n := e.Preemption.Violations; n > 0 {
		p.line("  A disruption budget protects " + text.Count(n, "victim") + ", which does not stop the scheduler")
	}
	e.printWays(p)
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
	reports := e.Best(shownNodes)
	if len(reports) == 0 {
		return
	}
	p.line("  Best first:")
	for _, r := range reports {
		// What all nodes score alike does not explain their order.
		var parts []string
		for i, s := range r.Scores {
			if e.scoresDiffer(i, s.Normalized) {
				parts = append(parts, fmt.Sprint(s.Plugin, " ", s.Weighted))
			}
		}
		cells := []string{"    " + r.Name, fmt.Sprint(r.Total)}
		if parts != nil {
			cells = append(cells, "("+strings.Join(parts, ", ")+")")
		}
		p.line(cells...)
	}
	if more := e.Feasible() - shownNodes; more > 0 {
		p.line(fmt.Sprintf("    and %d more", more))
	}
}

// scoresDiffer reports whether a plugin gives any feasible node another score.
func (e *Explanation) scoresDiffer(plugin int, from int64) bool {
	for slot, score := range e.scores[plugin].normalized {
		if score != from && e.classOf[slot] == 0 && e.nodes.Has(slot) {
			return true
		}
	}
	return false
}

// printGroups spells out the closest nodes, and those that are as close for other
// reasons. The rest get one line.
func (e *Explanation) printGroups(p printer) {
	if e.Feasible() == e.nodes.Len() {
		return
	}
	near, shown := e.near(), 0
	first := e.findingsOf(near.groups[0].class)
	total, counts := 0, map[string]int{}
	for i, g := range near.groups {
		left, reason := e.classes[g.class].size, g.worst
		var own []*rule.Finding // beside those of the closest nodes
		var shared int
		searched := near.of[g.closest] < notSearched
		if i > 0 && searched && len(first) <= shownFindings {
			own = e.findingsOf(g.class)
			shared = len(own)
			own = slices.DeleteFunc(own, func(f *rule.Finding) bool { return slices.Contains(first, f) })
			shared -= len(own)
		}
		if len(own) > 0 {
			reason = slices.MaxFunc(own, func(a, b *rule.Finding) int { return cmp.Compare(distanceOf(a), distanceOf(b)) })
		}
		if shown < shownGroups && searched && near.beside(g.closest) && shared < len(first) {
			nodes := near.candidates(g)
			e.printGroup(p, nodes, i == 0 && e.Feasible() == 0)
			shown, left = shown+1, left-nodes.Len()
		}
		if left > 0 {
			total, counts[reason.Rule.Name] = total+left, counts[reason.Rule.Name]+left
		}
	}
	rules := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i := 0; i < len(rules) && len(rules) > 1; i++ {
		rules[i] += fmt.Sprintf(" (%d)", counts[rules[i]])
	}
	if total > 0 {
		p.line(fmt.Sprintf("  Not on %s, for %s", text.Count(total, "other node"), strings.Join(rules, ", ")))
	}
}

func (e *Explanation) printGroup(p printer, nodes bitset.Set, closest bool) {
	slots := e.near().closestOf(nodes, shownNodes)
	title := "  Not on %s (%s):"
	if closest {
		title = "  Closest, %s (%s):"
	}
	p.line(fmt.Sprintf(title, text.Count(nodes.Len(), "node"), text.Some(e.Names(slots), nodes.Len())))
	var said []string
	var last *rule.Finding
	findings := e.findingsOf(e.classOf[slots[0]])
	for i, f := range findings {
		if len(said) == shownFindings {
			p.line(fmt.Sprintf("    and %d more", len(findings)-i))
			break
		}
		finds := distinctFinds(f, slots, nodes)
		saying := saying(f, fmt.Sprint(f.Alternative, f.Needs, finds), slots[0])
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
	for i := 0; i < len(e.remarks) && closest; i++ {
		p.line("    " + e.remarks[i])
	}
}

// distinctFinds returns what a finding finds on some nodes, or only the first of it if
// that is more than a few things. What it finds on the closest comes first.
func distinctFinds(f *rule.Finding, closest []int, nodes bitset.Set) (finds []string) {
	const remembered = 16
	var seen []int
	look := func(slot int) {
		if f.Alike != nil && slices.ContainsFunc(seen, func(other int) bool { return f.Alike(slot, other) }) {
			return
		}
		if len(seen) < remembered {
			seen = append(seen, slot)
		}
		if found := "found " + f.On(slot).Found; !slices.Contains(finds, found) {
			finds = append(finds, found)
		}
	}
	for _, slot := range closest {
		look(slot)
	}
	first := len(finds)
	for slot := range nodes.All() {
		if f.Detail == nil || len(finds) > shownFinds {
			break
		}
		look(slot)
	}
	if len(finds) > shownFinds {
		return []string{finds[0] + ", and so on"}
	}
	slices.Sort(finds[first:])
	return finds
}

func (e *Explanation) printWays(p printer) {
	ways := e.ways()
	if len(ways) > 0 && e.Preemption.Node != "" {
		p.line("  It would fit with no eviction if you:")
	} else if len(ways) > 0 {
		p.line("  It would fit if you:")
	}
	for _, w := range ways[:min(len(ways), shownWays)] {
		if w.opens != "" {
			w.text += " (then on " + w.opens + ")"
		}
		p.line("    " + w.text)
	}
}
