package plugins

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
)

// A refusal is what the nodes of one finding have in common.
type refusal struct {
	plugin, reason, detail string
	busy                   bool
}

func (g group) explain(s *rule.Survey, name string) {
	rejection, alike := g.rejection(s.Query), map[refusal]bitset.Set{}
	rejected := s.Rejected(s.Candidates, func(nodes bitset.Set) { g.filter(s.Query, name, nodes) })
	if s.Err != nil {
		return
	}
	for slot := range rejected.All() {
		r := refusal{plugin: rejection.plugin, reason: rejection.reason}
		if r.reason == "" {
			r = g.refusal(s.Query, slot)
		}
		alike[r] = alike[r].With(slot)
	}
	for _, r := range slices.SortedFunc(maps.Keys(alike), func(a, b refusal) int {
		return cmp.Or(cmp.Compare(a.plugin, b.plugin), cmp.Compare(a.reason, b.reason), cmp.Compare(a.detail, b.detail))
	}) {
		s.Record(alike[r], g.finding(r, rejection.reason != ""))
	}
	if rejection.reason == "" && g.filters(s.Query) {
		g.handicap(s, name, !rejected.Empty())
	}
}

// handicap keeps a node that the plugins were never asked about, such as a cordoned
// one without GPUs, from seeming closer than those that they were.
func (g group) handicap(s *rule.Survey, name string, refusedSome bool) {
	if s.Handicap == nil {
		s.Handicap = map[int]rule.Distance{}
	}
	unasked := s.Rejected(s.Candidates, func(nodes bitset.Set) { s.FilterAhead(name, nodes) })
	for _, c := range g.started(s.Query) {
		for slot := range unasked.All() {
			against, busy := refusedSome && c.Filter != nil, false
			if c.Describe != nil {
				var words string
				words, busy = c.Describe(Node(s.Store, s.Roster().Name(slot)))
				against = words != ""
			}
			if against {
				s.Handicap[slot] = max(s.Handicap[slot], distance(busy))
			}
		}
	}
}

func distance(busy bool) rule.Distance {
	if busy {
		return rule.Busy
	}
	return rule.Unsuited
}

func (g group) refusal(q *rule.Query, slot int) refusal {
	v := g.verdict(q, slot)
	r := refusal{plugin: v.plugin, reason: v.reason}
	for _, c := range g.started(q) {
		if c.Name == v.plugin && c.Describe != nil {
			r.detail, r.busy = c.Describe(Node(q.Store, q.Roster().Name(slot)))
		}
	}
	return r
}

func (g group) finding(r refusal, everywhere bool) rule.Finding {
	found := cmp.Or(r.detail, r.reason)
	f := rule.Finding{Reason: r.reason, Needs: "to pass the plugin " + r.plugin, Found: found}
	what := "the plugin " + r.plugin + " refuses it"
	if g == devices {
		f.Field, f.Needs, what = "spec.resourceClaims", "its devices", "it cannot get its devices"
	}
	f.Distance = distance(r.busy)
	f.Cause = func(s rule.Subject) string {
		if everywhere {
			return what + ": " + found
		}
		return fmt.Sprintf("%s on %s%s: %s", what, s.Node, s.Likewise(), found)
	}
	return f
}
