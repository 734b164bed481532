package explain

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
)

// notSearched is the distance of a node that the scheduler does not even look at,
// as when a DaemonSet's pod names another.
const notSearched = 1000 * rule.Unwanted

// A closeness orders the nodes that fail by how near they come to taking the pod.
type closeness struct {
	e      *Explanation
	of     []rule.Distance // by slot
	groups []group         // the closest first
}

// A group is a class that has nodes.
type group struct {
	class   int32
	closest int           // its slot
	worst   *rule.Finding // the one with the greatest distance
}

func distanceOf(f *rule.Finding) rule.Distance {
	switch {
	case f.Alternative > 1: // a node fails them all or none, so one stands for all
		return 0
	case f.Distance != 0:
		return f.Distance
	case f.Resolvable:
		return rule.Busy
	}
	return rule.Unsuited
}

func distanceOn(f *rule.Finding, slot int) rule.Distance {
	if f.Gap == nil || f.Alternative > 1 {
		return distanceOf(f)
	}
	return distanceOf(f) + f.Gap(slot)
}

func (e *Explanation) measure() *closeness {
	// A class comes after its parent, so one pass sums each up.
	type sum struct {
		group
		fixed  rule.Distance
		onPage int   // the closest on the latest page of the roster, where names compare quickly
		gapped int32 // the nearest of it and its ancestors whose finding has a Gap, or 0
	}
	sums := make([]sum, len(e.classes))
	for c := int32(1); int(c) < len(sums); c++ {
		f, s := &e.findings[e.classes[c].finding], sums[e.classes[c].parent]
		if s.worst == nil || distanceOf(f) > distanceOf(s.worst) {
			s.worst = f
		}
		if f.Gap != nil && f.Alternative <= 1 {
			s.gapped = c
		}
		s.class, s.closest, s.onPage, s.fixed = c, -1, -1, s.fixed+distanceOf(f)
		sums[c] = s
	}
	near := &closeness{e: e, of: make([]rule.Distance, len(e.classOf))}
	for slot := range e.nodes.All() {
		s := &sums[e.classOf[slot]]
		if s.class == 0 {
			continue
		}
		if near.of[slot] = s.fixed + e.handicap[slot]; !e.searched.Empty() && !e.searched.Has(slot) {
			near.of[slot] += notSearched
		}
		for c := s.gapped; c != 0; c = sums[e.classes[c].parent].gapped {
			near.of[slot] += e.findings[e.classes[c].finding].Gap(slot)
		}
		if s.onPage>>6 != slot>>6 {
			s.closest, s.onPage = near.closer(s.closest, s.onPage), -1
		}
		s.onPage = near.closer(s.onPage, slot)
	}
	for c, s := range sums {
		if c > 0 && e.classes[c].size > 0 {
			s.closest = near.closer(s.closest, s.onPage)
			near.groups = append(near.groups, s.group)
		}
	}
	slices.SortFunc(near.groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(near.of[a.closest], near.of[b.closest]), e.classes[b.class].size-e.classes[a.class].size, near.compare(a.closest, b.closest))
	})
	return near
}

func (near *closeness) byDistance(a, b int) int { return cmp.Compare(near.of[a], near.of[b]) }

func (near *closeness) compare(a, b int) int {
	if order := near.byDistance(a, b); order != 0 {
		return order
	}
	return near.e.roster.Compare(a, b)
}

// closer picks one of two nodes, either of which may be -1 for none.
func (near *closeness) closer(a, b int) int {
	if a < 0 || b >= 0 && near.compare(b, a) < 0 {
		return b
	}
	return a
}

// closestOf returns the n closest of some nodes, in order.
func (near *closeness) closestOf(nodes bitset.Set, n int) []int {
	return near.e.roster.Least(nodes, n, near.byDistance)
}

// candidates returns the nodes of a group that are beside the closest.
func (near *closeness) candidates(g group) bitset.Set {
	nodes := near.e.members(g.class)
	for slot := range nodes.All() {
		if !near.beside(slot) {
			nodes.Remove(slot)
		}
	}
	return nodes
}

// beside reports whether a node is as much of a candidate as the closest one, and
// not, say, of a pool that the pod never wanted.
func (near *closeness) beside(slot int) bool {
	return near.of[slot] < near.of[near.groups[0].closest]+rule.Reserved/2
}

// Closest is like Groups, but gives at most n with at most n nodes each, and puts the
// closest first among the groups and within each.
func (e *Explanation) Closest(n int) (groups [][]int) {
	for i := 0; i < n && e.near != nil && i < len(e.near().groups); i++ {
		groups = append(groups, e.near().closestOf(e.members(e.near().groups[i].class), n))
	}
	return groups
}

// Alike returns how many nodes have the findings that one has.
func (e *Explanation) Alike(slot int) int { return e.classes[e.classOf[slot]].size }

// Size returns the number of nodes.
func (e *Explanation) Size() int { return e.nodes.Len() }

// noteOnClosest asks the findings of the closest node for what they can only tell
// while the store is there to read.
func (x *explainer) noteOnClosest() {
	near := x.e.near()
	if len(near.groups) == 0 {
		return
	}
	isBusy := make([]bool, len(x.e.classes))
	for _, g := range near.groups {
		isBusy[g.class] = distanceOf(g.worst) == rule.Busy
	}
	busy := x.Borrow(nil)
	for slot := range x.e.nodes.All() {
		if isBusy[x.e.classOf[slot]] && near.of[slot] < notSearched {
			busy.Add(slot)
		}
	}
	for _, f := range x.e.findingsOf(near.groups[0].class) {
		if f.Notes != nil {
			x.e.remarks = append(x.e.remarks, f.Notes(near.groups[0].closest, busy)...)
		}
	}
}
