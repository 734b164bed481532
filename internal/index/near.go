package index

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// Questions about one node, whose cost does not follow the size of the cluster.

// BorrowSingle is Borrow for a set that never holds more than one slot. A filter that
// is given it can tell by Single, and look at that node alone. It is valid until the next
// call, and starts empty.
func (q *Query) BorrowSingle(slot int) bitset.Set {
	if q.single.Remove(q.singleSlot); len(q.single) != q.Words() {
		q.single = q.single.Zero(q.Words())
	}
	q.singleSlot = slot
	return q.single
}

// Single returns the slot of a set that came from BorrowSingle. It may have been removed.
func (q *Query) Single(nodes bitset.Set) (slot int, ok bool) {
	return q.singleSlot, len(nodes) > 0 && len(q.single) > 0 && &nodes[0] == &q.single[0]
}

// AnyNear reports whether a pod that matches all the terms shares a domain with a node.
func (q *Query) AnyNear(slot int, topologyKey string, terms ...match.Term) bool {
	defer q.Release(q.Mark())
	return q.anyNear(slot, topologyKey, q.require(terms))
}

// AnyOfNear is AnyNear for the given pods.
func (q *Query) AnyOfNear(slot int, topologyKey string, pods *cow.Set) bool {
	q.pods.Reset(&q.podLabels)
	q.pods.RequireSet(pods)
	return q.anyNear(slot, topologyKey, nil)
}

// anyNear starts from the smaller side: the selected pods, or those of the domain.
func (q *Query) anyNear(slot int, topologyKey string, scope bitset.Set) bool {
	domain := q.Key(topologyKey).Group(slot)
	counts := func(id int) bool { return id != q.Self && (scope == nil || scope.Has(q.namespaceOf(id))) }
	if podsPerNode := q.Index.pods.Len()/q.slots.Len() + 1; domain.Len() > q.pods.AtMost()/podsPerNode {
		return domain.Len() > 0 && q.pods.Any(func(id int) bool {
			q.Visits++
			return domain.Has(q.Host(id)) && counts(id)
		})
	}
	for neighbour := range domain.All() {
		for id := range q.PodsOn(neighbour).All() {
			if q.Visits++; q.pods.Has(id) && counts(id) {
				return true
			}
		}
	}
	return false
}
