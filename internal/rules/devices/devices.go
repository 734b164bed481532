// Package devices holds the rule for pods that claim devices through dynamic
// resource allocation.
package devices

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

// Rule leaves the answer unchecked for a pod with resource claims.
var Rule = rule.Rule{
	Name: "ResourceClaims", Plugin: "DynamicResources", Mirrors: "dynamicresources.DynamicResources.Filter", Data: &data,
	Kubelet: true,
	Unchecked: func(q *rule.Query) string {
		if parts.Get[claims](q.Pod.Parts) == nil {
			return ""
		}
		return "the pod claims devices"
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
