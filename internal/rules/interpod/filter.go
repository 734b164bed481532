package interpod

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// FilterAffinity removes the nodes that fail the pod's required affinity.
func (t *Terms) FilterAffinity(q *index.Query, nodes bitset.Set) {
	if t.faulty(false) {
		clear(nodes)
	}
	if len(t.Affinity) == 0 {
		return
	}
	if slot, ok := q.Single(nodes); ok && !slices.ContainsFunc(t.Affinity, func(term match.Term) bool {
		return !q.AnyNear(slot, term.TopologyKey, t.Affinity...)
	}) {
		return // else the pod may yet be the first of a series
	}
	defer q.Release(q.Mark())
	partners := t.partners(q)
	for i := range t.Affinity {
		join(q, &t.Affinity[i], partners, nodes)
	}
}

// partners borrows the set of nodes that host a pod matching all the affinity
// terms. For the first pod of a series, which may go to any domain, that is
// every node.
func (t *Terms) partners(q *index.Query) bitset.Set {
	partners := q.Borrow(nil)
	q.SelectPods(t.Affinity...)
	q.AddHosts(partners)
	for i := range t.Affinity {
		if term := &t.Affinity[i]; q.Key(term.TopologyKey).Objects().Intersects(partners) || !q.SelectsSelf(term) {
			return partners
		}
	}
	partners.Copy(q.Nodes())
	return partners
}

// join removes the nodes that share no domain of the term with a partner.
func join(q *index.Query, term *match.Term, partners, nodes bitset.Set) {
	defer q.Release(q.Mark())
	near := q.Borrow(partners)
	q.Widen(near, q.Key(term.TopologyKey))
	nodes.And(near)
}

// FilterAntiAffinity removes the nodes that fail the pod's required anti-affinity.
func (t *Terms) FilterAntiAffinity(q *index.Query, nodes bitset.Set) {
	if t.faulty(true) {
		clear(nodes)
	}
	for i := range t.AntiAffinity {
		key := t.AntiAffinity[i].TopologyKey
		if slot, ok := q.Single(nodes); !ok {
			q.SelectPods(t.AntiAffinity[i])
			avoid(q, key, nodes)
		} else if q.AnyNear(slot, key, t.AntiAffinity[i]) {
			nodes.Remove(slot)
		}
	}
}

// FilterExisting removes the nodes where bound pods' anti-affinity repels the pod.
func FilterExisting(q *index.Query, nodes bitset.Set) {
	for _, link := range q.Repelling() {
		if slot, ok := q.Single(nodes); !ok {
			repel(q, link, nodes)
		} else if q.AnyOfNear(slot, link.TopologyKey, link.Owners) {
			nodes.Remove(slot)
		}
	}
}

// repel selects the pods of a link, and removes the nodes of their domains.
func repel(q *index.Query, link index.Link, nodes bitset.Set) {
	q.SelectSet(link.Owners)
	avoid(q, link.TopologyKey, nodes)
}

// avoid removes the nodes that share a domain with a selected pod.
func avoid(q *index.Query, topologyKey string, nodes bitset.Set) {
	defer q.Release(q.Mark())
	near := q.Borrow(nil)
	q.AddHosts(near)
	q.Widen(near, q.Key(topologyKey))
	nodes.AndNot(near)
}
