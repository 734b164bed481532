package rules

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1conversion "k8s.io/kubernetes/pkg/apis/core/v1"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/taint"
	"github.com/podfit/podfit/topology"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// scheduler has only the filters that the public rules cover.
func scheduler(tb testing.TB) *oracle.Scheduler {
	s, err := oracle.New(oracle.Config{Profile: gen.Profile{Off: []string{"NodeUnschedulable", "NodePorts", "NodeResourcesFit", "NodeDeclaredFeatures"}}})
	require.NoError(tb, err)
	tb.Cleanup(s.Close)
	return s
}

func scoresOf(a oracle.Answer, p score.Plugin) map[string]int64 {
	scores := map[string]int64{}
	for node, all := range a.Scores {
		scores[node] = 0
		for _, s := range all.Scores {
			if s.Name == p.String() {
				scores[node] = s.Score
			}
		}
	}
	return scores
}

func indexRulesAsPlugins(upstream *oracle.Scheduler) func(*rapid.T) {
	return func(t *rapid.T) {
		var x topology.Index
		// The other kinds bring default spreading, volumes and nominations, which are fit's.
		objects := slices.DeleteFunc(gen.Cluster().Draw(t, "cluster"), func(object runtime.Object) bool {
			switch o := object.(type) {
			case *corev1.Node:
				require.NoError(t, x.SetNode(o))
			case *corev1.Pod:
				require.NoError(t, x.SetPod(o))
				return o.Spec.NodeName == ""
			case *corev1.Namespace:
				require.NoError(t, x.SetNamespace(o))
			default:
				return true
			}
			return false
		})
		require.NoError(t, upstream.Load(objects...))
		for range 16 {
			pod := gen.Pod().Draw(t, "pod")
			pod.Spec.Volumes = nil
			requireAnswer(t, &x, pod, upstream.Ask(pod))
		}
	}
}

func requireAnswer(t *rapid.T, x *topology.Index, pod *corev1.Pod, want oracle.Answer) {
	interPod, err := affinity.CompileInterPod(pod)
	if err != nil {
		require.Empty(t, want.Feasible)
		return
	}
	spread, err := topology.CompileSpread(pod)
	if err != nil {
		require.True(t, len(want.Feasible) == 0 || want.ScoreErr != nil)
		return
	}
	require.NoError(t, want.Err)
	required, tolerations := affinity.CompileRequired(&pod.Spec), taint.Compile(pod.Spec.Tolerations)
	in := topology.Inclusion{Affinity: new(topology.NodeSet), Taints: new(topology.NodeSet)}
	x.All(in.Affinity)
	x.All(in.Taints)
	required.Filter(x, in.Affinity)
	x.FilterTaints(in.Taints, tolerations)

	var nodes topology.NodeSet
	x.All(&nodes)
	required.Filter(x, &nodes)
	x.FilterTaints(&nodes, tolerations)
	spread.Filter(x, &nodes, in)
	interPod.Filter(x, &nodes)
	require.ElementsMatch(t, want.Feasible, slices.Collect(maps.Keys(maps.Collect(nodes.All()))))
	if nodes.Len() == 0 {
		return
	}

	weights := score.DefaultWeights()
	preferred, err := affinity.CompilePreferred(&pod.Spec)
	if err == nil {
		err = preferred.Score(x, &nodes, weights[score.NodeAffinity])
	}
	if err == nil {
		err = spread.Score(x, &nodes, in, weights[score.PodTopologySpread])
	}
	require.Equal(t, want.ScoreErr != nil, err != nil, "%v against %v", want.ScoreErr, err)
	if err != nil {
		return
	}
	interPod.Score(x, &nodes, weights[score.InterPodAffinity], 1)
	totals := map[string]int64{}
	for _, p := range []score.Plugin{score.NodeAffinity, score.PodTopologySpread, score.InterPodAffinity} {
		for node, s := range scoresOf(want, p) {
			totals[node] += s
		}
	}
	require.Equal(t, totals, maps.Collect(nodes.All()))
}

func TestIndexRulesAgreeWithThePlugins(t *testing.T) {
	rapid.Check(t, indexRulesAsPlugins(scheduler(t)))
}

func FuzzIndexRules(f *testing.F) { gen.Fuzz(f, indexRulesAsPlugins(scheduler(f))) }

func TestResourceScoresAgreeWithThePlugins(t *testing.T) {
	upstream := scheduler(t)
	list := func(cpu, memory int64) corev1.ResourceList {
		return corev1.ResourceList{"cpu": *resource.NewMilliQuantity(cpu, resource.DecimalSI), "memory": *resource.NewQuantity(memory, resource.BinarySI)}
	}
	pod := func(node string, cpu, memory int64) *corev1.Pod {
		return &corev1.Pod{Name: "p" + node, UID: "p", Spec: corev1.PodSpec{
			NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list(cpu, memory)}}},
		}}
	}
	resources := rapid.Custom(func(t *rapid.T) score.Resource {
		most := rapid.SampledFrom([]int64{4, 100, 64_000, 1 << 50}).Draw(t, "most")
		return score.Resource{
			Allocatable: most - rapid.Int64Range(0, most).Draw(t, "less"),
			Used:        rapid.Int64Range(0, most).Draw(t, "used"), Request: rapid.Int64Range(0, most/2).Draw(t, "request"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 8 {
			cpu, memory := resources.Draw(t, "cpu"), resources.Draw(t, "memory")
			node := &corev1.Node{Name: "n", Status: corev1.NodeStatus{Allocatable: list(cpu.Allocatable, memory.Allocatable)}}
			require.NoError(t, upstream.Load(node, pod("n", cpu.Used, memory.Used)))
			want := upstream.Ask(pod("", cpu.Request, memory.Request))
			require.Equal(t, scoresOf(want, score.NodeResourcesFit), map[string]int64{"n": score.LeastAllocated(cpu, memory)})
			require.Equal(t, scoresOf(want, score.NodeResourcesBalancedAllocation), map[string]int64{"n": score.BalancedAllocation(cpu, memory)})
		}
	})
}

// created returns the term as the API server stores it in a new pod.
func created(t *rapid.T, term corev1.PodAffinityTerm, labels map[string]string) (stored corev1.PodAffinityTerm) {
	terms := make([]core.PodAffinityTerm, 1)
	require.NoError(t, corev1conversion.Convert_v1_PodAffinityTerm_To_core_PodAffinityTerm(term.DeepCopy(), &terms[0], nil))
	podregistry.Strategy.PrepareForCreate(context.Background(), &core.Pod{
		Labels: labels,
		Spec:   core.PodSpec{Affinity: &core.Affinity{PodAffinity: &core.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}},
	})
	require.NoError(t, corev1conversion.Convert_core_PodAffinityTerm_To_v1_PodAffinityTerm(&terms[0], &stored, nil))
	return stored
}

func TestTermsAgreeWithUpstream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owner, source := gen.Pod().Draw(t, "owner"), gen.PodAffinityTerm().Draw(t, "term")
		keys := rapid.SliceOfN(rapid.SampledFrom([]string{"app", "tier", "absent"}), 0, 2)
		source.MatchLabelKeys, source.MismatchLabelKeys = keys.Draw(t, "match"), keys.Draw(t, "mismatch")
		stored, merged := created(t, source, owner.Labels), affinity.MergeLabelKeys(source, owner.Labels)
		require.True(t, equality.Semantic.DeepEqual(stored, merged), "%v against %v", stored, merged)

		for _, source := range []corev1.PodAffinityTerm{source, merged} {
			want, wantErr := fwk.GetAffinityTerms(owner, []corev1.PodAffinityTerm{source})
			term, err := affinity.CompileTerm(source, owner.Namespace)
			require.Equal(t, wantErr != nil, err != nil)
			for i := 0; i < 8 && err == nil; i++ {
				pod, namespace := gen.Pod().Draw(t, "pod"), gen.Labels().Draw(t, "namespace")
				require.Equal(t, want[0].Matches(pod, namespace), term.Matches(pod.Namespace, namespace, pod.Labels))
			}
		}
	})
}
