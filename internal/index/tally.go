package index

import (
	"math"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/score"
)

// A Tally is a number for each slot, of which most are often the same. The zero
// value is ready for Reset, and for one goroutine.
type Tally struct {
	Nodes   bitset.Set // covers the slots whose number may differ from Rest
	Rest    int64
	amounts []int64 // above Rest
}

// Reset makes every number 0, in time proportional to the slots touched.
func (t *Tally) Reset(words int) {
	for w, word := range t.Nodes {
		if word != 0 {
			*(*[cow.PageSize]int64)(t.amounts[w<<6:]) = [cow.PageSize]int64{}
		}
	}
	t.Nodes, t.Rest = t.Nodes.Zero(words), 0
	if len(t.amounts) < words*cow.PageSize {
		t.amounts = make([]int64, cap(t.Nodes)*cow.PageSize)
	}
}

// At returns the number of a slot.
func (t *Tally) At(slot int) int64 { return t.Rest + t.amounts[slot] }

// Put sets the number of a slot that is in Nodes.
func (t *Tally) Put(slot int, n int64) { t.amounts[slot] = n - t.Rest }

// AddBits adds n to each of some slots.
func (t *Tally) AddBits(nodes bitset.Set, n int64) {
	t.Nodes.Or(nodes)
	amounts := t.amounts
	for slot := range nodes.All() {
		amounts[slot] += n
	}
}

// AddSet adds n to each slot of set that is within.
func (t *Tally) AddSet(set *cow.Set, within bitset.Set, n int64) {
	set.AddTo(t.Nodes)
	amounts := t.amounts
	for slot := range set.Common(within) {
		amounts[slot] += n
	}
}

// A Domain is the nodes that share a value of a key, with a sum over them. It
// is valid for reading until the Index changes.
type Domain struct {
	Sum   int64
	nodes *cow.Set // nil for a domain of one node
	slot  int
}

// RemoveFrom removes the domain's nodes from a set.
func (d Domain) RemoveFrom(nodes bitset.Set) {
	if d.nodes == nil {
		nodes.Remove(d.slot)
	} else {
		d.nodes.RemoveFrom(nodes)
	}
}

// Domains sums the eligible nodes of t by domain. It may leave out domains whose
// sum is 0. The result is valid until the next call.
func (q *Query) Domains(t *Tally, key labelindex.Key, eligible bitset.Set) []Domain {
	defer q.Release(q.Mark())
	counted := q.Borrow(t.Nodes)
	counted.And(eligible)
	q.domains = q.domains[:0]
	if key.Unique() {
		for slot := range key.Objects().Common(counted) {
			q.domains = append(q.domains, Domain{Sum: t.amounts[slot], slot: slot})
		}
		return q.domains
	}
	for nodes := range key.Groups(q.Borrow(counted)) {
		d := Domain{nodes: nodes}
		for slot := range nodes.Common(counted) {
			d.Sum += t.amounts[slot]
		}
		q.domains = append(q.domains, d)
	}
	return q.domains
}

// Pool adds to each wanted node of into the sum of from over the eligible nodes
// of its domain.
func (q *Query) Pool(into, from *Tally, key labelindex.Key, eligible, wanted bitset.Set) {
	if !key.Unique() {
		for _, d := range q.Domains(from, key, eligible) {
			if d.Sum != 0 {
				into.AddSet(d.nodes, wanted, d.Sum)
			}
		}
		return
	}
	defer q.Release(q.Mark())
	counted := q.Borrow(from.Nodes)
	counted.And(eligible)
	counted.And(wanted)
	key.Objects().Narrow(counted)
	into.Nodes.Or(counted)
	sums, amounts := into.amounts, from.amounts
	for slot := range counted.All() {
		sums[slot] += amounts[slot]
	}
}

// AddScores normalises a plugin's raw scores over the scored members of s, and
// adds them to the totals with a weight. Other members get nothing.
func (q *Query) AddScores(s *NodeSet, p score.Plugin, weight int64, raw *Tally, scored bitset.Set) error {
	defer q.Release(q.Mark())
	apart, rest := q.Borrow(scored), q.Borrow(scored)
	apart.And(raw.Nodes)
	rest.AndNot(raw.Nodes)
	hasRest := !rest.Empty()

	amounts := raw.amounts
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	if hasRest {
		lowest, highest = 0, 0
	}
	for slot := range apart.All() {
		lowest, highest = min(lowest, amounts[slot]), max(highest, amounts[slot])
	}
	if lowest > highest {
		return nil
	}
	scale := scaler{plugin: p, rest: raw.Rest, lowest: lowest, highest: highest, weight: weight}
	// The ends go first, so that an error does not depend on the order of the slots.
	scale.compute(lowest)
	scale.compute(highest)
	if hasRest || lowest == highest {
		// What most nodes share goes into the base, so they are not visited.
		shared := int64(0)
		if !hasRest {
			shared = lowest
		}
		scale.base = scale.compute(shared)
		s.base += scale.base
		rest.Copy(s.bits)
		rest.AndNot(scored)
		for slot := range rest.All() {
			s.offsets()[slot] -= scale.base
		}
	}
	if lowest != highest {
		scale.addTo(s.offsets(), amounts, apart)
	}
	return scale.err
}

// A scaler turns the amounts of a Tally into weighted scores above a base.
type scaler struct {
	plugin                              score.Plugin
	rest, lowest, highest, weight, base int64
	err                                 error
}

func (c *scaler) compute(amount int64) int64 {
	normalized := c.plugin.Scale(c.rest+amount, c.rest+c.lowest, c.rest+c.highest)
	if c.err == nil {
		c.err = c.plugin.Check(normalized)
	}
	return normalized*c.weight - c.base
}

// addTo remembers recent results, as few amounts are distinct and each costs a
// division.
func (c *scaler) addTo(totals, amounts []int64, nodes bitset.Set) {
	const size = 127 // prime, since amounts are often multiples of a weight
	var memo [size + 1]struct{ key, score int64 }
	for slot := range nodes.All() {
		key := amounts[slot] - c.lowest + 1 // never 0, the empty entry
		m := &memo[uint32(key)%size]
		if m.key != key {
			m.key, m.score = key, c.compute(amounts[slot])
		}
		totals[slot] += m.score
	}
}
