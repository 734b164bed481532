package whatif

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/pack"
)

// A grower plans one scale-up, in these steps:
//
//  1. It places what it can on the present nodes.
//  2. It describes the rest to package pack, as sizes and limits for each node.
//  3. A first trial packs them first-fit, with the Simulation as the judge of every
//     pod that is tied to others. That shows which can run, and in which zones.
//  4. Unless that has met the lower bound, package pack looks for a cheaper layout
//     with the same zones, and a second trial puts it to the judge.
type grower struct {
	scheduler // on a copy, which holds the first step
	groups    []*group
	classes   []*class // the items of the problem
	families  []*family
	settled   []stretch // the first step
	gated     []*class

	probes  *fit.Simulation // with one new node of each group
	problem pack.Problem
	best    *trial
	bound   float64
	err     error // of a probe
}

// A stretch is some pods of one class that go to one node.
type stretch struct {
	class     *class
	count     int
	node      string
	unchecked fit.Rules
}

func (p Planner) grow(ctx context.Context, sim *fit.Simulation, groups []NodeGroup, demands []Demand) (g *grower, err error) {
	g = &grower{scheduler: p.scheduler(ctx, sim.Simulate())}
	if g.groups, err = readGroups(g.sim, groups); err != nil {
		return nil, err
	}
	if g.classes, err = classify(g.sim, demands); err != nil {
		return nil, err
	}
	for _, step := range []func() error{g.setAside, g.usePresentNodes, g.describe, g.search, g.vet} {
		if err := cmp.Or(step(), g.err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// lasting are the rules that evicting pods does nothing about.
const lasting = fit.Cordon | fit.Taints | fit.AddedAffinity | fit.NodeAffinity | fit.PodAffinity | fit.VolumeZone

// setAside takes out the pods that no node is added for.
func (g *grower) setAside() error {
	slices.SortStableFunc(g.classes, func(a, b *class) int { return cmp.Compare(b.any.priority, a.any.priority) })
	wanting := g.classes[:0]
	for _, k := range g.classes {
		if g.isGated(k) {
			g.gated = append(g.gated, k)
			continue
		}
		wanting = append(wanting, k)
		node := k.source.Status.NominatedNodeName
		if node == "" || k.source.Spec.NodeName != "" || g.Destinations != nil && !g.Destinations(node) {
			continue
		}
		// Its victims may still be there, so it need not fit yet.
		if verdict, err := g.sim.Check(k.any.pod, node); err == nil && !verdict.Failed.Has(lasting) {
			if err := placePod(g.sim, k.any.pod, node); err != nil {
				return err
			}
			g.settled, k.settled = append(g.settled, stretch{k, 1, node, verdict.Unchecked &^ g.Accept}), 1
		}
	}
	g.classes = wanting
	return nil
}

func (g *grower) isGated(k *class) bool {
	return len(k.source.Spec.SchedulingGates) > 0 && !g.Accept.Has(fit.SchedulingGates)
}

func (g *grower) usePresentNodes() error {
	_, err := retry(len(g.classes), g.priority, func(i int) (effort, error) {
		k := g.classes[i]
		g.plan.Placed = g.plan.Placed[:0]
		_, err := g.placeWhileFits(k.count-k.settled, func() (*candidate, error) { return k.standIn(g.sim, k.settled+len(g.plan.Placed)) })
		for _, p := range g.plan.Placed {
			g.settled = append(g.settled, stretch{k, 1, p.Node, p.Unchecked})
		}
		k.settled += len(g.plan.Placed)
		return effort{len(g.plan.Placed) > 0, k.settled == k.count}, err
	})
	g.classes = slices.DeleteFunc(g.classes, func(k *class) bool { return k.settled == k.count })
	return err
}

func (g *grower) priority(item int) int32 { return g.classes[item].any.priority }

// search leaves the best trial that it finds in g.best.
func (g *grower) search() (err error) {
	lots := make([]pack.Lot, len(g.classes))
	for i, k := range g.classes {
		lots[i] = pack.Lot{Item: i, Site: pack.AnySite, Count: k.count - k.settled}
	}
	if g.best, err = g.try(&g.problem, g.order(lots, false), nil); err != nil {
		return err
	}
	if g.best.limited() && len(lots) > 0 && g.priority(0) != g.priority(len(lots)-1) {
		if g.best, err = g.try(&g.problem, g.order(lots, true), nil); err != nil {
			return err
		}
	}
	strict := g.problem.Bound(g.best.packed(false))
	loose, err := g.loosen()
	if g.bound = strict; loose {
		g.bound = g.problem.Bound(g.best.packed(false))
	}
	first, binds := g.best, pack.Cheaper(g.bound, strict)
	if err == nil && pack.Cheaper(strict, first.layout.Cost()) {
		err = g.repack(strict)
	}
	if err == nil && binds {
		err = g.stack()
	}
	if !slices.Equal(g.best.left, first.left) || g.best.onPresentNodes()+first.onPresentNodes() > 0 {
		g.bound = g.problem.Bound(g.best.packed(false)) // as other pods are on the new nodes
	}
	return err
}

// vet fails if a node has been added for a pod that the scheduler cannot score.
func (g *grower) vet() error {
	for i, k := range g.classes {
		if g.best.left[i] < k.count-k.settled && scoringFault(g.probes, k.any) != nil {
			named, err := k.member(g.sim, k.settled)
			if err != nil {
				return err
			}
			return scoringFault(g.probes, named)
		}
	}
	return nil
}

// order returns the lots with the hardest first, or the most urgent.
func (g *grower) order(lots []pack.Lot, byPriority bool) []pack.Lot {
	// Pods that must share a node need it while it is empty.
	rank := func(lot pack.Lot) int {
		if g.classes[lot.Item].huddles() {
			return 0
		}
		return 1
	}
	lots = g.problem.Sorted(lots, pack.Apart)
	slices.SortStableFunc(lots, func(a, b pack.Lot) int {
		if x, y := g.priority(a.Item), g.priority(b.Item); byPriority && x != y {
			return cmp.Compare(y, x)
		}
		return rank(a) - rank(b)
	})
	return lots
}

// consider keeps a trial if it is better, and reports whether it was.
func (g *grower) consider(t *trial) bool {
	// The classes are in order of priority.
	order, gain := 0, 0
	for i := 0; i < len(g.classes) && order == 0; i++ {
		if gain += g.best.left[i] - t.left[i]; i+1 == len(g.classes) || g.priority(i+1) != g.priority(i) {
			order = gain
		}
	}
	better := order > 0 || order == 0 && pack.Cheaper(t.layout.Cost(), g.best.layout.Cost())
	if better {
		g.best = t
	}
	return better
}

// repack tries the cheapest layout that arithmetic finds for the same pods, and
// the first layout on cheaper nodes.
func (g *grower) repack(enough float64) error {
	first, layouts := g.best, []*pack.Layout{g.best.layout.Shrunk()}
	if found := g.problem.Search(g.ctx, first.packed(true), enough); found != nil && pack.Cheaper(found.Cost(), layouts[0].Cost()) {
		layouts = []*pack.Layout{found, layouts[0]}
	}
	for _, layout := range layouts {
		if pack.Cheaper(layout.Cost(), g.best.layout.Cost()) {
			t, err := g.try(&g.problem, first.lots, func(t *trial) error { return t.follow(layout, first) })
			if err != nil {
				return err
			}
			g.consider(t)
		}
	}
	return nil
}

// stack tries fewer nodes than a spread by hostname would need if some node always
// had none of its pods. Here none need be without, so the pods can pile up evenly.
func (g *grower) stack() error {
	relaxed := g.problem
	relaxed.Items = slices.Clone(relaxed.Items)
	for i := range relaxed.Items {
		item := &relaxed.Items[i]
		item.Rules = slices.DeleteFunc(slices.Clone(item.Rules), func(r pack.Rule) bool { return r.Loose })
	}
	layout := relaxed.Search(g.ctx, g.best.packed(true), g.bound)
	if layout == nil {
		return nil
	}
	const tries, growth = 6, 16 // each try adds a sixteenth, and then twice that
	bins := slices.Clone(layout.Bins)
	for i, extra := 0, max(1, len(bins)/growth); i < tries && pack.Cheaper(layout.Cost()*float64(len(bins))/float64(len(layout.Bins)), g.best.layout.Cost()); i++ {
		t, err := g.try(&relaxed, g.best.lots, func(t *trial) error { return t.confine(bins) })
		if err != nil || g.consider(t) {
			return err
		}
		for j := range extra << i {
			bins = append(bins, layout.Bins[j%len(layout.Bins)])
		}
	}
	return nil
}

// stretches returns all the placements, in order.
func (g *grower) stretches() []stretch { return g.best.appendStretches(slices.Clip(g.settled)) }

// growth returns the answer for the pods that were placed.
func (g *grower) growth() Growth {
	growth := Growth{Groups: make([][]string, len(g.groups)), Cost: g.best.layout.Cost(), Bound: g.bound}
	for _, n := range g.best.nodes() {
		growth.Nodes, growth.Groups[n.group] = append(growth.Nodes, n.name), append(growth.Groups[n.group], n.name)
	}
	if len(growth.Nodes) > 0 && slices.Contains(g.sim.Withheld(), daemonSetKind) {
		growth.Uncertain = "the DaemonSets were withheld, and their pods would take room on the new nodes"
	}
	stretches, total := g.stretches(), 0
	for _, s := range stretches {
		total += s.count
	}
	growth.Placed = slices.Grow(growth.Placed, total)
	_ = eachPod(stretches, map[*class]int{}, func(s *stretch, i int) error {
		growth.Placed = append(growth.Placed, Placement{Pod: s.class.name(i), From: s.class.any.from, Node: s.node, Unchecked: s.unchecked})
		return nil
	})
	return growth
}

// eachPod visits the pods of some stretches, and counts those of each class.
func eachPod(stretches []stretch, counts map[*class]int, visit func(s *stretch, member int) error) error {
	for i := range stretches {
		s := &stretches[i]
		first := counts[s.class]
		for member := first; member < first+s.count; member++ {
			if err := visit(s, member); err != nil {
				return err
			}
		}
		counts[s.class] = first + s.count
	}
	return nil
}

// unplaced returns the classes that have pods left.
func (g *grower) unplaced() (classes []*class) {
	for i, k := range g.classes {
		if g.best.left[i] > 0 {
			classes = append(classes, k)
		}
	}
	return append(classes, g.gated...)
}

// carryOut makes the changes in a Simulation, and completes the answer.
func (g *grower) carryOut(sim *fit.Simulation) (Growth, error) {
	growth, placed := g.growth(), map[*class]int{}
	for _, n := range g.best.nodes() {
		if err := g.groups[n.group].add(g.ctx, sim, n.name); err != nil {
			return Growth{}, err
		}
	}
	err := eachPod(g.stretches(), placed, func(s *stretch, i int) error {
		c, err := s.class.member(sim, i)
		if err = cmp.Or(err, g.ctx.Err()); err != nil {
			return err
		}
		return placePod(sim, c.pod, s.node)
	})
	if err != nil {
		return Growth{}, err
	}

	// The last pods to be placed may have opened a way for those left over.
	s, classes := g.Planner.scheduler(g.ctx, sim), g.unplaced()
	if s.plan = growth.Plan; g.Destinations != nil {
		s.Destinations = func(node string) bool { return !hasNode(g.sim, node) || g.Destinations(node) }
	}
	left, err := retry(len(classes), func(i int) int32 { return classes[i].any.priority }, func(i int) (effort, error) {
		k, before := classes[i], len(s.plan.Placed)
		_, err := s.placeWhileFits(k.count-placed[k], func() (*candidate, error) { return k.member(sim, placed[k]+len(s.plan.Placed)-before) })
		placed[k] += len(s.plan.Placed) - before
		return effort{len(s.plan.Placed) > before, placed[k] == k.count}, err
	})
	if growth.Plan = s.plan; err != nil || len(left) == 0 {
		return growth, err
	}

	larger := sim.Simulate()
	spares := make([]string, len(g.groups))
	for i, group := range g.groups {
		spares[i] = group.name(len(growth.Groups[i]))
		if err := group.add(g.ctx, larger, spares[i]); err != nil {
			return Growth{}, err
		}
	}
	for _, i := range left {
		if err := g.refuse(&growth, larger, spares, classes[i], placed[classes[i]]); err != nil {
			return Growth{}, err
		}
	}
	return growth, nil
}

// refuse lists the pods of a class from one on as pending, judged on spare nodes.
func (g *grower) refuse(growth *Growth, sim *fit.Simulation, spares []string, k *class, from int) error {
	c, err := k.member(sim, from)
	if err != nil {
		return err
	}
	failed := ^fit.Rules(0)
	for _, node := range spares {
		verdict, err := sim.Check(c.pod, node)
		if err = cmp.Or(err, g.ctx.Err()); err != nil {
			return err
		}
		if bits.OnesCount32(uint32(verdict.Failed)) < bits.OnesCount32(uint32(failed)) {
			failed = verdict.Failed
		}
	}
	if g.isGated(k) {
		failed |= fit.SchedulingGates
	}
	for i := from; i < k.count; i++ {
		growth.Refused = append(growth.Refused, Refusal{k.name(i), failed})
	}
	if err := growth.leave(sim, c, k.count-from); err != nil {
		return err
	}
	switch problem := &growth.Problems[len(growth.Problems)-1]; failed {
	case 0:
		problem.Message = "the node groups that would take it are at their limits"
	case fit.SchedulingGates:
		problem.Message = "no node is added for a pod with a scheduling gate"
	}
	return nil
}
