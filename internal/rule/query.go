package rule

import (
	"fmt"
	"maps"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// A Query evaluates one pod against one store, and owns the memory for that. The
// zero value is ready for Reset, and for one goroutine.
type Query struct {
	index.Query
	Store   *store.Store
	Profile *Profile
	Pod     *Pod
	// Serial changes with each Reset, so that scratch memory can tell when what it
	// remembers is out of date. It is never 0.
	Serial uint64
	// Err is the first error that a rule has met on a node, which fails the query.
	Err error

	scratch      parts.List
	trials       []NamedTrial
	trialsSerial uint64
	nominees     []*store.Nominee
	// The rules that a withheld kind leaves unchecked, and those of them that are not run.
	lossy, blind Set
}

// Reset starts a query.
func (q *Query) Reset(s *store.Store, profile *Profile, p *Pod) {
	q.Query.Reset(&s.Index, &p.Meta)
	q.Store, q.Profile, q.Pod = s, profile, p
	q.EmptyNamespaceLabels = profile.Gates.EmptyNamespaceLabels
	q.Serial, q.Err = q.Serial+1, nil
	if q.lossy, q.blind = 0, 0; len(s.Withheld) > 0 {
		q.weighLosses()
	}
}

// Scratch returns a rule's own memory, which lasts from one query to the next.
func Scratch[T any](q *Query) *T {
	v := parts.Get[T](q.scratch)
	if v == nil {
		v = new(T)
		parts.Add(&q.scratch, v)
	}
	return v
}

// Rules yields the rules that apply to the pod, in the scheduler's order.
func (q *Query) Rules(yield func(*Rule) bool) { q.applying(q.Profile.Rules, yield) }

func (q *Query) early(yield func(*Rule) bool) { q.applying(q.Profile.Early, yield) }

func (q *Query) applying(rules []*Rule, yield func(*Rule) bool) {
	scheduled, skipped := q.Pod.Pinned == "", q.blind|q.Pod.Idle
	for _, r := range rules {
		if (scheduled || r.Kubelet) && r.ID&skipped == 0 && !yield(r) {
			return
		}
	}
}

// Validate returns an error if this cluster's API server would refuse the pod.
func (q *Query) Validate() error {
	for _, d := range q.Profile.Data {
		if d.Validate != nil {
			if err := d.Validate(q); err != nil {
				return err
			}
		}
	}
	return nil
}

// Abort returns the error with which the scheduler gives up on the pod, unless it
// would have turned the pod away before it got there.
func (q *Query) Abort() error {
	if q.Profile.Fault != nil {
		return q.Profile.Fault
	}
	for r := range q.early {
		if r.Abort == nil {
			continue
		}
		if err := r.Abort(q); err != nil && !q.Nodes().Empty() && q.search(r).Rejection == "" {
			return err
		}
	}
	return nil
}

// A Search is what the scheduler settles before it looks at any node. Its message
// and its status codes follow from that. It is a plain value.
type Search struct {
	Rejection  string          // its reason, if it looks at no node
	RejectedBy string          // the plugin that gives that reason
	Names      map[string]bool // the only nodes that it looks at, or nil for all
	Plugins    []string        // those that narrowed it
}

// PassedOver returns the scheduler's reason for the nodes that it does not look at.
func (s Search) PassedOver() string {
	return fmt.Sprintf("node(s) didn't satisfy plugin(s) %v", slices.Compact(slices.Sorted(slices.Values(s.Plugins))))
}

// Search returns which nodes the scheduler would look at. It allocates.
func (q *Query) Search() Search { return q.search(nil) }

// search stops ahead of a rule.
func (q *Query) search(until *Rule) (s Search) {
	for r := range q.early {
		if r == until {
			break
		}
		if s.Rejection == "" && r.Reject != nil {
			s.Rejection, s.RejectedBy = r.Reject(q), r.Plugin
		}
		if r.Narrow == nil {
			continue
		}
		names := r.Narrow(q)
		if names == nil {
			continue
		}
		if s.Names != nil {
			maps.DeleteFunc(names, func(name string, _ bool) bool { return !s.Names[name] })
		}
		s.Names, s.Plugins = names, append(s.Plugins, r.Plugin)
		if len(names) == 0 && s.Rejection == "" {
			s.Rejection, s.RejectedBy = s.PassedOver()+" simultaneously", r.Plugin
		}
	}
	return s
}

// Filter removes the nodes that fail any rule.
func (q *Query) Filter(nodes bitset.Set) {
	for _, costly := range [...]bool{false, true} {
		for r := range q.Rules {
			if r.Costly == costly && r.Filter != nil {
				if nodes.Empty() {
					return
				}
				r.Filter(q, nodes)
			}
		}
	}
	q.Contested(nodes, func(slot int, nominees []*store.Nominee) {
		if q.Displaced(slot, nominees) != 0 {
			nodes.Remove(slot)
		}
	})
}

// Check returns the rules that one node fails.
func (q *Query) Check(slot int) (failed Set) {
	node := q.BorrowSingle(slot)
	for r := range q.Rules {
		if r.Filter == nil {
			continue
		}
		node.Add(slot)
		if r.Filter(q, node); !node.Has(slot) {
			if failed |= r.ID; r.Final {
				break
			}
		}
	}
	return failed | q.Displaced(slot, q.NomineesOn(slot))
}

// Unchecked returns the rules that apply to the pod and cannot be evaluated.
func (q *Query) Unchecked() (rules Set) {
	for r := range q.Rules {
		if r.Unchecked != nil && r.Unchecked(q) != "" {
			rules |= r.ID
		}
	}
	return rules | q.lossy
}

// Score sets the totals of a set to the scheduler's.
func (q *Query) Score(set *index.NodeSet) error {
	err := q.ScoreWith(set, &q.Profile.Weights)
	if err != nil && set.Len() <= 1 { // the scheduler never scores so few
		set.ClearTotals()
		return nil
	}
	return err
}

// ScoreWith is Score with other weights. It leaves the raw scores of the last
// plugin that has any in q.Raw.
func (q *Query) ScoreWith(set *index.NodeSet, weights *score.Weights) error {
	nodes := set.Bits(q.Index)
	if set.ClearTotals(); nodes.Empty() {
		return nil
	}
	for _, s := range q.Profile.Scores {
		var err error
		if plugin := s.Plugins[0]; s.Totals != nil {
			err = s.Totals(q, set, weights)
		} else if s.PreScore != nil && (s.Raw == nil || weights[plugin] == 0) {
			err = s.PreScore(q)
		} else if weights[plugin] != 0 {
			q.Raw.Reset(nodes)
			var applies bool
			if applies, err = s.Raw(q, nodes); applies && err == nil {
				err = q.Raw.AddTo(set, plugin, int64(weights[plugin]))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
