// Package nodefeatures holds the rule for pods that need features which a node has
// to declare.
package nodefeatures

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/trim"
)

// Rule keeps a pod to the nodes whose status.declaredFeatures has all that it needs.
var Rule = rule.Rule{
	Name: "NodeFeatures", Plugin: "NodeDeclaredFeatures", Mirrors: "nodedeclaredfeatures.NodeDeclaredFeatures.Filter", Data: &data,
	Kubelet: true,
	Filter:  filter, Explain: explain, Reach: rule.Reaches(rule.Nowhere),
}

// A feature is one that a pod may need in order to start. Nodes declare others too.
type feature struct {
	name, field string
	neededBy    func(*corev1.PodSpec) bool
}

const bindMountOptions = "VolumeBindMountOptions"

// features lists the newest last.
var features = [...]feature{
	{"RestartAllContainersOnContainerExits", "spec.containers[*].restartPolicyRules", func(spec *corev1.PodSpec) bool {
		return anyContainer(spec, func(c *corev1.Container) bool {
			return slices.ContainsFunc(c.RestartPolicyRules, func(r corev1.ContainerRestartRule) bool {
				return r.Action == corev1.ContainerRestartRuleActionRestartAllContainers
			})
		})
	}},
	{"UserNamespacesHostNetworkSupport", "spec.hostUsers", func(spec *corev1.PodSpec) bool {
		return spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers
	}},
	{bindMountOptions, "spec.containers[*].volumeMounts", func(spec *corev1.PodSpec) bool {
		return anyContainer(spec, func(c *corev1.Container) bool { return trim.HasBindOptions(c.VolumeMounts) }) ||
			slices.ContainsFunc(spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return trim.HasBindOptions(c.VolumeMounts) })
	}},
}

func anyContainer(spec *corev1.PodSpec, test func(*corev1.Container) bool) bool {
	for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			if test(&list[i]) {
				return true
			}
		}
	}
	return false
}

// needs is what is compiled of a pod.
type needs []*feature

// declaring lists the nodes that declare each feature.
var declaring = store.NewTable((*cow.Sets[*feature]).Fork)

var data = rule.Data{
	Optional: true,
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		for i := range features {
			if features[i].neededBy(&pod.Spec) {
				list := parts.Edit(&p.Parts, needs(nil))
				*list = append(*list, &features[i])
			}
		}
		return nil
	},
	ReadNode: func(node *corev1.Node) (func(*store.Store, int), error) {
		return func(s *store.Store, slot int) {
			for i := range features {
				declaring.Edit(s).Put(&features[i], slot, slices.Contains(node.Status.DeclaredFeatures, features[i].name))
			}
		}, nil
	},
	WriteNode: func(s *store.Store, slot int, node *corev1.Node) {
		for i := range features {
			if declaring.In(s).Get(&features[i]).Has(slot) {
				node.Status.DeclaredFeatures = append(node.Status.DeclaredFeatures, features[i].name)
			}
		}
	},
}

func needsOf(q *rule.Query) needs {
	if list := parts.Get[needs](q.Pod.Parts); list != nil && !q.Profile.Gates.NoDeclaredFeatures {
		if last := len(*list) - 1; q.Profile.Gates.NoBindMountOptions && (*list)[last].name == bindMountOptions {
			return (*list)[:last]
		}
		return *list
	}
	return nil
}

func filter(q *rule.Query, nodes bitset.Set) {
	for _, f := range needsOf(q) {
		declaring.In(q.Store).Get(f).Narrow(nodes)
	}
}

func explain(s *rule.Survey) {
	for _, f := range needsOf(s.Query) {
		s.RecordRejected(s.Candidates, declaring.In(s.Store).Get(f).Narrow, func() rule.Finding {
			return rule.Finding{
				Field: f.field, Reason: "node(s) didn't match Pod's required features",
				Needs: "the node feature " + f.name, Found: "that status.declaredFeatures lacks it",
			}
		})
	}
}
