package spread

import (
	"math"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
)

// Filter removes the nodes that fail a hard constraint.
func (cs *Constraints) Filter(q *index.Query, in Inclusion, nodes bitset.Set) {
	defer q.Release(q.Mark())
	keyed := cs.keyed(q)
	nodes.And(keyed)
	for i := range cs.List {
		mark, c := q.Mark(), &cs.List[i]
		c.keepWithinSkew(q, c.count(q, keyed, in), nodes)
		q.Release(mark)
	}
}

// A skew is how a domain's count becomes its skew: plus self, less minimum.
type skew struct {
	self, minimum int64
	tooFewDomains bool // whether minDomains alone holds minimum at 0
}

// keepWithinSkew removes the nodes whose domain would exceed maxSkew, after count.
func (c *Constraint) keepWithinSkew(q *index.Query, eligible, nodes bitset.Set) (s skew) {
	defer q.Release(q.Mark())
	domains := q.Domains(&q.Counts, q.Key(c.Key), eligible)
	s.minimum = math.MaxInt32
	empty := q.Borrow(eligible)
	for _, d := range domains {
		s.minimum = min(s.minimum, d.Sum)
		d.RemoveFrom(empty)
	}
	if !empty.Empty() {
		s.minimum = 0
	} else if len(domains) < int(c.MinDomains) {
		s.minimum, s.tooFewDomains = 0, s.minimum > 0
	}
	s.self = c.self(q)
	most := int64(c.MaxSkew) + s.minimum - s.self
	if most < 0 {
		clear(nodes)
	}
	for _, d := range domains {
		if d.Sum > most {
			d.RemoveFrom(nodes)
		}
	}
	return s
}

// self is what the pod adds to the count of its domain.
func (c *Constraint) self(q *index.Query) int64 {
	if c.Selector.MatchesLabels(q.Pod.Labels) {
		return 1
	}
	return 0
}
