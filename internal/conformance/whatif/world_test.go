package whatif

import (
	"flag"
	"log"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

var scheduler *oracle.Scheduler

// TestMain seeds the property tests, unless the command line gives a seed.
func TestMain(m *testing.M) {
	err := flag.Set("rapid.seed", "1")
	if err == nil {
		scheduler, err = oracle.New(oracle.Config{Ordered: true})
	}
	if err != nil {
		log.Fatal(err)
	}
	defer scheduler.Close()
	m.Run()
}

// A world is the objects that the real scheduler is to see.
type world []runtime.Object

func all[T runtime.Object](w world) (list []T) {
	for _, object := range w {
		if o, ok := object.(T); ok {
			list = append(list, o)
		}
	}
	return list
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func static(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" || owner != nil && owner.Kind == "Node"
}

func (w world) simulate(t require.TestingT) *fit.Simulation {
	cluster, err := answer.Load(gen.Profile{}, w)
	require.NoError(t, err)
	return cluster.Simulate()
}

func (w world) without(object runtime.Object) world {
	return slices.DeleteFunc(slices.Clone(w), func(o runtime.Object) bool { return o == object })
}

func (w world) with(objects ...runtime.Object) world { return append(slices.Clip(w), objects...) }

func (w world) bind(pod *corev1.Pod, node string) world {
	bound := pod.DeepCopy()
	bound.Spec.NodeName, bound.Status = node, corev1.PodStatus{}
	for _, n := range all[*corev1.Node](w) {
		if n.Name == node {
			answer.CopyTopology(bound, n)
		}
	}
	return w.with(bound)
}

// best returns the scheduler's best-scored nodes, passing over some.
func (w world) best(t require.TestingT, pod *corev1.Pod, except ...string) (nodes []string) {
	require.NoError(t, scheduler.Load(w...))
	a := scheduler.Ask(pod)
	if a.Err != nil || a.ScoreErr != nil && len(a.Feasible) > 1 {
		return nil
	}
	totals := map[string]int64{}
	for _, node := range a.Feasible {
		if !slices.Contains(except, node) {
			totals[node] = a.Scores[node].TotalScore
		}
	}
	for node, total := range totals {
		if total == slices.Max(slices.Collect(maps.Values(totals))) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// replacement is the pod that a controller creates for an evicted one. Its
// ephemeral claims would be new, and could be anywhere.
func replacement(pod *corev1.Pod) *corev1.Pod {
	fresh := pod.DeepCopy()
	fresh.Spec.NodeName, fresh.DeletionTimestamp, fresh.Status = "", nil, corev1.PodStatus{}
	fresh.Spec.Volumes = slices.DeleteFunc(fresh.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	return fresh
}

func named(pod *corev1.Pod, name string) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Name, pod.UID = name, types.UID(name)
	return pod
}

// A census fails a test whose draws never reach some outcome.
type census map[string]int

func (c census) require(t *testing.T, outcomes ...string) {
	t.Log(map[string]int(c))
	for _, outcome := range outcomes {
		require.Positive(t, c[outcome], outcome)
	}
}
