package index

import (
	"math"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/score"
)

// maxClasses bounds the sets that each addition has to intersect. Beyond it
// nodes are scored one by one (BenchmarkScores).
const maxClasses = 16

// Scores is one plugin's raw score for some nodes. Most rules tell few kinds of
// node apart, such as by zone, so nodes that have had the same additions form a
// class with one score; only the rest have a score each. Scores are floats, as
// spread's must be, which holds the other plugins' sums exactly. The zero value
// is ready for Reset, and for one goroutine.
type Scores struct {
	classes []class
	apart   bitset.Set
	values  []float64 // by slot, for those apart
}

type class struct {
	nodes bitset.Set
	size  int
	value float64
}

// Reset gives each of nodes the score 0. Additions pass over other nodes.
func (s *Scores) Reset(nodes bitset.Set) {
	s.classes, s.apart = s.classes[:0], s.apart.Zero(len(nodes))
	s.values = slices.Grow(s.values[:0], len(nodes)*cow.PageSize)[:len(nodes)*cow.PageSize]
	s.newClass(nodes, nodes, 0)
}

// newClass adds the class of the nodes in both sets.
func (s *Scores) newClass(a, b bitset.Set, value float64) {
	s.classes = slices.Grow(s.classes, 1)[:len(s.classes)+1]
	c := &s.classes[len(s.classes)-1]
	c.nodes = append(c.nodes[:0], a...)
	c.nodes.And(b)
	c.size, c.value = c.nodes.Len(), value
}

// AddBits adds to the score of some nodes.
func (s *Scores) AddBits(nodes bitset.Set, amount float64) {
	for slot := range s.apart.Common(nodes) {
		s.values[slot] += amount
	}
	for i := range len(s.classes) {
		switch c, n := &s.classes[i], s.classes[i].nodes.LenCommon(nodes); {
		case n == 0:
		case n == c.size:
			c.value += amount
		case len(s.classes) < maxClasses:
			s.newClass(c.nodes, nodes, c.value+amount)
			s.classes[i].nodes.AndNot(nodes)
			s.classes[i].size -= n
		default:
			s.detach(c, nodes, c.value+amount)
		}
	}
}

// detach takes some nodes out of a class, with a score.
func (s *Scores) detach(c *class, nodes bitset.Set, value float64) {
	for slot := range c.nodes.Common(nodes) {
		s.values[slot] = value
	}
	s.apart.Or(c.nodes)
	c.nodes.AndNot(nodes)
	s.apart.AndNot(c.nodes)
	c.size = c.nodes.Len()
}

// AddNode adds to the score of one node.
func (s *Scores) AddNode(slot int, amount float64) {
	if s.apart.Has(slot) {
		s.values[slot] += amount
		return
	}
	for i := range s.classes {
		if c := &s.classes[i]; c.nodes.Has(slot) {
			c.nodes.Remove(slot)
			c.size--
			s.apart.Add(slot)
			s.values[slot] = c.value + amount
			return
		}
	}
}

// AddSet adds to the score of some nodes.
func (s *Scores) AddSet(nodes *cow.Set, amount float64) {
	if bits := nodes.Bits(); bits != nil {
		s.AddBits(bits, amount)
		return
	}
	for slot := range nodes.All() {
		s.AddNode(slot, amount)
	}
}

// AddDomain adds to the score of the nodes of a domain.
func (s *Scores) AddDomain(d Domain, amount float64) {
	if d.nodes == nil {
		s.AddNode(d.slot, amount)
	} else {
		s.AddSet(d.nodes, amount)
	}
}

// AddCounts adds to the score of each of nodes its count, scaled and shifted.
func (s *Scores) AddCounts(nodes bitset.Set, counts *Tally, weight, offset float64) {
	for i := range s.classes {
		s.detach(&s.classes[i], nodes, s.classes[i].value)
	}
	values, amounts := s.values, counts.amounts
	for slot := range s.apart.Common(nodes) {
		values[slot] += Weigh(amounts[slot], weight, offset)
	}
}

// Map replaces each score with a function of it.
func (s *Scores) Map(f func(float64) float64) {
	for i := range s.classes {
		s.classes[i].value = f(s.classes[i].value)
	}
	for slot := range s.apart.All() {
		s.values[slot] = f(s.values[slot])
	}
}

// Weigh is one expression, so that it is fused wherever upstream's is.
func Weigh(count int64, weight, offset float64) float64 { return float64(count)*weight + offset }

// All yields the slot and rounded score of each node, in no order.
func (s *Scores) All(yield func(slot int, raw int64) bool) {
	for _, c := range s.classes {
		for slot := range c.nodes.All() {
			if !yield(slot, round(c.value)) {
				return
			}
		}
	}
	for slot := range s.apart.All() {
		if !yield(slot, round(s.values[slot])) {
			return
		}
	}
}

func round(x float64) int64 { return int64(math.Round(x)) }

// AddTo normalises the scores as a plugin does, and adds them to the totals of
// set with a weight. Members that have no score get nothing.
func (s *Scores) AddTo(set *NodeSet, p score.Plugin, weight int64) error {
	lowest, highest := math.Inf(1), math.Inf(-1)
	include := func(value float64) { // min and max are slow, for the sake of NaN
		if value < lowest {
			lowest = value
		}
		if value > highest {
			highest = value
		}
	}
	largest, scored := &s.classes[0], s.apart.Len()
	for i := range s.classes {
		if c := &s.classes[i]; c.size > 0 {
			include(c.value)
			if scored += c.size; c.size > largest.size {
				largest = c
			}
		}
	}
	for slot := range s.apart.All() {
		include(s.values[slot])
	}
	if scored == 0 {
		return nil
	}

	scale := scaler{plugin: p, lowest: round(lowest), highest: round(highest), weight: weight}
	for _, end := range [...]int64{scale.lowest, scale.highest} { // the rest lie between
		if err := p.Check(p.Scale(end, scale.lowest, scale.highest)); err != nil {
			return err
		}
	}
	// The score of the largest class goes into the base, so it is not visited.
	if largest.size > 0 && scored == set.Len() {
		scale.base = scale.compute(largest.value)
		set.base += scale.base
	}
	for _, c := range s.classes {
		if c.size == 0 {
			continue
		}
		if amount := scale.compute(c.value); amount != 0 {
			totals := set.offsets()
			for slot := range c.nodes.All() {
				totals[slot] += amount
			}
		}
	}
	if !s.apart.Empty() {
		scale.addEach(set.offsets(), s.values, s.apart)
	}
	return nil
}

// A scaler turns raw scores into weighted ones above a base.
type scaler struct {
	plugin                        score.Plugin
	lowest, highest, weight, base int64
}

func (c *scaler) compute(raw float64) int64 {
	return c.plugin.Scale(round(raw), c.lowest, c.highest)*c.weight - c.base
}

// addEach remembers recent results, as few values are distinct and each costs a
// division.
func (c *scaler) addEach(totals []int64, values []float64, nodes bitset.Set) {
	const golden = 0x9e3779b97f4a7c15 // spreads a key over the top bits
	var memo [128]struct {
		key   uint64
		score int64
	}
	for slot := range nodes.All() {
		key := ^math.Float64bits(values[slot]) // only a NaN could give 0, the empty entry
		m := &memo[(key^key>>32)*golden>>57]
		if m.key != key {
			m.key, m.score = key, c.compute(values[slot])
		}
		totals[slot] += m.score
	}
}
