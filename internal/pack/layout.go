package pack

import (
	"cmp"
	"math"
	"slices"
)

// A Layout is a packing in the making. It comes from NewLayout, and is for one
// goroutine.
type Layout struct {
	*Problem
	Bins []Bin

	order  []int // of the shapes, the cheapest first
	sizing Sizing
	left   []int     // by item, the copies yet to be packed
	demand []float64 // their sum
	kin    []int     // by family, their number
	opened []int     // by shape, the bins
	crowds []int     // by site, the bins

	// Bins only fill up, so a search starts where an earlier one left off.
	itemFrom, familyFrom []int
	sizeFrom             int
	size                 []int64 // to which sizeFrom applies

	blocks [][]int64 // what mostFree has returned, or empty if a bin has changed since
}

// blockSize is how many bins a search passes over at once (BenchmarkTenfoldPods).
const blockSize = 16

// A Sizing is a way to choose the shape of a new bin.
type Sizing int

const (
	// ForAll takes the shape that would be cheapest for all that is left.
	ForAll Sizing = iota
	// ForItem takes the one that would be cheapest for the item at hand.
	ForItem
	// Mixed is ForItem for items that a rule keeps apart, and else ForAll.
	Mixed
)

// NewLayout returns a Layout without bins, which expects some lots.
func (p *Problem) NewLayout(lots []Lot, sizing Sizing) *Layout {
	families, sites := 0, 0
	for i := range p.Items {
		families = max(families, p.Items[i].Family+1)
	}
	for i := range p.Shapes {
		sites = max(sites, p.Shapes[i].Site+1)
	}
	l := &Layout{
		Problem: p, order: p.cheapestFirst(), sizing: sizing, left: make([]int, len(p.Items)), itemFrom: make([]int, len(p.Items)),
		kin: make([]int, families), familyFrom: make([]int, families),
		opened: make([]int, len(p.Shapes)), crowds: make([]int, sites),
	}
	for i := range p.Shapes {
		l.crowds[p.Shapes[i].Site] += p.Shapes[i].Present
	}
	if len(p.Items) > 0 {
		l.demand = make([]float64, len(p.Items[0].Size))
	}
	for _, lot := range lots {
		l.expect(lot.Item, lot.Count)
	}
	return l
}

func (l *Layout) expect(item, n int) {
	it := &l.Items[item]
	l.left[item] += n
	l.kin[it.Family] += n
	for d, s := range it.Size {
		l.demand[d] += float64(s) * float64(n)
	}
}

// Open adds an empty bin, and returns its number.
func (l *Layout) Open(shape int) int {
	if len(l.Bins)%blockSize == 0 {
		l.blocks = append(l.blocks, nil)
	}
	l.Bins = append(l.Bins, Bin{})
	l.Bins[len(l.Bins)-1].empty(l.Problem, shape)
	l.opened[shape]++
	l.crowds[l.Shapes[shape].Site]++
	return len(l.Bins) - 1
}

// Put adds copies of an item to a bin, whether or not they fit.
func (l *Layout) Put(bin int, load Load) {
	l.Bins[bin].put(&l.Items[load.Item], load)
	l.blocks[bin/blockSize] = l.blocks[bin/blockSize][:0]
	l.expect(load.Item, -load.Count)
}

// Full reports whether a shape has all the bins that it may have.
func (l *Layout) Full(shape int) bool { return l.opened[shape] >= l.Shapes[shape].Max }

// Cost returns the cost of the bins that hold something.
func (l *Layout) Cost() (cost float64) {
	for i := range l.Bins {
		if b := &l.Bins[i]; len(b.Loads) > 0 {
			cost += l.Shapes[b.Shape].Cost
		}
	}
	return cost
}

// First returns the first bin that takes an item and that accept accepts, or -1.
func (l *Layout) First(item int, accept func(bin int) bool) int {
	it := &l.Items[item]
	if !slices.Equal(l.size, it.Size) {
		l.size, l.sizeFrom = it.Size, 0
	}
	l.sizeFrom = l.withRoom(it.Size, l.sizeFrom)
	family := &l.familyFrom[it.Family]
	for *family < len(l.Bins) && l.Bins[*family].allows(it) == 0 {
		*family++
	}
	from := &l.itemFrom[item]
	*from = max(*from, l.sizeFrom, *family)
	for i := *from; i < len(l.Bins); i++ {
		if b := &l.Bins[i]; !fits(it.Size, b.free) || b.allows(it) == 0 || !l.Admits(it.Family, b.Shape) {
			if i == *from {
				*from++
			}
		} else if accept(i) {
			return i
		}
	}
	return -1
}

// withRoom returns the first bin from one on that has room for a size, or len(l.Bins).
func (l *Layout) withRoom(size []int64, bin int) int {
	for bin < len(l.Bins) {
		switch {
		case bin%blockSize == 0 && bin+blockSize <= len(l.Bins) && !fits(size, l.mostFree(bin/blockSize)):
			bin += blockSize
		case fits(size, l.Bins[bin].free):
			return bin
		default:
			bin++
		}
	}
	return bin
}

// mostFree returns the most that any bin of a whole block has free, in each dimension.
func (l *Layout) mostFree(block int) []int64 {
	most := &l.blocks[block]
	if len(*most) == 0 {
		bins := l.Bins[block*blockSize:][:blockSize]
		*most = append(*most, bins[0].free...)
		for i := range bins {
			for d, free := range bins[i].free {
				(*most)[d] = max((*most)[d], free)
			}
		}
	}
	return *most
}

// Choose returns the best shape for a new bin that is to take an item, among the
// sites that accept accepts, or -1.
func (l *Layout) Choose(item int, accept func(site int) bool) int {
	best, lowest := -1, 0.0
	fewest := math.Ceil(max(1, float64(l.kin[l.Items[item].Family])/float64(l.Items[item].most())))
	for _, i := range l.order {
		shape := &l.Shapes[i]
		if best >= 0 && Cheaper(lowest, shape.Cost*fewest) {
			break
		}
		if l.Full(i) || !accept(shape.Site) || !fits(l.Items[item].Size, shape.Room) {
			continue
		}
		cost := shape.Cost * l.needed(item, i)
		if order := compare(cost, lowest); (best < 0 || order < 0 || order == 0 && l.rarer(i, best)) && l.Admits(l.Items[item].Family, i) {
			best, lowest = i, cost
		}
	}
	return best
}

// rarer reports whether a shape has fewer bins than another, first by their sites.
func (l *Layout) rarer(a, b int) bool {
	x, y := &l.Shapes[a], &l.Shapes[b]
	return cmp.Or(l.crowds[x.Site]-l.crowds[y.Site], x.Present+l.opened[a]-y.Present-l.opened[b]) < 0
}

// needed estimates how many bins would be needed if all had one shape.
func (l *Layout) needed(item, shape int) float64 {
	it, room := &l.Items[item], l.Shapes[shape].Room
	most := it.most()
	bins := max(1, float64(l.left[item])/float64(l.holds(item, shape)), float64(l.kin[it.Family])/float64(most))
	if l.sizing == ForAll || l.sizing == Mixed && most == NoLimit {
		for d, s := range it.Size {
			if s > 0 { // a shape need not offer what only other items want
				bins = max(bins, l.demand[d]/float64(room[d]))
			}
		}
	}
	return math.Ceil(bins)
}

// Fill puts a lot into the first bins that take it, and opens more in the sites
// that open accepts. It returns how many copies are left over.
func (l *Layout) Fill(lot Lot, open func(site int) bool) int {
	inSite := func(site int) bool { return lot.Site == AnySite || lot.Site == site }
	accept := func(bin int) bool { return inSite(l.Shapes[l.Bins[bin].Shape].Site) }
	for lot.Count > 0 {
		bin := l.First(lot.Item, accept)
		if bin < 0 {
			break
		}
		lot.Count -= l.top(bin, lot)
	}
	for lot.Count > 0 {
		shape := l.Choose(lot.Item, func(site int) bool { return inSite(site) && open(site) })
		if shape < 0 {
			break
		}
		lot.Count -= l.top(l.Open(shape), lot)
	}
	return lot.Count
}

// top puts as much of a lot into a bin as it takes, and returns how much.
func (l *Layout) top(bin int, lot Lot) int {
	n := min(lot.Count, l.Bins[bin].takes(&l.Items[lot.Item]))
	l.Put(bin, Load{lot.Item, n})
	return n
}

// Shrunk returns a copy in which each bin has the cheapest shape of its site
// that holds its loads. Empty bins are left out.
func (l *Layout) Shrunk() *Layout {
	shrunk, opened := l.NewLayout(nil, l.sizing), slices.Clone(l.opened)
	var used []int64
	for i := range l.Bins {
		b := &l.Bins[i]
		if len(b.Loads) == 0 {
			continue
		}
		old, shape := &l.Shapes[b.Shape], b.Shape
		used = append(used[:0], old.Room...)
		for d := range used {
			used[d] -= b.free[d]
		}
		for _, s := range l.order {
			other := &l.Shapes[s]
			if other.Cost > l.Shapes[shape].Cost {
				break
			}
			if other.Site == old.Site && opened[s] < other.Max && fits(used, other.Room) && (other.Cost < l.Shapes[shape].Cost || shrunk.rarer(s, shape)) &&
				!slices.ContainsFunc(b.Loads, func(load Load) bool { return !l.Admits(l.Items[load.Item].Family, s) }) {
				shape = s
			}
		}
		opened[b.Shape]--
		opened[shape]++
		bin := shrunk.Open(shape)
		for _, load := range b.Loads {
			shrunk.Put(bin, load)
		}
	}
	return shrunk
}
