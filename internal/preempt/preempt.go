// Package preempt chooses the node and the victims that the scheduler's
// DefaultPreemption would, if it tried every node. It knows no rule by name: each
// rule's Trial says what evicting a pod does.
package preempt

import (
	"cmp"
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
	ID       int32
	Priority int32
	Started  int64
}

// A Search tries evictions for the pod of one query. It is for one goroutine. Get one
// from NewSearch.
type Search struct {
	q          *rule.Query
	trials     []rule.NamedTrial
	shortage   rule.Shortage // one of the trials, or nil
	victimless bool          // whether no pod anywhere has a lower priority
	digests    digests
	prospects  []prospect
	contested  bitset.Set   // the nodes on which nominated pods hold room
	swayed     []bitset.Set // by trial, the nodes on which evictions may change its verdict

	slot     int
	nominees []*store.Nominee
	digest   *digest
	shifted  []rule.Trial // those that evictions may sway here
	evicted  []int        // positions in the digest

	finder  budgets.Finder
	charges []charge
	guarded []int
	others  []int
	victims []Victim
}

// NewSearch returns the query's Search, in its scratch memory. It borrows sets.
func NewSearch(q *rule.Query) *Search {
	s := rule.Scratch[Search](q)
	s.q, s.trials, s.shortage = q, q.Trials(), nil
	if s.victimless = !q.Store.AnyBelow(q.Pod.Priority); s.victimless {
		return s
	}
	s.contested, s.swayed = q.Borrow(nil), s.swayed[:0]
	q.Contested(q.Nodes(), func(slot int, _ []*store.Nominee) { s.contested.Add(slot) })
	for _, t := range s.trials {
		swayed := q.Nodes()
		switch t := t.Trial.(type) {
		case rule.Shortage:
			s.shortage = t
		case rule.Picky:
			swayed = q.Borrow(s.contested)
			t.AddSwayed(swayed)
		}
		s.swayed = append(s.swayed, swayed)
	}
	s.digests.reset(q, s.shortage != nil)
	return s
}

// Best returns the choice for a pod that fits nowhere. It mirrors upstream's
// pickOneNodeForPreemption, and leaves a tie to the smallest name.
//
// Upstream tries only the nodes whose first failure is resolvable. That needs no
// test here, as no other node passes once its pods are gone.
func (s *Search) Best() Choice { return s.BestAmong(nil) }

// BestAmong is Best for the nodes that pass a test, which may be nil.
func (s *Search) BestAmong(allowed func(node string) bool) (best Choice) {
	if s.victimless {
		return best
	}
	q := s.q
	defer q.Release(q.Mark())
	nodes := q.Borrow(q.Nodes())
	s.filterFixed(nodes)
	s.prospects = s.prospects[:0]
	for slot := range nodes.All() {
		if floor, ok := s.floor(slot); ok && (allowed == nil || allowed(q.Roster().Name(slot))) {
			s.prospects = append(s.prospects, prospect{floor, slot})
		}
	}
	// The nodes come off a heap, cheapest floor first, until none can beat the best.
	var lowest cost
	for left := newHeap(s.prospects); len(left) > 0; {
		next := left.pop()
		if best.Victims != nil && lowest.less(&next.floor) {
			break
		}
		smallerName := best.Victims == nil || q.Roster().Name(next.slot) < q.Roster().Name(best.Slot)
		if !smallerName && next.floor == lowest || !s.EvictAll(next.slot) || !s.passes() || !s.judged() {
			continue
		}
		c := s.reprieve()
		if len(c.Victims) == 0 {
			continue
		}
		if price := costOf(c); best.Victims == nil || price.less(&lowest) || price == lowest && smallerName {
			lowest, c.Victims = price, append(best.Victims[:0], c.Victims...)
			best = c
		}
	}
	return best
}

// filterFixed removes the nodes that fail a rule whichever of their pods go.
func (s *Search) filterFixed(nodes bitset.Set) {
	trial, spared := 0, s.q.Borrow(nil)
	for r := range s.q.Rules {
		if clear(spared); trial < len(s.trials) && s.trials[trial].Rule == r {
			spared.Copy(nodes)
			spared.And(s.swayed[trial])
			nodes.AndNot(spared)
			trial++
		}
		if r.Filter != nil && !nodes.Empty() {
			r.Filter(s.q, nodes)
		}
		nodes.Or(spared)
	}
}

// EvictAll starts the trials on a node, and takes off every pod of lower priority. It
// reports whether there was one.
func (s *Search) EvictAll(slot int) bool {
	if s.victimless {
		return false
	}
	q := s.q
	s.slot, s.digest, s.evicted = slot, s.digestOf(slot), s.evicted[:0]
	lower := s.digest.below(q.Pod.Priority)
	home := q.Self >= 0 && q.Host(q.Self) == slot
	for i := len(s.digest.pods) - lower.pods; i < len(s.digest.pods); i++ {
		if !home || int(s.digest.pods[i].ID) != q.Self {
			s.evicted = append(s.evicted, i)
		}
	}
	if len(s.evicted) == 0 {
		return false
	}
	if s.nominees, s.shifted = nil, s.shifted[:0]; s.contested.Has(slot) {
		s.nominees = q.NomineesOn(slot)
	}
	for i, t := range s.trials {
		if t.Start(slot); !s.swayed[i].Has(slot) {
			continue
		}
		if s.shifted = append(s.shifted, t.Trial); t.Trial == s.shortage && !home && s.shortage.Free(lower.total, lower.pods) {
			continue
		}
		for _, at := range s.evicted {
			t.Shift(int(s.digest.pods[at].ID), -1)
		}
	}
	return true
}

// Nominees returns the pods that hold room on the node of the last EvictAll.
func (s *Search) Nominees() []*store.Nominee { return s.nominees }

func (s *Search) shift(i int, sign int64) {
	for _, t := range s.shifted {
		t.Shift(int(s.digest.pods[i].ID), sign)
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

// judged asks the rules that are put to a node only once it passes the others.
func (s *Search) judged() bool {
	for r := range s.q.Rules {
		if r.Judge != nil {
			if reason, err := r.Judge(s.q, s.slot); reason != "" || err != nil {
				return false
			}
		}
	}
	return true
}

// reprieve puts back each evicted pod that leaves room, as upstream's
// SelectVictimsOnNode does: first those that a budget guards, then the others.
func (s *Search) reprieve() Choice {
	s.splitByBudget()
	c := Choice{Slot: s.slot, Victims: s.victims[:0]}
	for _, group := range [...][]int{s.guarded, s.others} {
		c.Violations = len(c.Victims)
		for _, i := range group {
			if s.shift(i, 1); !s.passes() {
				s.shift(i, -1)
				c.Victims = append(c.Victims, s.digest.pods[i])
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
	namespaceA, nameA := s.q.PodName(int(a.ID))
	namespaceB, nameB := s.q.PodName(int(b.ID))
	return cmp.Or(strings.Compare(namespaceA, namespaceB), strings.Compare(nameA, nameB))
}
