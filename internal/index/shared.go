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

var nobody Pod

// Read runs a query for a pod, or with nil for none. If set is not nil, read
// gets its members to narrow.
func (s *Shared) Read(p *Pod, set *NodeSet, read func(q *Query, nodes bitset.Set)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	q := s.queries.Get()
	defer s.queries.Put(q)
	if p == nil {
		p = &nobody
	}
	q.Reset(&s.index, p)
	var nodes bitset.Set
	if set != nil {
		nodes = set.Bits(&s.index)
	}
	read(q, nodes)
}
