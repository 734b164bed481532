package index

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// A column is a number for each pod. Its pages hold 4,096, since a wide selection reads
// them all and the processor fetches ahead only within one.
type column struct {
	words cow.Vec[[cow.PageSize]int32]
}

func (c *column) fork() column { return column{c.words.Fork()} }

func (c *column) at(id int) int { return int(c.words.At(id >> 6)[id&63]) }

// word returns the numbers of the pods of one word of a bitset, which must have some.
func (c *column) word(w int) *[cow.PageSize]int32 { return c.words.At(w) }

func (c *column) set(id, n int) { c.words.Edit(id >> 6)[id&63] = int32(n) }

// release gives up the memory around a pod that has gone, if none of the others needs it.
func (c *column) release(id int, others bitset.Set) {
	if others.Word(id>>6) == 0 {
		c.words.Delete(id >> 6)
	}
}
