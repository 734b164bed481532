package pack

import (
	"cmp"
	"context"
	"slices"
)

// An Order says which lots go first.
type Order int

const (
	// Apart starts with the items that need the most bins because a rule keeps
	// them apart, as the others can then fill those bins. It goes on as Largest.
	Apart Order = iota
	// Largest goes by the sum of the shares of a bin that an item takes.
	Largest
	// Scarcest goes by the dimension that needs the most bins.
	Scarcest
	// Longest goes by an item's largest share.
	Longest
)

// Sorted returns the lots in an order.
func (p *Problem) Sorted(lots []Lot, order Order) []Lot {
	if len(lots) == 0 {
		return nil
	}
	all := p.NewLayout(lots, ForAll)
	perUnit, scarcest := make([]float64, len(all.demand)), 0
	for d := range perUnit {
		largest := int64(1)
		for i := range p.Shapes {
			largest = max(largest, p.Shapes[i].Room[d])
		}
		if perUnit[d] = 1 / float64(largest); all.demand[d]*perUnit[d] > all.demand[scarcest]*perUnit[scarcest] {
			scarcest = d
		}
	}
	type key struct{ first, sum float64 }
	keys := make([]key, len(p.Items))
	for i := range keys {
		it, k := &p.Items[i], &keys[i]
		for d, s := range it.Size {
			share := float64(s) * perUnit[d]
			if k.sum += share; order == Longest || order == Scarcest && d == scarcest {
				k.first = max(k.first, share)
			}
		}
		if most := it.most(); order == Apart && most < NoLimit {
			k.first = float64(all.kin[it.Family]) / float64(most)
		}
	}
	lots = slices.Clone(lots)
	slices.SortStableFunc(lots, func(a, b Lot) int {
		x, y := keys[a.Item], keys[b.Item]
		return cmp.Or(cmp.Compare(y.first, x.first), cmp.Compare(y.sum, x.sum))
	})
	return lots
}

// Search packs the lots in several ways, and returns the cheapest Layout that
// holds them all, or nil. It stops early at a cost of enough, or when ctx is done.
func (p *Problem) Search(ctx context.Context, lots []Lot, enough float64) (best *Layout) {
	finish := func(l *Layout, rest []Lot, order Order) (done bool) {
		for _, lot := range p.Sorted(rest, order) {
			if ctx.Err() != nil || l.Fill(lot, func(int) bool { return true }) > 0 {
				return false
			}
		}
		if ctx.Err() != nil {
			return true
		}
		if len(p.Shapes) > 1 {
			l = l.Shrunk()
		}
		if best == nil || Cheaper(l.Cost(), best.Cost()) {
			best = l
		}
		return !Cheaper(enough, best.Cost())
	}
	l := p.NewLayout(lots, ForAll)
	if finish(l, l.cut(lots), Apart) {
		return best
	}
	sizings := []Sizing{ForAll, Mixed, ForItem}
	if len(p.Shapes) == 1 {
		sizings = sizings[:1]
	}
	for _, sizing := range sizings {
		for _, order := range []Order{Apart, Largest, Scarcest, Longest} {
			if finish(p.NewLayout(lots, sizing), lots, order) {
				return best
			}
		}
	}
	return best
}
