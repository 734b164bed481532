package store

import (
	"hash/maphash"
	"iter"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/cow"
)

// A Key names an object among those of its kind.
type Key = types.NamespacedName

// A Scope says whether the objects of a kind live in namespaces.
type Scope bool

// The scopes.
const (
	Namespaced  Scope = true
	ClusterWide Scope = false
)

// A Kind is a row in the table of the kinds that are stored. It is immutable.
type Kind struct {
	Type  reflect.Type // a pointer to the API's type
	Scope Scope
	// Read takes what is kept of an object, with no lock held, and returns the
	// function that stores it. On an error either changes nothing.
	Read func(object runtime.Object, manifest bool) (put func(*Store, Key) error, err error)
	// Delete removes an object, unless it is stored with another UID.
	Delete func(s *Store, key Key, uid types.UID)
	Has    func(s *Store, key Key) bool
}

// Name returns the kind as the API spells it.
func (k *Kind) Name() string { return k.Type.Elem().Name() }

// Records is a Kind that keeps one record of type R for each object. Make one
// with NewRecords. It is immutable.
type Records[R any] struct {
	Kind
	table   *Table[cow.Table[Key, entry[R]]]
	changed func(s *Store, id int, key Key, old, now *R)
}

type entry[R any] struct {
	record R
	uid    uint64 // hashed, as it is only compared; 0 for none
}

// An Object is a pointer to one of the API's types.
type Object interface {
	runtime.Object
	GetUID() types.UID
}

// NewRecords declares the kind O, given how to read the record of an object. A
// record must be immutable, and share no map or slice with the object.
//
// changed may be nil. It keeps an index of the records current: it is called
// after each change, an undone one too, with nil for a record that is absent. id
// numbers the record densely for as long as it is stored.
func NewRecords[O Object, R any](scope Scope, read func(object O, manifest bool) (R, error), changed func(s *Store, id int, key Key, old, now *R)) *Records[R] {
	r := &Records[R]{table: NewTable((*cow.Table[Key, entry[R]]).Fork), changed: changed}
	r.Kind = Kind{
		Type: reflect.TypeFor[O](), Scope: scope,
		Read: func(object runtime.Object, manifest bool) (func(*Store, Key) error, error) {
			record, err := read(object.(O), manifest)
			e := &entry[R]{record, hashUID(object.(O).GetUID())}
			return func(s *Store, key Key) error { r.put(s, key, e); return nil }, err
		},
		Delete: func(s *Store, key Key, uid types.UID) {
			if e := r.table.In(s).Get(key); e != nil && (e.uid == 0 || uid == "" || e.uid == hashUID(uid)) {
				r.put(s, key, nil)
			}
		},
		Has: func(s *Store, key Key) bool { return r.table.In(s).Find(key) >= 0 },
	}
	return r
}

var uidSeed = maphash.MakeSeed()

func hashUID(uid types.UID) uint64 {
	if uid == "" {
		return 0
	}
	return maphash.String(uidSeed, string(uid)) | 1
}

// Get returns the record of an object for reading until the next write, or nil.
func (r *Records[R]) Get(s *Store, namespace, name string) *R {
	if e := r.table.In(s).Get(Key{Namespace: namespace, Name: name}); e != nil {
		return &e.record
	}
	return nil
}

// At is Get by the number of a record, and returns its key too.
func (r *Records[R]) At(s *Store, id int) (Key, *R) {
	t := r.table.In(s)
	return t.Key(id), &t.At(id).record
}

// Len returns the number of objects.
func (r *Records[R]) Len(s *Store) int { return r.table.In(s).Len() }

// All yields every record, in no particular order.
func (r *Records[R]) All(s *Store) iter.Seq2[Key, *R] {
	return func(yield func(Key, *R) bool) {
		t := r.table.In(s)
		for id := range t.Used().All() {
			if !yield(t.Key(id), &t.At(id).record) {
				return
			}
		}
	}
}

// Put stores a record as a controller would: the object keeps its UID, if it exists.
func (r *Records[R]) Put(s *Store, key Key, record R) {
	e := entry[R]{record: record}
	if old := r.table.In(s).Get(key); old != nil {
		e.uid = old.uid
	}
	r.put(s, key, &e)
}

// put stores an entry, or with nil removes the one that is there.
func (r *Records[R]) put(s *Store, key Key, now *entry[R]) {
	t := r.table.Edit(s)
	id, added := t.Intern(key)
	var old *entry[R]
	if !added {
		copied := *t.At(id)
		old = &copied
	}
	if s.Journal.Open() {
		s.Journal.Add(func() { r.put(s, key, old) })
	}
	if now != nil {
		*t.Edit(id) = *now
	} else {
		t.Delete(id)
	}
	if r.changed != nil {
		r.changed(s, id, key, old.recordOrNil(), now.recordOrNil())
	}
}

func (e *entry[R]) recordOrNil() *R {
	if e == nil {
		return nil
	}
	return &e.record
}
