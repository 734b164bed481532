// Package cow provides containers that fork cheaply and copy on write, a page
// at a time. After a fork neither side ever writes to memory that the other
// can read, so the two need no common lock. Memory follows the live entries.
package cow

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

// PageSize is the number of entries in a page: one word of a bitset.Set.
const PageSize = 64

// An Epoch counts the forks of a container. Memory that an entry points to may
// be changed in place only during the Epoch in which it was allocated.
type Epoch uint32

// A Vec is a sparse array. The zero value is empty. It is safe for concurrent
// reads; Fork counts as a write.
type Vec[T any] struct {
	pages []*[PageSize]T
	used  bitset.Set
	owned bitset.Set // pages that no fork shares
	epoch Epoch
}

// Fork returns an independent copy.
func (v *Vec[T]) Fork() Vec[T] {
	v.owned = nil
	v.epoch++
	return Vec[T]{pages: slices.Clone(v.pages), used: slices.Clone(v.used), epoch: v.epoch}
}

// Epoch returns the current epoch.
func (v *Vec[T]) Epoch() Epoch { return v.epoch }

// Used returns the indexes in use, for reading until the next write.
func (v *Vec[T]) Used() bitset.Set { return v.used }

// At returns entry i, which must be in use, for reading.
func (v *Vec[T]) At(i int) *T { return &v.pages[i>>6][i&63] }

// Page returns entries 64*p to 64*p+63, one of which must be in use, for reading.
func (v *Vec[T]) Page(p int) *[PageSize]T { return v.pages[p] }

// Edit returns entry i for writing, and puts it in use.
func (v *Vec[T]) Edit(i int) *T {
	p := i >> 6
	if !v.owned.Has(p) {
		v.own(p)
	}
	v.used.Add(i)
	return &v.pages[p][i&63]
}

func (v *Vec[T]) own(p int) {
	for len(v.pages) <= p {
		v.pages, v.used = append(v.pages, nil), append(v.used, 0)
	}
	page := new([PageSize]T)
	if shared := v.pages[p]; shared != nil {
		*page = *shared
	}
	v.pages[p], v.owned = page, v.owned.With(p)
}

// Delete zeroes entry i, and takes it out of use.
func (v *Vec[T]) Delete(i int) {
	var zero T
	*v.Edit(i) = zero
	v.used = v.used.Without(i)
	if p := i >> 6; v.used.Word(p) == 0 {
		v.pages[p] = nil
		v.pages = bitset.Shrink(v.pages[:len(v.used)])
		v.owned = v.owned.Without(p)
	}
}
