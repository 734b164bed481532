package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
)

// A candidate is a pod that looks for a node.
type candidate struct {
	pod        *fit.Pod
	name, from string
	priority   int32
	node       string       // the one node that it is meant for, if any
	verdict    *fit.Verdict // on that node, if that was the last query
	unchecked  fit.Rules    // beside those that queries report
}

func newCandidate(sim *fit.Simulation, pod *corev1.Pod) (*candidate, error) {
	compiled, err := sim.Compile(pod)
	return candidateOf(pod, compiled), err
}

// candidateOf takes nil for a pod that did not compile.
func candidateOf(pod *corev1.Pod, compiled *fit.Pod) *candidate {
	c := &candidate{pod: compiled, name: nameOf(pod)}
	if compiled != nil {
		c.priority = opaque.Open(compiled).Priority
	}
	return c
}

// recreated returns the pod that would take the place of one that runs: it has
// no node and no status, and its ephemeral volumes are yet to be provisioned.
func recreated(sim *fit.Simulation, pod *corev1.Pod) (*candidate, error) {
	fresh := corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	fresh.Spec.NodeName, fresh.DeletionTimestamp = "", nil
	var unchecked fit.Rules
	vague := func(v corev1.Volume) bool { return v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate == nil }
	switch {
	case isManifest(sim, pod):
	case slices.ContainsFunc(pod.Spec.Volumes, vague):
		// Blanked, not removed, so that field paths stay right.
		fresh.Spec.Volumes, unchecked = slices.Clone(pod.Spec.Volumes), fit.VolumeBinding
		for i := range fresh.Spec.Volumes {
			fresh.Spec.Volumes[i].Ephemeral = nil
		}
	case slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }):
		fresh.UID = engine.StandInUID(pod) // so that it owns none of the old claims
	}
	c, err := newCandidate(sim, &fresh)
	c.from, c.unchecked = pod.Spec.NodeName, unchecked
	return c, err
}

// candidates takes pending pods as they are, and running ones as recreated.
func candidates(sim *fit.Simulation, pods []*corev1.Pod) ([]*candidate, error) {
	if err := checkPods(pods); err != nil {
		return nil, err
	}
	list, seen := make([]*candidate, len(pods)), make(map[string]bool, len(pods))
	for i, pod := range pods {
		prepare := recreated
		if pod.Spec.NodeName == "" {
			prepare = newCandidate
		}
		c, err := prepare(sim, pod)
		if err != nil {
			return nil, err
		}
		if pod.Name != "" && seen[c.name] { // the second would only move the first
			return nil, fmt.Errorf("the pod %q is given twice", c.name)
		}
		list[i], seen[c.name] = c, true
	}
	return list, nil
}

// A scheduler places pods in a Simulation, and keeps the Plan.
type scheduler struct {
	Planner
	ctx    context.Context
	sim    *fit.Simulation
	result fit.Result
	plan   Plan
	lowest *int32 // no bound pod has a lower priority; nil if that is unknown
}

// A chooser returns a node for a pod, or "". It leaves what unchecked reads.
type chooser func(*candidate) (node string, err error)

func (s *scheduler) best(c *candidate) (string, error) {
	if c.node != "" {
		return s.own(c)
	}
	err := s.filter(c)
	if err == nil {
		err = s.sim.Score(c.pod, &s.result)
	}
	node, _ := s.result.Best()
	return node, err
}

// own is best for a pod that is meant for one node. It looks at no other, and
// leaves s.result alone.
func (s *scheduler) own(c *candidate) (string, error) {
	verdict, err := s.sim.Check(c.pod, c.node)
	if c.verdict = &verdict; errors.Is(err, fit.ErrUnknownNode) {
		err = nil
	}
	if err = cmp.Or(s.ctx.Err(), err); err != nil || verdict.Failed != 0 || s.Destinations != nil && !s.Destinations(c.node) {
		return "", err
	}
	return c.node, nil
}

// filter fills s.result with the destinations that take a pod.
func (s *scheduler) filter(c *candidate) error {
	err := cmp.Or(s.ctx.Err(), s.sim.Filter(c.pod, &s.result))
	if c.verdict = nil; s.Destinations != nil {
		s.result.Keep(s.Destinations)
	}
	return err
}

// unchecked returns the rules to report for the pod of the last query.
func (s *scheduler) unchecked(c *candidate) fit.Rules {
	if c.verdict != nil {
		return (c.verdict.Unchecked | c.unchecked) &^ s.Accept
	}
	return (s.result.Unchecked() | c.unchecked) &^ s.Accept
}

// bestExcept is best, but passes over some nodes.
func (s *scheduler) bestExcept(c *candidate, excluded func(node string) bool) (string, error) {
	node, err := s.best(c)
	if node != "" && excluded(node) {
		s.result.Keep(func(node string) bool { return !excluded(node) })
		node, _ = s.result.Best()
	}
	return node, err
}

func (s *scheduler) place(c *candidate, choose chooser) (placed bool, err error) {
	node, err := choose(c)
	if err != nil || node == "" {
		return false, err
	}
	if s.lowest != nil {
		*s.lowest = min(*s.lowest, c.priority)
	}
	s.plan.Placed = append(s.plan.Placed, Placement{Pod: c.name, From: c.from, Node: node, Unchecked: s.unchecked(c)})
	return true, placePod(s.sim, c.pod, node)
}

// settle places pods in turn, and returns those left over. Like the scheduler it
// tries them again once others are placed, since affinity may need those.
func (s *scheduler) settle(queue []*candidate, choose chooser) ([]*candidate, error) {
	tasks, err := retry(len(queue), func(i int) int32 { return queue[i].priority }, func(i int) (effort, error) {
		placed, err := s.place(queue[i], choose)
		return effort{placed, placed}, err
	})
	var left []*candidate
	for _, i := range tasks {
		left = append(left, queue[i])
	}
	return left, err
}

// run settles the pods, and completes the Plan.
func (s *scheduler) run(queue []*candidate, choose chooser) (Plan, error) {
	left, err := s.settle(queue, choose)
	if len(left) > 0 {
		err = s.plan.leave(s.sim, left[0], len(left))
	}
	return s.plan, err
}

// FirstFit puts each pod, in the order given, on the first of the nodes that
// takes it, whatever the scores. A pod that runs already is moved. Pods that find
// no node are tried again after the others. The first that is left stands for
// them all in the Plan's Problems, and Why covers every node, listed or not.
//
// It leaves the pods that it placed in the Simulation.
func FirstFit(sim *fit.Simulation, pods []*corev1.Pod, nodes []string) (Plan, error) {
	return Planner{}.FirstFit(context.Background(), sim, pods, nodes)
}

// FirstFit is [FirstFit] with the Planner's options.
func (p Planner) FirstFit(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod, nodes []string) (Plan, error) {
	return atomically(sim, func() (Plan, error) {
		queue, err := candidates(sim, pods)
		if err != nil {
			return Plan{}, err
		}
		position := make(map[string]int, len(nodes))
		for i, name := range slices.Backward(nodes) {
			if !hasNode(sim, name) {
				return Plan{}, fmt.Errorf("%w %q", fit.ErrUnknownNode, name)
			}
			position[name] = i
		}
		s := p.scheduler(ctx, sim)
		return s.run(queue, func(c *candidate) (string, error) {
			err := s.filter(c)
			first, node := len(nodes), ""
			for name := range s.result.All() {
				if i, listed := position[name]; listed && i < first {
					first, node = i, name
				}
			}
			return node, err
		})
	})
}

func deleteNode(sim *fit.Simulation, name string) error {
	var node corev1.Node
	node.Name = name
	return sim.Delete(&node)
}

func hasNode(sim *fit.Simulation, name string) bool {
	var node corev1.Node
	node.Name = name
	return sim.Has(&node)
}
