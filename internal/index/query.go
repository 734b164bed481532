package index

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
)

// A Query reads an Index on behalf of one pod, whose own stored record it
// leaves out. It owns all the scratch memory, so reusing one avoids allocation.
// The zero value is ready for Reset, and for one goroutine.
type Query struct {
	*Index
	Pod  *Meta
	Self int // the number of the pod's stored record, or -1
	// EmptyNamespaceLabels is the gate of that name; see package release.
	EmptyNamespaceLabels bool

	// Visits counts the taint lists and the affinity partners that filters have looked
	// at, for the tests that bound that work. Reset keeps it.
	Visits int

	// Scratch for rules. Each is valid until the next rule runs.
	Counts Tally
	Raw    Scores

	pods, nodes labelindex.Selection
	sets        []bitset.Set
	lent        int
	single      bitset.Set // the memory of BorrowSingle
	singleSlot  int
	names       []string
	masks       []uint64 // by namespace
	candidates  []int32
	domains     []Domain
	census      census
	links       []Link
}

// A Link is a term of bound pods, with those pods. It is valid for reading
// until the Index changes.
type Link struct {
	*match.Term
	Owners *cow.Set
}

// Reset starts a query.
func (q *Query) Reset(x *Index, p *Meta) {
	q.Index, q.Pod, q.Self = x, p, x.FindPod(p.Namespace, p.Name)
	q.lent = 0
}

// Borrow returns a copy of from, which may be nil, with room for every slot.
// It is valid until Reset, or a Release of an earlier Mark.
func (q *Query) Borrow(from bitset.Set) bitset.Set {
	set := q.borrow(q.Words())
	set.Copy(from)
	return set
}

func (q *Query) borrow(words int) bitset.Set {
	if q.lent == len(q.sets) {
		q.sets = append(q.sets, nil)
	}
	if cap(q.sets[q.lent]) < words {
		q.sets[q.lent] = q.sets[q.lent].Zero(words)
	}
	q.lent++
	return q.sets[q.lent-1][:words]
}

// Mark returns the argument of Release that takes back all later loans.
func (q *Query) Mark() int { return q.lent }

// Release takes back the sets borrowed since a Mark.
func (q *Query) Release(mark int) { q.lent = mark }

// Key looks up a label key of nodes. Its groups are topology domains.
func (q *Query) Key(name string) labelindex.Key { return q.nodeLabels.Key(name) }

// KeepMatching removes from nodes those whose labels fail the selector.
func (q *Query) KeepMatching(nodes bitset.Set, selector match.Selector) {
	q.nodes.Reset(&q.nodeLabels)
	q.nodes.Require(selector)
	if slot, ok := q.Single(nodes); !ok {
		q.nodes.Narrow(nodes)
	} else if !q.nodes.Has(slot) {
		nodes.Remove(slot)
	}
}

// KeepAdmitted removes from nodes those whose taints admits refuses.
func (q *Query) KeepAdmitted(nodes bitset.Set, admits func([]corev1.Taint) bool) {
	if slot, ok := q.Single(nodes); ok {
		if q.Visits++; !admits(q.Taints(slot)) {
			nodes.Remove(slot)
		}
		return
	}
	for taints, group := range q.TaintGroups {
		if q.Visits++; !admits(taints) {
			group.RemoveFrom(nodes)
		}
	}
}

// KeepNamed removes from nodes all but the named one.
func (q *Query) KeepNamed(nodes bitset.Set, name string) {
	slot := q.FindNode(name)
	member := nodes.Has(slot)
	if clear(nodes); member {
		nodes.Add(slot)
	}
}

// Widen turns nodes into all the nodes that share a domain with one of them.
func (q *Query) Widen(nodes bitset.Set, key labelindex.Key) {
	if key.Unique() {
		key.Objects().Narrow(nodes)
		return
	}
	defer q.Release(q.Mark())
	pending := q.Borrow(nodes)
	clear(nodes)
	for domain := range key.Groups(pending) {
		domain.AddTo(nodes)
	}
}

// Repelling returns the required anti-affinity terms of bound pods that select
// the pod, ordered by topology key, until the next call of it or of Preferring.
func (q *Query) Repelling() []Link { return q.selectingTerms(&q.repelling) }

// Preferring is Repelling for the other kinds of term, which only affect scores.
func (q *Query) Preferring() []Link { return q.selectingTerms(&q.preferring) }

// RepelledBy reports whether another pod's term is required anti-affinity that
// selects the pod.
func (q *Query) RepelledBy(t *match.Term) bool {
	return t.Kind == match.RequiredAntiAffinity && t.Selector.MatchesLabels(q.Pod.Labels) &&
		t.Matches(q.Pod.Labels, q.Pod.Namespace, q.namespaceLabelsOfPod())
}

// namespaceLabelsOfPod takes an unknown namespace to be unlabelled.
func (q *Query) namespaceLabelsOfPod() match.Labels {
	if known := q.Namespace(q.Pod.Namespace); known != nil {
		return *known
	}
	return match.Labels{}
}

func (q *Query) selectingTerms(among *labelindex.Selectors) []Link {
	clear(q.links)
	q.links, q.candidates = q.links[:0], among.Candidates(q.candidates[:0], q.Pod.Labels, q.Pod.Namespace)
	if len(q.candidates) == 0 {
		return nil
	}
	namespaceLabels := q.namespaceLabelsOfPod()
	for _, id := range q.candidates {
		entry := q.terms.At(int(id))
		if entry.term.Matches(q.Pod.Labels, q.Pod.Namespace, namespaceLabels) {
			q.links = append(q.links, Link{entry.term, &entry.owners})
		}
	}
	slices.SortFunc(q.links, func(a, b Link) int { return strings.Compare(a.TopologyKey, b.TopologyKey) })
	return q.links
}
