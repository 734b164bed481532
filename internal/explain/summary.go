package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/text"
)

// Summary is fit.Explanation.Summary.
func (e *Explanation) Summary() string {
	total, fits := e.nodes.Len(), "fits"
	if total == 0 {
		return text.Escape(e.Pod + " fits nowhere: there are no nodes")
	} else if e.Unchecked != 0 && e.Feasible() > 0 {
		fits = "may fit"
	}
	count := fmt.Sprintf("%s %s %d of %s", e.Pod, fits, e.Feasible(), text.Count(total, "node"))
	switch p := &e.Preemption; {
	case p.Node != "" && e.Unchecked != 0:
		count = fmt.Sprintf("%s may run on %s after evicting %s", e.Pod, p.Node, p.victims())
	case p.Node != "":
		count = fmt.Sprintf("%s runs on %s after evicting %s", e.Pod, p.Node, p.victims())
	case p.Obstacle == AwaitingVictims:
		count += ": it waits for the pods that it has preempted on " + e.nominated + " to end"
	case e.Feasible() == 0:
		count += ": " + e.Cause()
	case len(e.notes) > 0:
		count += ", but " + e.notes[0].why
	}
	return text.Escape(count)
}

func (p *Preemption) victims() string {
	names := make([]string, len(p.Victims))
	for i, v := range p.Victims {
		names[i] = v.String()
	}
	return text.And(names)
}

// Cause says why a pod fits nowhere, and what to do. It is "" for one that fits.
// The text is not escaped.
func (e *Explanation) Cause() string {
	if e.nodes.Len() == 0 {
		return "there are no nodes"
	} else if e.Feasible() > 0 {
		return ""
	}
	g := e.near().groups[0]
	findings := slices.DeleteFunc(e.findingsOf(g.class), func(f *rule.Finding) bool { return f.Alternative > 1 })
	slices.SortStableFunc(findings, func(a, b *rule.Finding) int { return cmp.Compare(distanceOn(b, g.closest), distanceOn(a, g.closest)) })

	const most, longest = 2, 160 // a second cause must leave the line short
	var causes, said []string
	var lead, guess string
	for _, f := range findings {
		cause, meant := e.cause(f, g)
		if saying := saying(f, cause, g.closest); len(causes) < most && (causes == nil || len(causes[0])+len(cause) < longest) && !slices.Contains(said, saying) {
			causes, said = append(causes, cause), append(said, saying)
			lead, guess = cmp.Or(lead, f.Lead), cmp.Or(guess, meant)
		}
	}
	sentence, ways := strings.Join(causes, ", and "), e.ways()
	switch {
	case guess != "" && (ways == nil || ways[0].kind != rule.Correct):
		return sentence + "; did you mean " + guess + "?"
	case ways != nil && (lead == "" || e.near().beside(ways[0].slot) && ways[0].kind != rule.DropConstraint):
		if ways[0].size > 1 && len(sentence)+len(ways[0].text) > 3*longest/2 {
			return fmt.Sprintf("%s; the way out takes %d changes", sentence, ways[0].size)
		}
		return sentence + "; " + ways[0].text
	case lead != "":
		return sentence + "; " + lead
	}
	return sentence
}

// saying is the same for two findings that need be told only once.
func saying(f *rule.Finding, text string, slot int) string {
	if f.Kind == rule.Mutual {
		return f.On(slot).Found
	}
	return text
}

// cause puts a finding in a clause. A hint on its field says it best, and may guess
// what was meant.
func (e *Explanation) cause(f *rule.Finding, g group) (clause, meant string) {
	for _, h := range e.Hints {
		if f.Field != "" && !f.Resolvable && strings.HasPrefix(f.Field, h.Field) {
			return strings.TrimSuffix(h.Text, "; did you mean "+h.NearMiss+"?"), h.NearMiss
		}
	}
	node := e.roster.Name(g.closest)
	if f.Cause != nil {
		return f.Cause(rule.Subject{Slot: g.closest, Node: node, Count: e.near().candidates(g).Len()}), ""
	}
	failure, where := f.On(g.closest), "on "+node+" "
	if f.Detail == nil && (e.rejection != "" || len(e.near().groups) == 1) {
		where = "" // every node is alike in this
	}
	return fmt.Sprintf("it needs %s, but %sfinds %s", failure.Needs, where, failure.Found), ""
}

// A way is a suggestion or a remedy, in words.
type way struct {
	text, opens string
	size, slot  int
	kind        rule.ChangeKind // the most drastic of its changes
}

// ways returns the ways out, the one that a careful operator would take first. It
// leaves out those that lead away from the closest nodes, if there are others.
func (e *Explanation) ways() (list []way) {
	if e.remedies == nil && e.suggestions == nil {
		return nil
	}
	near := e.near()
	for _, r := range e.remedies {
		w := way{text: joinActions(r.Actions), size: len(r.Actions), slot: r.slot, kind: rule.MendNode}
		if r.NewNode {
			w.kind = rule.AddNode
		} else if near.of[r.slot] < rule.Ailing {
			w.kind = rule.MakeRoom
		}
		list = append(list, w)
	}
	for _, s := range e.suggestions {
		w := way{size: len(s.changes), kind: rule.Correct, slot: near.closestOf(s.nodes, 1)[0]}
		opened, total := []int{w.slot}, 1
		if !slices.ContainsFunc(s.changes, func(c *rule.Change) bool { return c.On != nil }) {
			opened, total = e.roster.Least(s.nodes, shownNodes, nil), s.nodes.Len()
		}
		for _, c := range s.changes {
			w.kind = max(w.kind, c.Kind)
		}
		w.text, w.opens = joinActions(actionsOn(s.changes, w.slot)), text.Some(e.Names(opened), total)
		list = append(list, w)
	}
	if slices.ContainsFunc(list, func(w way) bool { return near.beside(w.slot) }) {
		list = slices.DeleteFunc(list, func(w way) bool { return !near.beside(w.slot) })
	}
	slices.SortStableFunc(list, func(a, b way) int {
		return cmp.Or(a.size-b.size, cmp.Compare(a.kind, b.kind), cmp.Compare(near.of[a.slot], near.of[b.slot]))
	})
	return list
}

func joinActions(actions []string) string {
	const most = 4
	if len(actions) > most {
		return fmt.Sprintf("%s, and make %d more changes", strings.Join(actions[:most-1], ", "), len(actions)-most+1)
	}
	return strings.Join(actions, ", and ")
}
