package oracle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// filter is one of the profile's filter plugins. The framework stops at the
// first failure, so finding them all takes the plugins themselves.
type filter struct {
	fwk.FilterPlugin
	pre fwk.PreFilterPlugin // nil if it has none
}

func filtersOf(f framework.Framework) []filter {
	var filters []filter
	for _, enabled := range f.ListPlugins().Filter.Enabled {
		for _, plugin := range f.EnqueueExtensions() {
			if main, ok := plugin.(fwk.FilterPlugin); ok && plugin.Name() == enabled.Name {
				pre, _ := plugin.(fwk.PreFilterPlugin)
				filters = append(filters, filter{main, pre})
			}
		}
	}
	return filters
}

// Failures runs one filter plugin alone and returns the status of each node that
// it does not pass, errors included. What its PreFilter says holds for every node.
// A plugin that is turned off passes them all.
func (s *Scheduler) Failures(plugin string, pod *corev1.Pod) (map[string]*fwk.Status, error) {
	all, err := s.AllFailures(plugin, pod)
	first := map[string]*fwk.Status{}
	for node, statuses := range all {
		first[node] = statuses[0]
	}
	return first, err
}

// AllFailures is Failures with both statuses of a node that fails with its
// nominated pods and without them.
func (s *Scheduler) AllFailures(plugin string, pod *corev1.Pod) (map[string][]*fwk.Status, error) {
	nodes, err := s.Snapshot.List()
	if err != nil {
		return nil, err
	}
	for _, f := range s.filters {
		if f.Name() == plugin {
			return s.run(f, pod, nodes...), nil
		}
	}
	return nil, nil
}

func (s *Scheduler) run(f filter, pod *corev1.Pod, nodes ...fwk.NodeInfo) map[string][]*fwk.Status {
	state := framework.NewCycleState()
	var (
		narrowed *fwk.PreFilterResult
		upFront  *fwk.Status
	)
	if f.pre != nil {
		if narrowed, upFront = f.pre.PreFilter(s.ctx, state, pod, nodes); upFront.IsSkip() {
			return nil
		}
	}
	failures := map[string][]*fwk.Status{}
	for _, node := range nodes {
		name, statuses := node.Node().Name, []*fwk.Status{upFront}
		if upFront.IsSuccess() {
			statuses = []*fwk.Status{s.withNominated(f, state, pod, node), f.Filter(s.ctx, state, pod, node)}
		}
		if !narrowed.AllNodes() && !narrowed.NodeNames.Has(name) {
			statuses = append(statuses, fwk.NewStatus(fwk.UnschedulableAndUnresolvable))
		}
		if statuses = slices.DeleteFunc(statuses, (*fwk.Status).IsSuccess); len(statuses) > 0 {
			failures[name] = statuses
		}
	}
	return failures
}

// withNominated is one plugin's part of the framework's first pass over a node.
func (s *Scheduler) withNominated(f filter, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	ahead := s.nominated.ahead(pod, node.Node().Name)
	if len(ahead) == 0 {
		return nil
	}
	state, node = state.Clone(), node.Snapshot()
	for _, other := range ahead {
		node.AddPodInfo(other)
		if f.pre == nil || f.pre.PreFilterExtensions() == nil {
			continue
		}
		if status := f.pre.PreFilterExtensions().AddPod(s.ctx, state, pod, other, node); !status.IsSuccess() {
			return status
		}
	}
	return f.Filter(s.ctx, state, pod, node)
}
