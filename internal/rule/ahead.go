package rule

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/store"
)

// FilterAhead removes the nodes that never get to the named rule: those that the
// scheduler does not look at, and those that fail a rule ahead of it in its first
// pass, which is with their nominated pods.
func (q *Query) FilterAhead(name string, nodes bitset.Set) {
	if search := q.Search(); search.Rejection != "" || search.Names != nil {
		for slot := range nodes.All() {
			if node := q.Roster().Name(slot); search.Rejection != "" || !search.Names[node] && node != q.Pod.Nominated {
				nodes.Remove(slot)
			}
		}
	}
	defer q.Release(q.Mark())
	passing := q.Borrow(nil)
	for r := range q.Rules {
		if r.Name == name || nodes.Empty() {
			return
		}
		if r.Filter == nil {
			continue
		}
		passing.Copy(nodes)
		r.Filter(q, passing)
		q.Contested(nodes, func(slot int, nominees []*store.Nominee) {
			if at := slices.IndexFunc(q.Trials(), func(t NamedTrial) bool { return t.Rule == r }); at >= 0 {
				t := q.Trials()[at]
				passing.Remove(slot)
				if t.Start(slot); t.Passes(nominees) {
					passing.Add(slot)
				}
			}
		})
		nodes.And(passing)
	}
}
