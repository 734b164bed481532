package preempt

import (
	"slices"

	"github.com/podfit/podfit/internal/budgets"
)

// A charge is how many of a node's evicted pods a budget has been charged for.
type charge struct {
	budget *budgets.Budget
	pods   int32
}

// splitByBudget parts the evicted pods into those that some budget has no allowance
// left for, and the others. It mirrors upstream's FilterVictimsWithPDBViolation.
func (s *Search) splitByBudget() {
	s.guarded, s.others, s.charges = s.guarded[:0], s.others[:0], s.charges[:0]
	anyBudget := budgets.All.Len(s.q.Store) > 0
	for _, v := range s.evicted {
		if anyBudget && s.violates(v) {
			s.guarded = append(s.guarded, v)
		} else {
			s.others = append(s.others, v)
		}
	}
}

// violates charges a pod to its budgets. Unlike an eviction, preemption passes over
// a pod with no labels, and over a budget that selects every pod.
func (s *Search) violates(v Victim) (violates bool) {
	pod := s.q.Meta(v.ID)
	if len(pod.Labels.List()) == 0 {
		return false
	}
	for _, b := range s.finder.Of(s.q.Store, pod.Namespace, pod.Labels) {
		if _, counted := slices.BinarySearch(b.Disrupted, pod.Name); counted || b.Selector.IsEverything() {
			continue
		}
		at := slices.IndexFunc(s.charges, func(c charge) bool { return c.budget == b })
		if at < 0 {
			at, s.charges = len(s.charges), append(s.charges, charge{budget: b})
		}
		if s.charges[at].pods++; s.charges[at].pods > b.Status.DisruptionsAllowed {
			return true
		}
	}
	return violates
}
