package engine

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
)

// What the scheduler and the API server do as a pod is bound, besides binding it.

// boundLabels returns a pod's labels with its node's zone and region, as the
// PodTopologyLabels admission plugin leaves them. They are valid until the next call.
func (s *State) boundLabels(labels match.Labels, slot int) match.Labels {
	if s.Config().Profile.Gates.NoTopologyLabels {
		return labels
	}
	var room [2]match.Label
	copied := room[:0]
	for _, key := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value, ok := s.store.NodeLabels().Key(key).Of(slot); ok {
			copied = append(copied, match.Label{Key: key, Value: value})
		}
	}
	if len(copied) == 0 {
		return labels
	}
	s.labels = s.labels.Merge(labels, copied)
	return s.labels
}

// reserve lets each rule set aside what a pod needs on its node. name is the one
// that it was bound under.
func (s *State) reserve(p *rule.Pod, slot int, name string) {
	s.query(p, func(q *rule.Query) {
		for r := range q.Rules {
			if r.Reserve != nil {
				r.Reserve(q, slot, name)
			}
		}
	})
}
