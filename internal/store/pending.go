package store

import "github.com/podfit/podfit/internal/cow"

// A Pending is a stored pod that waits for a node. No query reads it, but it counts
// against quotas, and takes room that comes free. It is immutable.
type Pending struct {
	Facts
	Labels    map[string]string
	Source    string // as in a Spec
	Nominated string
}

var pending = NewTable((*cow.Table[Key, *Pending]).Fork)

// Pending returns the pod of a name if it waits for a node, or nil.
func (s *Store) Pending(key Key) *Pending {
	if t := pending.In(s); t.Len() > 0 {
		if p := t.Get(key); p != nil {
			return *p
		}
	}
	return nil
}

// SetPending keeps a pod that waits for a node, or with nil forgets any of the name.
func (s *Store) SetPending(key Key, now *Pending) {
	old := s.Pending(key)
	if old == nil && now == nil {
		return
	}
	if s.Journal.Open() {
		s.Journal.Add(func() { s.SetPending(key, old) })
	}
	t := pending.Edit(s)
	if id, _ := t.Intern(key); now == nil {
		t.Delete(id)
	} else {
		*t.Edit(id) = now
	}
}

// AllPending yields every pod that waits for a node, in no particular order.
func (s *Store) AllPending(yield func(Key, *Pending) bool) {
	t := pending.In(s)
	for id := range t.Used().All() {
		if !yield(t.Key(id), *t.At(id)) {
			return
		}
	}
}
