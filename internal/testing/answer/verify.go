package answer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
)

// Querier is a fit.Cluster or a fit.Simulation.
type Querier interface {
	Filter(*fit.Pod, *fit.Result) error
	Score(*fit.Pod, *fit.Result) error
	Rank(*fit.Pod, *fit.Result) error
	Check(*fit.Pod, string) (fit.Verdict, error)
	Explain(*fit.Pod) (*fit.Explanation, error)
	Preempt(*fit.Pod) (fit.Preemption, error)
}

// Verify puts every query to q and reports how its answers differ from a.
// Callers share one Result between pods, so that leftovers in it show.
func (a Answer) Verify(q Querier, pod *corev1.Pod, r *fit.Result) error {
	p, err := fit.Compile(pod)
	if err != nil {
		return fmt.Errorf("compiling: %w", err)
	}
	if a.NodeError {
		if err = q.Filter(p, r); err == nil && r.Unchecked() == 0 {
			err = errors.New("the scheduler gives up over one node, and Filter does not call that unchecked")
		}
		return err
	}
	return errors.Join(a.verifyRank(q, p, r), a.verifyCheck(q, p), a.verifyExplain(q, p), a.verifyPreempt(q, p))
}

// Totals returns the total score of each feasible node.
func (a Answer) Totals() map[string]int64 {
	totals := map[string]int64{}
	for _, n := range a.Nodes {
		if n.Feasible {
			totals[n.Name] = n.Total
		}
	}
	return totals
}

// Aborts says whether a whole cycle ends in an error. It does not score a lone node.
func (a Answer) Aborts() bool { return a.FilterError || a.ScoreError && len(a.Totals()) > 1 }

func verifyError(query string, err error, want bool) error {
	switch {
	case err != nil && !want:
		return fmt.Errorf("%s fails, and the scheduler does not: %w", query, err)
	case err == nil && want:
		return fmt.Errorf("%s does not fail, and the scheduler does", query)
	}
	return nil
}

func (a Answer) verifyRank(q Querier, p *fit.Pod, r *fit.Result) error {
	totals, unscored := a.Totals(), map[string]int64{}
	for name := range totals {
		unscored[name] = 0
	}
	filter := a.verifyResult("Filter", q.Filter(p, r), a.FilterError, r, unscored)
	if filter == nil && !a.FilterError {
		filter = a.verifyResult("Score", q.Score(p, r), a.Aborts(), r, totals)
	}
	return errors.Join(filter, a.verifyResult("Rank", q.Rank(p, r), a.Aborts(), r, totals))
}

func (a Answer) verifyResult(query string, err error, aborts bool, r *fit.Result, want map[string]int64) error {
	if err != nil || aborts {
		return verifyError(query, err, aborts)
	}
	if got := maps.Collect(r.All()); !maps.Equal(got, want) || r.Len() != len(want) {
		return fmt.Errorf("%s gives %d nodes, %v; want %v", query, r.Len(), got, want)
	}
	best := ""
	for name, total := range want {
		if best == "" || total > want[best] || total == want[best] && name < best {
			best = name
		}
	}
	best = cmp.Or(a.Nominated, best)
	if got, ok := r.Best(); got != best || ok != (best != "") {
		return fmt.Errorf("the best after %s is %q, %t; want %q", query, got, ok, best)
	}
	return nil
}

func (a Answer) verifyCheck(q Querier, p *fit.Pod) error {
	for _, n := range a.Nodes {
		v, err := q.Check(p, n.Name)
		if err != nil || a.FilterError {
			if err := verifyError("Check", err, a.FilterError); err != nil {
				return err
			}
		} else if v.Failed&^a.Undecided.Rules != n.Failed.Rules || (v.Failed == 0) != n.Feasible {
			return fmt.Errorf("checking %s fails [%v]; want [%v]", n.Name, v.Failed, n.Failed)
		}
	}
	return nil
}

func (a Answer) verifyExplain(q Querier, p *fit.Pod) error {
	e, err := q.Explain(p)
	if err != nil || a.Aborts() {
		return verifyError("Explain", err, a.Aborts())
	}
	if got := e.Message(); got != a.Message {
		return fmt.Errorf("the message is\n%q; want\n%q", got, a.Message)
	}
	if err := a.Preemption.Verify(e.Preemption()); err != nil {
		return fmt.Errorf("in the explanation, %w", err)
	}
	for _, want := range a.Nodes {
		report, _ := e.Node(want.Name)
		got := Node{
			Name: report.Name, Feasible: report.Failed == 0, Failed: Rules{report.Failed &^ a.Undecided.Rules},
			Resolvable: report.Resolvable, Total: report.Total,
		}
		for _, s := range report.Scores {
			got.Raw[s.Plugin], got.Normalized[s.Plugin], got.Weighted[s.Plugin] = s.Raw, s.Normalized, s.Weighted
		}
		if got != want {
			return fmt.Errorf("the explanation reports\n%+v; want\n%+v", got, want)
		}
	}
	return nil
}

func (a Answer) verifyPreempt(q Querier, p *fit.Pod) error {
	got, err := q.Preempt(p)
	if err != nil || a.FilterError {
		return verifyError("Preempt", err, a.FilterError)
	}
	return a.Preemption.Verify(got)
}
