// Package store holds the objects of a cluster: the index of nodes and pods, a
// table for each other kind, the tables that rules keep, and a journal to undo
// changes. It knows no rule.
package store

import (
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/release"
)

// A Store is the state of a cluster. The zero value is empty. It is safe for
// concurrent reads; Fork counts as a write.
type Store struct {
	index.Index
	Journal Journal
	Gates   release.Gates // of the release that charges its pods
	Forked  bool          // whether it is a copy, and so a Simulation's
	// Withheld names the kinds whose objects may be missing. It is replaced, never edited.
	Withheld []string

	pods     pods
	nominees nominees
	tables   []table
}

// Fork returns an independent copy, with an empty journal.
func (s *Store) Fork() Store {
	tables := make([]table, len(s.tables))
	for i, t := range s.tables {
		tables[i] = table{t.declared, t.declared.forked(t.value)}
	}
	return Store{Index: s.Index.Fork(), Gates: s.Gates, Forked: true, Withheld: s.Withheld, pods: s.pods.fork(), nominees: s.nominees.fork(), tables: tables}
}

type table struct {
	declared interface{ forked(value any) any }
	value    any
}

// A Table declares a value of type T that every Store has, such as the host
// ports in use. T's zero value must be empty and ready. Make one with NewTable.
// It is immutable.
type Table[T any] struct {
	fork  func(*T) T
	empty T // stands in until the first write
}

// NewTable declares a table, given the function that copies it for a Simulation.
func NewTable[T any](fork func(*T) T) *Table[T] { return &Table[T]{fork: fork} }

func (t *Table[T]) forked(value any) any {
	fork := t.fork(value.(*T))
	return &fork
}

// In returns the table of a Store, for reading.
func (t *Table[T]) In(s *Store) *T {
	for i := range s.tables {
		if declared, ok := s.tables[i].declared.(*Table[T]); ok && declared == t {
			return s.tables[i].value.(*T)
		}
	}
	return &t.empty
}

// Edit returns the table of a Store, for writing.
func (t *Table[T]) Edit(s *Store) *T {
	value := t.In(s)
	if value == &t.empty {
		value = new(T)
		s.tables = append(s.tables, table{t, value})
	}
	return value
}
