package blackbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"

	"github.com/podfit/podfit/internal/testing/cycle"
)

func (s *Scheduler) outcomes(request cycle.Request) ([]cycle.Outcome, error) {
	objects, err := decode(request.Objects)
	if err != nil {
		return nil, err
	}
	pods, err := decode(request.Pods)
	if err = cmp.Or(err, s.Load(objects...)); err != nil {
		return nil, err
	}
	outcomes := make([]cycle.Outcome, len(pods))
	for i, pod := range pods {
		if outcomes[i], err = s.ask(pod.(*corev1.Pod), request.Place); err != nil {
			return nil, fmt.Errorf("pod %d: %w", i, err)
		}
	}
	return outcomes, nil
}

// A run is one pod's way through a profile.
type run struct {
	*Scheduler
	profile framework.Framework
	state   fwk.CycleState
	pod     *corev1.Pod
	cycle.Outcome
}

func (s *Scheduler) newRun(pod *corev1.Pod) *run {
	profile := s.Profiles[cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)]
	return &run{Scheduler: s, profile: profile, state: framework.NewCycleState(), pod: pod}
}

// Schedule runs upstream's own scheduling algorithm, for benchmarks.
func (s *Scheduler) Schedule(pod *corev1.Pod) (scheduler.ScheduleResult, error) {
	return schedulePod(s.SchedulePod, s.newRun(pod))
}

// schedulePod is generic because releases differ in how they take the pod.
func schedulePod[Pod any](
	schedule func(context.Context, framework.Framework, fwk.CycleState, Pod) (scheduler.ScheduleResult, error), r *run,
) (scheduler.ScheduleResult, error) {
	pod, ok := any(r.pod).(Pod)
	if !ok {
		pod = any(&framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: r.pod}}).(Pod)
	}
	return schedule(r.ctx, r.profile, r.state, pod)
}

func (s *Scheduler) ask(pod *corev1.Pod, place bool) (cycle.Outcome, error) {
	r := s.newRun(pod)
	if r.profile == nil {
		return cycle.Outcome{Foreign: true}, nil
	}
	feasible, status := r.filter()
	if status.IsSuccess() && len(feasible) > 0 {
		status = r.score(feasible)
	}
	if status.IsSuccess() && r.Best != "" && (place || r.reservesUnprepared()) {
		status = r.profile.RunReservePluginsReserve(r.ctx, r.state, r.pod, r.Best)
	}
	switch {
	case !status.IsSuccess():
		return cycle.Outcome{Error: status.Message()}, nil
	case len(feasible) == 0:
		r = s.newRun(pod)
		err := r.fail()
		return r.Outcome, err
	case place:
		return r.Outcome, r.place()
	}
	return r.Outcome, nil
}

func (r *run) reject(node string, status *fwk.Status) {
	if r.Rejected == nil {
		r.Rejected = map[string]cycle.Rejection{}
	}
	r.Rejected[node] = cycle.Rejection{Plugin: status.Plugin(), Resolvable: status.Code() == fwk.Unschedulable}
}

// filter looks at every node, where a real cycle stops once it has enough.
func (r *run) filter() (feasible []fwk.NodeInfo, abort *fwk.Status) {
	nodes, err := r.snapshot().List()
	if err != nil || len(nodes) == 0 {
		return nil, fwk.AsStatus(err)
	}
	narrowed, status, _ := r.profile.RunPreFilterPlugins(r.ctx, r.state, r.pod)
	if status.IsRejected() {
		return nil, nil
	} else if !status.IsSuccess() {
		return nil, status
	}
	for _, node := range nodes {
		status := fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
		if name := node.Node().Name; narrowed.AllNodes() || narrowed.NodeNames.Has(name) || name == r.pod.Status.NominatedNodeName {
			status = r.profile.RunFilterPluginsWithNominatedPods(r.ctx, r.state, r.pod, node)
		}
		switch {
		case status.IsSuccess():
			feasible = append(feasible, node)
		case status.IsRejected():
			r.reject(node.Node().Name, status)
		default:
			return nil, status
		}
	}
	return feasible, nil
}

// score scores a lone node too, but as a real cycle does not, that cannot fail.
func (r *run) score(feasible []fwk.NodeInfo) *fwk.Status {
	totals := map[string]int64{}
	r.Scores = map[string]map[string]int64{}
	for _, node := range feasible {
		r.Scores[node.Node().Name] = map[string]int64{}
	}
	status := r.profile.RunPreScorePlugins(r.ctx, r.state, r.pod, feasible)
	if status.IsSuccess() {
		nodes, scored := r.profile.RunScorePlugins(r.ctx, r.state, r.pod, feasible)
		for _, node := range nodes {
			totals[node.Name] = node.TotalScore
			for _, s := range node.Scores {
				if s.Score != 0 {
					r.Scores[node.Name][s.Name] = s.Score
				}
			}
		}
		status = scored
	}
	r.Best = slices.MaxFunc(slices.Sorted(maps.Keys(r.Scores)), func(a, b string) int { return cmp.Compare(totals[a], totals[b]) })
	if nominated := r.pod.Status.NominatedNodeName; r.Scores[nominated] != nil {
		r.Best = nominated
	}
	if len(feasible) == 1 {
		return nil
	}
	return status
}

// reservesUnprepared reports whether a plugin runs at reserve and not at preFilter,
// which may fail the cycle at its very end.
func (r *run) reservesUnprepared() bool {
	plugins := r.profile.ListPlugins()
	return slices.ContainsFunc(plugins.Reserve.Enabled, func(p config.Plugin) bool { return !slices.Contains(plugins.PreFilter.Enabled, p) })
}

func (r *run) place() error {
	bound := r.pod.DeepCopy()
	bound.Spec.NodeName = r.Best
	return errors.Join(r.Cache.AddPod(logr.Discard(), bound), r.Cache.UpdateSnapshot(logr.Discard(), r.snapshot()))
}

// fail runs the real cycle of a pod that fits nowhere, and then its PostFilter.
func (r *run) fail() error {
	_, err := schedulePod(r.SchedulePod, r)
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		r.Message = err.Error()
		return nil
	}
	unfit, ok := errors.AsType[*framework.FitError](err)
	if !ok {
		return errors.Join(errors.New("a whole cycle disagrees that no node fits"), err)
	}
	r.Message = unfit.Error()
	nodes, err := r.snapshot().List()
	for _, node := range nodes {
		r.reject(node.Node().Name, unfit.Diagnosis.NodeToStatus.Get(node.Node().Name))
	}
	// Preemption reads the pod again, from the informer.
	pods := r.informers.Core().V1().Pods().Informer().GetStore()
	if err = errors.Join(err, pods.Add(r.pod)); err != nil {
		return err
	}
	result, status := r.profile.RunPostFilterPlugins(r.ctx, r.state, r.pod, unfit.Diagnosis.NodeToStatus)
	if r.Preemption.Message = status.Message(); status.IsSuccess() {
		r.Preemption.Node = result.NominatedNodeName
		err = r.findVictims()
	}
	return errors.Join(err, pods.Delete(r.pod))
}

// findVictims repeats the trial on the chosen node, since PostFilter does not name them.
func (r *run) findVictims() error {
	node, err := r.snapshot().Get(r.Preemption.Node)
	if err != nil {
		return err
	}
	budgets, err := r.informers.Policy().V1().PodDisruptionBudgets().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	for _, plugin := range r.profile.EnqueueExtensions() {
		if p, ok := plugin.(*defaultpreemption.DefaultPreemption); ok {
			candidates, _, err := p.Evaluator.DryRunPreemption(r.ctx, r.state, r.pod, []fwk.NodeInfo{node}, budgets, 0, 1)
			if err != nil || len(candidates) != 1 {
				return errors.Join(errors.New("the trial does not repeat"), err)
			}
			for _, victim := range candidates[0].Victims().Pods {
				r.Preemption.Victims = append(r.Preemption.Victims, victim.Namespace+"/"+victim.Name)
			}
		}
	}
	slices.Sort(r.Preemption.Victims)
	return nil
}
