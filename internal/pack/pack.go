// Package pack puts items of several dimensions into priced bins, as cheaply as
// it can. It is the arithmetic of a scale-up, and knows nothing of Kubernetes:
// an item is a kind of pod, a shape is a node group, and a bin is a new node.
package pack

import (
	"math"
	"slices"
)

// AnySite is the site of a lot that may go anywhere.
const AnySite = -1

// NoLimit is the limit of an item that only counts towards a rule.
const NoLimit = math.MaxInt32

// A Problem is what there is to pack, and into what. All sizes and rooms have
// the same length.
type Problem struct {
	Shapes []Shape
	Items  []Item
	// Admits reports whether a family may use a shape at all. It is asked late
	// and often, so it may be slow once, but should remember.
	Admits func(family, shape int) bool
}

// A Shape is a kind of bin.
type Shape struct {
	Room []int64
	Cost float64 // above 0
	Max  int     // the most bins of this shape
	Site int     // from 0; such as a zone
	// Present is how many there are already. Of equal shapes the rarest is taken.
	Present int
}

// An Item is a kind of thing to pack.
type Item struct {
	Size   []int64
	Family int // from 0; the items of a family differ only in size
	Rules  []Rule
}

// A Rule limits how many of some items share a bin. In a bin that holds this
// item, at most Limit items may be counted under the ID.
type Rule struct {
	ID      int
	Counted bool // whether this item is one of them
	Limit   int
	Loose   bool // whether the true limit may be higher, so that no bound follows
}

// A Lot is some copies of an item that must go to one site, or to AnySite.
type Lot struct{ Item, Site, Count int }

// most returns how many copies an item's own rules allow in one bin.
func (it *Item) most() int {
	most := NoLimit
	for _, r := range it.Rules {
		if r.Counted {
			most = min(most, r.Limit)
		}
	}
	return most
}

// A Bin is one bin and what it holds.
type Bin struct {
	Shape   int
	Loads   []Load
	free    []int64
	tallies []tally
}

// A Load is some copies of an item.
type Load struct{ Item, Count int }

type tally struct{ id, count, limit int }

func fits(size, room []int64) bool {
	for d, s := range size {
		if s > room[d] && s > 0 {
			return false
		}
	}
	return true
}

// copies returns how many times a size goes into a room.
func copies(size, room []int64) int {
	n := int64(NoLimit)
	for d, s := range size {
		if s > 0 {
			n = min(n, room[d]/s)
		}
	}
	return int(max(n, 0))
}

func (b *Bin) tally(id int) *tally {
	for i := range b.tallies {
		if b.tallies[i].id == id {
			return &b.tallies[i]
		}
	}
	return nil
}

// allows returns how many more copies of an item the rules let in.
func (b *Bin) allows(it *Item) int {
	n := NoLimit
	for _, r := range it.Rules {
		left := r.Limit
		if t := b.tally(r.ID); t != nil {
			left = min(left, t.limit) - t.count
		}
		if left < 0 {
			return 0
		}
		if r.Counted {
			n = min(n, left)
		}
	}
	return n
}

func (b *Bin) takes(it *Item) int { return min(copies(it.Size, b.free), b.allows(it)) }

func (b *Bin) put(it *Item, load Load) {
	for d, s := range it.Size {
		b.free[d] -= s * int64(load.Count)
	}
	for _, r := range it.Rules {
		t := b.tally(r.ID)
		if t == nil {
			b.tallies = append(b.tallies, tally{r.ID, 0, NoLimit})
			t = &b.tallies[len(b.tallies)-1]
		}
		if t.limit = min(t.limit, r.Limit); r.Counted {
			t.count += load.Count
		}
	}
	if last := len(b.Loads) - 1; last >= 0 && b.Loads[last].Item == load.Item {
		b.Loads[last].Count += load.Count
	} else {
		b.Loads = append(b.Loads, load)
	}
}

// empty makes b an empty bin of a shape, in the memory that it has.
func (b *Bin) empty(p *Problem, shape int) {
	*b = Bin{shape, b.Loads[:0], append(b.free[:0], p.Shapes[shape].Room...), b.tallies[:0]}
}

// holds returns how many copies of an item go into an empty bin, if it is admitted.
func (p *Problem) holds(item, shape int) int {
	it := &p.Items[item]
	return min(copies(it.Size, p.Shapes[shape].Room), it.most())
}

func (p *Problem) admits(lot Lot, shape int) bool {
	return (lot.Site == AnySite || lot.Site == p.Shapes[shape].Site) && p.Admits(p.Items[lot.Item].Family, shape)
}

// cheapestFirst returns the shapes by their cost.
func (p *Problem) cheapestFirst() []int {
	order := make([]int, len(p.Shapes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return compare(p.Shapes[a].Cost, p.Shapes[b].Cost) })
	return order
}

// compare takes sums that differ only by rounding for equal.
func compare(a, b float64) int {
	const tolerance = 1e-9
	switch {
	case a < b*(1-tolerance):
		return -1
	case b < a*(1-tolerance):
		return 1
	}
	return 0
}

// Cheaper reports whether a cost is below another by more than rounding.
func Cheaper(a, b float64) bool { return compare(a, b) < 0 }
