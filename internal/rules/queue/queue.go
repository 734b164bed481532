// Package queue holds the rules that keep a pod out of the scheduler's queue. No
// node passes or fails them: they leave the answer unchecked.
package queue

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

// Gates applies to a pod that has scheduling gates.
var Gates = rule.Rule{
	Name: "SchedulingGates", Plugin: "SchedulingGates", Mirrors: "schedulinggates.SchedulingGates.PreEnqueue", Data: &data,
	Unchecked: func(q *rule.Query) string {
		if parts.Get[gated](q.Pod.Parts) == nil {
			return ""
		}
		return "the scheduler leaves the pod alone until its gates are removed"
	},
}

// SchedulerName applies to a pod of another scheduler.
var SchedulerName = rule.Rule{
	Name: "SchedulerName", Mirrors: "scheduler.responsibleForPod",
	Unchecked: func(q *rule.Query) string {
		if q.Profile.Handles(q.Pod.SchedulerName) {
			return ""
		}
		return "the pod names another scheduler"
	},
}

type gated struct{}

var data = rule.Data{
	Optional: true,
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if len(pod.Spec.SchedulingGates) > 0 {
			parts.Add(&p.Parts, &gated{})
		}
		return nil
	},
}
