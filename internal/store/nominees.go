package store

import (
	"slices"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
)

// A Nominee is a pending pod for which the scheduler holds room on a node, mostly
// while the victims of its preemption shut down. It is immutable.
type Nominee struct {
	index.Meta
	Facts
	Spec
	Node string
}

type nominees struct {
	byName cow.Map[Key, *Nominee]
	byNode cow.Table[string, []*Nominee] // the lists are replaced, never changed
}

func (n *nominees) fork() nominees { return nominees{n.byName.Fork(), n.byNode.Fork()} }

// Nominee returns the pod of a name if it is nominated to a node, or nil.
func (s *Store) Nominee(key Key) *Nominee {
	if n := s.nominees.byName.Get(key); n != nil {
		return *n
	}
	return nil
}

// Nominate keeps the nomination of a pod, or with nil forgets any that it has.
func (s *Store) Nominate(key Key, now *Nominee) {
	old, byNode := s.Nominee(key), &s.nominees.byNode
	if old == nil && now == nil {
		return
	}
	if s.Journal.Open() {
		s.Journal.Add(func() { s.Nominate(key, old) })
	}
	if old != nil {
		id := byNode.Find(old.Node)
		*byNode.Edit(id) = slices.DeleteFunc(slices.Clone(*byNode.At(id)), func(n *Nominee) bool { return n == old })
		if s.nominees.byName.Put(key, nil); len(*byNode.At(id)) == 0 {
			byNode.Delete(id)
		}
	}
	if now != nil {
		id, _ := byNode.Intern(now.Node)
		*byNode.Edit(id) = append(slices.Clip(*byNode.At(id)), now)
		s.nominees.byName.Put(key, &now)
	}
}

// NomineesOf returns the pods that are nominated to a node, for reading.
func (s *Store) NomineesOf(node string) []*Nominee {
	if list := s.nominees.byNode.Get(node); list != nil {
		return *list
	}
	return nil
}

// Nominations yields the pods that are nominated to each node, known or not, for reading.
func (s *Store) Nominations(yield func([]*Nominee) bool) {
	for id := range s.nominees.byNode.Used().All() {
		if !yield(*s.nominees.byNode.At(id)) {
			return
		}
	}
}
