package cow

import (
	"slices"
	"unsafe"

	"github.com/podfit/podfit/internal/bitset"
)

// storage is one array of words that holds either a bitset or a list of int32.
// There is one for every label in a cluster, and two slices would double its
// size. This file has the project's only use of unsafe.
type storage struct {
	data  *uint64
	room  int32 // the capacity, in words
	words int32 // the length of the bitset; 0 for a list
	count int32
}

// bits is empty for a list.
func (s *storage) bits() bitset.Set { return unsafe.Slice(s.data, s.room)[:s.words] }

// list is empty for a bitset.
func (s *storage) list() []int32 {
	if s.words > 0 {
		return nil
	}
	return unsafe.Slice((*int32)(unsafe.Pointer(s.data)), s.count)
}

// setBits keeps bits.
func (s *storage) setBits(bits bitset.Set, count int) {
	*s = storage{unsafe.SliceData(bits), int32(cap(bits)), int32(len(bits)), int32(count)}
}

// setList copies list.
func (s *storage) setList(list []int32) { s.moveList(list, len(list)) }

func (s *storage) moveList(list []int32, room int) {
	s.setBits(slices.Grow(bitset.Set(nil), (room+1)/2), len(list))
	copy(s.list(), list)
}

// growList makes the list longer by one, and returns it.
func (s *storage) growList() []int32 {
	if n := int(s.count); n == 2*int(s.room) {
		s.moveList(s.list(), n+n/2+1)
	}
	s.count++
	return s.list()
}
