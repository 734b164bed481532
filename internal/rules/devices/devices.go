// Package devices holds the rule for pods that claim devices through dynamic
// resource allocation.
package devices

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/rules/resources"
)

// Rule leaves the answer unchecked for a pod that needs devices.
var Rule = rule.Rule{
	Name: "ResourceClaims", Plugin: "DynamicResources", Mirrors: "dynamicresources.DynamicResources.Filter", Data: &data,
	Kubelet: true,
	Unchecked: func(q *rule.Query) string {
		switch {
		case parts.Get[claims](q.Pod.Parts) != nil:
			return "the pod claims devices"
		case resources.FromDevices(q):
			return "the pod requests an extended resource that a DeviceClass provides"
		}
		return ""
	},
	PostFilter: func(q *rule.Query) string {
		if q.Profile.Gates.DeallocationMessage && (parts.Get[claims](q.Pod.Parts) != nil || resources.FromClass(q)) {
			return "still not schedulable"
		}
		return plugins.NothingToDeallocate(q)
	},
}

type claims struct{}

var data = rule.Data{
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if len(pod.Spec.ResourceClaims) > 0 {
			parts.Add(&p.Parts, &claims{})
		}
		return nil
	},
}
