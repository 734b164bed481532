package index

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// A selection looks up the pods of its namespaces if those are few and it may select
// many pods. Otherwise each pod's namespace is tested (BenchmarkNamespaceSelector).
const maxListedNamespaces, maxTestedPods = 64, 256

// SelectPods selects the pods that match all the terms. Here a namespace
// selector sees known namespaces only.
func (q *Query) SelectPods(terms ...match.Term) {
	defer q.Release(q.Mark())
	scope := q.require(terms)
	if q.pods.Run(); scope != nil {
		q.keepInScope(scope)
	}
	q.pods.Remove(q.Self)
}

// keepInScope unselects the pods of other namespaces.
func (q *Query) keepInScope(scope bitset.Set) {
	q.pods.List = slices.DeleteFunc(q.pods.List, func(id int32) bool { return !scope.Has(q.namespaceOf(int(id))) })
	if len(q.pods.Bits) == 0 {
		return
	}
	q.masks = bitset.Resize(q.masks[:0], len(scope)*64)
	for namespace := range scope.All() {
		q.masks[namespace] = math.MaxUint64
	}
	for w, word := range q.pods.Bits {
		if word != 0 {
			q.pods.Bits[w] = masked(word, q.homes.word(w), q.masks)
		}
	}
}

// masked keeps the pods of a word whose namespace's mask is set. It has no branch on
// that, which would be a toss-up, and stands alone so that it all fits in registers.
//
//go:noinline
func masked(word uint64, homes *[64]int32, masks []uint64) (kept uint64) {
	for ; word != 0; word &= word - 1 {
		kept |= word & -word & masks[homes[bits.TrailingZeros64(word)&63]]
	}
	return kept
}

// require starts a selection of pods. It borrows the set of namespaces that the caller
// has yet to test each pod against, or returns nil.
func (q *Query) require(terms []match.Term) (scope bitset.Set) {
	q.pods.Reset(&q.podLabels)
	for i := range terms {
		t := &terms[i]
		q.pods.Require(t.Selector)
		switch {
		case q.everywhere(t):
		case scope == nil:
			scope = q.namespacesOf(t)
		default:
			scope.And(q.namespacesOf(t))
		}
	}
	if scope != nil && q.pods.AtMost() > maxTestedPods && scope.Len() <= maxListedNamespaces {
		q.names = q.names[:0]
		for id := range scope.All() {
			q.names = append(q.names, q.namespaces.Key(id))
		}
		q.pods.RequireNamespace(q.names)
		return nil
	}
	return scope
}

// everywhere reports whether a term of the pod selects every namespace.
func (q *Query) everywhere(t *match.Term) bool {
	return t.NamespaceSelector.IsEverything() || q.EmptyNamespaceLabels && t.NamespaceSelector.MatchesLabels(match.Labels{})
}

func (q *Query) namespacesOf(t *match.Term) bitset.Set {
	scope := q.borrow(len(q.namespaces.Used()) + 1) // never nil
	if clear(scope); !t.NamespaceSelector.IsNothing() {
		scope.Copy(q.namespaceLabels.All())
		q.nodes.Reset(&q.namespaceLabels)
		q.nodes.Require(t.NamespaceSelector)
		q.nodes.Narrow(scope)
	}
	for _, name := range t.Namespaces {
		if id := q.namespaces.Find(name); id >= 0 {
			scope.Add(id)
		}
	}
	return scope
}

// Selects reports whether SelectPods would select a pod, were it bound.
func (q *Query) Selects(t *match.Term, pod *Meta) bool {
	if !t.Selector.MatchesLabels(pod.Labels) {
		return false
	}
	known := q.Namespace(pod.Namespace)
	return t.Lists(pod.Namespace) || q.everywhere(t) || known != nil && t.NamespaceSelector.MatchesLabels(*known)
}

// SelectsSelf is Selects for the query's own pod.
func (q *Query) SelectsSelf(t *match.Term) bool { return q.Selects(t, q.Pod) }

// SelectPeers selects the pods of the pod's namespace that match the selector
// and are not terminating.
func (q *Query) SelectPeers(selector match.Selector) {
	q.names = append(q.names[:0], q.Pod.Namespace)
	q.SelectPods(match.Term{Selector: selector, Namespaces: q.names})
	q.DropTerminating()
}

// DropTerminating unselects the pods that are being deleted.
func (q *Query) DropTerminating() { q.pods.Subtract(&q.terminating) }

// SelectSet selects the given pods.
func (q *Query) SelectSet(pods *cow.Set) {
	q.pods.Reset(&q.podLabels)
	if dense := pods.Bits(); dense != nil {
		q.pods.Bits = append(q.pods.Bits, dense...)
	} else {
		q.pods.List = pods.AppendTo(q.pods.List)
	}
	q.pods.Remove(q.Self)
}

// SelectSetOn is SelectSet for a caller that cares about some nodes only: pods
// elsewhere may be left out.
func (q *Query) SelectSetOn(pods *cow.Set, nodes bitset.Set) {
	podsPerNode := q.Index.pods.Len()/max(1, q.slots.Len()) + 1
	if nodes.Len() > pods.Len()/podsPerNode {
		q.SelectSet(pods)
		return
	}
	q.pods.Reset(&q.podLabels)
	for slot := range nodes.All() {
		q.pods.List = q.PodsOn(slot).AppendTo(q.pods.List)
	}
	q.pods.List = pods.Sift(q.pods.List, true)
	q.pods.Remove(q.Self)
}

// Selected yields the selected pods whose node is known.
func (q *Query) Selected() iter.Seq[int] {
	return func(yield func(int) bool) {
		for id := range q.pods.All() {
			if q.Nodes().Has(q.Host(id)) && !yield(id) {
				return
			}
		}
	}
}

// SelectedAny reports whether Selected yields anything.
func (q *Query) SelectedAny() bool {
	for range q.Selected() {
		return true
	}
	return false
}

// SelectedAtMost returns an upper bound on the length of Selected.
func (q *Query) SelectedAtMost() int { return len(q.pods.List) + q.pods.Bits.Len() }

// AddHosts adds to nodes the slot of each selected pod.
func (q *Query) AddHosts(nodes bitset.Set) {
	q.Visits += len(q.pods.List)
	for _, id := range q.pods.List {
		nodes.Add(q.Host(int(id)))
	}
	for w, word := range q.pods.Bits {
		for q.Visits += bits.OnesCount64(word); word != 0; word &= word - 1 {
			nodes.Add(int(q.hosts.word(w)[bits.TrailingZeros64(word)&63]))
		}
	}
}

// AddSelected adds the numbers of the selected pods to a set that has room for all.
func (q *Query) AddSelected(pods bitset.Set) {
	pods.Or(q.pods.Bits)
	for _, id := range q.pods.List {
		pods.Add(int(id))
	}
}
