package spread

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/labelindex"
)

// Score leaves the raw scores in q.Raw, which must be empty, and removes from
// nodes those that are ignored for lack of a key.
//
// Nodes with every key and no matching pod in their domains share one sum,
// rest. Any other node gets a sum of its own when it first differs.
func (cs *Constraints) Score(q *index.Query, in Inclusion, nodes bitset.Set) {
	defer q.Release(q.Mark())
	keyed := cs.Keyed(q)
	nodes.And(keyed)
	q.Floats = slices.Grow(q.Floats[:0], q.Words()*cow.PageSize)
	sums, rest, apart := q.Floats[:cap(q.Floats)], 0.0, q.Raw.Nodes

	for i := range cs.List {
		mark, c := q.Mark(), &cs.List[i]
		key := q.Key(c.Key)
		counts, size := c.countPerDomain(q, key, c.Count(q, keyed, in), nodes)
		weight, offset := math.Log(float64(size+2)), float64(c.MaxSkew-1)

		withKey, alike := q.Borrow(nodes), q.Borrow(nodes)
		key.Objects().Narrow(withKey)
		alike.And(withKey)
		alike.AndNot(counts.Nodes)
		fresh := q.Borrow(nodes)
		fresh.AndNot(alike)
		fresh.AndNot(apart)
		for slot := range fresh.All() {
			sums[slot] = rest
		}
		apart.Or(fresh)
		for slot := range apart.Common(withKey) {
			// One expression, so that it is fused wherever upstream's is.
			sums[slot] += float64(counts.At(slot))*weight + offset
		}
		rest += offset
		q.Release(mark)
	}

	q.Raw.Rest = int64(rest)
	for slot := range apart.All() {
		q.Raw.Put(slot, int64(math.Round(sums[slot])))
	}
}

// countPerDomain gives each of nodes the count of its domain, after Count, and
// returns how many domains the nodes lie in.
func (c *Constraint) countPerDomain(q *index.Query, key labelindex.Key, eligible, nodes bitset.Set) (*index.Tally, int) {
	if c.Key == corev1.LabelHostname { // upstream takes each node for its own domain
		return &q.Counts, nodes.Len()
	}
	q.Pooled.Reset(q.Words())
	q.Pool(&q.Pooled, &q.Counts, key, eligible, nodes)

	keyless := q.Borrow(nodes)
	key.Objects().RemoveFrom(keyless)
	size := nodes.Len() - keyless.Len()
	if !key.Unique() {
		size = 0
		for range key.Groups(q.Borrow(nodes)) {
			size++
		}
	}

	// Where nodes without the key take part, they join the empty value.
	blank := q.NodeLabels().With(c.Key, "")
	if blank.Intersects(nodes) {
		key.Objects().RemoveFrom(eligible)
		var strays int64
		for slot := range eligible.Common(q.Counts.Nodes) {
			strays += q.Counts.At(slot)
		}
		q.Pooled.AddSet(blank, nodes, strays)
	} else if !keyless.Empty() {
		size++
	}
	return &q.Pooled, size
}
