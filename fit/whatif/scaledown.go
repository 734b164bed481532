package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/rules/resources"
)

// A Reduction is the outcome of a scale-down. It encodes to JSON, and the zero
// value removes nothing and fits.
type Reduction struct {
	// Plan has the moves, node by node. Nothing is Pending.
	Plan
	Nodes  []string `json:"nodes"`  // those that go, in order
	Saving float64  `json:"saving"` // their cost
	// Kept has the first obstacle of each other node that was asked about, without a Why.
	Kept []Problem `json:"kept,omitempty"`
}

// ScaleDown finds nodes that can all go, one after another, under the rules of
// [Remove] and without preemption. costs has the nodes that may go, with the price
// of each; if it is nil, any may, and all cost 1. It tries the dearest first, and of
// those the smallest and emptiest.
//
// Each pod goes to the node that is least likely to go next, whatever the scores.
// The scheduler may pack them less well, so ask Remove again before each real step.
//
// It leaves the deletions and the moves in the Simulation.
func ScaleDown(sim *fit.Simulation, costs map[string]float64) (Reduction, error) {
	return Planner{}.ScaleDown(context.Background(), sim, costs)
}

// ScaleDown is [ScaleDown] with the Planner's options.
func (p Planner) ScaleDown(ctx context.Context, sim *fit.Simulation, costs map[string]float64) (Reduction, error) {
	return atomically(sim, func() (Reduction, error) {
		if costs == nil {
			costs = map[string]float64{}
			for _, node := range sim.Nodes() {
				costs[node] = 1
			}
		}
		r := &reducer{census: newCensus(p.scheduler(ctx, sim), removal), totals: map[corev1.ResourceName]float64{}}
		queue, err := r.order(costs)
		for i := 0; i < len(queue) && err == nil; i++ {
			var gone bool
			if gone, err = r.try(queue[i]); gone {
				r.Nodes, r.Saving = append(r.Nodes, queue[i]), r.Saving+costs[queue[i]]
			}
		}
		return r.Reduction, err
	})
}

type reducer struct {
	Reduction
	census *census
	totals map[corev1.ResourceName]float64 // what the nodes that may go have
	// The slots of the nodes that stay, and of those that are yet to be tried, from the last.
	staying, untried []int
}

// order returns the nodes in the order in which to try them.
func (r *reducer) order(costs map[string]float64) ([]string, error) {
	held, queue := storeOf(r.census.sim), slices.Sorted(maps.Keys(costs))
	stocks, weights := map[string]map[corev1.ResourceName]resources.Stock{}, map[string]float64{}
	for _, node := range queue {
		slot := held.FindNode(node)
		if slot < 0 {
			return nil, fmt.Errorf("%w %q", fit.ErrUnknownNode, node)
		}
		if !(costs[node] >= 0) || math.IsInf(costs[node], 1) {
			return nil, fmt.Errorf("the cost of the node %q: %v is not a price", node, costs[node])
		}
		stocks[node] = resources.Stocks(held, slot)
		for name, stock := range stocks[node] {
			r.totals[name] += float64(stock.Allocatable)
		}
	}
	// To remove a node is to lose its room, and to find room for its pods.
	for node, stock := range stocks {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			weights[node] += (float64(stock[name].Allocatable) + float64(stock[name].Used)) / cmp.Or(r.totals[name], 1)
		}
	}
	slices.SortStableFunc(queue, func(a, b string) int {
		return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(weights[a], weights[b]))
	})
	for _, node := range r.census.sim.Nodes() {
		if _, may := costs[node]; !may {
			r.staying = append(r.staying, held.FindNode(node))
		}
	}
	for _, node := range slices.Backward(queue) {
		r.untried = append(r.untried, held.FindNode(node))
	}
	return queue, nil
}

// try removes the next node if it can.
func (r *reducer) try(node string) (gone bool, err error) {
	slot := r.untried[len(r.untried)-1]
	r.untried = r.untried[:len(r.untried)-1]
	list, err := r.census.lodgers(slot)
	if err = cmp.Or(err, r.census.ctx.Err()); err != nil {
		return false, err
	}
	plan, sure := Plan{Problems: objectionOf(list, node)}, true
	if i := slices.IndexFunc(list, func(l lodger) bool { return l.malformed != nil }); i >= 0 {
		plan.Problems = append(plan.Problems, list[i].problem(node, Malformed, list[i].malformed.Error()))
	}
	if plan.Problems == nil {
		plan, sure, err = r.move(list, node)
	}
	if !sure && err == nil {
		plan, err = r.census.drain(staging{hasty: true, chooser: r.choose}, nil, []string{node}, true)
	}
	if err != nil {
		return false, err
	}
	if len(plan.Problems) == 0 {
		for _, l := range list {
			if !l.stays {
				r.census.moved[l.Key] = l.tenant
			}
		}
		r.Placed, r.Lost, r.Uncertain = append(r.Placed, plan.Placed...), append(r.Lost, plan.Lost...), cmp.Or(r.Uncertain, plan.Uncertain)
		return true, nil
	}
	obstacle := plan.Problems[0]
	obstacle.Node = node
	r.Kept, r.staying = append(r.Kept, obstacle), append(r.staying, slot)
	return false, nil
}

// move removes a node without a play, as long as nothing but room is at stake. It
// reports whether its answer stands, and changes nothing unless the node goes.
func (r *reducer) move(list []lodger, node string) (plan Plan, sure bool, err error) {
	c := r.census
	// A budget may let pods go only one at a time, which their rules could tell.
	if len(c.sim.Withheld()) > 0 || protection(c.sim, node) != "" ||
		slices.ContainsFunc(list, func(l lodger) bool { return l.doubtful || len(l.budgets) > 0 && !l.isLocal() }) {
		return plan, false, nil
	}
	movers := slices.DeleteFunc(slices.Clone(list), func(l lodger) bool { return l.design == nil })
	slices.SortStableFunc(movers, func(a, b lodger) int { return cmp.Compare(r.sizeOf(b), r.sizeOf(a)) })
	if len(movers) > 0 && movers[0].isLocal() { // the largest pod finds most nodes out
		if other, err := r.choose(movers[0].design.renamed(movers[0].Name)); other == "" {
			return Plan{Problems: []Problem{movers[0].problem(node, Unschedulable, noOtherNode)}}, err == nil, c.ctx.Err()
		}
	}

	start := c.sim.Checkpoint()
	defer c.sim.Release(start)
	evict := func(staying bool) {
		for _, l := range list {
			if l.stays == staying {
				err = cmp.Or(err, deletePod(c.sim, l.Key))
			}
		}
	}
	evict(false)
	c.plan.Placed = nil
	for _, l := range movers {
		pod := l.design.renamed(l.Name)
		pod.name, pod.from = l.String(), node
		if placed, failure := c.place(pod, r.choose); !placed || failure != nil {
			plan.Problems = []Problem{l.problem(node, Unschedulable, noOtherNode)}
			return plan, l.isLocal() && failure == nil, cmp.Or(err, c.ctx.Err(), c.sim.Rollback(start))
		}
	}
	evict(true)
	plan.Placed, c.plan.Placed = c.plan.Placed, nil
	for _, l := range list {
		if l.down {
			plan.Lost = append(plan.Lost, l.String())
		}
	}
	return plan, true, cmp.Or(err, c.sim.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}))
}

// sizeOf returns the share of the cluster that a pod's replacement takes.
func (r *reducer) sizeOf(l lodger) (size float64) {
	for _, need := range l.needs {
		size += float64(need.Value) / cmp.Or(r.totals[need.Name], 1)
	}
	return size
}

func (r *reducer) choose(c *candidate) (string, error) {
	if err := r.census.filter(c); err != nil {
		return "", err
	}
	feasible := r.census.feasible()
	for _, slots := range [...][]int{r.staying, r.untried} {
		if i := slices.IndexFunc(slots, feasible.Has); i >= 0 {
			return storeOf(r.census.sim).Roster().Name(slots[i]), nil
		}
	}
	return "", nil
}
