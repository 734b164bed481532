package cow

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

var seed = maphash.MakeSeed()

// A Table is a map that also numbers its entries, giving out the lowest free
// number so that sets of them stay dense. The zero value is empty. It is safe
// for concurrent reads; Fork counts as a write.
type Table[K comparable, V any] struct {
	entries Vec[entry[K, V]]
	full    bitset.Set // pages of entries with no free number
	count   int

	// An open-addressed hash table, of size mask+1, with linear probing.
	cells Vec[cell]
	mask  int
}

type entry[K comparable, V any] struct {
	value V // first, as an empty last field would be padded
	key   K
}

type cell struct {
	hash uint32
	next int32 // the entry's number plus 1; 0 in an empty cell
}

// Fork returns an independent copy.
func (t *Table[K, V]) Fork() Table[K, V] {
	return Table[K, V]{t.entries.Fork(), slices.Clone(t.full), t.count, t.cells.Fork(), t.mask}
}

// Epoch returns the current epoch.
func (t *Table[K, V]) Epoch() Epoch { return t.entries.epoch }

// Len returns the number of entries.
func (t *Table[K, V]) Len() int { return t.count }

// Used returns the numbers in use, for reading until the next write.
func (t *Table[K, V]) Used() bitset.Set { return t.entries.used }

// Key returns the key of an entry.
func (t *Table[K, V]) Key(id int) K { return t.entries.At(id).key }

// At returns the value of an entry for reading.
func (t *Table[K, V]) At(id int) *V { return &t.entries.At(id).value }

// Edit returns the value of an entry for writing.
func (t *Table[K, V]) Edit(id int) *V { return &t.entries.Edit(id).value }

// Get returns the value under key for reading, or nil.
func (t *Table[K, V]) Get(key K) *V {
	if id := t.Find(key); id >= 0 {
		return t.At(id)
	}
	return nil
}

// Find returns the number of key, or -1.
func (t *Table[K, V]) Find(key K) int {
	if t.count == 0 {
		return -1
	}
	_, id := t.probe(key, hashOf(key))
	return id
}

// Intern returns the number of key, adding it with a zero value if it is new.
func (t *Table[K, V]) Intern(key K) (id int, added bool) {
	if t.count*8 >= t.mask*5 {
		t.resize(max(PageSize, 2*(t.mask+1)))
	}
	hash := hashOf(key)
	at, id := t.probe(key, hash)
	if id >= 0 {
		return id, false
	}
	id = t.lowestFree()
	t.entries.Edit(id).key = key
	if ^t.entries.used[id>>6] == 0 {
		t.full = t.full.With(id >> 6)
	}
	*t.cells.Edit(at) = cell{hash, int32(id + 1)}
	t.count++
	return id, true
}

// Delete removes an entry and frees its number.
func (t *Table[K, V]) Delete(id int) {
	key := t.Key(id)
	hole, _ := t.probe(key, hashOf(key))
	// Pull back the cells that had probed past the hole.
	for at := (hole + 1) & t.mask; t.cells.At(at).next != 0; at = (at + 1) & t.mask {
		if c := *t.cells.At(at); (at-int(c.hash))&t.mask >= (at-hole)&t.mask {
			*t.cells.Edit(hole) = c
			hole = at
		}
	}
	*t.cells.Edit(hole) = cell{}
	t.entries.Delete(id)
	t.full = t.full.Without(id >> 6)
	if t.count--; t.mask >= PageSize && t.count*8 < t.mask {
		t.resize((t.mask + 1) / 2)
	}
}

func hashOf[K comparable](key K) uint32 { return uint32(maphash.Comparable(seed, key)) }

// probe returns the cell of key and its number, or the cell for it and -1.
func (t *Table[K, V]) probe(key K, hash uint32) (at, id int) {
	for at = int(hash) & t.mask; ; at = (at + 1) & t.mask {
		c := t.cells.At(at)
		if id = int(c.next) - 1; id < 0 || c.hash == hash && t.entries.At(id).key == key {
			return at, id
		}
	}
}

func (t *Table[K, V]) lowestFree() int {
	w := 0
	for ^t.full.Word(w) == 0 {
		w++
	}
	page := w<<6 | bits.TrailingZeros64(^t.full.Word(w))
	return page<<6 | bits.TrailingZeros64(^t.entries.used.Word(page))
}

func (t *Table[K, V]) resize(size int) {
	old := t.cells
	t.cells, t.mask = Vec[cell]{}, size-1
	for p := range size / PageSize {
		t.cells.own(p)
	}
	for _, page := range old.pages {
		for _, c := range page {
			if c.next == 0 {
				continue
			}
			at := int(c.hash) & t.mask
			for t.cells.At(at).next != 0 {
				at = (at + 1) & t.mask
			}
			*t.cells.At(at) = c
		}
	}
}
