package store

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

// A Journal remembers how to undo each change since its oldest mark. With no
// mark it remembers nothing. The zero value is ready, for one goroutine.
type Journal struct {
	marks []*Mark
	undo  []func()
}

// A Mark is a point in one Journal. Only its address matters.
type Mark struct{ changes int }

// Open reports whether changes must be recorded with Add.
func (j *Journal) Open() bool { return len(j.marks) > 0 }

// Add records how to undo a change. While undo runs the journal is not open.
func (j *Journal) Add(undo func()) { j.undo = append(j.undo, undo) }

// Mark marks the present state.
func (j *Journal) Mark() *Mark {
	m := &Mark{len(j.undo)}
	j.marks = append(j.marks, m)
	return m
}

// find searches backwards, as the mark in use is nearly always the last.
func (j *Journal) find(m *Mark) int {
	at := len(j.marks) - 1
	for at >= 0 && j.marks[at] != m {
		at--
	}
	return at
}

// Rollback undoes the changes since a mark and drops the marks after it. It
// reports whether the journal has the mark.
func (j *Journal) Rollback(m *Mark) bool {
	at := j.find(m)
	if at < 0 {
		return false
	}
	marks := slices.Delete(j.marks, at+1, len(j.marks))
	j.marks = nil
	for _, undo := range slices.Backward(j.undo[m.changes:]) {
		undo()
	}
	j.marks, j.undo = marks, slices.Delete(j.undo, m.changes, len(j.undo))
	return true
}

// Release drops a mark, if the journal has it, and the changes that no other
// mark needs.
func (j *Journal) Release(m *Mark) {
	at := j.find(m)
	if at < 0 {
		return
	}
	if j.marks = slices.Delete(j.marks, at, at+1); len(j.marks) == 0 {
		*j = Journal{}
	} else if unneeded := j.marks[0].changes; unneeded > 0 {
		j.undo = bitset.Shrink(slices.Delete(j.undo, 0, unneeded))
		for _, later := range j.marks {
			later.changes -= unneeded
		}
	}
}
