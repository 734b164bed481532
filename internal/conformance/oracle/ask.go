package oracle

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// ErrInconsistent means that SchedulePod contradicts the plugins run one by one.
var ErrInconsistent = errors.New("SchedulePod disagrees that no node fits")

// ErrOnNode marks an error that a plugin met on one node, and not up front.
var ErrOnNode = errors.New("a filter failed on a node")

// Answer is what the scheduler makes of one pod. It is plain data; the zero Answer has no nodes.
type Answer struct {
	// Err is the error that aborts filtering. The other fields are then empty.
	Err error
	// Feasible holds the nodes that pass, sorted.
	Feasible []string
	// Rejected holds the status that the cycle records for each other node: its first failure.
	Rejected map[string]*fwk.Status
	// Nominated is the node that the pod is nominated to, if it is feasible. A
	// cycle takes it without looking at the others.
	Nominated string
	// Message is the text of the FitError, or "" if a node is feasible.
	Message string
	// Scores holds each feasible node's raw, weighted and total scores. A lone
	// feasible node is scored too, although a real cycle would not bother.
	Scores map[string]fwk.NodePluginScores
	// ScoreErr is the error that aborts scoring. Scores is then empty.
	ScoreErr error
}

// Ask filters and scores every node for the pod. When none is feasible, the
// message and statuses are those of upstream's own SchedulePod.
func (s *Scheduler) Ask(pod *corev1.Pod) Answer {
	return s.AskAmong(pod, func(string) bool { return true })
}

// AskAmong is Ask, but drops the feasible nodes that keep refuses before it
// scores the rest, as a scheduler extender would.
func (s *Scheduler) AskAmong(pod *corev1.Pod, keep func(node string) bool) Answer {
	state := framework.NewCycleState()
	feasible, rejected, err := s.filter(state, pod)
	if err != nil {
		return Answer{Err: err}
	}
	if len(feasible) == 0 {
		return s.diagnose(pod)
	}
	feasible = slices.DeleteFunc(feasible, func(node fwk.NodeInfo) bool { return !keep(node.Node().Name) })
	if len(feasible) == 0 {
		return Answer{Rejected: rejected}
	}
	a := Answer{Rejected: rejected, Scores: make(map[string]fwk.NodePluginScores, len(feasible))}
	for _, node := range feasible {
		a.Feasible = append(a.Feasible, node.Node().Name)
	}
	slices.Sort(a.Feasible)
	if slices.Contains(a.Feasible, pod.Status.NominatedNodeName) {
		a.Nominated = pod.Status.NominatedNodeName
	}
	status := s.Framework.RunPreScorePlugins(s.ctx, state, pod, feasible)
	if status.IsSuccess() {
		var scores []fwk.NodePluginScores
		scores, status = s.Framework.RunScorePlugins(s.ctx, state, pod, feasible)
		for _, score := range scores {
			a.Scores[score.Name] = score
		}
	}
	a.ScoreErr = status.AsError()
	return a
}

func (s *Scheduler) filter(state fwk.CycleState, pod *corev1.Pod) ([]fwk.NodeInfo, map[string]*fwk.Status, error) {
	nodes, err := s.Snapshot.List()
	if err != nil || len(nodes) == 0 {
		return nil, nil, err
	}
	narrowed, status, _ := s.Framework.RunPreFilterPlugins(s.ctx, state, pod)
	if status.IsRejected() {
		return nil, nil, nil
	} else if !status.IsSuccess() {
		return nil, nil, status.AsError()
	}
	var feasible []fwk.NodeInfo
	rejected := map[string]*fwk.Status{}
	for _, node := range nodes {
		name := node.Node().Name
		if !narrowed.AllNodes() && !narrowed.NodeNames.Has(name) {
			rejected[name] = fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
			continue
		}
		switch status := s.Framework.RunFilterPluginsWithNominatedPods(s.ctx, state, pod, node); {
		case status.IsSuccess():
			feasible = append(feasible, node)
		case status.IsRejected():
			rejected[name] = status
		default:
			return nil, nil, errors.Join(ErrOnNode, status.AsError())
		}
	}
	return feasible, rejected, nil
}

func (s *Scheduler) diagnose(pod *corev1.Pod) Answer {
	_, err := s.SchedulePod(pod)
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		return Answer{Message: err.Error()}
	}
	unfit, ok := errors.AsType[*framework.FitError](err)
	if !ok {
		return Answer{Err: errors.Join(ErrInconsistent, err)}
	}
	nodes, err := s.Snapshot.List()
	if err != nil {
		return Answer{Err: fmt.Errorf("listing nodes: %w", err)}
	}
	a := Answer{Message: unfit.Error(), Rejected: make(map[string]*fwk.Status, len(nodes))}
	for _, node := range nodes {
		a.Rejected[node.Node().Name] = unfit.Diagnosis.NodeToStatus.Get(node.Node().Name)
	}
	return a
}
