package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/text"
)

func (a *answer) print(out *printer, all bool) {
	out.block()
	switch {
	case a.Plan != nil:
		a.printPlan(out, all)
	case a.Error != "":
		out.line("%s fits nowhere: the scheduler gives up on it", a.Name)
		out.line("  %s", a.Error)
	default:
		out.explanation("", a.Explanation)
		if all {
			printScores(out, a.Explanation.Feasible())
		}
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
