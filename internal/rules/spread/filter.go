package spread

import (
	"math"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
)

// Filter removes the nodes that fail a hard constraint.
func (cs *Constraints) Filter(q *index.Query, in Inclusion, nodes bitset.Set) {
	defer q.Release(q.Mark())
	keyed := cs.Keyed(q)
	nodes.And(keyed)
	for i := range cs.List {
		mark, c := q.Mark(), &cs.List[i]
		c.KeepWithinSkew(q, c.Count(q, keyed, in), nodes)
		q.Release(mark)
	}
}

// A Skew is how a domain's count becomes its skew: plus Self, less Minimum. It
// is a plain value.
type Skew struct {
	Self, Minimum int64
	TooFewDomains bool // whether minDomains alone holds Minimum at 0
}

// KeepWithinSkew removes the nodes whose domain would exceed maxSkew, after Count.
func (c *Constraint) KeepWithinSkew(q *index.Query, eligible, nodes bitset.Set) (s Skew) {
	defer q.Release(q.Mark())
	domains := q.Domains(&q.Counts, q.Key(c.Key), eligible)
	s.Minimum = math.MaxInt32
	empty := q.Borrow(eligible)
	for _, d := range domains {
		s.Minimum = min(s.Minimum, d.Sum)
		d.RemoveFrom(empty)
	}
	if !empty.Empty() {
		s.Minimum = 0
	} else if len(domains) < int(c.MinDomains) {
		s.Minimum, s.TooFewDomains = 0, s.Minimum > 0
	}
	if c.Selector.MatchesLabels(q.Pod.Labels) {
		s.Self = 1
	}
	most := int64(c.MaxSkew) + s.Minimum - s.Self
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
