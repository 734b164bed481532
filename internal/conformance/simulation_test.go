package conformance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

const replicaPrefix = "replica-#"

// store is the objects that a Cluster or Simulation should hold, by kind and name.
type store map[string]runtime.Object

func metaOf(object runtime.Object) metav1.Object { return object.(metav1.Object) }

func keyOf(object runtime.Object) string {
	return fmt.Sprintf("%T %s/%s", object, metaOf(object).GetNamespace(), metaOf(object).GetName())
}

func (s store) objects() []runtime.Object {
	var objects []runtime.Object
	for _, key := range slices.Sorted(maps.Keys(s)) {
		objects = append(objects, s[key])
	}
	return objects
}

// view is a Cluster or Simulation beside its store.
type view struct {
	target interface {
		answer.Querier
		Set(runtime.Object) error
		Delete(runtime.Object) error
	}
	store store
}

func (v *view) set(t *rapid.T) {
	object := gen.Object().Draw(t, "object")
	require.NoError(t, v.target.Set(object))
	v.store[keyOf(object)] = object
}

func (v *view) delete(t *rapid.T) {
	object := gen.Object().Draw(t, "object")
	require.NoError(t, v.target.Delete(object))
	if stored, ok := v.store[keyOf(object)]; ok && metaOf(stored).GetUID() == metaOf(object).GetUID() {
		delete(v.store, keyOf(object))
	}
}

// check compares the view with a scheduler that has seen only the present objects.
func (v *view) check(t *rapid.T, profile gen.Profile) {
	s := scenario{profile: profile, objects: v.store.objects()}
	for range 3 {
		s.pods = append(s.pods, gen.Pod().Draw(t, "pod"))
	}
	// A replica has a name in the store only, so it cannot be asked about.
	stored := slices.DeleteFunc(podsIn(s.objects), func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, replicaPrefix) })
	if len(stored) > 0 {
		s.pods = append(s.pods, rapid.SampledFrom(stored).Draw(t, "running"))
	}
	answers, err := s.answers()
	require.NoError(t, err)
	if pod, err := s.verify(v.target, answers); err != nil {
		s.requireAgreement(t)
		t.Fatalf("a fresh load agrees about %s, but after these changes: %v", keyOf(pod), err)
	}
}

type savepoint struct {
	checkpoint fit.Checkpoint
	store      store
	replicas   int
}

// whatIf is a Simulation and the Cluster that it was taken from, both changing.
type whatIf struct {
	simulation *fit.Simulation
	profile    gen.Profile
	live, fork view
	saved      []savepoint
	replicas   int
}

// place binds a pod that may be new, stored already, or a nameless replica.
func (w *whatIf) place(t *rapid.T) {
	pod := rapid.OneOf(gen.Pod(), gen.BoundPod()).Draw(t, "pod")
	pod.Status.Phase = corev1.PodRunning
	if rapid.Bool().Draw(t, "nameless") {
		pod.Name = ""
	}
	compiled, err := fit.Compile(pod)
	require.NoError(t, err)
	for range rapid.IntRange(1, 3).Draw(t, "times") {
		bound := pod.DeepCopy()
		bound.Spec.NodeName = gen.NodeName().Draw(t, "node")
		err := w.simulation.Place(compiled, bound.Spec.NodeName)
		if w.fork.store[keyOf(&corev1.Node{Name: bound.Spec.NodeName})] == nil {
			require.ErrorIs(t, err, fit.ErrUnknownNode)
			continue
		}
		require.NoError(t, err)
		w.bind(t, bound)
		if bound.Name == "" {
			w.replicas++
			bound.Name = fmt.Sprintf("%s%d", replicaPrefix, w.replicas)
			bound.UID = types.UID(bound.Name)
		}
		w.fork.store[keyOf(bound)] = bound
	}
}

// bind does to the store what the scheduler and the API server do besides binding.
func (w *whatIf) bind(t *rapid.T, pod *corev1.Pod) {
	answer.CopyTopology(pod, w.fork.store[keyOf(&corev1.Node{Name: pod.Spec.NodeName})].(*corev1.Node))
	upstream, err := newScheduler(w.profile, w.fork.store.objects())
	require.NoError(t, err)
	defer upstream.Close()
	reserved, err := upstream.Reserved(pod, pod.Spec.NodeName)
	require.NoError(t, err)
	for _, object := range reserved {
		w.fork.store[keyOf(object)] = object
	}
}

func (w *whatIf) checkpoint(*rapid.T) {
	w.saved = append(w.saved, savepoint{w.simulation.Checkpoint(), maps.Clone(w.fork.store), w.replicas})
}

func (w *whatIf) rollback(t *rapid.T) {
	if len(w.saved) == 0 {
		t.Skip("no checkpoint")
	}
	i := rapid.IntRange(0, len(w.saved)-1).Draw(t, "checkpoint")
	require.NoError(t, w.simulation.Rollback(w.saved[i].checkpoint))
	w.fork.store, w.replicas, w.saved = maps.Clone(w.saved[i].store), w.saved[i].replicas, w.saved[:i+1]
}

func TestSimulationsAgreeWithAFreshScheduler(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profile, objects := gen.Profiles().Draw(t, "profile"), gen.Cluster().Draw(t, "cluster")
		cluster, err := answer.Load(profile, objects)
		require.NoError(t, err)
		w := whatIf{profile: profile, simulation: cluster.Simulate(), live: view{cluster, store{}}}
		for _, object := range objects {
			w.live.store[keyOf(object)] = object
		}
		w.fork = view{w.simulation, maps.Clone(w.live.store)}
		t.Repeat(map[string]func(*rapid.T){
			"set":         w.fork.set,
			"delete":      w.fork.delete,
			"place":       w.place,
			"checkpoint":  w.checkpoint,
			"rollback":    w.rollback,
			"live set":    w.live.set,
			"live delete": w.live.delete,
			"query":       func(t *rapid.T) { w.fork.check(t, profile) },
		})
		w.fork.check(t, profile)
		w.live.check(t, profile)
	})
}
