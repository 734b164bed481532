package selector

import (
	"sync"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/pool"
)

// An Index finds the objects that a selector matches, and the selectors that
// match an object, without testing them all. Objects are named by O and
// selectors by S; either side may stay empty. It knows nothing of namespaces:
// keep an Index for each, or make the namespace a label.
//
// The zero value is empty. It is safe for concurrent readers and writers, and
// must not be copied. Queries do not allocate once their memory has grown to fit.
type Index[O, S comparable] struct {
	mu        sync.RWMutex
	objects   cow.Table[O, struct{}]
	labels    labelindex.Objects
	selectors cow.Table[S, match.Selector]
	anchors   labelindex.Selectors

	scratch pool.Pool[scratch]
}

type scratch struct {
	selection  labelindex.Selection
	candidates []int32
}

// SetObject adds an object or replaces its labels, which it copies.
func (x *Index[O, S]) SetObject(name O, labels map[string]string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	id, _ := x.objects.Intern(name)
	x.labels.SetMap(id, labels)
}

// DeleteObject removes an object, if it is known.
func (x *Index[O, S]) DeleteObject(name O) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if id := x.objects.Find(name); id >= 0 {
		x.labels.Delete(id)
		x.objects.Delete(id)
	}
}

// SetSelector adds or replaces a selector.
func (x *Index[O, S]) SetSelector(name S, s Selector) {
	x.mu.Lock()
	defer x.mu.Unlock()
	id, _ := x.selectors.Intern(name)
	*x.selectors.Edit(id) = s.compiled()
	x.anchors.Delete(id)
	x.anchors.Add(id, s.compiled(), nil)
}

// DeleteSelector removes a selector, if it is known.
func (x *Index[O, S]) DeleteSelector(name S) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if id := x.selectors.Find(name); id >= 0 {
		x.anchors.Delete(id)
		x.selectors.Delete(id)
	}
}

// AppendObjects appends the objects that s matches, in no particular order.
// The selector need not be in the Index.
func (x *Index[O, S]) AppendObjects(names []O, s Selector) []O {
	x.mu.RLock()
	defer x.mu.RUnlock()
	space := x.scratch.Get()
	defer x.scratch.Put(space)
	space.selection.Reset(&x.labels)
	space.selection.Require(s.compiled())
	space.selection.Run()
	// This is compiled in the caller's package, where an iterator would allocate.
	for _, id := range space.selection.Listed() {
		names = append(names, x.objects.Key(int(id)))
	}
	return names
}

// AppendSelectors appends the selectors that match some labels, in no
// particular order. The labels need not be those of an object in the Index.
func (x *Index[O, S]) AppendSelectors(names []S, labels Labels) []S {
	x.mu.RLock()
	defer x.mu.RUnlock()
	space := x.scratch.Get()
	defer x.scratch.Put(space)
	space.candidates = x.anchors.Candidates(space.candidates[:0], labels.prepared, "")
	for _, id := range space.candidates {
		if x.selectors.At(int(id)).MatchesLabels(labels.prepared) {
			names = append(names, x.selectors.Key(int(id)))
		}
	}
	return names
}
