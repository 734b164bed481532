package index

import (
	"math/bits"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
)

// A Tally is a number for each slot, of which most are often 0. The zero
// value is ready for Reset, and for one goroutine.
type Tally struct {
	Nodes   bitset.Set // covers the slots whose number is not 0
	amounts []int64
}

// Reset makes every number 0, in time proportional to the slots touched.
func (t *Tally) Reset(words int) {
	for w, word := range t.Nodes {
		if word&(word-1) != 0 {
			*(*[cow.PageSize]int64)(t.amounts[w<<6:]) = [cow.PageSize]int64{}
		} else if word != 0 {
			t.amounts[w<<6|bits.TrailingZeros64(word)] = 0
		}
	}
	t.Nodes = t.Nodes.Zero(words)
	if len(t.amounts) < words*cow.PageSize {
		t.amounts = make([]int64, cap(t.Nodes)*cow.PageSize)
	}
}

// At returns the number of a slot.
func (t *Tally) At(slot int) int64 { return t.amounts[slot] }

// Sum returns the total over some slots.
func (t *Tally) Sum(nodes bitset.Set) (sum int64) {
	for slot := range t.Nodes.Common(nodes) {
		sum += t.amounts[slot]
	}
	return sum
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

// AddTo adds the domain's sum to the value of each of its nodes.
func (d Domain) AddTo(values []int64) {
	if d.nodes == nil {
		values[d.slot] += d.Sum
		return
	}
	for slot := range d.nodes.All() {
		values[slot] += d.Sum
	}
}

// PerSlot returns a 0 for each slot, in the memory of values if that suffices.
func (x *Index) PerSlot(values []int64) []int64 {
	return bitset.Resize(values[:0], x.Words()*cow.PageSize)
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
