package whatif

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/taint"
)

// Cordon marks a node unschedulable as kubectl cordon does, and adds the taint
// that Kubernetes then gives it, which nodeTaintsPolicy reads.
//
// It leaves that change in the Simulation.
func Cordon(sim *fit.Simulation, name string) error {
	if sim == nil {
		return errNilSimulation
	}
	node, err := sim.Node(name)
	if err != nil {
		return err
	}
	node.Spec.Unschedulable = true
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isCordon), taint.Cordon())
	return sim.Set(node)
}

func isCordon(t corev1.Taint) bool {
	cordon := taint.Cordon()
	return t.MatchTaint(&cordon)
}

// Drain asks whether the pods of some nodes can all go elsewhere, with the nodes
// kept and cordoned, so that their domains still count for skew.
//
// pods may be nil. One that is given stands for the stored pod of its name, as when
// trying smaller requests; those of other nodes are passed over. DaemonSet and static pods stay, as
// with kubectl drain. Terminating and finished pods go without a replacement. The
// rest are evicted together and then placed, highest priority first. None is put
// back on a drained node, even if it tolerates the cordon; Why may list that node
// as feasible. Whether a pod may be evicted, or has a controller to recreate it,
// is not asked.
//
// If the Plan Fits, it leaves the cordons and the moves in the Simulation.
// Otherwise it changes nothing.
func Drain(sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return Planner{}.Drain(context.Background(), sim, pods, nodes...)
}

// Drain is [Drain] with the Planner's options.
func (p Planner) Drain(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return drain(p.scheduler(ctx, sim), pods, nodes, false)
}

// Remove is [Drain] with the nodes deleted, along with their DaemonSet and static
// pods, as in a scale-down.
//
// If the Plan Fits, it leaves the deletions and the moves in the Simulation.
// Otherwise it changes nothing.
func Remove(sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return Planner{}.Remove(context.Background(), sim, pods, nodes...)
}

// Remove is [Remove] with the Planner's options.
func (p Planner) Remove(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return drain(p.scheduler(ctx, sim), pods, nodes, true)
}

func drain(s scheduler, pods []*corev1.Pod, nodes []string, remove bool) (Plan, error) {
	sim := s.sim
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	drained := func(node string) bool {
		_, found := slices.BinarySearch(nodes, node)
		return found
	}
	return atomically(sim, func() (Plan, error) {
		start := sim.Checkpoint()
		defer sim.Release(start)
		residents, err := residentsOf(sim, pods, nodes)
		if err != nil {
			return Plan{}, err
		}
		if err := closeNodes(sim, nodes, remove); err != nil {
			return Plan{}, err
		}
		queue, err := evict(sim, residents, remove)
		if err != nil {
			return Plan{}, err
		}
		plan, err := s.run(queue, func(c *candidate) (string, error) { return s.bestExcept(c, drained) })
		if err == nil && !plan.Fits() {
			err = sim.Rollback(start)
		}
		return plan, err
	})
}

// A resident is a pod and where the Simulation has it, which after an earlier
// move is not its spec.nodeName.
type resident struct {
	name types.NamespacedName
	node string
	pod  *corev1.Pod
}

func residentsOf(sim *fit.Simulation, pods []*corev1.Pod, nodes []string) ([]resident, error) {
	if err := checkPods(pods); err != nil {
		return nil, err
	}
	var residents []resident
	position := map[types.NamespacedName]int{}
	for _, node := range nodes {
		for _, name := range sim.Pods(node) {
			position[name] = len(residents)
			residents = append(residents, resident{name: name, node: node})
		}
	}
	for _, pod := range pods {
		if i, ok := position[types.NamespacedName{Namespace: namespaceOf(pod), Name: pod.Name}]; ok {
			residents[i].pod = pod
		}
	}
	for i, r := range residents {
		if r.pod == nil {
			residents[i].pod, _ = sim.Pod(r.name.Namespace, r.name.Name)
		}
	}
	return residents, nil
}

func closeNodes(sim *fit.Simulation, nodes []string, remove bool) error {
	for _, name := range nodes {
		err := Cordon(sim, name) // which also finds an unknown node
		if err == nil && remove {
			err = sim.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// evict deletes the pods that leave, and returns those that need another node.
func evict(sim *fit.Simulation, residents []resident, all bool) ([]*candidate, error) {
	var queue []*candidate
	var named corev1.Pod // with no UID, so that it matches whichever is stored
	for _, r := range residents {
		stays := isDaemon(r.pod) || isStatic(r.pod)
		if stays && !all {
			continue
		}
		if !stays && !isLeaving(r.pod) {
			c, err := recreated(sim, r.pod)
			if err != nil {
				return nil, err
			}
			c.from, queue = r.node, append(queue, c)
		}
		named.Namespace, named.Name = r.name.Namespace, r.name.Name
		if err := sim.Delete(&named); err != nil {
			return nil, err
		}
	}
	byPriority(queue)
	return queue, nil
}
