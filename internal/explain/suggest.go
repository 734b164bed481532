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

	original, budget := x.Pod, maxTrials
	defer x.Reset(x.Store, x.Profile, original)
	for size := 0; size < len(trials.bySize) && x.e.suggestions == nil; size++ {
		sets := trials.bySize[size]
		slices.SortFunc(sets, slices.Compare)
		for _, set := range sets {
			if budget--; budget < 0 { // settle for a set that is not the smallest
				if x.e.suggestions == nil {
					x.try(original, slices.Concat(set, optional))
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

func (x *explainer) seedTrials(t *trials) {
classes:
	for c := range x.e.classes {
		if x.e.classes[c].size == 0 {
			continue
		}
		var set []int
		for _, f := range x.e.findingsOf(int32(c)) {
			switch {
			case f.Kind == rule.Joint:
			case f.Cure == nil:
				continue classes
			default:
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

// try filters the pod without some constraints, and notes them if it then fits.
func (x *explainer) try(original *rule.Pod, set []int) bool {
	set = slices.Compact(slices.Sorted(slices.Values(set)))
	p := *original
	changes := make([]*rule.Change, len(set))
	for i, n := range slices.Backward(set) {
		x.Changes[n].Apply(&p)
		changes[i] = x.Changes[n]
	}
	x.Reset(x.Store, x.Profile, &p)
	nodes := x.Borrow(x.Nodes())
	if x.Filter(nodes); nodes.Empty() || x.Abort() != nil {
		return false
	}
	x.e.suggestions = append(x.e.suggestions, suggestion{changes, slices.Clone(nodes)})
	return true
}
