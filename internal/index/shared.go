package index

import (
	"sync"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/pool"
)

// Shared is an Index with a lock and scratch memory. The zero value is empty,
// and safe for concurrent readers and writers.
type Shared struct {
	mu      sync.RWMutex
	index   Index
	queries pool.Pool[Query]
}

// Write changes the Index.
func (s *Shared) Write(write func(*Index)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	write(&s.index)
}

var nobody Meta

// Read runs a query for a pod, or with nil for none. A nil Shared is empty.
func (s *Shared) Read(p *Meta, read func(q *Query)) {
	if s == nil {
		s = new(Shared)
	}
	if p == nil {
		p = &nobody
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	q := s.queries.Get()
	defer s.queries.Put(q)
	q.Reset(&s.index, p)
	read(q)
}

// Narrow is Read with the members of a set to filter or score. It does nothing for
// a nil set.
func (s *Shared) Narrow(p *Meta, set *NodeSet, narrow func(q *Query, nodes bitset.Set)) {
	if set != nil {
		s.Read(p, func(q *Query) { narrow(q, set.Bits(q.Index)) })
	}
}
