package whatif_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	clusters "github.com/podfit/podfit/internal/testing/workload"
)

// rankEach is what a series must equal: a Rank and a Place for each replica.
func rankEach(sim *fit.Simulation, pod *corev1.Pod, n int, keep func(string) bool) (nodes []string, err error) {
	nameless := *pod
	nameless.Name = ""
	compiled, err := sim.Compile(&nameless)
	var result fit.Result
	for err == nil && len(nodes) < n {
		if err = sim.Filter(compiled, &result); err != nil {
			break
		}
		if keep != nil {
			result.Keep(keep)
		}
		if err = sim.Score(compiled, &result); result.Len() == 0 {
			break
		}
		node, _ := result.Best()
		nodes, err = append(nodes, node), whatif.PlacePod(sim, compiled, node)
	}
	return nodes, err
}

// asSeries grows a pod, checks the nodes, and reports whether a series chose most.
func asSeries(t require.TestingT, cluster *fit.Cluster, pod *corev1.Pod, n int, keep func(string) bool) (followed bool) {
	asked := 0 // about each feasible node for each Rank, but only once for a series
	planner := whatif.Planner{Destinations: func(node string) bool { asked++; return keep(node) }}
	plan, err := planner.Grow(context.Background(), cluster.Simulate(), pod, n)
	want, wantErr := rankEach(cluster.Simulate(), pod, n, keep)
	if err != nil {
		require.Error(t, wantErr, err)
		return false
	}
	require.Equal(t, want, nodesOf(plan))
	return len(want) > 3 && asked <= 3*len(cluster.Nodes())
}

// aboutItself gives a pod rules that select its own replicas, as most real ones do.
func aboutItself(t *rapid.T, pod *corev1.Pod) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", "web")
	own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	if rapid.IntRange(0, 19).Draw(t, "by zone") == 7 { // a label that pods get from their nodes
		own.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"a"}}}
	}
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
	pod.Spec.NodeSelector, pod.Spec.TopologySpreadConstraints = nil, nil
	near, far := pod.Spec.Affinity.PodAffinity, pod.Spec.Affinity.PodAntiAffinity
	if rapid.Bool().Draw(t, "prefers nodes") {
		pod.Spec.Affinity.NodeAffinity = gen.NodeAffinity().Draw(t, "node affinity")
	}
	for range rapid.IntRange(0, 4).Draw(t, "rules") {
		term, constraint := gen.PodAffinityTerm().Draw(t, "term"), gen.SpreadConstraint().Draw(t, "spread")
		term.LabelSelector, constraint.LabelSelector = own, own
		weighted := corev1.WeightedPodAffinityTerm{Weight: rapid.Int32Range(1, 100).Draw(t, "weight"), PodAffinityTerm: term}
		switch rapid.IntRange(0, 7).Draw(t, "rule") {
		case 0:
			near.PreferredDuringSchedulingIgnoredDuringExecution = append(near.PreferredDuringSchedulingIgnoredDuringExecution, weighted)
		case 1:
			far.PreferredDuringSchedulingIgnoredDuringExecution = append(far.PreferredDuringSchedulingIgnoredDuringExecution, weighted)
		case 2:
			near.RequiredDuringSchedulingIgnoredDuringExecution = append(near.RequiredDuringSchedulingIgnoredDuringExecution, term)
		case 3:
			far.RequiredDuringSchedulingIgnoredDuringExecution = append(far.RequiredDuringSchedulingIgnoredDuringExecution, term)
		default:
			pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
		}
	}
}

// enlarge gives nodes room for a series.
func enlarge(t *rapid.T, objects []runtime.Object) {
	for _, object := range objects {
		if node, ok := object.(*corev1.Node); ok && node.Status.Allocatable != nil && rapid.IntRange(0, 9).Draw(t, "enlarged") < 8 {
			node.Status.Allocatable[corev1.ResourceCPU] = *resource.NewQuantity(rapid.Int64Range(8, 64).Draw(t, "cpu"), resource.DecimalSI)
			node.Status.Allocatable[corev1.ResourceMemory] = *resource.NewQuantity(rapid.Int64Range(16, 128).Draw(t, "memory")<<30, resource.BinarySI)
			node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(rapid.Int64Range(5, 30).Draw(t, "pods"), resource.DecimalSI)
		}
	}
}

func seriesEqualsRank(t *rapid.T) (followed bool) {
	objects, subject := gen.Cluster().Draw(t, "cluster"), gen.Pod().Draw(t, "pod")
	enlarge(t, objects)
	subject.Spec.NodeName, subject.DeletionTimestamp, subject.Status = "", nil, corev1.PodStatus{}
	// Grow takes a stored pod's ephemeral volumes for new ones.
	subject.Spec.Volumes = slices.DeleteFunc(subject.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	if rapid.IntRange(0, 3).Draw(t, "about itself") < 3 {
		aboutItself(t, subject)
	}
	cluster, err := answer.Load(gen.Profiles().Draw(t, "profile"), objects)
	require.NoError(t, err)
	if rapid.IntRange(0, 3).Draw(t, "configured") == 3 {
		_ = cluster.Configure(fit.WithConfig([]byte(gen.Config().Draw(t, "config")))) // one that is refused changes nothing
	}
	barred := gen.NodeName().Draw(t, "barred")
	return asSeries(t, cluster, subject, 60, func(node string) bool { return node != barred })
}

func TestSeriesEqualsRank(t *testing.T) {
	followed, all := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			if all++; seriesEqualsRank(t) {
				followed++
			}
		}
	})
	require.Greater(t, followed, all/6)
}

func FuzzSeriesEqualsRank(f *testing.F) { gen.Fuzz(f, func(t *rapid.T) { seriesEqualsRank(t) }) }

func generated(config clusters.Config) (*clusters.Cluster, *fit.Cluster) {
	source, cluster := clusters.New(config), new(fit.Cluster)
	for object := range source.Objects() {
		must(0, cluster.Set(object))
	}
	return source, cluster
}

func TestEverydayShapesAreSeries(t *testing.T) {
	for _, mix := range []clusters.Mix{clusters.Heavy, clusters.DefaultSpreading} {
		source, cluster := generated(clusters.Config{Seed: 1, Nodes: 200, Mix: mix})
		for _, shape := range clusters.Shapes() {
			t.Run(fmt.Sprint(mix, "/", shape), func(t *testing.T) {
				followed := 0
				for i := range 4 {
					if asSeries(t, cluster, source.Incoming(shape, i), 1000, func(string) bool { return true }) {
						followed++
					}
				}
				require.True(t, followed > 0 || shape == clusters.Wide, "only a wide rule tells so few nodes all apart")
			})
		}
	}
}

// A Rank visits each replica so far, so their number must not grow with the replicas.
func TestReplicasThatAttractEachOtherTakeFewRanks(t *testing.T) {
	var documents []string
	for i := range 20 {
		documents = append(documents, node(fmt.Sprint("a", i), ""))
	}
	base, _ := simulate(documents...)
	object := parse(workload("Deployment", "web", "", affinity("podAffinity", corev1.LabelTopologyZone)))[0]
	for _, n := range []int{200, 2000} {
		asked := 0 // about each node for each Rank
		plan := must(whatif.Planner{Destinations: func(string) bool { asked++; return true }}.Grow(t.Context(), base.Simulate(), object, n))
		require.Len(t, plan.Placed, n)
		require.Equal(t, 2*len(documents), asked, "one Rank, and the start of a series")
	}
}
