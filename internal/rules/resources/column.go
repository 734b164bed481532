package resources

import (
	"math/bits"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// A column is one resource on every node. The zero value has none of it.
type column struct {
	blocks []*block // only where the resource is offered or used, so a rare one costs little
	// above[n] is the slots whose free amount has more than n bits. It settles most
	// comparisons for 64 nodes at once.
	above []bitset.Set
}

// A block is a column's part for the 64 slots of one word of a bitset.
type block struct {
	free, allocatable [cow.PageSize]int64
	offered           uint64 // the nodes that list the resource
	live              uint64 // those, and the slots that use some
}

func magnitude(amount int64) int { return bits.Len64(uint64(max(amount, 0))) }

// noBlock stands for the blocks that a column lacks. It is never written.
var noBlock block

func (c column) clone() column {
	c = column{c.cloneBlocks(), slices.Clone(c.above)}
	for n := range c.above {
		c.above[n] = slices.Clone(c.above[n])
	}
	return c
}

func (c column) cloneBlocks() []*block {
	blocks := slices.Clone(c.blocks)
	for w, b := range blocks {
		if b != nil {
			blocks[w] = new(*b)
		}
	}
	return blocks
}

func (c column) isZero() bool { return c.blocks == nil }

func (c column) block(w int) *block {
	if w < len(c.blocks) && c.blocks[w] != nil {
		return c.blocks[w]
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
	for len(c.blocks) <= w {
		c.blocks = append(c.blocks, nil)
	}
	if c.blocks[w] == nil {
		c.blocks[w] = new(block)
	}
	b, bit := c.blocks[w], uint64(1)<<i
	from, to := magnitude(b.free[i]), magnitude(allocatable-used)
	c.above = bitset.Resize(c.above, max(len(c.above), to))
	for n := from; n < to; n++ {
		c.above[n] = c.above[n].With(slot)
	}
	for n := to; n < from; n++ {
		c.above[n] = c.above[n].Without(slot)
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
	for c.blocks[w] = nil; len(c.blocks) > 0 && c.blocks[len(c.blocks)-1] == nil; {
		c.blocks = c.blocks[:len(c.blocks)-1]
	}
	if c.blocks = bitset.Shrink(c.blocks); c.isZero() {
		return column{}
	}
	return c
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
	n := magnitude(amount)
	if n > len(c.above) {
		clear(nodes)
		return
	}
	nodes.And(c.above[n-1])
	if amount&(amount-1) == 0 { // a power of two, as the one pod is, leaves no doubt
		return
	}
	var surely bitset.Set
	if n < len(c.above) {
		surely = c.above[n]
	}
	for w, word := range nodes {
		for near := word &^ surely.Word(w); near != 0; near &= near - 1 {
			// Without a branch, which would be a toss-up.
			word &^= near & -near & uint64((c.blocks[w].free[bits.TrailingZeros64(near)&63]-amount)>>63)
		}
		nodes[w] = word
	}
}
