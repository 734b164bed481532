package whatif

import (
	"cmp"
	"slices"
)

// An effort is how far one try got.
type effort struct{ progress, done bool }

// retry tries tasks 0 to n-1 in turn, and tries those that are not done again for
// as long as others progress. It returns the tasks that are left, in order.
//
// Pods that are tied to zones, have a zone spread and are listed zone by zone
// would take a round each. So the later rounds mix the tasks of each priority,
// and then each round does a good share of what can be done.
func retry(n int, priority func(task int) int32, try func(task int) (effort, error)) ([]int, error) {
	const (
		orderlyRounds = 2
		golden        = 0x9e3779b9 // multiples of it are spread evenly over a uint32
	)
	left, triedAt, clock := make([]int, n), make([]int, n), 1
	for i := range left {
		left[i] = i
	}
	for round, before := 0, 0; clock != before && len(left) > 0; round++ {
		if before = clock; round >= orderlyRounds {
			slices.SortFunc(left, func(a, b int) int {
				return cmp.Or(cmp.Compare(priority(b), priority(a)), cmp.Compare(uint32(a*round)*golden, uint32(b*round)*golden))
			})
		}
		kept := left[:0]
		for _, task := range left {
			if triedAt[task] != clock { // or else nothing has changed for it
				e, err := try(task)
				if err != nil {
					return nil, err
				}
				if e.progress {
					clock++
				}
				if triedAt[task] = clock; e.done {
					continue
				}
			}
			kept = append(kept, task)
		}
		left = kept
	}
	slices.Sort(left)
	return left, nil
}
