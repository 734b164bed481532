// Package labelindex indexes labels in both directions: from a selector to the
// objects that it matches, and from an object to the selectors that may match
// it. Callers number their own objects and selectors.
package labelindex

import (
	"cmp"
	"iter"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// NamespaceKey is the key under which an object's namespace is indexed as if
// it were a label. No real label has it.
const NamespaceKey = "\x00namespace"

// Objects is an inverted index of labelled objects. The zero value is empty.
// It is safe for concurrent reads; Fork counts as a write.
type Objects struct {
	keys   cow.Table[string, keyEntry]
	labels cow.Table[pair, labelEntry]
	rows   cow.Vec[[]ref] // per object, by rising key; replaced, never changed
}

type pair struct{ key, value string }

type keyEntry struct {
	objects, labels cow.Set
}

type labelEntry struct {
	objects cow.Set
	key     int32
}

type ref struct{ key, label int32 }

// Fork returns an independent copy.
func (x *Objects) Fork() Objects {
	return Objects{x.keys.Fork(), x.labels.Fork(), x.rows.Fork()}
}

// All returns every object, for reading until the next write.
func (x *Objects) All() bitset.Set { return x.rows.Used() }

// Set gives an object, new or known, its labels, and its namespace if it is of
// a kind that has one.
func (x *Objects) Set(id int, labels match.Labels, namespace ...string) {
	list := labels.List()
	row := make([]ref, 0, len(list)+len(namespace))
	for i := range list {
		if list[i].Key != NamespaceKey {
			row = append(row, x.intern(pair{list[i].Key, list[i].Value}))
		}
	}
	for _, name := range namespace {
		row = append(row, x.intern(pair{NamespaceKey, name}))
	}
	slices.SortFunc(row, func(a, b ref) int { return cmp.Compare(a.key, b.key) })

	// Linking comes first, so that a key which only changes its value lives on.
	old := x.row(id)
	for r := range difference(row, old) {
		x.labels.Edit(int(r.label)).objects.Add(id, x.labels.Epoch())
		if findKey(old, r.key) < 0 {
			x.keys.Edit(int(r.key)).objects.Add(id, x.keys.Epoch())
		}
	}
	x.unlink(id, old, row)
	*x.rows.Edit(id) = row
}

// Delete removes an object, which must be known.
func (x *Objects) Delete(id int) {
	x.unlink(id, x.row(id), nil)
	x.rows.Delete(id)
}

// Labels returns a copy of an object's labels, without its namespace.
func (x *Objects) Labels(id int) map[string]string {
	labels := map[string]string{}
	for _, r := range x.row(id) {
		if p := x.labels.Key(int(r.label)); p.key != NamespaceKey {
			labels[p.key] = p.value
		}
	}
	return labels
}

func (x *Objects) row(id int) []ref {
	if !x.All().Has(id) {
		return nil
	}
	return *x.rows.At(id)
}

func (x *Objects) intern(p pair) ref {
	label := x.labels.Find(p)
	if label < 0 {
		key, _ := x.keys.Intern(p.key)
		label, _ = x.labels.Intern(pair{x.keys.Key(key), p.value}) // one copy of the key's text
		x.labels.Edit(label).key = int32(key)
		x.keys.Edit(key).labels.Add(label, x.keys.Epoch())
	}
	return ref{x.labels.At(label).key, int32(label)}
}

// unlink takes id out of the labels of old that kept lacks.
func (x *Objects) unlink(id int, old, kept []ref) {
	for r := range difference(old, kept) {
		key, label := x.keys.Edit(int(r.key)), x.labels.Edit(int(r.label))
		if findKey(kept, r.key) < 0 {
			key.objects.Remove(id, x.keys.Epoch())
		}
		if label.objects.Remove(id, x.labels.Epoch()); label.objects.Len() > 0 {
			continue
		}
		x.labels.Delete(int(r.label))
		if key.labels.Remove(int(r.label), x.keys.Epoch()); key.labels.Len() == 0 {
			x.keys.Delete(int(r.key))
		}
	}
}

// difference yields the labels of row a that row b lacks.
func difference(a, b []ref) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for _, r := range a {
			for len(b) > 0 && b[0].key < r.key {
				b = b[1:]
			}
			if (len(b) == 0 || b[0] != r) && !yield(r) {
				return
			}
		}
	}
}

// findKey returns the label that a row has for key, or -1.
func findKey(row []ref, key int32) int {
	lo, hi := 0, len(row)
	for lo < hi {
		if mid := (lo + hi) >> 1; row[mid].key < key {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	if lo < len(row) && row[lo].key == key {
		return int(row[lo].label)
	}
	return -1
}
