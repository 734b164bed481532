package preempt

import (
	"slices"

	"github.com/podfit/podfit/internal/budgets"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// digests holds each node's pods in the order that preemption reads them. It lives in
// a query's scratch memory, so a cluster that never preempts does not pay for it, and
// a node's digest is made anew only when its pods have changed.
type digests struct {
	store  *store.Store
	gates  release.Gates
	sized  bool
	bySlot []digest
}

type digest struct {
	version uint64
	levels  []level  // by rising priority
	pods    []Victim // the most important first

	// The budgets of each of pods, as numbers in one list. They are looked up only for a
	// node that comes into question.
	budgetsVersion uint64
	budgets, ends  []int32
}

// A level sums up the pods of a node that have some priority or a lower one.
type level struct {
	priority int32
	latest   int64 // the last start among those of just this priority
	pods     int
	total    rule.Size
	largest  [3]rule.Size // for each resource apart, the largest first
}

func (d *digests) reset(q *rule.Query, sized bool) {
	if d.store != q.Store || d.gates != q.Store.Gates || sized && !d.sized {
		*d = digests{store: q.Store, gates: q.Store.Gates, sized: sized}
	}
	if missing := q.Words()*cow.PageSize - len(d.bySlot); missing > 0 {
		d.bySlot = append(d.bySlot, make([]digest, missing)...)
	}
}

func (s *Search) digestOf(slot int) *digest {
	d := &s.digests.bySlot[slot]
	if version := s.q.PodsVersion(slot); d.version != version {
		d.version, d.ends = version, d.ends[:0]
		s.refill(d, slot)
	}
	return d
}

func (s *Search) refill(d *digest, slot int) {
	q := s.q
	d.pods, d.levels = slices.Grow(d.pods[:0], q.PodsOn(slot).Len()), d.levels[:0]
	for id := range q.PodsOn(slot).All() {
		d.pods = append(d.pods, Victim{ID: int32(id), Priority: q.Store.Spec(id).Priority, Started: q.Store.Started(id)})
	}
	slices.SortFunc(d.pods, s.byImportance)
	s.digests.sized = s.digests.sized && s.shortage != nil
	var sum level
	for i, v := range slices.Backward(d.pods) {
		if i == len(d.pods)-1 || v.Priority != sum.priority {
			sum.priority, sum.latest = v.Priority, v.Started
		}
		if sum.pods++; s.shortage != nil {
			sum.add(s.shortage.Size(q.Store.Spec(int(v.ID))))
		}
		if i == 0 || d.pods[i-1].Priority != v.Priority {
			d.levels = append(d.levels, sum)
		}
	}
}

// below returns the level of all the pods that have a lower priority.
func (d *digest) below(priority int32) *level {
	l := &noLevel
	for i := 0; i < len(d.levels) && d.levels[i].priority < priority; i++ {
		l = &d.levels[i]
	}
	return l
}

var noLevel level

func (l *level) add(size rule.Size) {
	for r, amount := range size {
		l.total[r] += amount
		for i := range l.largest {
			l.largest[i][r], amount = max(l.largest[i][r], amount), min(l.largest[i][r], amount)
		}
	}
}

// fewest returns how many of the level's pods it takes at least to free some room, or
// 0 if all of them do not.
func (l *level) fewest(lack rule.Size) (pods int64) {
	pods = 1
	for r, missing := range lack {
		if missing > l.total[r] {
			return 0
		}
		var n int64
		for ; n < int64(len(l.largest)) && missing > 0; n++ {
			missing -= l.largest[n][r]
		}
		if missing > 0 {
			n += (missing-1)/l.largest[n-1][r] + 1
		}
		pods = max(pods, n)
	}
	return pods
}

// budgetsOf returns the numbers of the budgets that preemption charges for the i-th
// pod of a digest, by name. Unlike an eviction, it passes over a pod with no labels, and
// over a budget that selects every pod.
func (s *Search) budgetsOf(d *digest, i int) []int32 {
	if version := budgets.Version(s.q.Store); len(d.ends) == 0 || d.budgetsVersion != version {
		d.budgetsVersion, d.budgets, d.ends = version, d.budgets[:0], append(d.ends[:0], 0)
		for _, v := range d.pods {
			if pod := s.q.Meta(int(v.ID)); len(pod.Labels.List()) > 0 {
				for _, id := range s.finder.Numbers(s.q.Store, pod.Namespace, pod.Labels) {
					if _, b := budgets.All.At(s.q.Store, int(id)); !b.Selector.IsEverything() {
						d.budgets = append(d.budgets, id)
					}
				}
			}
			d.ends = append(d.ends, int32(len(d.budgets)))
		}
	}
	return d.budgets[d.ends[i]:d.ends[i+1]]
}
