package rule

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/podfit/podfit/internal/bitset"
)

// A Survey is a query that keeps the reasons. Each rule runs its parts one at a
// time, where its filter runs them together, and records which nodes each part
// rejects. It is for one goroutine. Make one with NewSurvey.
type Survey struct {
	*Query
	Candidates bitset.Set // the nodes to explain
	Rule       *Rule      // the one that is explaining itself

	Changes []*Change // all that were offered, in order
	Hints   []Hint
	// Entangled are the rules whose changes may cure a finding that is not theirs.
	Entangled Set
	// Handicap adds, by slot, to the distance of nodes that a rule has not judged.
	Handicap map[int]Distance

	record  func(bitset.Set, Finding)
	offered map[[2]string]*Change
	values  map[string]LabelValues
}

// NewSurvey starts a survey of some nodes, which hands each finding to record.
func NewSurvey(q *Query, nodes bitset.Set, record func(nodes bitset.Set, f Finding)) *Survey {
	return &Survey{Query: q, Candidates: q.Borrow(nodes), record: record, offered: map[[2]string]*Change{}, values: map[string]LabelValues{}}
}

// A Finding is one way of failing, which any number of nodes share. It is
// immutable once recorded.
type Finding struct {
	Failure
	Advice
	Rule *Rule // set by Record
	Kind FindingKind
	// Alternative numbers, from 1, the terms of a rule of which a node must meet any
	// one. It is 0 for a demand that stands alone.
	Alternative int
	// Unreported is set if the scheduler stops short of it, under a rule that ReportsAll.
	Unreported bool
	Cure       *Change // nil if no change to the pod cures it
	// Detail fills in what is particular to a node. It may be nil. It runs long
	// after the query and concurrently, so it must not read the store.
	Detail func(slot int, f *Failure)
	// Alike, which may be nil, reports that two nodes are sure to have the same Detail.
	Alike func(a, b int) bool
	// ResolvableOn is for a finding whose Resolvable differs from node to node.
	ResolvableOn func(slot int) bool
}

// A FindingKind says how a finding relates to others. It is a plain value.
type FindingKind uint8

// The kinds of Finding.
const (
	// Separate is cured by its Cure, and by nothing else.
	Separate FindingKind = iota
	// Mutual is Separate, but a finding of another rule may name the same pods, as
	// replicas repel each other both ways. Text says that once.
	Mutual
	// Joint depends on the pod's other constraints, so a change to any Entangled
	// rule may cure it.
	Joint
)

// Resolves reports whether evicting pods could cure the finding on one of its nodes.
func (f *Finding) Resolves(slot int) bool {
	return f.Resolvable || f.ResolvableOn != nil && f.ResolvableOn(slot)
}

// On returns the failure of one of the finding's nodes.
func (f *Finding) On(slot int) Failure {
	failure := f.Failure
	failure.Resolvable = f.Resolves(slot)
	if f.Detail != nil {
		f.Detail(slot, &failure)
	}
	return failure
}

// A Change corrects one constraint of a pod, or takes it off. It must be one that a
// careful operator would make. It is immutable once offered.
type Change struct {
	Kind          ChangeKind
	Field, Action string
	// Apply edits a shallow copy of the pod. Changes are applied last first, so the
	// positions that they remove stay valid.
	Apply func(p *Pod)
	// Joint is set on what cures Joint findings.
	Joint bool
	// Only, unless it is nil, has the nodes for which the change makes sense.
	Only bitset.Set
	// On may be nil. It returns the Action as it stands for one node. Like a finding's
	// Detail it must not read the store.
	On func(slot int) string

	Rule  *Rule // set by Offer
	Order int   // its position in Changes, set by Offer
}

// A ChangeKind says what a change does. It is a plain value.
type ChangeKind int8

// The kinds of change, in the order in which they are advised. Those to the
// cluster come from a finding's Advice.
const (
	Correct ChangeKind = iota - 6 // a slip in a label
	MendNode
	AddNode
	MakeRoom
	RequestLess    // of a resource
	Tolerate       // a taint
	DropConstraint // such as a selector or an affinity term; the zero value
	DoWithout      // something that it uses, such as a port
)

// Offer returns the one Change that has this action on this field.
func (s *Survey) Offer(c Change) *Change {
	key := [2]string{c.Field, c.Action}
	if s.offered[key] == nil {
		c.Rule, c.Order = s.Rule, len(s.Changes)
		s.offered[key], s.Changes = &c, append(s.Changes, &c)
	}
	return s.offered[key]
}

// Record notes that some nodes, at least one, fail the present rule in one way.
func (s *Survey) Record(nodes bitset.Set, f Finding) {
	f.Rule = s.Rule
	s.record(nodes, f)
}

// RecordRejected records a finding for those of among that filter removes. It
// calls describe only if there are any.
func (s *Survey) RecordRejected(among bitset.Set, filter func(bitset.Set), describe func() Finding) {
	defer s.Release(s.Mark())
	if rejected := s.Rejected(among, filter); !rejected.Empty() {
		s.Record(rejected, describe())
	}
}

// Rejected borrows the set of those of among that filter removes.
func (s *Survey) Rejected(among bitset.Set, filter func(bitset.Set)) bitset.Set {
	rejected, passing := s.Borrow(among), s.Borrow(among)
	filter(passing)
	rejected.AndNot(passing)
	return rejected
}

// Blockers are bound pods with their nodes, as they were at one time. Nil has none.
type Blockers []placedBlocker

type placedBlocker struct {
	Blocker
	slot int
}

// AddSelected adds the pods that the query has selected. field is their own
// field that is to blame, or "".
func (b *Blockers) AddSelected(q *Query, field string) {
	*b = slices.Grow(*b, q.SelectedAtMost())
	for id := range q.Selected() {
		namespace, name := q.PodName(id)
		*b = append(*b, placedBlocker{Blocker{Namespace: namespace, Name: name, Terminating: q.Terminating(id), Field: field}, q.Host(id)})
	}
}

// By returns a look-up of the pods that share a place with a node, sorted. Places are
// small numbers. The pods of one are sorted when it is first asked for.
func (b Blockers) By(place func(slot int) int) func(slot int) []Blocker {
	var (
		mu          sync.Mutex
		first, next []int32 // chains of positions in b plus 1, by place
		sorted      = map[int][]Blocker{}
	)
	return func(slot int) []Blocker {
		mu.Lock()
		defer mu.Unlock()
		if next == nil {
			next = make([]int32, len(b))
			for i := range b {
				at := place(b[i].slot)
				first = bitset.Resize(first, max(len(first), at+1))
				next[i], first[at] = first[at], int32(i+1)
			}
		}
		at := place(slot)
		if at < len(first) && first[at] != 0 {
			var list []Blocker
			for ; first[at] != 0; first[at] = next[first[at]-1] {
				list = append(list, b[first[at]-1].Blocker)
			}
			slices.SortFunc(list, func(a, b Blocker) int {
				return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Field, b.Field))
			})
			sorted[at] = slices.CompactFunc(list, func(a, b Blocker) bool { return a.Namespace == b.Namespace && a.Name == b.Name })
		}
		return sorted[at]
	}
}

// Without returns a copy of a list that lacks one position, for Change.Apply.
func Without[T any](list []T, i int) []T { return slices.Delete(slices.Clone(list), i, i+1) }

// WithoutAny returns a copy of a list that lacks a value, for Change.Apply.
func WithoutAny[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == unwanted })
}
