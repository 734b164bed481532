package resources

import (
	"math/bits"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// A column is one resource on every node. It has blocks only where the resource
// is offered or used, so a rare one costs little.
type column []*block

// A block is a column's part for the 64 slots of one word of a bitset.
type block struct {
	free, allocatable [cow.PageSize]int64
	offered           uint64 // the nodes that list the resource
	live              uint64 // those, and the slots that use some

	// above[n] is the slots whose free amount has more than n bits. It settles
	// most comparisons for 64 nodes at once.
	above [64]uint64
}

func magnitude(amount int64) int { return bits.Len64(uint64(max(amount, 0))) }

// noBlock stands for the blocks that a column lacks. It is never written.
var noBlock block

func (c column) clone() column {
	c = slices.Clone(c)
	for w, b := range c {
		if b != nil {
			copied := *b
			c[w] = &copied
		}
	}
	return c
}

func (c column) block(w int) *block {
	if w < len(c) && c[w] != nil {
		return c[w]
	}
	return &noBlock
}

func (c column) get(slot int) (allocatable, used int64, offered bool) {
	b, i := c.block(slot>>6), slot&63
	return b.allocatable[i], b.allocatable[i] - b.free[i], b.offered>>i&1 != 0
}

func (c column) used(slot int) int64 {
	_, used, _ := c.get(slot)
	return used
}

func (c column) put(slot int, allocatable, used int64, offered bool) column {
	w, i := slot>>6, slot&63
	for len(c) <= w {
		c = append(c, nil)
	}
	if c[w] == nil {
		c[w] = new(block)
	}
	b, bit := c[w], uint64(1)<<i
	from, to := magnitude(b.free[i]), magnitude(allocatable-used)
	for n := min(from, to); n < max(from, to); n++ {
		b.above[n] ^= bit
	}
	b.allocatable[i], b.free[i] = allocatable, allocatable-used
	b.offered, b.live = b.offered&^bit, b.live&^bit
	if offered {
		b.offered |= bit
	}
	if offered || used != 0 {
		b.live |= bit
	}
	if b.live != 0 {
		return c
	}
	for c[w] = nil; len(c) > 0 && c[len(c)-1] == nil; {
		c = c[:len(c)-1]
	}
	return bitset.Shrink(c)
}

func (c column) charge(slot int, amount int64) column {
	if amount == 0 {
		return c
	}
	allocatable, used, offered := c.get(slot)
	return c.put(slot, allocatable, used+amount, offered)
}

// keepFitting removes the nodes that have less than amount, which is positive, free.
func (c column) keepFitting(nodes bitset.Set, amount int64) {
	n := magnitude(amount) & 63
	for w, word := range nodes {
		b := c.block(w)
		fitting := word & b.above[n]
		for near := word & b.above[n-1] &^ fitting; near != 0; near &= near - 1 {
			// Without a branch, which would be a toss-up.
			fitting |= near & -near & uint64((amount-1-b.free[bits.TrailingZeros64(near)&63])>>63)
		}
		nodes[w] = fitting
	}
}
