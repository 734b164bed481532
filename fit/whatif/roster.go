package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
)

// A roster finds the pending pods and the ReplicaSets of a workload, so that a
// question about many workloads does not look through them all for each.
type roster struct {
	pending  []*corev1.Pod // the stored pods that have no node, by name
	named    map[store.Key]*corev1.Pod
	labelled map[label][]*corev1.Pod
	// sets has the names of the ReplicaSets that have wanted pods, by their controller's.
	sets map[store.Key][]string
}

// A label without a key stands for the whole namespace.
type label struct{ namespace, key, value string }

func newRoster(sim *fit.Simulation) *roster {
	r := &roster{pending: pendingPods(sim), sets: map[store.Key][]string{}}
	opaque.Open(sim).Read(func(s *store.Store) {
		for key, set := range owners.ReplicaSets.All(s) {
			if set.Replicas != 0 {
				r.addSet(store.Key{Namespace: key.Namespace, Name: set.Owner.Name}, key.Name)
			}
		}
	})
	return r
}

func (r *roster) addSet(owner store.Key, name string) {
	if !slices.Contains(r.sets[owner], name) && owner.Name != "" {
		r.sets[owner] = append(r.sets[owner], name)
	}
}

// stillPending returns the roster of the pods that have not been placed or deleted since.
func (r *roster) stillPending(sim *fit.Simulation) *roster {
	now := &roster{named: map[store.Key]*corev1.Pod{}, labelled: map[label][]*corev1.Pod{}, sets: r.sets}
	for _, pod := range r.pending {
		if !isPending(sim, keyOf(pod)) {
			continue
		}
		all := label{namespace: pod.Namespace}
		now.pending, now.named[keyOf(pod)], now.labelled[all] = append(now.pending, pod), pod, append(now.labelled[all], pod)
		for key, value := range pod.Labels {
			l := label{pod.Namespace, key, value}
			now.labelled[l] = append(now.labelled[l], pod)
		}
	}
	return now
}

// candidates returns some pending pods, among which are all that a workload selects.
func (r *roster) candidates(w *workload) []*corev1.Pod {
	fewest := r.labelled[label{namespace: w.namespace}]
	for key, value := range w.selector.MatchLabels {
		if pods := r.labelled[label{w.namespace, key, value}]; len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return fewest
}
