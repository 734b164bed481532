package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

// An answer is about one pod or workload.
type answer struct {
	heading
	Like        string           `json:"like,omitempty"` // an earlier answer that holds for this pod too
	RunsOn      string           `json:"runsOn,omitempty"`
	Recorded    string           `json:"recorded,omitempty"` // the scheduler's last message, if it is not ours
	Error       string           `json:"error,omitempty"`
	Explanation *fit.Explanation `json:"explanation,omitempty"`
	Plan        *whatif.Plan     `json:"plan,omitempty"`

	controller string
	alike      []string // the pods that are like this one
}

// compareWith notes the scheduler's message unless it agrees with ours, which
// ends before its words on preemption.
func (a *answer) compareWith(recorded string) {
	if ours := a.Explanation.Message(); ours == "" || !strings.HasPrefix(recorded, ours) {
		a.Recorded = recorded
	}
}

// tell prints the answers, and those that read alike once.
func (x *explainer) tell(answers []*answer) error {
	told := map[string]*answer{}
	for _, a := range answers {
		if a.Kind != "Pod" || a.Like != "" {
			continue
		}
		var b strings.Builder
		out, unnamed := newPrinter(&b), *a
		unnamed.alike = nil
		unnamed.print(out, x.All)
		_ = out.flush() // a strings.Builder does not fail
		key := strings.Replace(b.String(), a.Name, "", 1)
		if x.Format == "json" { // which says more than the text, so that only replicas are alike
			key += cmp.Or(a.controller, a.Name)
		}
		if first := told[key]; first != nil && first.Verdict == a.Verdict {
			a.Like, first.alike = first.Name, slices.Concat(first.alike, []string{a.Name}, a.alike)
		} else {
			told[key] = a
		}
	}
	for _, a := range answers {
		if a.Like != "" && !x.All {
			a = &answer{heading: a.heading, Like: a.Like}
		}
		a.Explanation = x.brief(a.Explanation)
		if err := x.report(a, func() {
			if a.Like == "" {
				a.print(x.out, x.All)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

func (a *answer) print(out *printer, all bool) {
	out.block()
	switch {
	case a.Plan != nil:
		a.printPlan(out, all)
	case a.Error != "":
		out.headline(a.Verdict, "%s fits nowhere: the scheduler gives up on it: %s", a.Name, a.Error)
	default:
		out.headline(a.Verdict, "%s", a.Explanation.Summary())
		out.details("", a.Explanation)
		if all {
			printScores(out, a.Explanation.Feasible())
		}
	}
	if a.Recorded != "" {
		out.line("  The scheduler last said otherwise: %s", a.Recorded)
	}
	if n := len(a.alike); n > 0 && all {
		out.line("  The same for %s: %s", text.Count(n, "more pod"), strings.Join(a.alike, ", "))
	} else if n > 0 {
		out.line("  The same for %s: %s", text.Count(n, "more pod"), text.Some(a.alike, n))
	}
	if a.RunsOn != "" {
		out.line("  It is bound to %s, and was judged as if it were not.", a.RunsOn)
	}
}

func printScores(out *printer, reports []fit.NodeReport) {
	if len(reports) == 0 {
		return
	}
	rows := [][]string{{"Node", "Total"}}
	for _, s := range reports[0].Scores {
		rows[0] = append(rows[0], s.Plugin.String())
	}
	for _, r := range reports {
		row := []string{r.Name, fmt.Sprint(r.Total)}
		for _, s := range r.Scores {
			row = append(row, fmt.Sprint(s.Weighted))
		}
		rows = append(rows, row)
	}
	out.line("  Every feasible node:")
	out.table("    ", rows)
}

func (a *answer) printPlan(out *printer, all bool) {
	plan := a.Plan
	out.line("%s %s: %s for %d of %s", a.Kind, a.Name, sure(plan.Unchecked(), "room", "perhaps room"),
		len(plan.Placed), text.Count(len(plan.Placed)+plan.Pending, "replica"))
	out.unchecked(plan.Unchecked())
	var rows [][]string
	counts := map[string]int{}
	for _, p := range plan.Placed {
		rows = append(rows, []string{p.Pod, p.Node})
		counts[p.Node]++
	}
	nodes := slices.Sorted(maps.Keys(counts))
	for i, node := range nodes {
		nodes[i] = fmt.Sprintf("%d on %s", counts[node], node)
	}
	if all {
		out.table("  ", rows)
	} else if len(nodes) > 0 {
		const few = 5
		var more string
		if len(nodes) > few {
			more = ", and the rest on " + text.Count(len(nodes)-few, "other node")
		}
		out.line("  Placed: %s", strings.Join(nodes[:min(len(nodes), few)], ", ")+more)
	}
	out.stuck(*plan)
}
