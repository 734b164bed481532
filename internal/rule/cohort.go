package rule

import "cmp"

// A Cohort is some nodes that no Counter tells apart.
type Cohort struct {
	top    member // the best node
	ladder *ladder
	rung   int64      // its sum in the Counter that crowds, or 0
	raws   []rawScore // by follower
	heap   []member   // the best first
}

// A ladder is the Cohorts that differ only in their rung.
type ladder struct {
	number  int
	slot    int    // of a node that is or was in one of them
	version uint64 // changes when their raw scores may have
}

type rawScore struct {
	value   int64
	version uint64 // of the ladder
	scored  bool
}

func byRung(a, b *Cohort) int {
	return cmp.Or(a.ladder.number-b.ladder.number, cmp.Compare(a.rung, b.rung))
}

// appendContenders appends those of some sorted Cohorts that need scoring: any whose best node
// beats those of the lower rungs, and the highest rung, whose score scales the others.
func appendContenders(to, cohorts []*Cohort) []*Cohort {
	var record *Cohort
	for i, c := range cohorts {
		if record == nil || c.ladder != record.ladder || c.top.beats(record.top) {
			to, record = append(to, c), c
		} else if i+1 == len(cohorts) || cohorts[i+1].ladder != c.ladder {
			to = append(to, c)
		}
	}
	return to
}

type member struct {
	total      int64
	rank, slot int32 // the rank is by name
}

func (m member) beats(other member) bool {
	return m.total > other.total || m.total == other.total && m.rank < other.rank
}

// Len returns the number of nodes.
func (c *Cohort) Len() int { return len(c.heap) }

// Slot returns one of the nodes, which stands for all.
func (c *Cohort) Slot() int { return int(c.top.slot) }

// push and pop are written out because container/heap allocates for each member.
func (c *Cohort) push(m member) {
	c.heap = append(c.heap, m)
	c.rise(len(c.heap)-1, m)
}

// rise puts m in the vacant place i, or above it.
func (c *Cohort) rise(i int, m member) {
	for ; i > 0 && m.beats(c.heap[(i-1)/2]); i = (i - 1) / 2 {
		c.heap[i] = c.heap[(i-1)/2]
	}
	c.heap[i] = m
	c.top = c.heap[0]
}

func (c *Cohort) pop() {
	n := len(c.heap) - 1
	last, i := c.heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && c.heap[child+1].beats(c.heap[child]) {
			child++
		}
		c.heap[i], i = c.heap[child], child
	}
	c.rise(i, last)
	c.heap = c.heap[:n]
}
