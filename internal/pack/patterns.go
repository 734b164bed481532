package pack

import (
	"cmp"
	"math"
	"slices"
)

// First-fit packs one item at a time, so it puts items that want the same
// dimension side by side and wastes the others. With many copies of few items it
// pays to ask instead which patterns, or fillings of one bin, to use how often.
// That is the cutting-stock problem. This file solves its linear relaxation by
// column generation (Gilmore and Gomory, 1961), and rounds down.

const (
	// maxRows is how many lots are cut. A step of the simplex method costs its square.
	maxRows = 128
	// The effort, in items looked at, is bounded by the number of copies, so that
	// a small problem is quick and the answer does not depend on a clock.
	leastEffort, effortPerCopy, mostEffort = 200_000, 400, 50_000_000
	// gain is the least share of its cost that a new pattern must save.
	gain = 1e-3
)

// A pattern is a filling of one bin, or else the surplus of one row.
type pattern struct {
	shape  int // -1 for a surplus
	cost   float64
	counts []int // by row
}

// A cutter solves the relaxation. It has a row for each lot.
type cutter struct {
	*Layout
	rows    []Lot
	basis   []pattern
	inverse [][]float64 // of the basis
	uses    []float64   // of each pattern of the basis
	prices  []float64   // by row: what one more copy would cost
	effort  int         // that is left
	turn    int         // of the shapes and rows to start a pattern from

	bin  Bin // scratch
	open []int
}

// cut opens and fills bins for most of the lots, and returns the rest.
func (l *Layout) cut(lots []Lot) []Lot {
	lots = slices.Clone(lots)
	slices.SortStableFunc(lots, func(a, b Lot) int { return cmp.Compare(b.Count, a.Count) })
	all, covered := 0, 0
	for i, lot := range lots {
		if all += lot.Count; i < maxRows {
			covered = all
		}
	}
	if 2*covered < all {
		return lots // they would mostly be left to first-fit, with nothing to fill their gaps
	}
	n := min(len(lots), maxRows)
	c := cutter{Layout: l, rows: lots[:n:n], effort: min(leastEffort+effortPerCopy*all, mostEffort)}
	rest := slices.Clone(lots[n:])
	for c.effort > 0 {
		c.rows = slices.DeleteFunc(c.rows, func(lot Lot) bool { return lot.Count == 0 })
		if len(c.rows) == 0 || !c.start() {
			break
		}
		for c.effort > 0 && c.improve() {
			c.effort -= len(c.rows) * len(c.rows) / 4
		}
		if !c.round() {
			break
		}
	}
	return append(rest, c.rows...)
}

// start makes a basis of patterns that each hold one item. It fails if a lot
// fits no shape that has bins left.
func (c *cutter) start() bool {
	n := len(c.rows)
	c.basis, c.inverse, c.uses, c.prices = make([]pattern, n), make([][]float64, n), make([]float64, n), make([]float64, n)
	for i, lot := range c.rows {
		best := pattern{shape: -1, counts: make([]int, n)}
		for s := range c.Shapes {
			held, cost := min(c.holds(lot.Item, s), lot.Count), c.Shapes[s].Cost
			if held > 0 && !c.Full(s) && (best.shape < 0 || cost*float64(best.counts[i]) < best.cost*float64(held)) && c.admits(lot, s) {
				best.shape, best.cost, best.counts[i] = s, cost, held
			}
		}
		if best.shape < 0 {
			return false
		}
		c.basis[i], c.inverse[i] = best, make([]float64, n)
		c.inverse[i][i] = 1 / float64(best.counts[i])
		c.uses[i] = float64(lot.Count) * c.inverse[i][i]
	}
	c.effort -= n * len(c.Shapes)
	return true
}

// improve takes one step of the simplex method, if it finds one.
func (c *cutter) improve() bool {
	clear(c.prices)
	for i, row := range c.inverse {
		for j, x := range row {
			c.prices[j] += c.basis[i].cost * x
		}
	}
	next := pattern{shape: -1, counts: make([]int, len(c.rows))}
	if lowest := slices.Min(c.prices); lowest < -gain*gain*slices.Max(c.prices) {
		next.counts[slices.Index(c.prices, lowest)] = -1
		return c.enter(next)
	}
	for range len(c.Shapes) * len(c.rows) {
		c.turn++
		next.shape = c.turn % len(c.Shapes)
		next.cost = c.Shapes[next.shape].Cost
		if c.fill(&next, c.turn/len(c.Shapes)%len(c.rows)) > next.cost*(1+gain) {
			return c.enter(next)
		}
		if c.effort <= 0 {
			break
		}
	}
	return false
}

// fill makes a pattern that has one row's item, and returns what it is worth. It
// keeps adding the item that is worth most for its share of the room that is
// left, which keeps the dimensions in balance.
func (c *cutter) fill(p *pattern, first int) (worth float64) {
	c.effort--
	if lot := c.rows[first]; c.Full(p.shape) || c.holds(lot.Item, p.shape) == 0 || !c.admits(lot, p.shape) {
		return 0
	}
	clear(p.counts)
	c.bin.empty(c.Problem, p.shape)
	c.open = c.open[:0]
	for row, lot := range c.rows {
		if c.prices[row] > 0 && c.admits(lot, p.shape) {
			c.open = append(c.open, row)
		}
	}
	for row, n := first, 1; row >= 0; {
		item := c.rows[row].Item
		c.bin.put(&c.Items[item], Load{item, n})
		p.counts[row] += n
		worth += c.prices[row] * float64(n)
		if row = c.best(p); row >= 0 {
			const stride = 4 // small items go in by a share of what fits
			n = max(1, min(c.bin.takes(&c.Items[c.rows[row].Item]), c.rows[row].Count-p.counts[row])/stride)
		}
	}
	return worth
}

// best returns the next row to add to a pattern, or -1.
func (c *cutter) best(p *pattern) int {
	c.effort -= len(c.open)
	best, highest, open := -1, 0.0, c.open[:0]
	for _, row := range c.open {
		it := &c.Items[c.rows[row].Item]
		if p.counts[row] == c.rows[row].Count || !fits(it.Size, c.bin.free) || c.bin.allows(it) == 0 {
			continue
		}
		share := 0.0
		for d, s := range it.Size {
			if s > 0 {
				share = max(share, float64(s)/float64(c.bin.free[d]))
			}
		}
		if open = append(open, row); c.prices[row] > highest*share {
			best, highest = row, c.prices[row]/share
		}
	}
	c.open = open
	return best
}

// enter brings a pattern into the basis, for the first whose use it brings to 0.
func (c *cutter) enter(p pattern) bool {
	const zero = 1e-9
	change, out := make([]float64, len(c.rows)), -1
	for i, row := range c.inverse {
		for j, n := range p.counts {
			change[i] += row[j] * float64(n)
		}
		if change[i] > zero && (out < 0 || c.uses[i]*change[out] < c.uses[out]*change[i]) {
			out = i
		}
	}
	if out < 0 {
		return false
	}
	pivot := c.inverse[out]
	for j := range pivot {
		pivot[j] /= change[out]
	}
	c.basis[out], c.uses[out] = p, c.uses[out]/change[out]
	for i, row := range c.inverse {
		if i != out && change[i] != 0 {
			for j := range row {
				row[j] -= change[i] * pivot[j]
			}
			c.uses[i] = max(0, c.uses[i]-change[i]*c.uses[out])
		}
	}
	return true
}

// round opens a bin for each whole use of a pattern, or else one for the pattern
// that is used most. It reports whether it opened any.
func (c *cutter) round() bool {
	before, most := len(c.Bins), -1
	for i, p := range c.basis {
		if p.shape < 0 {
			continue
		}
		c.use(p, int(math.Floor(c.uses[i]+gain)))
		if most < 0 || c.uses[i] > c.uses[most] {
			most = i
		}
	}
	if len(c.Bins) == before && most >= 0 {
		c.use(c.basis[most], 1)
	}
	return len(c.Bins) > before
}

func (c *cutter) use(p pattern, times int) {
	for ; times > 0 && !c.Full(p.shape); times-- {
		bin := -1
		for row, n := range p.counts {
			lot := &c.rows[row]
			if n = min(n, lot.Count); n > 0 {
				if bin < 0 {
					bin = c.Open(p.shape)
				}
				c.Put(bin, Load{lot.Item, n})
				lot.Count -= n
			}
		}
	}
}
