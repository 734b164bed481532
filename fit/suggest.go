package fit

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

const (
	maxSuggestions = 5
	maxTrials      = 400 // filters run in search of them
)

// A lift is a constraint that a pod can do without.
type lift struct {
	Change
	order int
	// apply changes a shallow copy of the pod. Lifts are applied last first,
	// so the positions that they remove stay valid.
	apply func(*Pod)
}

type suggestion struct {
	changes []Change
	nodes   bitset.Set
}

// lift returns the one lift for an action on a field.
func (x *explainer) lift(rule Rules, field, action string, apply func(*Pod)) *lift {
	key := Change{Field: field, Action: action}
	if x.liftOf[key] == nil {
		x.liftOf[key] = &lift{Change{rule, field, action}, len(x.lifts), apply}
		x.lifts = append(x.lifts, x.liftOf[key])
	}
	return x.liftOf[key]
}

func without[T any](list []T, i int) []T { return slices.Delete(slices.Clone(list), i, i+1) }

func withoutAny[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == unwanted })
}

// entangled are the rules in which lifting one constraint can cure another:
// affinity terms must be met by one pod, and spread counts only the nodes that
// have every key and pass the pod's other rules.
const entangled = Spread | PodAffinity

// findSuggestions tries sets of lifts, smallest first. It starts from what each
// class of nodes is sure to need, and grows the sets that turn out not to do.
func (x *explainer) findSuggestions() {
	var optional []int
	for _, l := range x.lifts {
		spreadReads := l.Rule.Has(NodeAffinity|Taints|Cordon) && len(x.constraints(&x.pod.hard, &x.profile.defaultHard).List) > 0
		if l.Rule.Has(entangled) || spreadReads {
			optional = append(optional, l.order)
		}
	}
	var trials trials
	x.seedTrials(&trials)

	original, budget := x.pod, maxTrials
	defer x.reset(x.state, original)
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
			case f.Rule.Has(entangled):
			case f.lift == nil:
				continue classes
			default:
				set = append(set, f.lift.order)
			}
		}
		t.add(set)
	}
}

// trials are distinct, sorted sets of lifts.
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
func (x *explainer) try(original *Pod, set []int) bool {
	set = slices.Compact(slices.Sorted(slices.Values(set)))
	p := *original
	changes := make([]Change, len(set))
	for i, n := range slices.Backward(set) {
		x.lifts[n].apply(&p)
		changes[i] = x.lifts[n].Change
	}
	x.reset(x.state, &p)
	nodes := x.Borrow(x.Nodes())
	if x.filter(nodes); nodes.Empty() || x.prefilter() != nil {
		return false
	}
	x.e.suggestions = append(x.e.suggestions, suggestion{changes, slices.Clone(nodes)})
	return true
}
