// Package owners holds the kinds that select pods, Services and controllers, and
// deduces from them the selector of default spread constraints.
package owners

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
)

// Services is the kind, of which the selector is kept.
var Services = store.NewRecords(store.Namespaced, readService, indexService)

// Kinds lists the kinds that Selector reads.
var Kinds = []*store.Kind{&Services.Kind, &ReplicationControllers.Kind, &ReplicaSets.Kind, &StatefulSets.Kind}

func readService(service *corev1.Service, _ bool) (match.Selector, error) {
	return match.FromMap(service.Spec.Selector).Interned(), nil
}

// serviceIndex finds the Services that may select a pod.
var serviceIndex = store.NewTable((*labelindex.Selectors).Fork)

func indexService(s *store.Store, id int, key store.Key, _, now *match.Selector) {
	services := serviceIndex.Edit(s)
	if services.Delete(id); now != nil && len(now.Requirements()) > 0 {
		services.Add(id, *now, []string{key.Namespace})
	}
}

// Scratch is the memory of Selector. The zero value is ready, for one goroutine.
type Scratch struct {
	candidates   []int32
	requirements []match.Requirement
}

// Selector returns the default selector of a pod, valid until scratch is used
// again. If it has no requirements, the pod gets no default constraints. It mirrors
// upstream's helper.DefaultSelector.
func Selector(s *store.Store, scratch *Scratch, pod *index.Meta, controller *store.Controller) match.Selector {
	scratch.requirements = scratch.requirements[:0]
	scratch.candidates = serviceIndex.In(s).Candidates(scratch.candidates[:0], pod.Labels, pod.Namespace)
	for _, id := range scratch.candidates {
		if key, selector := Services.At(s, int(id)); key.Namespace == pod.Namespace && selector.MatchesLabels(pod.Labels) {
			scratch.merge(*selector, true)
		}
	}
	if kind := KindOf(controller); kind == ReplicaSets || kind == StatefulSets || kind == ReplicationControllers {
		if w := kind.Get(s, pod.Namespace, controller.Name); w != nil {
			scratch.merge(w.Selector, kind == ReplicationControllers)
		}
	}
	return match.All(scratch.requirements)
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
