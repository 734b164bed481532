package cow

// A Map is a Table of immutable values whose numbers do not matter. The zero
// value is empty. It is safe for concurrent reads; Fork counts as a write.
type Map[K comparable, V any] struct {
	table Table[K, V]
}

// Fork returns an independent copy.
func (m *Map[K, V]) Fork() Map[K, V] { return Map[K, V]{m.table.Fork()} }

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return m.table.count }

// Get returns the value under key for reading, or nil.
func (m *Map[K, V]) Get(key K) *V { return m.table.Get(key) }

// Put stores a copy of *value under key, or with nil removes the key.
func (m *Map[K, V]) Put(key K, value *V) {
	if value != nil {
		id, _ := m.table.Intern(key)
		*m.table.Edit(id) = *value
	} else if id := m.table.Find(key); id >= 0 {
		m.table.Delete(id)
	}
}

// none is the set of any key that has no members. It is never written.
var none Set

// Sets maps keys to sets, and forgets a key with its last member. The zero
// value is empty. It is safe for concurrent reads; Fork counts as a write.
type Sets[K comparable] struct {
	table Table[K, Set]
}

// Fork returns an independent copy.
func (s *Sets[K]) Fork() Sets[K] { return Sets[K]{s.table.Fork()} }

// Len returns the number of keys.
func (s *Sets[K]) Len() int { return s.table.count }

// Get returns the set of a key, which may be empty, for reading.
func (s *Sets[K]) Get(key K) *Set {
	if set := s.table.Get(key); set != nil {
		return set
	}
	return &none
}

// Put makes i a member of the set of key, or not a member.
func (s *Sets[K]) Put(key K, i int, member bool) {
	if s.Get(key).Has(i) == member {
		return
	}
	id, _ := s.table.Intern(key)
	set := s.table.Edit(id)
	if member {
		set.Add(i, s.table.Epoch())
	} else if set.Remove(i, s.table.Epoch()); set.Len() == 0 {
		s.table.Delete(id)
	}
}
