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
// those the emptiest.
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
		r := &reducer{census: newCensus(p.scheduler(ctx, sim), removal)}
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
	// The slots of the nodes that stay, and of those that are yet to be tried, from the last.
	staying, untried []int
}

// order returns the nodes in the order in which to try them.
func (r *reducer) order(costs map[string]float64) ([]string, error) {
	held, queue, loads := storeOf(r.census.sim), slices.Sorted(maps.Keys(costs)), map[string]float64{}
	used, totals := map[string][2]float64{}, [2]float64{1, 1}
	for _, node := range queue {
		slot := held.FindNode(node)
		if slot < 0 {
			return nil, fmt.Errorf("%w %q", fit.ErrUnknownNode, node)
		}
		if !(costs[node] >= 0) || math.IsInf(costs[node], 1) {
			return nil, fmt.Errorf("the cost of the node %q: %v is not a price", node, costs[node])
		}
		stocks := resources.Stocks(held, slot)
		cpu, memory := stocks[corev1.ResourceCPU], stocks[corev1.ResourceMemory]
		used[node] = [2]float64{float64(cpu.Allocatable + cpu.Used), float64(memory.Allocatable + memory.Used)}
		totals[0], totals[1] = totals[0]+used[node][0], totals[1]+used[node][1]
	}
	for node, amounts := range used {
		loads[node] = amounts[0]/totals[0] + amounts[1]/totals[1]
	}
	slices.SortStableFunc(queue, func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(loads[a], loads[b])) })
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
	obstacle, err := r.obvious(node, slot)
	if err != nil {
		return false, err
	}
	if obstacle.Cause == "" {
		s, start := r.census.scheduler, r.census.sim.Checkpoint()
		defer s.sim.Release(start)
		plan, err := s.drain(staging{hasty: true, chooser: r.choose}, nil, []string{node}, true)
		if err != nil {
			return false, err
		}
		if plan.Pending == 0 {
			r.Placed, r.Lost, r.Uncertain = append(r.Placed, plan.Placed...), append(r.Lost, plan.Lost...), cmp.Or(r.Uncertain, plan.Uncertain)
			return true, nil
		}
		obstacle = plan.Problems[0]
		obstacle.Node, obstacle.Message = node, cmp.Or(obstacle.Message, noOtherNode)
	}
	r.Kept, r.staying = append(r.Kept, obstacle), append(r.staying, slot)
	return false, nil
}

// obvious looks for a pod that may not be evicted, or that no other node takes.
func (r *reducer) obvious(node string, slot int) (Problem, error) {
	list, err := r.census.lodgers(slot)
	for _, l := range list {
		if l.objection.Cause != "" {
			return l.problem(node, l.objection.Cause, l.objection.Message), nil
		}
		if l.design != nil && l.isLocal() {
			if other, err := r.choose(l.design.renamed(l.Name)); other == "" && err == nil {
				return l.problem(node, Unschedulable, noOtherNode), nil
			}
		}
	}
	return Problem{}, cmp.Or(err, r.census.ctx.Err())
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
