package index

import (
	"math"
	"math/bits"
	"slices"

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

// Names returns the sorted names of some nodes.
func (r Roster) Names(nodes bitset.Set) []string {
	names := make([]string, 0, nodes.Len())
	for slot := range nodes.All() {
		names = append(names, r.Name(slot))
	}
	slices.Sort(names)
	return names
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
