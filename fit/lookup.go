package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/taint"
)

// Pod returns a new object with what placement and eviction read of a bound pod: its
// labels, controller, priority, requests, rules, volumes, start time and readiness.
// It compiles, and can be edited and Set. One that was stored without a UID gets a
// stand-in, so that it is taken as stored.
//
// The function [Compile] keeps no spec. So a pod that was placed from it comes back
// with a reference in place of one, which the methods Compile and Set follow for as
// long as the pod is stored. Editing that spec is an error.
func (s *state) Pod(namespace, name string) (pod *corev1.Pod, ok bool) {
	s.engine().Read(func(st *store.Store) {
		if id := st.FindPod(namespace, name); id >= 0 {
			pod = engine.PodIn(st, id)
		}
	})
	return pod, pod != nil
}

// Pods returns the pods that are bound to a node, sorted, even if the node
// itself is unknown.
func (s *state) Pods(node string) (pods []types.NamespacedName) {
	s.engine().Read(func(st *store.Store) {
		slot := st.FindSlot(node)
		if slot < 0 {
			return
		}
		for id := range st.PodsOn(slot).All() {
			namespace, name := st.PodName(id)
			pods = append(pods, types.NamespacedName{Namespace: namespace, Name: name})
		}
	})
	slices.SortFunc(pods, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// SelectPods returns the pods of a namespace that a selector matches, on any known
// node, sorted by name. Each is a new object, as Pod returns it.
func (s *state) SelectPods(namespace string, selector *metav1.LabelSelector) (pods []*corev1.Pod, err error) {
	compiled, err := match.Compile(selector)
	if err != nil {
		return nil, err
	}
	err = s.engine().Ask(&rule.Pod{}, func(q *rule.Query) error {
		q.SelectPods(match.Term{Selector: compiled, Namespaces: []string{namespace}})
		for id := range q.Selected() {
			pods = append(pods, engine.PodIn(q.Store, id))
		}
		return nil
	})
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, err
}

// Tolerations returns a pod's tolerations as this cluster reads them: with the
// defaults of a manifest, and with Gt and Lt if those are on. A nil pod has none.
func (s *state) Tolerations(p *Pod) taint.Tolerations {
	if p == nil {
		return taint.Tolerations{}
	}
	return taints.Of(&s.engine().Config().Profile, p.compiled())
}
