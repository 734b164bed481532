package whatif

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// The functions of this file reach what a Simulation keeps and does not export.

// record returns the record of a controller, if it is stored.
func record(sim *fit.Simulation, kind *owners.Kind, namespace, name string) (w owners.Workload, ok bool) {
	opaque.Open(sim).Read(func(s *store.Store) {
		if found := kind.Get(s, namespace, name); found != nil {
			w, ok = *found, true
		}
	})
	return w, ok
}

// stored returns a new object with what is kept of a controller, or nil.
func stored(sim *fit.Simulation, kind *owners.Kind, namespace, name string) runtime.Object {
	w, ok := record(sim, kind, namespace, name)
	if !ok {
		return nil
	}
	object := w.Decode(kind)
	object.(metav1.Object).SetNamespace(namespace)
	return object
}

// storedNames returns the names, sorted, of the controllers of a kind and namespace
// that pass a test.
func storedNames(sim *fit.Simulation, kind *owners.Kind, namespace string, wanted func(*owners.Workload) bool) (names []string) {
	opaque.Open(sim).Read(func(s *store.Store) {
		for key, w := range kind.All(s) {
			if key.Namespace == namespace && wanted(w) {
				names = append(names, key.Name)
			}
		}
	})
	slices.Sort(names)
	return names
}

// eachSelected calls visit, under the read lock, for the bound pods that a selector
// matches.
func eachSelected(sim *fit.Simulation, namespace string, selector match.Selector, visit func(s *store.Store, id int)) {
	_ = opaque.Open(sim).Ask(&rule.Pod{}, func(q *rule.Query) error { // which refuses no empty pod
		q.SelectPods(match.Term{Selector: selector, Namespaces: []string{namespace}})
		for id := range q.Selected() {
			visit(q.Store, id)
		}
		return nil
	})
}

func memberAt(s *store.Store, id int) *member {
	m := &member{node: s.NodeOf(id), phase: ready, spec: s.Spec(id), controller: s.Controller(id), started: s.Started(id)}
	if m.Namespace, m.Name = s.PodName(id); s.Terminating(id) {
		m.phase = stopping
	} else if s.Unready(id) {
		m.phase = unready
	}
	return m
}

// storedMember returns a bound pod, or nil.
func storedMember(sim *fit.Simulation, name store.Key) (m *member) {
	opaque.Open(sim).Read(func(s *store.Store) {
		if id := s.FindPod(name.Namespace, name.Name); id >= 0 {
			m = memberAt(s, id)
		}
	})
	return m
}

// storedPods yields every bound pod, by namespace and name. It holds only one at a time.
func storedPods(sim *fit.Simulation) iter.Seq[*corev1.Pod] {
	var names []store.Key
	opaque.Open(sim).Read(func(s *store.Store) {
		for id := range s.Pods().All() {
			namespace, name := s.PodName(id)
			names = append(names, store.Key{Namespace: namespace, Name: name})
		}
	})
	slices.SortFunc(names, func(a, b store.Key) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return func(yield func(*corev1.Pod) bool) {
		for _, name := range names {
			if pod, _ := sim.Pod(name.Namespace, name.Name); !yield(pod) {
				return
			}
		}
	}
}

func terminatingPods(sim *fit.Simulation) (names []store.Key) {
	opaque.Open[engine.State](sim).Read(func(s *store.Store) {
		for id := range s.Pods().All() {
			if s.Terminating(id) {
				namespace, name := s.PodName(id)
				names = append(names, store.Key{Namespace: namespace, Name: name})
			}
		}
	})
	return names
}

// pendingPods returns the stored pods that have no node, sorted by name.
func pendingPods(sim *fit.Simulation) (pods []*corev1.Pod) {
	opaque.Open(sim).Read(func(s *store.Store) { pods = engine.PendingIn(s) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return pods
}

func pendingMember(sim *fit.Simulation, pod *corev1.Pod) *member {
	d := storedDesign(sim, pod)
	if isDaemon(pod) {
		d.node = pinnedNode(pod)
	}
	return &member{Key: d.key, design: d, spec: d.spec(), controller: store.FactsOf(pod).Controller, existed: true}
}

func isPending(sim *fit.Simulation, name store.Key) (pending bool) {
	opaque.Open(sim).Read(func(s *store.Store) { pending = s.Pending(name) != nil })
	return pending
}

// sourcesIn counts the pods of a namespace, bound or pending, by the source of their spec.
func sourcesIn(sim *fit.Simulation, namespace string, terminating bool) map[string]int {
	sources := map[string]int{}
	eachSelected(sim, namespace, match.All(nil), func(s *store.Store, id int) {
		if terminating || !s.Terminating(id) {
			sources[s.Spec(id).Source]++
		}
	})
	for key, pod := range storeOf(sim).AllPending {
		if key.Namespace == namespace {
			sources[pod.Source]++
		}
	}
	return sources
}

func deletePod(sim *fit.Simulation, name store.Key) error {
	return opaque.Open(sim).Write(func(s *store.Store) error {
		if id := s.FindPod(name.Namespace, name.Name); id >= 0 {
			volumes.Detach(s, id)
		}
		return engine.Forget(s, name)
	})
}

func markTerminating(sim *fit.Simulation, name store.Key) error {
	return opaque.Open(sim).Write(func(s *store.Store) error { return engine.Terminate(s, s.FindPod(name.Namespace, name.Name)) })
}

// protection returns the annotation that keeps autoscalers from removing a node, or "".
func protection(sim *fit.Simulation, node string) (annotation string) {
	opaque.Open(sim).Read(func(s *store.Store) { annotation = engine.Protection(s, s.FindNode(node)) })
	return annotation
}

func countNodes(sim *fit.Simulation) (n int) {
	opaque.Open(sim).Read(func(s *store.Store) { n = s.Nodes().Len() })
	return n
}

func isManifest(sim *fit.Simulation, object metav1.Object) bool {
	return opaque.Open(sim).Config().Origin.IsManifest(object)
}
