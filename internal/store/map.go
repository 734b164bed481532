package store

import (
	"iter"
	"sync"

	"github.com/podfit/podfit/internal/cow"
)

// A Map declares a map that every Store has, and whose changes the journal undoes.
// Forks share its values, which must therefore never change. The zero value is
// ready, and must not be copied. It is safe for concurrent use.
type Map[K comparable, V any] struct {
	once  sync.Once
	table *Table[cow.Table[K, V]]
}

func (m *Map[K, V]) declared() *Table[cow.Table[K, V]] {
	m.once.Do(func() { m.table = NewTable((*cow.Table[K, V]).Fork) })
	return m.table
}

// Get returns the value under a key, if there is one.
func (m *Map[K, V]) Get(s *Store, key K) (value V, ok bool) {
	if found := m.declared().In(s).Get(key); found != nil {
		return *found, true
	}
	return value, false
}

// Len returns the number of keys.
func (m *Map[K, V]) Len(s *Store) int { return m.declared().In(s).Len() }

// All yields every key and value, in no particular order. The loop may delete them.
func (m *Map[K, V]) All(s *Store) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		t := m.declared().In(s)
		for id := range t.Used().All() {
			if t.Used().Has(id) && !yield(t.Key(id), *t.At(id)) {
				return
			}
		}
	}
}

// Put stores a value under a key.
func (m *Map[K, V]) Put(s *Store, key K, value V) {
	m.remember(s, key)
	t := m.declared().Edit(s)
	id, _ := t.Intern(key)
	*t.Edit(id) = value
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(s *Store, key K) {
	if id := m.declared().In(s).Find(key); id >= 0 {
		m.remember(s, key)
		m.declared().Edit(s).Delete(id)
	}
}

func (m *Map[K, V]) remember(s *Store, key K) {
	if !s.Journal.Open() {
		return
	}
	if old, ok := m.Get(s, key); ok {
		s.Journal.Add(func() { m.Put(s, key, old) })
	} else {
		s.Journal.Add(func() { m.Delete(s, key) })
	}
}
