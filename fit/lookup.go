package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/taint"
)

// Has reports whether an object of this type, namespace and name is stored. Of
// pods, only those that are bound and not finished are.
func (s *state) Has(object runtime.Object) bool {
	key, _, err := identify(object)
	if err != nil {
		return false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if key.kind == podKind {
		return s.index.FindPod(key.namespace, key.name) >= 0
	}
	return s.uids.Get(key) != nil
}

// SelectPods returns the pods of a namespace that a selector matches, on any known
// node, sorted by name. Each is a new object that has only its namespace, name,
// labels and spec.nodeName, which is enough for Delete.
func (s *state) SelectPods(namespace string, selector *metav1.LabelSelector) ([]*corev1.Pod, error) {
	compiled, err := match.Compile(selector)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	err = s.ask(&Pod{}, func(q *query) error {
		q.SelectPods(match.Term{Selector: compiled, Namespaces: []string{namespace}})
		for id := range q.Selected() {
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: q.Roster().Name(q.Host(id))}}
			pod.Namespace, pod.Name = q.PodName(id)
			pod.Labels = q.PodLabels().Labels(id)
			pods = append(pods, pod)
		}
		return nil
	})
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, err
}

// Tolerations returns a pod's tolerations as this cluster reads them: with the
// defaults of a manifest, and with Gt and Lt if those are on. A nil pod has none.
func (s *state) Tolerations(p *Pod) taint.Tolerations {
	switch {
	case p == nil:
		return taint.Tolerations{}
	case s.profile != nil && s.profile.comparisons:
		return p.comparing
	}
	return p.tolerations
}
