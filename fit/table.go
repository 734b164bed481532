package fit

import (
	"iter"

	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
)

// A State is the Cluster or Simulation that a [Plugin] is called for. It is valid
// until the call or the query ends. The zero value is not usable.
type State struct{ viewBox }

type viewBox = opaque.Box[plugins.View]

func (s State) store() *store.Store { return opaque.In(&s.viewBox).Store }

func (s State) writable() *store.Store {
	if !opaque.In(&s.viewBox).Writable {
		panic("fit: a Table can be written only in a Plugin's Set and Delete, and a Cycle's Reserve")
	}
	return s.store()
}

// Simulated reports whether the state is a Simulation's. There no controller follows
// a change up, so a plugin may have to do that itself.
func (s State) Simulated() bool { return s.store().Forked }

// NodeOf returns the node that a pod is bound to, or "". A plugin can tell by it
// that the pod in question is stored already, and should not count against itself.
func (s State) NodeOf(namespace, name string) string {
	if id := s.store().FindPod(namespace, name); id >= 0 {
		return s.store().NodeOf(id)
	}
	return ""
}

// A Table declares a map that a [Plugin] keeps in each [State]. A Simulation starts
// with its Cluster's entries, and Rollback restores them. They share the values, so
// never change one: Put another.
//
// The zero value is ready. It holds no entries itself, so one variable serves any
// number of clusters concurrently. It must not be copied. Put and Delete panic if
// they are called in a query.
type Table[K comparable, V any] struct{ inner store.Map[K, V] }

// Get returns the value under a key, if there is one.
func (t *Table[K, V]) Get(s State, key K) (V, bool) { return t.inner.Get(s.store(), key) }

// Len returns the number of keys.
func (t *Table[K, V]) Len(s State) int { return t.inner.Len(s.store()) }

// All yields every key and value, in no particular order.
func (t *Table[K, V]) All(s State) iter.Seq2[K, V] { return t.inner.All(s.store()) }

// Put stores a value under a key.
func (t *Table[K, V]) Put(s State, key K, value V) { t.inner.Put(s.writable(), key, value) }

// Delete removes a key, if it is there.
func (t *Table[K, V]) Delete(s State, key K) { t.inner.Delete(s.writable(), key) }
