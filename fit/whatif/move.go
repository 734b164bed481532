package whatif

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/store"
)

// Most nodes of a scale-down need no play, as nothing but room is at stake.

// difficulty is higher for a pod that is likelier to find no node: one of a kind that has
// found none before, or else a larger one.
func (r *reducer) difficulty(spec *store.Spec) (share float64) {
	if r.homeless[spec] {
		return math.Inf(1)
	}
	for amount := range resources.Charged(spec).Amounts {
		share += float64(amount.Value) / cmp.Or(r.totals[amount.Name], 1)
	}
	return share
}

// probe asks about only the most difficult pods of a node, and changes nothing. That finds
// out most of the nodes that must stay.
func (r *reducer) probe(slot int, node string) (Plan, error) {
	held := storeOf(r.census.sim)
	var suspects []int32
	largest, most := -1, 0.0
	for id := range held.PodsOn(slot).All() {
		if d := r.difficulty(held.Spec(id)); math.IsInf(d, 1) {
			suspects = append(suspects, int32(id))
		} else if d > most {
			largest, most = id, d
		}
	}
	if largest >= 0 {
		suspects = append(suspects, int32(largest))
	}
	list, err := r.census.lodgersAmong(suspects)
	for i := 0; i < len(list) && err == nil; i++ {
		if l := list[i]; l.design != nil && !l.doubtful && l.isLocal() {
			if other, fault := r.chooseFor(l.design.renamed(l.Name), l.needs); other == "" && fault == nil {
				return r.stuck(l, node), nil
			}
		}
	}
	return Plan{}, err
}

func (r *reducer) stuck(l lodger, node string) Plan {
	r.homeless[l.spec] = true
	return Plan{Problems: []Problem{l.problem(node, Unschedulable, noOtherNode)}}
}

// move removes a node without a play. It reports whether its answer stands, and changes
// nothing unless the node goes.
func (r *reducer) move(list []lodger, node string) (plan Plan, sure bool, err error) {
	c := r.census
	// A budget may let pods go only one at a time, which their rules could tell.
	if len(c.sim.Withheld()) > 0 || protection(c.sim, node) != "" ||
		slices.ContainsFunc(list, func(l lodger) bool { return l.doubtful || len(l.budgets) > 0 && !l.isLocal() }) {
		return plan, false, nil
	}
	start := c.sim.Checkpoint()
	defer c.sim.Release(start)
	evict := func(leaves func(lodger) bool) {
		for _, l := range list {
			if leaves(l) {
				err = cmp.Or(err, deletePod(c.sim, l.Key))
			}
		}
	}
	// To place a pod is to move it, so none need go first unless another's rules would see it.
	tangled := false
	for i := 0; i < len(list) && !tangled; i++ {
		tangled = c.entangled(list, i) || list[i].design == nil && !list[i].stays && len(list[i].spec.Terms) > 0
	}
	evict(func(l lodger) bool { return !l.stays && (tangled || l.opaque()) })
	if plan, sure = r.rehouse(list, node); plan.Problems != nil {
		return plan, sure, cmp.Or(err, c.ctx.Err(), c.sim.Rollback(start))
	}
	evict(func(l lodger) bool { return l.design == nil })
	for _, l := range list {
		if l.down {
			plan.Lost = append(plan.Lost, l.String())
		}
	}
	return plan, true, cmp.Or(err, deleteNode(c.sim, node))
}

// rehouse places the replacements of a node's pods, the most difficult first. If one finds no
// node, it reports whether a play would do no better, and the caller must roll back.
func (r *reducer) rehouse(list []lodger, node string) (_ Plan, sure bool) {
	c, order, difficulties := r.census, make([]int, 0, len(list)), make([]float64, len(list))
	for i, l := range list {
		if l.design != nil {
			order, difficulties[i] = append(order, i), r.difficulty(l.spec)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(difficulties[b], difficulties[a]) })
	c.plan = Plan{Placed: make([]Placement, 0, len(order))}
	var waiting []int // for another pod, or for the node's domain to go
	for _, i := range order {
		l := list[i]
		pod := l.design.renamed(l.Name)
		pod.name, pod.from = l.String(), node
		placed, err := c.place(pod, func(pod *candidate) (string, error) { return r.chooseFor(pod, l.needs) })
		switch {
		case err != nil:
			return r.stuck(l, node), false
		case placed:
		case len(l.spreads) > 0 || c.entangled(list, i):
			waiting = append(waiting, i)
		default:
			return r.stuck(l, node), true
		}
	}
	if len(waiting) == 0 {
		return c.plan, true
	}
	deleted := deleteNode(c.sim, node) == nil
	for _, i := range waiting {
		if l := list[i]; deleted && !c.entangled(list, i) && c.filter(l.design.renamed(l.Name)) == nil && c.result.Len() == 0 {
			return r.stuck(l, node), true
		}
	}
	return r.stuck(list[waiting[0]], node), false
}
