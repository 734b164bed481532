package rule

// A Cohort is some nodes that no Counter tells apart.
type Cohort struct {
	slot int        // of the best node
	top  int64      // its total
	raws []rawScore // by follower
	heap []member   // the best first
}

type rawScore struct {
	value         int64
	known, scored bool
}

func (c *Cohort) forget() {
	for i := range c.raws {
		c.raws[i].known = false
	}
}

type member struct {
	total int64
	name  string
	slot  int
}

func (m *member) beats(other *member) bool {
	return m.total > other.total || m.total == other.total && m.name < other.name
}

// Len returns the number of nodes.
func (c *Cohort) Len() int { return len(c.heap) }

// Slot returns one of the nodes, which stands for all.
func (c *Cohort) Slot() int { return c.slot }

// push and pop are written out because container/heap allocates for each member.
func (c *Cohort) push(m member) {
	c.heap = append(c.heap, m)
	c.rise(len(c.heap)-1, m)
}

// rise puts m in the vacant place i, or above it.
func (c *Cohort) rise(i int, m member) {
	for ; i > 0 && m.beats(&c.heap[(i-1)/2]); i = (i - 1) / 2 {
		c.heap[i] = c.heap[(i-1)/2]
	}
	c.heap[i] = m
	c.slot, c.top = c.heap[0].slot, c.heap[0].total
}

func (c *Cohort) pop() {
	n := len(c.heap) - 1
	last, i := c.heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && c.heap[child+1].beats(&c.heap[child]) {
			child++
		}
		c.heap[i], i = c.heap[child], child
	}
	c.rise(i, last)
	c.heap = c.heap[:n]
}
