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
	for _, i := range s.evicted {
		if anyBudget && s.violates(i) {
			s.guarded = append(s.guarded, i)
		} else {
			s.others = append(s.others, i)
		}
	}
}

// violates charges the i-th pod of the digest to its budgets.
func (s *Search) violates(i int) (violates bool) {
	for _, id := range s.budgetsOf(s.digest, i) {
		_, b := budgets.All.At(s.q.Store, int(id))
		if len(b.Disrupted) > 0 {
			_, name := s.q.PodName(int(s.digest.pods[i].ID))
			if _, counted := slices.BinarySearch(b.Disrupted, name); counted {
				continue
			}
		}
		at := slices.IndexFunc(s.charges, func(c charge) bool { return c.budget == b })
		if at < 0 {
			at, s.charges = len(s.charges), append(s.charges, charge{budget: b})
		}
		if s.charges[at].pods++; s.charges[at].pods > b.Status.DisruptionsAllowed {
			if violates = true; !s.q.Profile.Gates.ChargeAllBudgets {
				break
			}
		}
	}
	return violates
}
