package rule

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
)

// A Trial is one rule's verdict on one node while pods come and go there: victims of a
// preemption, and nominated pods. The scheduler patches its counts for these rather
// than counting anew, and a Trial patches them the same way, quirks included.
//
// It lives in the query's scratch memory. Heeds, Start and Passes must not allocate.
type Trial interface {
	// Heeds reports whether a nominated pod could change the verdict on some node.
	Heeds(n *store.Nominee) bool
	// Start turns to a node, with its pods as they are.
	Start(slot int)
	// Shift takes one of the node's bound pods off, with a sign of -1, or puts it back.
	Shift(id int, sign int64)
	// Passes gives the verdict with some pods added, for this call alone.
	Passes(added []*store.Nominee) bool
	// Status says why the last call of Passes failed.
	Status() Status
}

// A Shortage is a Trial that can tell at a glance how much a node has to give up, which
// lets preemption pass over most nodes.
type Shortage interface {
	Trial
	// Size returns what evicting a pod frees, whichever pod is asked about.
	Size(spec *store.Spec) Size
	// Lack returns what must be freed at least, right after Start.
	Lack() Size
	// Free stands for taking off some pods one by one, given their sum. It reports
	// false, and does nothing, if it has to know more of them.
	Free(sum Size, pods int) bool
}

// A Picky is a Trial to which few pods matter.
type Picky interface {
	Trial
	// AddSwayed adds the nodes on which Shift may change the verdict.
	AddSwayed(nodes bitset.Set)
}

// A Size is amounts of cpu and of memory. It is a plain value.
type Size [2]int64

// A Status is the scheduler's word on a node that it rejects. It is a plain value.
type Status struct {
	Reasons    []string
	Resolvable bool
	Plugin     string // that gives it; a Trial leaves it to its caller
}

// A NamedTrial is a Trial with its rule. It is a plain value.
type NamedTrial struct {
	Trial
	Rule *Rule
}

// Trials returns the trial of each rule whose verdict on this pod can depend on a
// node's pods, in the scheduler's order, until the next Reset.
func (q *Query) Trials() []NamedTrial {
	if q.trialsSerial != q.Serial {
		q.trials, q.trialsSerial = q.trials[:0], q.Serial
		for r := range q.Rules {
			if r.Trial == nil {
				continue
			}
			if t := r.Trial(q); t != nil {
				q.trials = append(q.trials, NamedTrial{t, r})
			}
		}
	}
	return q.trials
}

// NomineesOn returns the pods that hold room on a node against this one, until the
// next call.
func (q *Query) NomineesOn(slot int) []*store.Nominee {
	return q.ahead(q.Store.NomineesOf(q.Roster().Name(slot)))
}

// ahead keeps the nominated pods that the pod has to make way for. A kubelet knows
// nothing of them, and nor does another scheduler.
func (q *Query) ahead(all []*store.Nominee) []*store.Nominee {
	q.nominees = q.nominees[:0]
	for _, n := range all {
		if n.Priority >= q.Pod.Priority && q.Pod.Pinned == "" && q.Profile.Handles(n.SchedulerName) &&
			(n.Name != q.Pod.Name || n.Namespace != q.Pod.Namespace) {
			q.nominees = append(q.nominees, n)
		}
	}
	return q.nominees
}

// Contested yields each of nodes on which nominated pods hold room against this
// one, with those pods. The loop may remove the node.
func (q *Query) Contested(nodes bitset.Set, yield func(slot int, nominees []*store.Nominee)) {
	for all := range q.Store.Nominations {
		if nominees := q.ahead(all); len(nominees) > 0 {
			if slot := q.FindNode(all[0].Node); nodes.Has(slot) {
				yield(slot, nominees)
			}
		}
	}
}

// Displaced returns the rules that a node fails for the sake of its nominated pods.
// It may leave out those that the node fails anyway.
func (q *Query) Displaced(slot int, nominees []*store.Nominee) (failed Set) {
	if len(nominees) == 0 {
		return 0
	}
	for _, t := range q.Trials() {
		if slices.ContainsFunc(nominees, t.Heeds) {
			if t.Start(slot); !t.Passes(nominees) {
				failed |= t.Rule.ID
			}
		}
	}
	return failed
}

// A PodSet remembers which bound pods match some terms, for a Trial's Shift. The
// zero value is ready, for one goroutine.
type PodSet struct {
	pods   bitset.Set
	serial uint64
}

// Has reports whether a bound pod matches all the terms, which must be the same for
// each call in a query.
func (s *PodSet) Has(q *Query, id int, terms ...match.Term) bool {
	if s.serial != q.Serial {
		s.pods, s.serial = s.pods.Zero(len(q.Pods())), q.Serial
		q.SelectPods(terms...)
		q.AddSelected(s.pods)
	}
	return s.pods.Has(id)
}
