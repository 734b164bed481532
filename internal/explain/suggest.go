package explain

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
)

const (
	maxSuggestions = 5
	maxTrials      = 400 // filters run in search of them
	maxFallbacks   = 8   // sets that are pared down if that does not do
)

type suggestion struct {
	changes []*rule.Change
	nodes   bitset.Set
}

// findSuggestions tries sets of changes, smallest first. It starts from what each
// class of nodes is sure to need, and grows the sets that turn out not to do.
func (x *explainer) findSuggestions() {
	var optional []int
	for _, c := range x.Changes {
		if c.Rule.ID&x.Entangled != 0 {
			optional = append(optional, c.Order)
		}
	}
	var trials trials
	x.seedTrials(&trials)
	seeds := slices.Concat(trials.bySize...)

	original, budget := x.Pod, maxTrials
	defer x.Reset(x.Store, x.Profile, original)
	for size := 0; size < len(trials.bySize) && x.e.suggestions == nil; size++ {
		sets := trials.bySize[size]
		for _, set := range sets {
			if budget--; budget < 0 {
				if x.e.suggestions == nil {
					x.pare(original, seeds[:min(len(seeds), maxFallbacks)])
				}
				size = len(trials.bySize)
				break
			}
			if size > 0 && x.try(original, set) || x.e.suggestions != nil {
				continue
			}
			for i := 0; i < len(optional) && len(trials.seen) < 10*maxTrials; i++ {
				trials.add(append(slices.Clip(set), optional[i]))
			}
		}
	}
	slices.SortStableFunc(x.e.suggestions, func(a, b suggestion) int { return cmp.Compare(b.nodes.Len(), a.nodes.Len()) })
	x.e.suggestions = x.e.suggestions[:min(len(x.e.suggestions), maxSuggestions)]
}

// pare works from the other end. It adds to each seed the cures of all joint
// findings, and then takes out every change that is not needed. It keeps the
// smallest set that comes of it.
func (x *explainer) pare(original *rule.Pod, seeds [][]int) {
	var joint, best []int
	for _, c := range x.Changes {
		if c.Joint {
			joint = append(joint, c.Order)
		}
	}
	for _, seed := range seeds {
		set := slices.Compact(slices.Sorted(slices.Values(slices.Concat(seed, joint))))
		if x.opened(original, set).nodes == nil {
			continue
		}
		for i := min(len(set), maxTrials) - 1; i >= 0; i-- {
			if less := rule.Without(set, i); x.opened(original, less).nodes != nil {
				set = less
			}
		}
		if best == nil || len(set) < len(best) {
			best = set
		}
	}
	if best != nil {
		x.try(original, best)
	}
}

// seedTrials goes from the closest class, which is then the first to be tried.
func (x *explainer) seedTrials(t *trials) {
classes:
	for _, g := range x.e.near().groups {
		var set []int
		for _, f := range x.e.findingsOf(g.class) {
			switch {
			case f.Kind == rule.Joint:
			case f.Cure == nil:
				continue classes
			case len(set) == 0 || set[len(set)-1] != f.Cure.Order:
				set = append(set, f.Cure.Order)
			}
		}
		t.add(set)
	}
}

// trials are distinct, sorted sets of changes, by their Order.
type trials struct {
	bySize [][][]int
	seen   map[string]bool
}

func (t *trials) add(set []int) {
	slices.Sort(set)
	set = slices.Compact(set)
	var key []byte
	for _, n := range set {
		key = binary.AppendUvarint(key, uint64(n))
	}
	if t.seen[string(key)] {
		return
	}
	if t.seen == nil {
		t.seen = map[string]bool{}
	}
	t.seen[string(key)] = true
	for len(t.bySize) <= len(set) {
		t.bySize = append(t.bySize, nil)
	}
	t.bySize[len(set)] = append(t.bySize[len(set)], set)
}

// try notes a set of changes if the pod fits with them.
func (x *explainer) try(original *rule.Pod, set []int) bool {
	s := x.opened(original, set)
	if s.nodes != nil {
		x.e.suggestions = append(x.e.suggestions, s)
	}
	return s.nodes != nil
}

// opened filters the pod with a sorted set of changes. The nodes are nil if there are none.
func (x *explainer) opened(original *rule.Pod, set []int) (s suggestion) {
	for _, n := range set {
		s.changes = append(s.changes, x.Changes[n])
	}
	x.Reset(x.Store, x.Profile, applied(original, s.changes))
	nodes := x.Borrow(x.Nodes())
	for _, c := range s.changes {
		if c.Only != nil {
			nodes.And(c.Only)
		}
	}
	if x.Filter(nodes); !nodes.Empty() && x.Abort() == nil {
		s.nodes = slices.Clone(nodes)
	}
	return s
}
