package index

import (
	"math/bits"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// Count adds weight to the slot of each selected pod.
func (q *Query) Count(t *Tally, weight int64) {
	if q.pods.Bits.Len() <= q.slots.Len() {
		for id := range q.pods.All() {
			slot := q.Host(id)
			t.amounts[slot] += weight
			t.Nodes.Add(slot)
		}
		return
	}
	q.census.update(q.Index, q.pods.Bits)
	amounts := t.amounts[:len(q.census.counts)]
	for slot, n := range q.census.counts {
		amounts[slot] += weight * int64(n)
	}
	t.Nodes.Copy(q.slots.Used())
}

// A census is the last large selection of pods, counted by slot. The next is
// counted by its difference, or placing n replicas would visit n*n pods.
type census struct {
	index      *Index
	departures uint64 // of the index, when it was taken
	pods       bitset.Set
	counts     []int32
}

func (c *census) update(x *Index, pods bitset.Set) {
	if c.index != x || c.departures != x.departures || 2*c.pods.LenCommon(pods) < c.pods.Len() {
		c.index, c.departures, c.pods, c.counts = x, x.departures, c.pods[:0], c.counts[:0]
	}
	c.pods, c.counts = bitset.Resize(c.pods, max(len(c.pods), len(pods))), bitset.Resize(c.counts, x.Words()*cow.PageSize)
	counts := c.counts
	for w, was := range c.pods {
		now := pods.Word(w)
		if now == was {
			continue
		}
		hosts := x.hosts.word(w)
		for come := now &^ was; come != 0; come &= come - 1 {
			counts[hosts[bits.TrailingZeros64(come)&63]]++
		}
		for gone := was &^ now; gone != 0; gone &= gone - 1 {
			counts[hosts[bits.TrailingZeros64(gone)&63]]--
		}
		c.pods[w] = now
	}
}
