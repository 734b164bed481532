package whatif

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
)

// A Loss is what comes of losing one node or domain, while all the others stay.
// It encodes to JSON, and the zero value fits.
type Loss struct {
	Domain string   `json:"domain"` // the value of the label, or the name of the node
	Nodes  []string `json:"nodes"`
	// Problems are the pods that cannot leave, or whose replacement or victim finds
	// no node.
	Problems []Problem `json:"problems,omitempty"`
	// Lost are the pods that nothing replaces, however much room there is.
	Lost []string `json:"lost,omitempty"`

	Unchecked fit.Rules `json:"unchecked,omitempty"` // as in a Plan
	Uncertain string    `json:"uncertain,omitempty"`
}

// Fits reports whether every pod that is replaced is sure to run.
func (l Loss) Fits() bool { return len(l.Problems) == 0 && l.Unchecked == 0 && l.Uncertain == "" }

func (l *Loss) take(plan Plan) {
	l.Problems, l.Lost, l.Unchecked, l.Uncertain = plan.Problems, plan.Lost, plan.Unchecked(), plan.Uncertain
	slices.Sort(l.Lost)
}

// Outages asks, for each domain of a node label, what happens if its nodes stop
// answering. With an empty key each node is a domain. If values are given, it asks
// only about those. The answers are sorted by domain.
//
// The nodes stay, tainted as unreachable, so their domains still count for skew.
// Their pods are deleted whatever their budgets say, but never finish terminating,
// so they still attract and repel others. Replacements are made as in [Drain]. None
// is made for the pod of a StatefulSet, or of a Job that waits for its pods to fail,
// nor for one that has no controller or tolerates the taint for good: those are Lost.
//
// The first four Problems of each Loss are explained. It changes nothing.
func Outages(sim *fit.Simulation, key string, values ...string) ([]Loss, error) {
	return Planner{}.Outages(context.Background(), sim, key, values...)
}

// Outages is [Outages] with the Planner's options.
func (p Planner) Outages(ctx context.Context, sim *fit.Simulation, key string, values ...string) ([]Loss, error) {
	return p.losses(ctx, sim, key, values, outage)
}

// Removable asks of each node alone whether [Remove] would succeed, and of every
// node if none is named. It is much quicker than Remove for each, in part because it
// may give only the first Problem of a node, without a Why.
//
// It changes nothing.
func Removable(sim *fit.Simulation, nodes ...string) ([]Loss, error) {
	return Planner{}.Removable(context.Background(), sim, nodes...)
}

// Removable is [Removable] with the Planner's options.
func (p Planner) Removable(ctx context.Context, sim *fit.Simulation, nodes ...string) ([]Loss, error) {
	return p.losses(ctx, sim, "", nodes, removal)
}

func (p Planner) losses(ctx context.Context, sim *fit.Simulation, key string, values []string, how parting) ([]Loss, error) {
	if sim == nil {
		return nil, errNilSimulation
	}
	losses, err := domainsOf(sim, key, values)
	if err != nil {
		return nil, err
	}
	s := p.scheduler(ctx, sim.Simulate())
	// The census reads the caller's Simulation, where no play renumbers the pods.
	c, start := newCensus(p.scheduler(ctx, sim), how), s.sim.Checkpoint()
	lowest := lowestPriority(sim)
	c.lowest, s.lowest = new(lowest), new(lowest)
	for i := range losses {
		loss := &losses[i]
		if settled, err := c.settle(loss); err != nil {
			return nil, err
		} else if settled {
			continue
		}
		var plan Plan
		if how == removal {
			plan, err = s.drain(staging{brief: true}, nil, loss.Nodes, true)
		} else {
			plan, err = s.cutOff(loss.Nodes)
		}
		if err = errors.Join(err, s.sim.Rollback(start)); err != nil {
			return nil, err
		}
		loss.take(plan)
	}
	return losses, nil
}

func lowestPriority(sim *fit.Simulation) int32 {
	held, lowest := storeOf(sim), int32(math.MaxInt32)
	for id := range held.Pods().All() {
		lowest = min(lowest, held.Spec(id).Priority)
	}
	return lowest
}

// domainsOf returns an empty Loss for each of some values of a key, or for all.
func domainsOf(sim *fit.Simulation, key string, values []string) ([]Loss, error) {
	held, nodes := storeOf(sim), map[string][]string{}
	switch {
	case key != "":
		for value, slots := range held.NodeLabels().Key(key).Values() {
			for slot := range slots.All() {
				nodes[value] = append(nodes[value], held.Roster().Name(slot))
			}
		}
		if len(nodes) == 0 {
			return nil, fmt.Errorf("no node has the label %q", key)
		}
	case len(values) == 0:
		values = sim.Nodes()
	}
	if len(values) == 0 {
		values = slices.Collect(maps.Keys(nodes))
	}
	var losses []Loss
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		switch {
		case key == "" && held.FindNode(value) < 0:
			return nil, fmt.Errorf("%w %q", fit.ErrUnknownNode, value)
		case key == "":
			nodes[value] = []string{value}
		case nodes[value] == nil:
			return nil, fmt.Errorf("no node has %s=%q", key, value)
		}
		slices.Sort(nodes[value])
		losses = append(losses, Loss{Domain: value, Nodes: nodes[value]})
	}
	return losses, nil
}

// unreachable are the taints of a node that has stopped answering.
var unreachable = []corev1.Taint{
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
}
