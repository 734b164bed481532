package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/store"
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
// Each pod goes to a node that is likely to stay, whatever the scores.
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
		r := &reducer{census: newCensus(p.scheduler(ctx, sim), removal), totals: map[corev1.ResourceName]float64{}, homeless: map[*store.Spec]bool{}}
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

	untried []int      // the slots of the nodes that are yet to be tried, from the last
	staying bitset.Set // those that stay, or are likely to
	scratch bitset.Set

	homeless map[*store.Spec]bool // those of which a pod has found no node
}

// order returns the nodes in the order in which to try them.
func (r *reducer) order(costs map[string]float64) ([]string, error) {
	held, queue := storeOf(r.census.sim), slices.Sorted(maps.Keys(costs))
	used := map[corev1.ResourceName]float64{}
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
			used[name] += float64(stock.Used)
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
			r.staying = r.staying.With(held.FindNode(node))
		}
	}
	for _, node := range slices.Backward(queue) {
		slot := held.FindNode(node)
		r.untried = append(r.untried, slot)
		// The last nodes are likely to stay, as many as it takes to hold all the pods.
		if max(used[corev1.ResourceCPU], used[corev1.ResourceMemory], used[corev1.ResourcePods]) > 0 {
			r.staying = r.staying.With(slot)
		}
		for name, stock := range stocks[node] {
			used[name] -= float64(stock.Allocatable)
		}
	}
	return queue, nil
}

// try removes the next node if it can.
func (r *reducer) try(node string) (gone bool, err error) {
	slot := r.untried[len(r.untried)-1]
	r.untried, r.staying = r.untried[:len(r.untried)-1], r.staying.Without(slot)
	r.census.thin()
	plan, err := r.probe(slot, node)
	if err == nil && plan.Problems == nil {
		plan, err = r.remove(slot, node)
	}
	if err != nil {
		return false, err
	}
	if len(plan.Problems) == 0 {
		r.Placed, r.Lost, r.Uncertain = append(r.Placed, plan.Placed...), append(r.Lost, plan.Lost...), cmp.Or(r.Uncertain, plan.Uncertain)
		return true, nil
	}
	obstacle := plan.Problems[0]
	obstacle.Node = node
	r.Kept, r.staying = append(r.Kept, obstacle), r.staying.With(slot)
	return false, nil
}

// remove changes nothing if its Plan has a Problem.
func (r *reducer) remove(slot int, node string) (_ Plan, err error) {
	list, err := r.census.lodgers(slot)
	if err = cmp.Or(err, r.census.ctx.Err()); err != nil {
		return Plan{}, err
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
	for i := 0; i < len(list) && len(plan.Problems) == 0; i++ {
		if l := list[i]; !l.stays {
			r.census.moved[l.Key] = l.number
		}
	}
	return plan, err
}

func (r *reducer) choose(c *candidate) (string, error) {
	needs, err := needsOf(r.census.sim, c)
	if err != nil {
		return "", err
	}
	return r.chooseFor(c, needs)
}

// chooseFor packs the nodes that will stay. If they refuse the pod, it takes the node that is
// to be tried last.
func (r *reducer) chooseFor(c *candidate, needs []resources.Amount) (string, error) {
	if err := r.census.filter(c); err != nil {
		return "", err
	}
	held, feasible := storeOf(r.census.sim), r.census.feasible()
	r.scratch = append(r.scratch[:0], feasible...)
	r.scratch.And(r.staying)
	if slot := resources.Pack(held, needs, r.scratch); slot >= 0 {
		return held.Roster().Name(slot), nil
	}
	if i := slices.IndexFunc(r.untried, feasible.Has); i >= 0 {
		return held.Roster().Name(r.untried[i]), nil
	}
	return "", nil
}
