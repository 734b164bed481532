// Package admission holds the rule for a manifest that the cluster's admission
// plugins refuse or would change, and the kinds that those plugins read.
package admission

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// The kinds. No query reads Quotas, since one pod alone does not use them up.
var (
	LimitRanges     = store.NewLists(store.Namespaced, admit.LimitRange)
	PriorityClasses = store.NewLists(store.ClusterWide, func(c *schedulingv1.PriorityClass) *schedulingv1.PriorityClass {
		return (&schedulingv1.PriorityClass{ObjectMeta: nameOf(c), Value: c.Value, GlobalDefault: c.GlobalDefault, PreemptionPolicy: c.PreemptionPolicy}).DeepCopy()
	})
	RuntimeClasses = store.NewLists(store.ClusterWide, func(c *nodev1.RuntimeClass) *nodev1.RuntimeClass {
		return (&nodev1.RuntimeClass{ObjectMeta: nameOf(c), Overhead: c.Overhead, Scheduling: c.Scheduling}).DeepCopy()
	})
	Quotas = store.NewLists(store.Namespaced, func(q *corev1.ResourceQuota) *corev1.ResourceQuota {
		return (&corev1.ResourceQuota{ObjectMeta: nameOf(q), Spec: q.Spec, Status: corev1.ResourceQuotaStatus{Used: q.Status.Used}}).DeepCopy()
	})
)

func nameOf(object metav1.Object) metav1.ObjectMeta { return metav1.ObjectMeta{Name: object.GetName()} }

// Rule fails every node for a pod that is never created.
var Rule = rule.Rule{
	Name: "Admission", Mirrors: "limitranger.LimitRanger.Admit priority.Plugin.Admit runtimeclass.RuntimeClass.Admit", Data: &data,
	Kinds:   []*store.Kind{&LimitRanges.Kind, &PriorityClasses.Kind, &RuntimeClasses.Kind},
	Kubelet: true, Final: true,
	Reject: func(q *rule.Query) string { return Refusal(q.Pod) },
	Filter: filter, Explain: explain, Unchecked: unchecked, Reach: rule.Reaches(rule.Nowhere),
	// A class that is named and not found leaves the rule unchecked as it is.
	Without: func(q *rule.Query, kind string) rule.Loss {
		return rule.LossIf(q.Pod.Manifest && kind == "LimitRange", rule.Doubtful)
	},
}

// A verdict is that of the cluster that compiled a manifest.
type verdict struct {
	refusal string
	unsure  bool
}

var data = rule.Data{
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if p.Manifest && !p.Admitted {
			parts.Add(&p.Parts, admit.DemandOf(pod))
		}
		return nil
	},
}

// PolicyOf returns what admission reads for a namespace. It stays valid after the
// store has changed.
func PolicyOf(s *store.Store, namespace string) admit.Policy {
	return admit.Policy{LimitRanges: LimitRanges.In(s, namespace), PriorityClasses: PriorityClasses.In(s, ""), RuntimeClasses: RuntimeClasses.In(s, "")}
}

// Note records in a pod that is being compiled what admission has made of it.
func Note(p *rule.Pod, a admit.Admission) {
	if p.Admitted = true; a.Refusal != "" || a.Unsure {
		parts.Add(&p.Parts, &verdict{a.Refusal, a.Unsure})
	}
}

// Refuse makes a pod one that is not created.
func Refuse(p *rule.Pod, cause string) { Note(p, admit.Admission{Refusal: cause}) }

// Refusal returns why a pod is not created, or "".
func Refusal(p *rule.Pod) string {
	if !p.Admitted {
		return ""
	}
	return parts.Or(p.Parts, &accepted).refusal
}

var accepted verdict

func filter(q *rule.Query, nodes bitset.Set) {
	if Refusal(q.Pod) != "" {
		clear(nodes)
	}
}

func explain(s *rule.Survey) {
	s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filter(s.Query, nodes) }, func() rule.Finding {
		refusal := Refusal(s.Pod)
		return rule.Finding{
			Field: "spec", Reason: refusal, Needs: "to be allowed before it is scheduled", Found: "that " + refusal,
			Cause: func(rule.Subject) string { return refusal },
		}
	})
}

func unchecked(q *rule.Query) string {
	if !q.Pod.Manifest {
		return ""
	}
	if parts.Or(q.Pod.Parts, &accepted).unsure {
		return "the pod names a class of a kind that was not supplied, or its LimitRanges disagree"
	}
	if demand := parts.Get[admit.Demand](q.Pod.Parts); demand != nil && PolicyOf(q.Store, q.Pod.Namespace).Affects(demand) {
		return "admission may change or refuse this manifest; compile it with the cluster's Compile"
	}
	return ""
}
