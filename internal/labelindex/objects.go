// Package labelindex indexes labels in both directions: from a selector to the
// objects that it matches, and from an object to the selectors that may match
// it. Callers number their own objects and selectors.
package labelindex

import (
	"encoding/binary"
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
	labels cow.Table[label, cow.Set] // to its objects
	rows   cow.Rows                  // each object's labels, by rising key

	old, new           []ref    // scratch for writes
	last               []ref    // in the order of the last Set
	hashes, lastHashes []uint32 // of their keys
	row                []int32
}

type label struct {
	value string
	key   int32
}

type keyEntry struct {
	objects, labels cow.Set
}

// A ref is the number of a key and then of a label, so that refs sort by key.
type ref uint64

func newRef(key, label int) ref { return ref(key)<<32 | ref(label) }
func (r ref) key() int          { return int(r >> 32) }
func (r ref) label() int        { return int(uint32(r)) }

// Fork returns an independent copy.
func (x *Objects) Fork() Objects {
	return Objects{keys: x.keys.Fork(), labels: x.labels.Fork(), rows: x.rows.Fork()}
}

// All returns every object, for reading until the next write.
func (x *Objects) All() bitset.Set { return x.rows.Used() }

// Set gives an object, new or known, its labels and its namespace.
func (x *Objects) Set(id int, labels match.Labels, namespace string) {
	x.new = x.new[:0]
	add := func(name, value string, hash uint32) {
		x.new, x.hashes = append(x.new, x.recall(name, value, hash)), append(x.hashes, hash)
	}
	add(NamespaceKey, namespace, 0)
	for i, list := 0, labels.List(); i < len(list); i++ {
		if l := &list[i]; l.Key != NamespaceKey {
			add(l.Key, l.Value, l.KeyHash())
		}
	}
	x.last, x.lastHashes, x.hashes = append(x.last[:0], x.new...), x.hashes, x.lastHashes[:0]
	x.store(id)
}

// recall is intern, but first tries the labels of the last Set. Most objects have the
// keys of the one before, and replicas have the values too.
func (x *Objects) recall(name, value string, hash uint32) ref {
	const few = 16
	at := slices.Index(x.lastHashes[:min(len(x.lastHashes), few)], hash)
	if at < 0 {
		return x.intern(name, value)
	}
	switch r := x.last[at]; {
	case !x.keys.Used().Has(r.key()) || x.keys.Key(r.key()) != name:
		return x.intern(name, value)
	case x.labels.Used().Has(r.label()) && x.labels.Key(r.label()) == label{value, int32(r.key())}:
		return r
	default:
		return x.internValue(r.key(), value)
	}
}

// SetMap is Set for a kind that has no namespace. It is quick if no key is new
// to the object, as in most updates.
func (x *Objects) SetMap(id int, labels map[string]string) {
	x.new = x.new[:0]
	for _, n := range x.rows.Get(id) {
		old := x.labels.Key(int(n))
		key := x.keys.Key(int(old.key))
		if value, kept := labels[key]; kept && value == old.value {
			x.new = append(x.new, newRef(int(old.key), int(n)))
		} else if kept {
			x.add(key, value)
		}
	}
	if len(x.new) < len(labels) {
		x.new = x.new[:0]
		for key, value := range labels {
			x.add(key, value)
		}
	}
	x.store(id)
}

func (x *Objects) add(key, value string) {
	if key != NamespaceKey {
		x.new = append(x.new, x.intern(key, value))
	}
}

// store gives an object the labels in x.new.
func (x *Objects) store(id int) {
	slices.Sort(x.new)
	if changed := x.relink(id); changed || !x.All().Has(id) {
		x.row = x.row[:0]
		for _, r := range x.new {
			x.row = append(x.row, int32(r.label()))
		}
		x.rows.Set(id, x.row)
	}
}

// Delete removes an object, if it is known.
func (x *Objects) Delete(id int) {
	x.new, x.last, x.lastHashes = x.new[:0], x.last[:0], x.lastHashes[:0]
	x.relink(id)
	x.rows.Delete(id)
}

// Value returns an object's value of one label, or "".
func (x *Objects) Value(id int, key string) string {
	for _, n := range x.rows.Get(id) {
		if l := x.labels.Key(int(n)); x.keys.Key(int(l.key)) == key {
			return l.value
		}
	}
	return ""
}

// Labels returns a copy of an object's labels, without its namespace.
func (x *Objects) Labels(id int) map[string]string {
	labels := make(map[string]string, len(x.rows.Get(id)))
	x.each(id, func(key, value string) { labels[key] = value })
	return labels
}

// Prepared is Labels, ready for matching.
func (x *Objects) Prepared(id int) match.Labels {
	list := make([]match.Label, 0, len(x.rows.Get(id)))
	x.each(id, func(key, value string) { list = append(list, match.Label{Key: key, Value: value}) })
	return match.LabelsOf(list)
}

func (x *Objects) each(id int, visit func(key, value string)) {
	for _, n := range x.rows.Get(id) {
		l := x.labels.Key(int(n))
		if key := x.keys.Key(int(l.key)); key != NamespaceKey {
			visit(key, l.value)
		}
	}
}

// AppendIdentity appends bytes that two objects share only if they have the same
// namespace and labels, apart from those of some keys.
func (x *Objects) AppendIdentity(b []byte, id int, except ...string) []byte {
	for _, n := range x.rows.Get(id) {
		if !slices.Contains(except, x.keys.Key(int(x.labels.Key(int(n)).key))) {
			b = binary.AppendUvarint(b, uint64(n))
		}
	}
	return b
}

func (x *Objects) intern(name, value string) ref {
	key, _ := x.keys.Intern(name)
	return x.internValue(key, value)
}

func (x *Objects) internValue(key int, value string) ref {
	id, added := x.labels.Intern(label{value, int32(key)})
	if added {
		x.keys.Edit(key).labels.Add(id, x.keys.Epoch())
	}
	return newRef(key, id)
}

// relink moves an object from the labels of its row to those of x.new.
func (x *Objects) relink(id int) (changed bool) {
	x.old = x.old[:0]
	for _, n := range x.rows.Get(id) {
		x.old = append(x.old, newRef(int(x.labels.Key(int(n)).key), int(n)))
	}
	for old, now := x.old, x.new; len(old)+len(now) > 0; {
		switch {
		case len(old) == 0 || len(now) > 0 && now[0].key() < old[0].key():
			x.keys.Edit(now[0].key()).objects.Add(id, x.keys.Epoch())
			x.link(id, now[0])
			now = now[1:]
		case len(now) == 0 || old[0].key() < now[0].key():
			x.keys.Edit(old[0].key()).objects.Remove(id, x.keys.Epoch())
			x.unlink(id, old[0])
			old = old[1:]
		default:
			if old[0] != now[0] {
				x.link(id, now[0])
				x.unlink(id, old[0])
			}
			old, now = old[1:], now[1:]
		}
	}
	return !slices.Equal(x.old, x.new)
}

func (x *Objects) link(id int, r ref) { x.labels.Edit(r.label()).Add(id, x.labels.Epoch()) }

func (x *Objects) unlink(id int, r ref) {
	objects := x.labels.Edit(r.label())
	if objects.Remove(id, x.labels.Epoch()); objects.Len() > 0 {
		return
	}
	x.labels.Delete(r.label())
	key := x.keys.Edit(r.key())
	if key.labels.Remove(r.label(), x.keys.Epoch()); key.labels.Len() == 0 {
		x.keys.Delete(r.key())
	}
}
