package affinity

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/topology"
)

// A Term is one term of inter-pod affinity or anti-affinity. The zero value
// matches no pod. It is immutable and safe for concurrent use.
type Term struct {
	term match.Term
}

// CompileTerm compiles a term of a pod in ownerNamespace, which is the term's
// scope unless it names another. It fails for a malformed selector. Like the
// scheduler it does not read matchLabelKeys: see MergeLabelKeys.
func CompileTerm(term corev1.PodAffinityTerm, ownerNamespace string) (Term, error) {
	t, err := match.CompileTerm(&term, ownerNamespace)
	return Term{t}, err
}

// MergeLabelKeys returns a copy of a term with its matchLabelKeys and
// mismatchLabelKeys written into its selector, as the API server does when it
// creates a pod. Use it for a template or manifest, and never for a stored pod.
func MergeLabelKeys(term corev1.PodAffinityTerm, ownerLabels map[string]string) corev1.PodAffinityTerm {
	merged := term.DeepCopy()
	admit.MergeTerm(merged, ownerLabels)
	return *merged
}

// Matches reports whether the term selects a pod. Only a namespaceSelector reads
// namespaceLabels.
func (t Term) Matches(namespace string, namespaceLabels, podLabels map[string]string) bool {
	return t.term.Selector.Matches(podLabels) && (t.term.Lists(namespace) || t.term.NamespaceSelector.Matches(namespaceLabels))
}

// InterPod is a pod as the InterPodAffinity plugin sees it: its own terms, and
// the labels that bound pods' terms select. The stored pod of the same namespace
// and name is not counted. Nil and the zero value have neither terms nor labels.
// It is immutable and safe for concurrent use.
type InterPod struct {
	pod   index.Meta
	terms interpod.Terms
}

var nobody InterPod

// CompileInterPod compiles a pod, and keeps no reference to it. It fails for a
// nil pod or a malformed selector, with which the scheduler finds no node.
func CompileInterPod(pod *corev1.Pod) (*InterPod, error) {
	if pod == nil {
		return nil, errors.New("the Pod is nil")
	}
	p := &InterPod{index.MetaOf(pod), interpod.Compile(pod.Spec.Affinity, pod.Namespace)}
	p.pod.Labels = match.NewLabels(pod.Labels)
	if err := p.terms.Err(); err != nil {
		return nil, p.pod.Wrap(err)
	}
	return p, nil
}

// Filter removes the nodes that fail the pod's required affinity or
// anti-affinity, or the required anti-affinity of a bound pod. A pod that matches
// its own affinity terms may start a series anywhere while no other pod does.
func (p *InterPod) Filter(x *topology.Index, nodes *topology.NodeSet) {
	p = cmp.Or(p, &nobody)
	opaque.Open(x).Narrow(&p.pod, opaque.Open(nodes), func(q *index.Query, nodes bitset.Set) {
		p.terms.FilterAffinity(q, nodes)
		p.terms.FilterAntiAffinity(q, nodes)
		interpod.FilterExisting(q, nodes)
	})
}

// Score adds the normalised InterPodAffinity score, times a weight, to the
// totals. hardWeight is the scheduler's hardPodAffinityWeight, by default 1.
func (p *InterPod) Score(x *topology.Index, nodes *topology.NodeSet, weight, hardWeight int32) {
	p = cmp.Or(p, &nobody)
	set := opaque.Open(nodes)
	opaque.Open(x).Narrow(&p.pod, set, func(q *index.Query, members bitset.Set) {
		q.Raw.Reset(members)
		p.terms.Score(q, int64(max(hardWeight, 0)))
		_ = q.Raw.AddTo(set, score.InterPodAffinity, int64(weight)) // always in range
	})
}
