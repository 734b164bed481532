package bench

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/podfit/podfit/internal/conformance/oracle"
)

// upstream is kube-scheduler as an engine.
type upstream struct {
	*oracle.Scheduler
	sampled bool
	// runFilters spares upstream the look-up of nominated pods, if there are none.
	runFilters func(context.Context, fwk.CycleState, *corev1.Pod, fwk.NodeInfo) *fwk.Status

	nodes  []fwk.NodeInfo // that filter last saw
	passed []bool
}

func (u *upstream) load(objects iter.Seq[runtime.Object]) error {
	all := slices.Collect(objects)
	u.runFilters = u.Framework.RunFilterPlugins
	for _, object := range all {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName == "" {
			u.runFilters = u.Framework.RunFilterPluginsWithNominatedPods
		}
	}
	return u.Load(all...)
}

func (u *upstream) close() { u.Close() }

func (u *upstream) add(object runtime.Object) error { return u.change(nil, object) }

func (u *upstream) remove(object runtime.Object) error { return u.change(object, nil) }

func (u *upstream) change(from, to runtime.Object) error {
	if err := u.changeCache(from, to); err != nil {
		return err
	}
	return u.updateSnapshot()
}

func (u *upstream) updateSnapshot() error { return u.Cache.UpdateSnapshot(logr.Discard(), u.Snapshot) }

// changeCache takes nil for an object that does not exist.
func (u *upstream) changeCache(from, to runtime.Object) error {
	log := logr.Discard()
	switch to := to.(type) {
	case *corev1.Pod:
		if from == nil {
			return u.Cache.AddPod(log, to)
		}
		return u.Cache.UpdatePod(log, from.(*corev1.Pod), to)
	case *corev1.Node:
		if from == nil {
			u.Cache.AddNode(log, to)
		} else {
			u.Cache.UpdateNode(log, from.(*corev1.Node), to)
		}
		return nil
	}
	if pod, ok := from.(*corev1.Pod); ok {
		return u.Cache.RemovePod(log, pod)
	}
	return u.Cache.RemoveNode(log, from.(*corev1.Node))
}

// preFilter returns a nil state if the pod is rejected outright. No benchmark's
// pod names its nodes, which would let PreFilter narrow them.
func (u *upstream) preFilter(pod *corev1.Pod) (fwk.CycleState, error) {
	state := framework.NewCycleState()
	narrowed, status, _ := u.Framework.RunPreFilterPlugins(u.Context(), state, pod)
	switch {
	case status.IsRejected():
		return nil, nil
	case !status.IsSuccess():
		return nil, status.AsError()
	case !narrowed.AllNodes():
		return nil, errors.New("PreFilter narrowed the nodes")
	}
	return state, nil
}

// filter is the parallel loop of the scheduler's cycle, spared the record of
// why each node failed.
func (u *upstream) filter(pod *corev1.Pod) (err error) {
	if u.nodes, err = u.Snapshot.List(); err != nil {
		return err
	}
	u.passed = append(u.passed[:0], make([]bool, len(u.nodes))...)
	state, err := u.preFilter(pod)
	if state == nil {
		return err
	}
	var failure atomic.Pointer[fwk.Status]
	u.Framework.Parallelizer().Until(u.Context(), len(u.nodes), func(i int) {
		status := u.runFilters(u.Context(), state, pod, u.nodes[i])
		u.passed[i] = status.IsSuccess()
		if status.Code() == fwk.Error {
			failure.Store(status)
		}
	}, metrics.Filter)
	return failure.Load().AsError()
}

func (u *upstream) best(pod *corev1.Pod) (string, error) {
	result, err := u.SchedulePod(pod)
	if _, unfit := errors.AsType[*framework.FitError](err); unfit {
		return "", nil
	}
	return result.SuggestedHost, err
}

func (u *upstream) fits(pod *corev1.Pod, node string) (bool, error) {
	info, err := u.Snapshot.Get(node)
	if err != nil {
		return false, err
	}
	state, err := u.preFilter(pod)
	if state == nil {
		return false, err
	}
	status := u.runFilters(u.Context(), state, pod, info)
	if status.IsRejected() {
		return false, nil
	}
	return status.IsSuccess(), status.AsError()
}

func (u *upstream) feasible(pod *corev1.Pod) ([]string, error) {
	err := u.filter(pod)
	var names []string
	for i, passed := range u.passed {
		if passed {
			names = append(names, u.nodes[i].Node().Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (u *upstream) scores(pod *corev1.Pod) (map[string]int64, error) {
	answer := u.Ask(pod)
	node, err := u.best(pod)
	if err := errors.Join(answer.Err, answer.ScoreErr, err); err != nil {
		return nil, err
	}
	scores := make(map[string]int64, len(answer.Scores))
	for name, score := range answer.Scores {
		scores[name] = score.TotalScore
	}
	if _, feasible := scores[node]; feasible && u.sampled { // the best of a sample is all that it promises
		return scores, nil
	}
	return scores, checkBest(scores, node)
}

func checkBest(scores map[string]int64, chosen string) error {
	top, feasible := scores[chosen]
	for node, score := range scores {
		if !feasible || score > top {
			return fmt.Errorf("chose %q, but %s scores %d", chosen, node, score)
		}
	}
	return nil
}
