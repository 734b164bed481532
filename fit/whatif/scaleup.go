package whatif

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
)

// A NodeGroup is a kind of node that can be added. It needs a Template.
type NodeGroup struct {
	// Template is a new node, once it is ready. Each copy gets its own name and
	// hostname label, and the rest as it is, taints and cordon included. It starts
	// with no images, and with the drivers of the CSINode that has the Template's name.
	Template *corev1.Node
	// DaemonSets get a pod on each copy, if they select it and the pod is admitted
	// and fits.
	DaemonSets []*appsv1.DaemonSet
	// Max is the most nodes to add; 0 stands for MaxCount.
	Max int

	// StaticPods run on each copy. If it is nil, they are those of the node that
	// has the Template's name.
	StaticPods []*corev1.Pod
	// Cost is the price of one node, in any unit; 0 stands for 1.
	Cost float64
	// Size is how many nodes the group has now, and Limit how many it may have in
	// all; 0 is no limit. Of groups that serve equally, the smallest grows.
	Size, Limit int
}

// A Demand is a pod that wants a node, or many that are alike.
type Demand struct {
	Pod *corev1.Pod
	// Count, if above 1, asks for that many nameless copies in place of the pod.
	Count int
}

// Demands returns a Demand for each pod.
func Demands(pods ...*corev1.Pod) []Demand {
	demands := make([]Demand, len(pods))
	for i, pod := range pods {
		demands[i].Pod = pod
	}
	return demands
}

// A Growth is the outcome of a scale-up. It encodes to JSON, and the zero value
// has no pods and fits.
type Growth struct {
	// Plan has the given pods: first those that need no new node, and then the rest
	// in an order that the scheduler's filters allow once all the nodes are there.
	// Its Why is for the cluster with one more node of each group than were added.
	Plan
	Nodes   []string   `json:"nodes"`             // those added
	Groups  [][]string `json:"groups"`            // the same, by group
	Refused []Refusal  `json:"refused,omitempty"` // one for each pod left pending

	// Cost is that of the added nodes. No nodes that hold the same pods cost less
	// than Bound, so the closer the two are, the less there is to gain.
	Cost  float64 `json:"cost"`
	Bound float64 `json:"bound"`
}

// A Refusal is a pod that one more node would not help.
type Refusal struct {
	Pod string `json:"pod"`
	// Failed are the rules that keep it off a new node, in the group that comes
	// nearest. If there are none, it is that group's Max or Limit that does.
	Failed fit.Rules `json:"failed,omitempty"`
}

// ScaleUp asks how many nodes of a group some pending pods need. It is short for
// [Provision] with one group and the [Demands] of the pods.
func ScaleUp(sim *fit.Simulation, group NodeGroup, pods []*corev1.Pod) (Growth, error) {
	return Planner{}.ScaleUp(context.Background(), sim, group, pods)
}

// ScaleUp is [ScaleUp] with the Planner's options.
func (p Planner) ScaleUp(ctx context.Context, sim *fit.Simulation, group NodeGroup, pods []*corev1.Pod) (Growth, error) {
	return p.Provision(ctx, sim, []NodeGroup{group}, Demands(pods...))
}

// Provision finds cheap nodes to add for some pending pods. The pods first go
// where the scheduler would put them on the present nodes. It packs the rest
// onto new nodes in several ways and keeps the cheapest, whatever the scores.
// Where the groups' limits leave pods out, those of the lowest priority go without.
//
// No node is added for a pod that has a scheduling gate, unless the Planner accepts
// fit.SchedulingGates. A pod that is nominated for a node is placed there. A pod
// that runs already is moved.
//
// It leaves in the Simulation the new nodes, their DaemonSet and static pods, and
// the pods that it placed, for further questions. For the answer alone, use [Estimate].
func Provision(sim *fit.Simulation, groups []NodeGroup, demands []Demand) (Growth, error) {
	return Planner{}.Provision(context.Background(), sim, groups, demands)
}

// Provision is [Provision] with the Planner's options. Every new node counts
// among the Destinations.
func (p Planner) Provision(ctx context.Context, sim *fit.Simulation, groups []NodeGroup, demands []Demand) (Growth, error) {
	return atomically(sim, func() (Growth, error) {
		g, err := p.grow(ctx, sim, groups, demands)
		if err != nil {
			return Growth{}, err
		}
		return g.carryOut(sim)
	})
}

// Estimate gives the answer of [Provision] and changes nothing, which is several
// times quicker for pods without rules about other pods.
func Estimate(sim *fit.Simulation, groups []NodeGroup, demands []Demand) (Growth, error) {
	return Planner{}.Estimate(context.Background(), sim, groups, demands)
}

// Estimate is [Estimate] with the Planner's options.
func (p Planner) Estimate(ctx context.Context, sim *fit.Simulation, groups []NodeGroup, demands []Demand) (Growth, error) {
	if sim == nil {
		return Growth{}, errNilSimulation
	}
	g, err := p.grow(ctx, sim, groups, demands)
	if err != nil {
		return Growth{}, err
	}
	if len(g.unplaced()) > 0 { // which can only be explained on the outcome
		return g.carryOut(sim.Simulate())
	}
	return g.growth(), nil
}
