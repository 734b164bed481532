package preempt

import (
	"math"

	"github.com/podfit/podfit/internal/rule"
)

// A cost is what nodes are compared by, the most important thing first: broken budgets,
// the highest priority of a victim, the sum of their priorities, their number, and how
// early the most important one started.
type cost [5]int64

func (c *cost) less(other *cost) bool {
	for i := range c {
		if c[i] != other[i] {
			return c[i] < other[i]
		}
	}
	return false
}

// weight makes every priority count as positive in a sum.
func weight(priority int32) int64 { return int64(priority) - math.MinInt32 }

func costOf(c Choice) cost {
	var priorities int64
	for _, v := range c.Victims {
		priorities += weight(v.Priority)
	}
	top := c.Victims[0]
	return cost{int64(c.Violations), int64(top.Priority), priorities, int64(len(c.Victims)), -top.Started}
}

// floor returns a cost that no choice on a node is below. It reports false if evicting
// every pod of lower priority would not make room.
func (s *Search) floor(slot int) (cost, bool) {
	levels := s.digestOf(slot).levels
	var lack rule.Size
	if s.shortage != nil && len(levels) > 0 && levels[0].priority < s.q.Pod.Priority {
		s.shortage.Start(slot)
		lack = s.shortage.Lack()
	}
	for i := 0; i < len(levels) && levels[i].priority < s.q.Pod.Priority; i++ {
		l := &levels[i]
		if pods := l.fewest(lack); pods > 0 {
			return cost{0, int64(l.priority), weight(l.priority) + (pods-1)*weight(levels[0].priority), pods, -l.latest}, true
		}
	}
	return cost{}, false
}

// A prospect is a node that has yet to be tried.
type prospect struct {
	floor cost
	slot  int
}

// A heap has the lowest floor on top. container/heap would box each prospect.
type heap []prospect

func newHeap(h heap) heap {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
	return h
}

func (h *heap) pop() prospect {
	top, last := (*h)[0], len(*h)-1
	(*h)[0] = (*h)[last]
	*h = (*h)[:last]
	h.sink(0)
	return top
}

func (h heap) sink(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].floor.less(&h[child].floor) {
			child++
		}
		if !h[child].floor.less(&h[i].floor) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}
