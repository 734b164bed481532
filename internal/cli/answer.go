package cli

import (
	"cmp"
	"fmt"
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
	Counts      *counts          `json:"replicas,omitempty"`
	Deadlock    *whatif.Deadlock `json:"deadlock,omitempty"`

	outcome    *whatif.Outcome // of one that is applied
	sameAs     *answer         // if it was not worked out again
	controller string
	alike      []string // the pods that are like this one
}

// counts are those of a whatif.Outcome.
type counts struct {
	Wanted  int `json:"wanted"`
	Running int `json:"running"`
	Updated int `json:"updated"`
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
		out, alone := x.out, *a
		x.out, alone.alike = newPrinter(&b), nil
		x.print(&alone)
		_ = x.out.flush() // a strings.Builder does not fail
		x.out = out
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
		} else if first := a.sameAs; first != nil {
			a.Explanation, a.Error, a.Recorded = first.Explanation, first.Error, first.Recorded
		}
		if a.Explanation = x.brief(a.Explanation); a.Plan != nil {
			a.Plan.Why = x.brief(a.Plan.Why)
		}
		if err := x.report(a, func() {
			if a.Like == "" {
				x.print(a)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

func (x *explainer) print(a *answer) {
	out, all, o := x.out, x.All, a.outcome
	out.block()
	switch {
	case a.Kind != "Pod":
		x.printOutcome(a.Verdict, o)
	case a.Plan != nil && o.Pending > 0:
		out.headline(a.Verdict, "%s does not run: %s", a.Name, causeOf(gravest(o.Plan)))
		x.printDoubts(o.Plan)
	case a.Plan != nil && len(o.Victims) > 0:
		_, runs := sureness(o.Plan, "runs", "may run")
		out.headline(a.Verdict, "%s %s on %s after evicting %s", a.Name, runs, o.Victims[0].From, victimsOf(o.Plan))
		x.printDoubts(o.Plan)
		x.printVictims(o.Plan)
	case a.Plan != nil:
		out.headline(a.Verdict, "%s may run, but %s", a.Name, o.Uncertain)
		out.details("", a.Explanation)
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
