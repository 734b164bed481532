// Package owners deduces the selector of default spread constraints from the
// Services and the controller of a pod.
package owners

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
)

// The kinds of owner.
const (
	Service               = "Service"
	ReplicationController = "ReplicationController"
	ReplicaSet            = "ReplicaSet"
	StatefulSet           = "StatefulSet"
)

// A Key names an owner. It is a plain value, and the zero value names none.
type Key struct{ Kind, Namespace, Name string }

// ControllerOf returns the pod's controller, if it is of a kind that counts.
func ControllerOf(pod *corev1.Pod) Key {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		return Key{}
	}
	var want schema.GroupVersion
	switch ref.Kind {
	case ReplicationController:
		want = corev1.SchemeGroupVersion
	case ReplicaSet, StatefulSet:
		want = schema.GroupVersion{Group: "apps", Version: "v1"}
	default:
		return Key{}
	}
	if got, err := schema.ParseGroupVersion(ref.APIVersion); err != nil || got != want {
		return Key{}
	}
	return Key{ref.Kind, pod.Namespace, ref.Name}
}

// A Table holds the owners' selectors. The zero value is empty. It is safe for
// concurrent reads; Fork counts as a write.
type Table struct {
	owners   cow.Table[Key, match.Selector]
	services labelindex.Selectors
}

// Fork returns an independent copy.
func (t *Table) Fork() Table { return Table{t.owners.Fork(), t.services.Fork()} }

// Get returns the selector of an owner for reading, or nil.
func (t *Table) Get(key Key) *match.Selector { return t.owners.Get(key) }

// Put keeps the selector of an owner, or with nil forgets it.
func (t *Table) Put(key Key, selector *match.Selector) {
	id, _ := t.owners.Intern(key)
	t.services.Delete(id)
	if selector == nil {
		t.owners.Delete(id)
		return
	}
	*t.owners.Edit(id) = *selector
	if key.Kind == Service && len(selector.Requirements()) > 0 {
		t.services.Add(id, *selector, []string{key.Namespace})
	}
}

// Scratch is the memory of Selector. The zero value is ready, for one goroutine.
type Scratch struct {
	candidates   []int32
	requirements []match.Requirement
}

// Selector returns the default selector of a pod, valid until s is used again.
// If it has no requirements, the pod gets no default constraints.
func (t *Table) Selector(s *Scratch, namespace string, labels match.Labels, controller Key) match.Selector {
	s.requirements = s.requirements[:0]
	s.candidates = t.services.Candidates(s.candidates[:0], labels, namespace)
	for _, id := range s.candidates {
		if selector := t.owners.At(int(id)); t.owners.Key(int(id)).Namespace == namespace && selector.MatchesLabels(labels) {
			s.merge(*selector, true)
		}
	}
	if controller.Kind != "" {
		if selector := t.owners.Get(controller); selector != nil {
			s.merge(*selector, controller.Kind == ReplicationController)
		}
	}
	return match.All(s.requirements)
}

// merge adds a selector. A plain map overwrites the keys that it has.
func (s *Scratch) merge(selector match.Selector, plainMap bool) {
	for _, r := range selector.Requirements() {
		at := slices.IndexFunc(s.requirements, func(have match.Requirement) bool { return have.Key == r.Key })
		switch {
		case at >= 0 && plainMap:
			s.requirements[at] = r
		case at < 0 || !repeats(&r, &s.requirements[at]):
			s.requirements = append(s.requirements, r)
		}
	}
}

// repeats reports whether two requirements of label selectors, on one key, say the same.
func repeats(a, b *match.Requirement) bool {
	return a.Mode == b.Mode && a.Absent == b.Absent && slices.Equal(a.Values, b.Values)
}
