// Package nodefeatures holds the rule for pods that need features which a node has
// to declare.
package nodefeatures

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/trim"
)

// Rule leaves the answer unchecked for a pod that needs such a feature.
var Rule = rule.Rule{
	Name: "NodeFeatures", Plugin: "NodeDeclaredFeatures", Mirrors: "nodedeclaredfeatures.NodeDeclaredFeatures.Filter", Data: &data,
	Kubelet: true,
	Unchecked: func(q *rule.Query) string {
		if parts.Get[needy](q.Pod.Parts) == nil {
			return ""
		}
		return "the pod needs features that a node has to declare"
	},
}

type needy struct{}

var data = rule.Data{
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if needsFeatures(&pod.Spec) {
			parts.Add(&p.Parts, &needy{})
		}
		return nil
	},
}

func needsFeatures(spec *corev1.PodSpec) bool {
	restartsAll := func(r corev1.ContainerRestartRule) bool {
		return r.Action == corev1.ContainerRestartRuleActionRestartAllContainers
	}
	for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			if slices.ContainsFunc(list[i].RestartPolicyRules, restartsAll) || trim.HasBindOptions(list[i].VolumeMounts) {
				return true
			}
		}
	}
	for i := range spec.EphemeralContainers {
		if trim.HasBindOptions(spec.EphemeralContainers[i].VolumeMounts) {
			return true
		}
	}
	return spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers
}
