package index

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// A Roster names the slots. Its pages never change, so a copy of the slice
// keeps its meaning while the Index moves on. Nil names none.
type Roster []*rosterPage

type rosterPage struct {
	names [cow.PageSize]string // "" where there is no node
	ranks [cow.PageSize]uint8  // how many names of the page are smaller
}

func (r Roster) with(slot int, name string) Roster {
	for len(r) <= slot>>6 {
		r = append(r, new(rosterPage))
	}
	page, at := *r[slot>>6], slot&63
	old := page.names[at]
	page.names[at], page.ranks[at] = name, 0
	for i, other := range &page.names {
		switch {
		case other == "" || i == at:
		case name == "":
			if old < other {
				page.ranks[i]--
			}
		case name < other:
			page.ranks[i]++
		default:
			page.ranks[at]++
		}
	}
	r[slot>>6] = &page
	return r
}

// Name returns the name of a node.
func (r Roster) Name(slot int) string { return r[slot>>6].names[slot&63] }

// Names returns the names of some slots.
func (r Roster) Names(slots []int) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = r.Name(slot)
	}
	return names
}

// Least returns the first n of some nodes, by an order that may be nil and then by name.
func (r Roster) Least(nodes bitset.Set, n int, order func(a, b int) int) (least []int) {
	compare := func(a, b int) int {
		if order != nil {
			if c := order(a, b); c != 0 {
				return c
			}
		}
		return r.Compare(a, b)
	}
	if n >= cow.PageSize {
		least = slices.SortedFunc(nodes.All(), compare)
		return least[:min(n, len(least))]
	}
	admit := func(list []int, slot int) []int {
		at := len(list)
		for at > 0 && compare(slot, list[at-1]) < 0 {
			at--
		}
		if at == n {
			return list
		}
		return slices.Insert(list[:min(len(list), n-1)], at, slot)
	}
	// Page by page, so that few names are read.
	var local []int
	for w, word := range nodes {
		for local = local[:0]; word != 0; word &= word - 1 {
			local = admit(local, w<<6|bits.TrailingZeros64(word))
		}
		for _, slot := range local {
			least = admit(least, slot)
		}
	}
	return least
}

// Compare orders two nodes by name. Within a page it reads neither.
func (r Roster) Compare(a, b int) int {
	if a>>6 == b>>6 {
		return int(r[a>>6].ranks[a&63]) - int(r[a>>6].ranks[b&63])
	}
	return strings.Compare(r.Name(a), r.Name(b))
}

// Best returns the smallest name among the nodes with the highest total, or ""
// if there are none. Nil totals are all equal.
func (r Roster) Best(nodes bitset.Set, totals []int64) (name string) {
	best := int64(math.MinInt64)
	for w, word := range nodes {
		if word == 0 {
			continue
		}
		if totals != nil {
			var top int64
			if top, word = highest((*[cow.PageSize]int64)(totals[w<<6:]), word, best); word == 0 {
				continue
			}
			if top > best {
				best, name = top, ""
			}
		}
		if first := r[w].first(word); name == "" || first < name {
			name = first
		}
	}
	return name
}

// highest returns the greatest of the masked totals and where it stands, unless
// it is below floor.
func highest(totals *[cow.PageSize]int64, mask uint64, floor int64) (top int64, at uint64) {
	mask &= bitset.AtLeast(totals, floor)
	for top = floor; mask != 0; mask &= mask - 1 {
		if total := totals[bits.TrailingZeros64(mask)&63]; total >= top {
			if total > top {
				top, at = total, 0
			}
			at |= mask & -mask
		}
	}
	return top, at
}

func (p *rosterPage) first(mask uint64) string {
	least := math.MaxInt
	for ; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros64(mask) & 63
		least = min(least, int(p.ranks[i])<<6|i)
	}
	return p.names[least&63]
}
