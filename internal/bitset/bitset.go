// Package bitset provides sets of small integers over plain words.
package bitset

import (
	"iter"
	"math/bits"
	"slices"
)

// A Set holds i when bit i%64 of word i/64 is set. Nil is empty. Operations
// keep the receiver's length unless they return a Set, and read the words that
// an operand lacks as zero. A Set is safe for concurrent reads.
type Set []uint64

// Zero returns an empty set of the given length, in s's memory if that suffices.
func (s Set) Zero(words int) Set { return Resize(s[:0], words) }

// With adds i, growing the set as needed.
func (s Set) With(i int) Set {
	if missing := i>>6 + 1 - len(s); missing > 0 {
		s = append(s, make(Set, missing)...)
	}
	s.Add(i)
	return s
}

// Without removes i, and gives up the memory of trailing empty words.
func (s Set) Without(i int) Set {
	s.Remove(i)
	for len(s) > 0 && s[len(s)-1] == 0 {
		s = s[:len(s)-1]
	}
	return Shrink(s)
}

// Shrink moves a slice that is mostly spare capacity to smaller memory.
func Shrink[S ~[]E, E any](s S) S {
	if len(s) == 0 {
		return nil
	}
	if len(s) < cap(s)/4 {
		return slices.Clone(s)
	}
	return s
}

// Resize cuts a slice to a length, or fills it up with zeros.
func Resize[S ~[]E, E any](s S, n int) S {
	old := min(len(s), n)
	s = slices.Grow(s[:old], n-old)[:n]
	clear(s[old:])
	return s
}

// Word returns the members from 64*w to 64*w+63.
func (s Set) Word(w int) uint64 {
	if uint(w) < uint(len(s)) {
		return s[w]
	}
	return 0
}

// Has reports whether i is a member. Negative numbers never are.
func (s Set) Has(i int) bool { return s.Word(i>>6)>>(i&63)&1 != 0 }

// Add adds i, for which s must have room.
func (s Set) Add(i int) { s[i>>6] |= 1 << (i & 63) }

// Remove removes i if it is a member.
func (s Set) Remove(i int) {
	if w := i >> 6; uint(w) < uint(len(s)) {
		s[w] &^= 1 << (i & 63)
	}
}

// Copy makes s equal to t.
func (s Set) Copy(t Set) { clear(s[copy(s, t):]) }

// And keeps the members that t has.
func (s Set) And(t Set) {
	t = t[:min(len(s), len(t))]
	for w, word := range t {
		s[w] &= word
	}
	clear(s[len(t):])
}

// AndNot removes the members of t.
func (s Set) AndNot(t Set) {
	for w, word := range t[:min(len(s), len(t))] {
		s[w] &^= word
	}
}

// Or adds the members of t.
func (s Set) Or(t Set) {
	for w, word := range t[:min(len(s), len(t))] {
		s[w] |= word
	}
}

// Intersects reports whether the sets share a member.
func (s Set) Intersects(t Set) bool {
	for w, word := range t[:min(len(s), len(t))] {
		if s[w]&word != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether s has no member.
func (s Set) Empty() bool { return !s.Intersects(s) }

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// LenCommon returns the number of members that t has too.
func (s Set) LenCommon(t Set) int {
	n := 0
	for w, word := range t[:min(len(s), len(t))] {
		n += bits.OnesCount64(s[w] & word)
	}
	return n
}

// All yields the members in order. The loop may remove the current member.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(w<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Common yields in order the members that t has too.
func (s Set) Common(t Set) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range t[:min(len(s), len(t))] {
			for word &= s[w]; word != 0; word &= word - 1 {
				if !yield(w<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
