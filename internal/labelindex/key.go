package labelindex

import (
	"iter"
	"math/bits"
	"sort"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
)

// unused stands for any key that no object has. It is never written.
var unused keyEntry

// A Key is a label key, seen as a partition of the objects by value. It comes
// from Objects.Key, and is valid for concurrent reads until the next write.
type Key struct {
	index *Objects
	entry *keyEntry
	id    int32
}

// Key looks up a label key, which need not be in use.
func (x *Objects) Key(name string) Key {
	if id := x.keys.Find(name); id >= 0 {
		return Key{x, x.keys.At(id), int32(id)}
	}
	return Key{x, &unused, -1}
}

// Keys yields the keys in use.
func (x *Objects) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range x.keys.Used().All() {
			if !yield(x.keys.Key(id)) {
				return
			}
		}
	}
}

// With returns the objects that have a value. The caller must not change them.
func (k Key) With(value string) *cow.Set {
	if objects := k.index.labels.Get(label{value, k.id}); objects != nil {
		return objects
	}
	return &unused.objects
}

// Group returns the objects that share an object's value, which are none if it lacks
// the key. The caller must not change them.
func (k Key) Group(id int) *cow.Set {
	if !k.Objects().Has(id) {
		return &unused.objects
	}
	return k.group(id)
}

// group returns the objects that share the value of one that has the key.
func (k Key) group(id int) *cow.Set { return k.index.labels.At(k.label(id)) }

// Of returns the value that an object has, if it has one.
func (k Key) Of(id int) (value string, ok bool) {
	if !k.Objects().Has(id) {
		return "", false
	}
	return k.index.labels.Key(k.label(id)).value, true
}

// label returns the number of the label of an object that has the key.
func (k Key) label(id int) int {
	row := k.index.rows.Get(id)
	at := sort.Search(len(row), func(i int) bool { return k.index.labels.Key(int(row[i])).key >= k.id })
	return int(row[at])
}

// Objects returns the objects that have the key. The caller must not change them.
func (k Key) Objects() *cow.Set { return &k.entry.objects }

// Unique reports whether no two objects share a value.
func (k Key) Unique() bool { return k.entry.labels.Len() == k.entry.objects.Len() }

// Values yields each value with the objects that have it.
func (k Key) Values() iter.Seq2[string, *cow.Set] {
	return func(yield func(string, *cow.Set) bool) {
		for id := range k.entry.labels.All() {
			if !yield(k.index.labels.Key(id).value, k.index.labels.At(id)) {
				return
			}
		}
	}
}

// fewValues is the most for which trying each beats looking up a member's, as with zones.
const fewValues = 8

// Groups yields the objects of each value that a member of pending has. It
// may use pending up.
func (k Key) Groups(pending bitset.Set) iter.Seq[*cow.Set] {
	return func(yield func(*cow.Set) bool) {
		if k.Len() <= fewValues {
			for id := range k.entry.labels.All() {
				if group := k.index.labels.At(id); group.Intersects(pending) && !yield(group) {
					return
				}
			}
			return
		}
		k.Objects().Narrow(pending)
		for w := range pending {
			for pending[w] != 0 {
				group := k.group(w<<6 | bits.TrailingZeros64(pending[w]))
				group.RemoveFrom(pending)
				if !yield(group) {
					return
				}
			}
		}
	}
}

// Len returns the number of values.
func (k Key) Len() int { return k.entry.labels.Len() }
