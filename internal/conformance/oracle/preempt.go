package oracle

import (
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

// A Preemption is what the PostFilter plugins make of a pod that fits nowhere.
type Preemption struct {
	// Node is the node that the pod is nominated to, or "".
	Node string
	// Victims holds the pods to evict, the most important first.
	Victims []*corev1.Pod
	// Violations is the number of victims that a disruption budget does not allow.
	Violations int
	// Message is what the FitError ends with.
	Message string
	// Tied is set if pods of equal priority and start time were weighed against
	// each other, so that another run may choose otherwise.
	Tied bool
}

// Preempt runs a whole cycle up to and including PostFilter, and evicts nothing.
// The Preemption is zero if the pod fits or there are no nodes.
func (s *Scheduler) Preempt(pod *corev1.Pod) (Preemption, error) {
	state := framework.NewCycleState()
	_, err := s.schedulePod(state, pod)
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		return Preemption{}, nil
	}
	unfit, ok := errors.AsType[*framework.FitError](err)
	if !ok {
		return Preemption{}, err
	}
	// The plugin reads the pod again, from the informer.
	store := s.informers.Core().V1().Pods().Informer().GetStore()
	if err := store.Replace([]any{pod}, ""); err != nil {
		return Preemption{}, err
	}
	s.trials.nodes = map[string]Preemption{}
	result, status := s.Framework.RunPostFilterPlugins(s.ctx, state, pod, unfit.Diagnosis.NodeToStatus)
	var p Preemption
	if status.IsSuccess() {
		p = s.trials.chosen(result.NominatedNodeName)
	}
	p.Message = status.Message()
	return p, nil
}

// trials is DefaultPreemption, noting the victims that it finds on each node.
type trials struct {
	preemption.Interface
	sample bool

	mu    sync.Mutex
	nodes map[string]Preemption
}

func (t *trials) watch(f framework.Framework) {
	for _, plugin := range f.PreEnqueuePlugins() {
		if p, ok := plugin.(*defaultpreemption.DefaultPreemption); ok {
			p.Evaluator.Interface, t.Interface = t, p
			p.Executor.PreemptPod = func(context.Context, preemption.Candidate, preemption.ExecutorPreemptor, *corev1.Pod, string) (bool, error) {
				return false, nil
			}
		}
	}
}

func (t *trials) GetOffsetAndNumCandidates(nodes int32) (offset, count int32) {
	if t.sample {
		return t.Interface.GetOffsetAndNumCandidates(nodes)
	}
	return 0, nodes
}

func (t *trials) SelectVictimsOnNode(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo,
	possible []*preemption.DomainVictim, budgets []*policyv1.PodDisruptionBudget,
) ([]*corev1.Pod, int, *fwk.Status) {
	victims, violations, status := t.Interface.SelectVictimsOnNode(ctx, state, pod, node, possible, budgets)
	if len(victims) == 0 {
		return victims, violations, status
	}
	p := Preemption{Node: node.Node().Name, Victims: victims, Violations: violations}
	seen := map[importance]bool{}
	for _, victim := range possible {
		if i := importanceOf(victim.Pods()[0].GetPod()); i.priority < corehelpers.PodPriority(pod) {
			p.Tied, seen[i] = p.Tied || seen[i], true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nodes[p.Node] = p
	return victims, violations, status
}

func (t *trials) chosen(node string) Preemption {
	p := t.nodes[node]
	for name, other := range t.nodes {
		alike := slices.ContainsFunc(other.Victims, func(v *corev1.Pod) bool { return importanceOf(v) == importanceOf(p.Victims[0]) })
		p.Tied = p.Tied || other.Tied || name != node && alike
	}
	return p
}

// importance is what upstream orders victims by.
type importance struct {
	priority int32
	start    int64 // 0 for a pod that has not started, which upstream reads as now
}

func importanceOf(pod *corev1.Pod) importance {
	i := importance{priority: corehelpers.PodPriority(pod)}
	if start := pod.Status.StartTime; start != nil {
		i.start = start.UnixNano()
	}
	return i
}
