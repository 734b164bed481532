package pack

import (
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
	sums, least := make([]float64, dimensions*roundings), make([]float64, dimensions*roundings)
	byRule := map[[2]int]float64{}
	for _, lot := range lots {
		it, cheapest := &p.Items[lot.Item], p.leastShares(least, lot.Item, order)
		for i, cost := range least {
			sums[i] += cost * float64(lot.Count)
		}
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

// leastShares sets the least cost of each kind of share of an item, and returns
// that of the cheapest shape for it.
func (p *Problem) leastShares(least []float64, item int, cheapestFirst []int) (cheapest float64) {
	for i := range least {
		least[i] = math.Inf(1)
	}
	it := &p.Items[item]
	var last []int64
	for _, s := range cheapestFirst {
		shape := &p.Shapes[s]
		if shape.Max == 0 || !fits(it.Size, shape.Room) || slices.Equal(shape.Room, last) || !p.Admits(it.Family, s) {
			continue
		}
		if last == nil {
			cheapest = shape.Cost
		}
		last = shape.Room // the same room in another site costs no less
		for d, size := range it.Size {
			for k := range roundings {
				i := d*roundings + k
				if cost := shape.Cost * share(size, shape.Room[d], k); cost < least[i] {
					least[i] = cost
				}
			}
		}
	}
	return cheapest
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
