package cow

import (
	"iter"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

// A list takes 32 bits a member and a bitset one bit a number, so a Set turns
// into a bitset where that is smaller. It turns back well below that point, so
// as not to flap.
const (
	denseFrom   = 32
	sparseBelow = 128
)

// A Set is a set of numbers, held as a sorted list while they are few and as a
// bitset otherwise. It lives in an entry of a Vec or Table, and takes the epoch
// of that container. The zero value is empty. It is safe for concurrent reads.
type Set struct {
	storage
	epoch Epoch
}

// Len returns the number of members.
func (s *Set) Len() int { return int(s.count) }

// Bits returns the members for reading if they are held as a bitset, or else nil.
func (s *Set) Bits() bitset.Set {
	if s.words == 0 {
		return nil
	}
	return s.bits()
}

// Add adds i, which must not be a member.
func (s *Set) Add(i int, now Epoch) {
	s.own(now)
	if s.words > 0 && s.Len()*sparseBelow < i {
		s.toList()
	}
	if s.words > 0 {
		s.setBits(s.bits().With(i), s.Len()+1)
		return
	}
	list := s.growList()
	at := len(list) - 1
	if at > 0 && int(list[at-1]) > i {
		at, _ = slices.BinarySearch(list[:at], int32(i))
		copy(list[at+1:], list[at:])
	}
	list[at] = int32(i)
	if top := int(list[len(list)-1]); len(list) >= 8 && len(list)*denseFrom > top {
		dense := make(bitset.Set, top>>6+1)
		s.AddTo(dense)
		s.setBits(dense, len(list))
	}
}

// Remove removes i, which must be a member.
func (s *Set) Remove(i int, now Epoch) {
	s.own(now)
	if s.words > 0 {
		if s.setBits(s.bits().Without(i), s.Len()-1); s.Len()*sparseBelow < int(s.words)*64 {
			s.toList()
		}
		return
	}
	list := s.list()
	at, _ := slices.BinarySearch(list, int32(i))
	copy(list[at:], list[at+1:])
	if s.count--; s.count <= s.room/2 {
		s.setList(s.list())
	}
}

func (s *Set) own(now Epoch) {
	switch {
	case s.epoch == now:
	case s.words > 0:
		s.setBits(slices.Clone(s.bits()), s.Len())
	default:
		s.setList(s.list())
	}
	s.epoch = now
}

func (s *Set) toList() { s.setList(s.AppendTo(make([]int32, 0, s.count))) }

// Has reports whether i is a member.
func (s *Set) Has(i int) bool {
	if s.words > 0 {
		return s.bits().Has(i)
	}
	_, found := slices.BinarySearch(s.list(), int32(i))
	return found
}

// Sift keeps those of ids that are members, or else those that are not. It is
// quickest if they rise, as each search then starts where the last one ended.
func (s *Set) Sift(ids []int32, members bool) []int32 {
	kept, list, at := ids[:0], s.list(), 0
	for _, id := range ids {
		found := s.bits().Has(int(id))
		if len(list) > 0 {
			if at > 0 && list[at-1] >= id {
				at = 0
			}
			at = gallop(list, at, id)
			found = at < len(list) && list[at] == id
		}
		if found == members {
			kept = append(kept, id)
		}
	}
	return kept
}

// gallop returns the first position, from at on, of a number that is at least id.
func gallop(list []int32, at int, id int32) int {
	step := 1
	for ; at+step <= len(list) && list[at+step-1] < id; step *= 2 {
		at += step
	}
	for step /= 2; step > 0; step /= 2 {
		if at+step <= len(list) && list[at+step-1] < id {
			at += step
		}
	}
	return at
}

// All yields the members in order.
func (s *Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, i := range s.list() {
			if !yield(int(i)) {
				return
			}
		}
		s.bits().All()(yield)
	}
}

// Common yields in order the members that t has too.
func (s *Set) Common(t bitset.Set) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, i := range s.list() {
			if t.Has(int(i)) && !yield(int(i)) {
				return
			}
		}
		s.bits().Common(t)(yield)
	}
}

// AppendTo appends the members in order.
func (s *Set) AppendTo(list []int32) []int32 {
	for i := range s.bits().All() {
		list = append(list, int32(i))
	}
	return append(list, s.list()...)
}

// AddTo adds the members to t, which must have room for them.
func (s *Set) AddTo(t bitset.Set) {
	t.Or(s.bits())
	for _, i := range s.list() {
		t.Add(int(i))
	}
}

// RemoveFrom removes the members from t.
func (s *Set) RemoveFrom(t bitset.Set) {
	t.AndNot(s.bits())
	for _, i := range s.list() {
		t.Remove(int(i))
	}
}

// Narrow removes from t whatever is not a member.
func (s *Set) Narrow(t bitset.Set) {
	if s.words > 0 {
		t.And(s.bits())
		return
	}
	rest := s.list()
	for w := range t {
		var word uint64
		for ; len(rest) > 0 && int(rest[0]>>6) == w; rest = rest[1:] {
			word |= 1 << (rest[0] & 63)
		}
		t[w] &= word
	}
}

// Intersects reports whether t has a member of s.
func (s *Set) Intersects(t bitset.Set) bool {
	return t.Intersects(s.bits()) || slices.ContainsFunc(s.list(), func(i int32) bool { return t.Has(int(i)) })
}
