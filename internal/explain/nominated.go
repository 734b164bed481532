package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// explainNominees records a finding for the nodes that pass the present rule only
// without the pods that are nominated to them.
func (x *explainer) explainNominees() {
	at := slices.IndexFunc(x.Trials(), func(t rule.NamedTrial) bool { return t.Rule == x.Rule })
	if at < 0 {
		return
	}
	trial := x.Trials()[at]
	var nodes bitset.Set
	holders, statuses := map[int][]rule.Blocker{}, map[int]rule.Status{}
	x.Contested(x.Candidates, func(slot int, nominees []*store.Nominee) {
		if c := x.e.classOf[slot]; c != 0 && x.e.findings[x.e.classes[c].finding].Rule == x.Rule || !slices.ContainsFunc(nominees, trial.Heeds) {
			return
		}
		if trial.Start(slot); trial.Passes(nominees) {
			return
		}
		nodes, statuses[slot] = nodes.With(slot), trial.Status()
		for _, n := range nominees {
			if trial.Heeds(n) {
				holders[slot] = append(holders[slot], rule.Blocker{Namespace: n.Namespace, Name: n.Name, Nominated: true})
			}
		}
		slices.SortFunc(holders[slot], func(a, b rule.Blocker) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
	})
	if nodes == nil {
		return
	}
	x.Record(nodes, rule.Finding{
		Field: "spec.priority", Needs: "room beside the nominated pods of no lower priority",
		Distance: rule.Busy, Cause: func(n rule.Subject) string {
			return "the room on " + n.Node + " is held for " + new(rule.Failure).SetPods(holders[n.Slot])
		},
		Detail: func(slot int, f *rule.Failure) {
			f.Reason, f.Resolvable = statuses[slot].Reasons[0], statuses[slot].Resolvable
			f.Found = "it held for " + f.SetPods(holders[slot])
		},
	})
}

// noteContested notes the status of each node that has nominated pods. The scheduler
// reports what fails with them, which may not be the node's first finding.
func (x *explainer) noteContested() {
	x.Contested(x.Candidates, func(slot int, nominees []*store.Nominee) {
		if x.e.classOf[slot] == 0 {
			return
		}
		for _, t := range x.Trials() {
			t.Start(slot)
		}
		if x.e.contested == nil {
			x.e.contested = map[int]rule.Status{}
		}
		x.e.contested[slot] = x.trialStatus(slot, nominees)
	})
}

// trialStatus returns the scheduler's status for the node that the trials stand on. It
// mirrors upstream's RunFilterPluginsWithNominatedPods.
func (x *explainer) trialStatus(slot int, ahead []*store.Nominee) rule.Status {
	findings := x.e.findingsOf(x.e.classOf[slot])
	for _, nominees := range [...][]*store.Nominee{ahead, nil} {
		trials := x.Trials()
		for r := range x.Rules {
			if len(trials) > 0 && trials[0].Rule == r {
				if !trials[0].Passes(nominees) {
					status := trials[0].Status()
					status.Plugin = r.Plugin
					return status
				}
				trials = trials[1:]
			} else if at := slices.IndexFunc(findings, func(f *rule.Finding) bool { return f.Rule == r }); at >= 0 {
				status := statusOf(findings[at:], slot)
				status.Plugin = r.Plugin
				return status
			} else if r.Judge != nil {
				reason, err := r.Judge(x.Query, slot)
				if err != nil {
					x.fault = cmp.Or(x.fault, fmt.Sprintf("running %q filter plugin: %v", cmp.Or(r.Plugin, r.Name), errors.Unwrap(err)))
				}
				if reason != "" || err != nil {
					return rule.Status{Reasons: []string{reason}, Plugin: r.Plugin}
				}
			}
		}
	}
	return rule.Status{}
}
