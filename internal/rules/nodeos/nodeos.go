// Package nodeos holds the kubelet's check of the operating system of a pod that
// names its node.
package nodeos

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

// Rule fails a node of another operating system than the pod's. A node has its
// kubelet's in a label, and one without that label passes.
var Rule = rule.Rule{
	Name: "OS", Mirrors: "lifecycle.predicateAdmitHandler.Admit", Data: &data,
	Kubelet: true, Filter: filter, Explain: explain, Reach: rule.Reaches(rule.Nowhere),
}

// A demand is a field of the pod that names an operating system.
type demand struct{ field, system string }

type demands []demand

var data = rule.Data{
	Optional: true,
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if p.Pinned == "" {
			return nil
		}
		var list demands
		if system, ok := pod.Labels[corev1.LabelOSStable]; ok {
			list = append(list, demand{"metadata.labels[" + corev1.LabelOSStable + "]", system})
		}
		if pod.Spec.OS != nil {
			list = append(list, demand{"spec.os.name", string(pod.Spec.OS.Name)})
		}
		if list != nil {
			parts.Add(&p.Parts, &list)
		}
		return nil
	},
}

// of returns the demands of a pod, for as long as it names its node.
func of(p *rule.Pod) demands {
	if p.Pinned == "" {
		return nil
	}
	return *parts.Or(p.Parts, &none)
}

var none demands

func filter(q *rule.Query, nodes bitset.Set) {
	for _, d := range of(q.Pod) {
		d.filter(q, nodes)
	}
}

func (d demand) filter(q *rule.Query, nodes bitset.Set) {
	systems := q.Key(corev1.LabelOSStable)
	for slot := range nodes.All() { // at most the one that is named
		if systems.Objects().Has(slot) && !systems.With(d.system).Has(slot) {
			nodes.Remove(slot)
		}
	}
}

func explain(s *rule.Survey) {
	for _, d := range of(s.Pod) {
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { d.filter(s.Query, nodes) }, func() rule.Finding {
			return rule.Finding{
				Field: d.field, Reason: "node(s) run another operating system",
				Needs: "a " + d.system + " node", Found: "another operating system, so the kubelet refuses the pod",
			}
		})
	}
}
