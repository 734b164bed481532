// Package pool lends scratch memory to concurrent queries. Unlike sync.Pool it
// keeps what it holds through garbage collections, so borrowing never allocates
// in steady state.
package pool

import "sync"

// A Pool holds as many values as were ever borrowed at once. The zero value is
// ready, and safe for concurrent use.
type Pool[T any] struct {
	mu   sync.Mutex
	idle []*T
}

// Get returns an idle value, or a new zero one.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return new(T)
	}
	v := p.idle[last]
	p.idle = p.idle[:last]
	return v
}

// Put gives v back.
func (p *Pool[T]) Put(v *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, v)
}

// Drop forgets the idle values, and the memory that they have grown.
func (p *Pool[T]) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = nil
}
