package spread

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/labelindex"
)

// Score fills q.Raw for the feasible nodes, but for those that are ignored for
// lack of a key. Each constraint adds once to each node that has its key, so the
// floats are summed in upstream's order.
func (cs *Constraints) Score(q *index.Query, in Inclusion, feasible bitset.Set) {
	defer q.Release(q.Mark())
	keyed, nodes := cs.keyed(q), q.Borrow(feasible)
	nodes.And(keyed)
	q.Raw.Reset(nodes)
	for i := range cs.List {
		mark, c := q.Mark(), &cs.List[i]
		key, eligible, offset := q.Key(c.Key), c.count(q, keyed, in), float64(c.MaxSkew-1)
		uncounted := q.Borrow(nodes)
		key.Objects().Narrow(uncounted)
		if c.Key == corev1.LabelHostname { // upstream takes each node for its own domain
			counted := q.Borrow(uncounted)
			counted.And(q.Counts.Nodes)
			q.Raw.AddCounts(counted, &q.Counts, weightOf(nodes.Len()), offset)
			uncounted.AndNot(counted)
		} else {
			scoreDomains(q, key, eligible, uncounted, weightOf(countDomains(q, key, nodes)), offset)
		}
		q.Raw.AddBits(uncounted, offset)
		q.Release(mark)
	}
}

func weightOf(domains int) float64 { return math.Log(float64(domains + 2)) }

// countDomains returns how many domains some nodes lie in. Here and in
// scoreDomains, nodes that take part without the key join the empty value.
func countDomains(q *index.Query, key labelindex.Key, nodes bitset.Set) (n int) {
	keyless := q.Borrow(nodes)
	key.Objects().RemoveFrom(keyless)
	if !keyless.Empty() && !key.With("").Intersects(nodes) {
		n++
	}
	if key.Unique() {
		return n + nodes.Len() - keyless.Len()
	}
	for range key.Groups(q.Borrow(nodes)) {
		n++
	}
	return n
}

// scoreDomains scores the domains that have a count, and takes them out of
// uncounted. It uses eligible up.
func scoreDomains(q *index.Query, key labelindex.Key, eligible, uncounted bitset.Set, weight, offset float64) {
	if blank := key.With(""); blank.Len() > 0 {
		named := q.Borrow(eligible)
		key.Objects().Narrow(named)
		blank.RemoveFrom(named)
		eligible.AndNot(named)
		q.Raw.AddSet(blank, index.Weigh(q.Counts.Sum(eligible), weight, offset))
		blank.RemoveFrom(uncounted)
		eligible = named
	}
	for _, d := range q.Domains(&q.Counts, key, eligible) {
		q.Raw.AddDomain(d, index.Weigh(d.Sum, weight, offset))
		d.RemoveFrom(uncounted)
	}
}
