package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/examples/internal/cli"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/text"
)

func (a *answer) print(out *cli.Printer, all bool) {
	out.Block()
	switch {
	case a.Plan != nil:
		a.printPlan(out, all)
	case a.Error != "":
		out.Line("%s fits nowhere: the scheduler gives up on it", a.Name)
		out.Line("  %s", a.Error)
	default:
		out.Explanation("", a.Explanation)
		if all {
			printScores(out, a.Explanation.Feasible())
		}
	}
	if a.RunsOn != "" {
		out.Line("  It is bound to %s, and was judged as if it were not.", a.RunsOn)
	}
}

func printScores(out *cli.Printer, reports []fit.NodeReport) {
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
	out.Line("  Every feasible node:")
	out.Table("    ", rows)
}

func (a *answer) printPlan(out *cli.Printer, all bool) {
	plan := a.Plan
	out.Line("%s %s: %s for %d of %s", a.Kind, a.Name, cli.Sure(plan.Unchecked(), "room", "perhaps room"),
		len(plan.Placed), text.Count(len(plan.Placed)+plan.Pending, "replica"))
	out.Unchecked(plan.Unchecked())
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
		out.Table("  ", rows)
	} else if len(nodes) > 0 {
		const few = 5
		var more string
		if len(nodes) > few {
			more = ", and the rest on " + text.Count(len(nodes)-few, "other node")
		}
		out.Line("  Placed: %s", strings.Join(nodes[:min(len(nodes), few)], ", ")+more)
	}
	out.Stuck(*plan)
}
