// Package preempt chooses the node and the victims that the scheduler's
// DefaultPreemption would, if it tried every node. It knows no rule by name: each
// rule's Trial says what evicting a pod does.
package preempt

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/budgets"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A Choice is a node with the pods to evict from it. It is a plain value.
type Choice struct {
	Slot       int
	Victims    []Victim // the most important first; nil if no eviction helps
	Violations int      // how many of them a disruption budget does not allow
}

// A Victim is a bound pod. It is a plain value.
type Victim struct {
	ID       int
	Priority int32
	Started  int64
}

// A Search tries evictions for the pod of one query. It is for one goroutine. Get one
// from NewSearch.
type Search struct {
	q      *rule.Query
	trials []rule.RuleTrial

	slot     int
	nominees []*store.Nominee
	evicted  []Victim

	finder  budgets.Finder
	charges []charge
	guarded []Victim
	others  []Victim
	victims []Victim
}

// NewSearch returns the query's Search, in its scratch memory.
func NewSearch(q *rule.Query) *Search {
	s := rule.Scratch[Search](q)
	s.q, s.trials = q, q.Trials()
	return s
}

// Best returns the choice for a pod that fits nowhere. It mirrors upstream's
// pickOneNodeForPreemption, and leaves a tie to the smallest name.
//
// Upstream tries only the nodes whose first failure is resolvable. That needs no
// test here, as no other node passes once its pods are gone.
func (s *Search) Best() (best Choice) {
	q := s.q
	defer q.Release(q.Mark())
	nodes := q.Borrow(q.Nodes())
	s.filterFixed(nodes)
	var lowest cost
	for slot := range nodes.All() {
		if !s.EvictAll(slot) || !s.passes() {
			continue
		}
		c := s.reprieve()
		if len(c.Victims) == 0 {
			continue
		}
		price := costOf(c)
		if order := slices.Compare(price[:], lowest[:]); best.Victims == nil || order < 0 ||
			order == 0 && q.Roster().Name(slot) < q.Roster().Name(best.Slot) {
			lowest, c.Victims = price, append(best.Victims[:0], c.Victims...)
			best = c
		}
	}
	return best
}

// filterFixed removes the nodes that fail a rule whatever pods they have.
func (s *Search) filterFixed(nodes bitset.Set) {
	var tried rule.Set
	for _, t := range s.trials {
		tried |= t.Rule.ID
	}
	for r := range s.q.Rules {
		if r.ID&tried == 0 && r.Filter != nil {
			r.Filter(s.q, nodes)
		}
	}
}

// A cost is what nodes are compared by, the most important thing first.
type cost [5]int64

func costOf(c Choice) cost {
	var priorities int64
	for _, v := range c.Victims {
		priorities += int64(v.Priority) - math.MinInt32
	}
	top := c.Victims[0]
	return cost{int64(c.Violations), int64(top.Priority), priorities, int64(len(c.Victims)), -top.Started}
}

// EvictAll starts the trials on a node, and takes off every pod of lower priority. It
// reports whether there was one.
func (s *Search) EvictAll(slot int) bool {
	q := s.q
	s.slot, s.evicted = slot, s.evicted[:0]
	for id := range q.PodsOn(slot).All() {
		if priority := q.Store.Spec(id).Priority; priority < q.Pod.Priority && id != q.Self {
			s.evicted = append(s.evicted, Victim{id, priority, q.Store.Started(id)})
		}
	}
	if len(s.evicted) == 0 {
		return false
	}
	s.nominees = q.NomineesOn(slot)
	for _, t := range s.trials {
		t.Start(slot)
	}
	for _, v := range s.evicted {
		s.shift(v, -1)
	}
	return true
}

func (s *Search) shift(v Victim, sign int64) {
	for _, t := range s.trials {
		t.Shift(v.ID, sign)
	}
}

// passes asks with the nominated pods and without, as they may never come.
func (s *Search) passes() bool {
	for _, t := range s.trials {
		if !t.Passes(nil) || len(s.nominees) > 0 && !t.Passes(s.nominees) {
			return false
		}
	}
	return true
}

// reprieve puts back each evicted pod that leaves room, as upstream's
// SelectVictimsOnNode does: first those that a budget guards, then the others.
func (s *Search) reprieve() Choice {
	slices.SortFunc(s.evicted, s.byImportance)
	s.splitByBudget()
	c := Choice{Slot: s.slot, Victims: s.victims[:0]}
	for _, group := range [...][]Victim{s.guarded, s.others} {
		c.Violations = len(c.Victims)
		for _, v := range group {
			if s.shift(v, 1); !s.passes() {
				s.shift(v, -1)
				c.Victims = append(c.Victims, v)
			}
		}
	}
	slices.SortFunc(c.Victims, s.byImportance)
	s.victims = c.Victims
	return c
}

// byImportance breaks by name the ties that upstream leaves to chance.
func (s *Search) byImportance(a, b Victim) int {
	if order := cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Started, b.Started)); order != 0 {
		return order
	}
	namespaceA, nameA := s.q.PodName(a.ID)
	namespaceB, nameB := s.q.PodName(b.ID)
	return cmp.Or(strings.Compare(namespaceA, namespaceB), strings.Compare(nameA, nameB))
}
