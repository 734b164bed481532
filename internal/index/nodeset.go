package index

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// A NodeSet is some nodes with a total for each. It names the right nodes
// however the Index changes. The zero value is empty, and for one goroutine.
type NodeSet struct {
	roster Roster
	bits   bitset.Set
	spare  bitset.Set
	totals []int64 // by slot, less base; empty while all are equal
	base   int64
	looped bool // whether a loop over All is reading this memory
}

// unshare leaves the memory to the loop that is reading it, if there is one.
func (s *NodeSet) unshare() {
	if s.looped {
		*s = NodeSet{roster: slices.Clone(s.roster), bits: slices.Clone(s.bits), totals: slices.Clone(s.totals), base: s.base}
	}
}

// Fill makes s every node of x, with totals of 0.
func (s *NodeSet) Fill(x *Index) {
	s.unshare()
	s.bits = s.bits.Zero(x.Words())
	s.bits.Copy(x.Nodes())
	s.adopt(x.roster)
	s.ClearTotals()
}

// Clear empties s.
func (s *NodeSet) Clear() {
	s.bits = s.bits[:0]
	s.ClearTotals()
}

// ClearTotals makes every total 0.
func (s *NodeSet) ClearTotals() { s.totals, s.base = s.totals[:0], 0 }

func (s *NodeSet) adopt(r Roster) {
	if !slices.Equal(s.roster, r) {
		clear(s.roster)
		s.roster = append(s.roster[:0], r...)
	}
}

// Bits returns the members by their slots in x, for the caller to narrow. If
// nodes have come or gone since s was filled, it first finds its members again
// by name, drops those that are gone, and clears the totals.
func (s *NodeSet) Bits(x *Index) bitset.Set {
	s.unshare()
	if len(s.bits) == x.Words() && slices.Equal(s.roster, x.roster) {
		return s.bits
	}
	found := s.spare.Zero(x.Words())
	for slot := range s.bits.All() {
		if w := slot >> 6; w < len(x.roster) && x.roster[w] == s.roster[w] {
			found.Add(slot)
		} else if now := x.FindNode(s.roster.Name(slot)); now >= 0 {
			found.Add(now)
		}
	}
	s.bits, s.spare = found, s.bits
	if !slices.Equal(s.roster, x.roster) {
		s.adopt(x.roster)
		s.ClearTotals()
	} else if len(s.totals) > 0 {
		s.totals = bitset.Resize(s.totals, len(found)*cow.PageSize) // pods on unknown nodes took or freed slots
	}
	return s.bits
}

// RawTotals returns the totals by slot for the caller to overwrite.
func (s *NodeSet) RawTotals() []int64 {
	n := len(s.bits) * cow.PageSize
	s.totals, s.base = slices.Grow(s.totals[:0], n)[:n], 0
	return s.totals
}

// offsets returns the totals by slot, less the base, for adding to.
func (s *NodeSet) offsets() []int64 {
	if len(s.totals) == 0 {
		base := s.base
		clear(s.RawTotals())
		s.base = base
	}
	return s.totals
}

// Total returns the total of a member.
func (s *NodeSet) Total(slot int) int64 {
	if len(s.totals) == 0 {
		return s.base
	}
	return s.base + s.totals[slot]
}

// Has reports whether a slot, as of the last Fill or Bits, is a member.
func (s *NodeSet) Has(slot int) bool { return s.bits.Has(slot) }

// Len returns the number of nodes.
func (s *NodeSet) Len() int { return s.bits.Len() }

// All yields each node's name and total, as they were when the loop began.
func (s *NodeSet) All(yield func(string, int64) bool) {
	view := *s
	s.looped = true
	for slot := range view.bits.All() {
		if !yield(view.roster.Name(slot), view.Total(slot)) {
			break
		}
	}
	s.looped = s.looped && view.looped // an outer loop may still be reading
}

// Keep removes the nodes that keep refuses.
func (s *NodeSet) Keep(keep func(node string) bool) {
	for slot := range s.bits.All() {
		if !keep(s.roster.Name(slot)) {
			s.bits.Remove(slot)
		}
	}
}

// Add adds to each node's total.
func (s *NodeSet) Add(amount func(node string) int64) {
	totals := s.offsets()
	for slot := range s.bits.All() {
		totals[slot] += amount(s.roster.Name(slot))
	}
}

// Best returns the smallest name among the nodes with the highest total.
func (s *NodeSet) Best() (string, bool) {
	totals := s.totals
	if len(totals) == 0 {
		totals = nil
	}
	name := s.roster.Best(s.bits, totals)
	return name, name != ""
}
