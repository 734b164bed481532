package pack

import (
	"encoding/binary"
	"math"
	"slices"
)

// Bound returns a cost that no packing of the lots can beat, wherever they go.
// Each lot must fit some shape.
//
// Each candidate gives every item a share of a bin, such that no bin's shares
// can add up to more than 1. An item then costs at least its share of the shape
// where that is cheapest.
func (p *Problem) Bound(lots []Lot) (bound float64) {
	if len(lots) == 0 {
		return 0
	}
	order, dimensions := p.cheapestFirst(), len(p.Items[0].Size)
	sums, byRule, bySize := make([]float64, dimensions*roundings), map[[2]int]float64{}, map[string]*shares{}
	var key []byte
	for _, lot := range lots {
		it := &p.Items[lot.Item]
		key, _ = binary.Append(key[:0], binary.LittleEndian, it.Size) // a slice of integers always encodes
		admits := func(shape int) bool { return p.Admits(it.Family, shape) }
		least := bySize[string(key)]
		if least == nil {
			least = p.leastShares(it.Size, order, func(int) bool { return true })
			bySize[string(key)] = least
		}
		if slices.ContainsFunc(least.shapes, func(shape int) bool { return !admits(shape) }) {
			least = p.leastShares(it.Size, order, admits)
		}
		for i, cost := range least.costs {
			sums[i] += cost * float64(lot.Count)
		}
		cheapest := least.whole
		bound = max(bound, cheapest)
		for _, r := range it.Rules {
			if r.Counted && r.Limit < NoLimit && !r.Loose {
				key := [2]int{r.ID, r.Limit}
				byRule[key] += cheapest * float64(lot.Count) / float64(r.Limit)
				bound = max(bound, byRule[key])
			}
		}
	}
	bound = max(bound, slices.Max(sums))
	if unit := p.Shapes[order[0]].Cost; unit == p.Shapes[order[len(order)-1]].Cost {
		return unit * math.Ceil(bound/unit*(1-1e-9)) // bins come whole
	}
	return bound
}

// roundings is how many shares are tried for each dimension.
const roundings = 5

// Shares are the least that an item can cost.
type shares struct {
	whole  float64   // of a bin that holds it
	costs  []float64 // of each kind of share
	shapes []int     // where these are found
}

func (p *Problem) leastShares(size []int64, cheapestFirst []int, admits func(shape int) bool) *shares {
	least := &shares{costs: slices.Repeat([]float64{math.Inf(1)}, len(size)*roundings), shapes: make([]int, len(size)*roundings+1)}
	var last []int64
	for _, s := range cheapestFirst {
		shape := &p.Shapes[s]
		if shape.Max == 0 || !fits(size, shape.Room) || slices.Equal(shape.Room, last) || !admits(s) {
			continue
		}
		if last == nil {
			least.whole, least.shapes[len(least.costs)] = shape.Cost, s
		}
		last = shape.Room // the same room in another site costs no less
		for i := range least.costs {
			if cost := shape.Cost * share(size[i/roundings], shape.Room[i/roundings], i%roundings); cost < least.costs[i] {
				least.costs[i], least.shapes[i] = cost, s
			}
		}
	}
	return least
}

// share is the part of a room that a size takes. For k above 0 it is rounded to
// a multiple of 1/k, after Fekete and Schepers (2001): with k = 1, anything above
// a half takes a whole bin, and anything else nothing.
func share(size, room int64, k int) float64 {
	if size == 0 {
		return 0
	}
	part := float64(size) / float64(room)
	if k == 0 {
		return part
	}
	return (math.Ceil(part*float64(k+1)*(1-1e-12)) - 1) / float64(k)
}
