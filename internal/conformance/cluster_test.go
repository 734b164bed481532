package conformance

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

// podsPerCluster spreads the cost of building a scheduler over many questions.
const podsPerCluster = 32

func TestClustersAgreeWithTheScheduler(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scenarios(podsPerCluster).Draw(t, "scenario").requireAgreement(t)
	})
}

func FuzzClustersAgreeWithTheScheduler(f *testing.F) {
	gen.Fuzz(f, func(t *rapid.T) {
		scenarios(4).Draw(t, "scenario").requireAgreement(t)
	})
}

// Upstream can turn off only whole plugins. Turning off one of a plugin's rules
// must take just that rule out of the scheduler's verdicts.
func TestRulesTurnOffOneByOne(t *testing.T) {
	rules := []fit.Rules{fit.AddedAffinity, fit.NodeAffinity, fit.PodAffinity, fit.PodAntiAffinity, fit.ExistingAntiAffinity}
	rapid.Check(t, func(t *rapid.T) {
		s := scenarios(4).Draw(t, "scenario")
		s.profile.Off = nil
		answers, err := s.answers()
		require.NoError(t, err)
		off := rapid.SampledFrom(rules).Draw(t, "rule")
		cluster, err := answer.Load(s.profile, s.objects, fit.WithoutRules(off))
		require.NoError(t, err)
		for i, want := range answers {
			if want.FilterError || want.Undecided.Rules != 0 {
				continue
			}
			pod, err := fit.Compile(s.pods[i])
			require.NoError(t, err)
			for _, node := range want.Nodes {
				verdict, err := cluster.Check(pod, node.Name)
				require.NoError(t, err)
				require.Equal(t, node.Failed.Rules&^off, verdict.Failed, "pod %d on %s", i, node.Name)
			}
		}
	})
}

func TestScoringAfterKeepAgreesWithTheScheduler(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := scenarios(0).Draw(t, "scenario")
		upstream, err := newScheduler(s.profile, s.objects)
		require.NoError(t, err)
		defer upstream.Close()
		cluster, err := answer.Load(s.profile, s.objects)
		require.NoError(t, err)
		var result fit.Result
		for range 8 {
			pod, dropped := gen.Pod().Draw(t, "pod"), rapid.SliceOfN(gen.NodeName(), 1, 4).Draw(t, "dropped")
			keep := func(node string) bool { return !slices.Contains(dropped, node) }
			said := upstream.AskAmong(pod, keep)
			if said.Err != nil || said.ScoreErr != nil {
				continue
			}
			want := map[string]int64{}
			for node, scores := range said.Scores {
				want[node] = scores.TotalScore
			}
			compiled, err := fit.Compile(pod)
			require.NoError(t, err)
			require.NoError(t, cluster.Filter(compiled, &result))
			result.Keep(keep)
			require.NoError(t, cluster.Score(compiled, &result))
			require.Equal(t, want, maps.Collect(result.All()))
		}
	})
}

// The answers come from running the framework's stages one by one. A whole cycle must bear them out.
func TestAnswersAreThoseOfAWholeCycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := scenarios(0).Draw(t, "scenario")
		upstream, err := newScheduler(s.profile, s.objects)
		require.NoError(t, err)
		defer upstream.Close()
		for range 8 {
			pod := gen.Pod().Draw(t, "pod")
			want, err := upstream.answer(pod)
			require.NoError(t, err)
			totals := want.Totals()
			chosen, err := upstream.SchedulePod(pod)
			if want.Nominated != "" {
				require.NoError(t, err)
				require.Equal(t, want.Nominated, chosen.SuggestedHost)
				continue
			}
			if want.NodeError && pod.Status.NominatedNodeName != "" {
				continue // the cycle may end before it reaches the node
			}
			if want.Aborts() || len(totals) == 0 {
				require.Error(t, err)
				continue
			}
			require.NoError(t, err)
			require.Len(t, totals, chosen.FeasibleNodes)
			require.Contains(t, totals, chosen.SuggestedHost)
			require.Equal(t, slices.Max(slices.Collect(maps.Values(totals))), totals[chosen.SuggestedHost])
		}
	})
}

// This keeps the answers stored beside the cases honest when Kubernetes moves on.
func TestCasesAgreeWithTheScheduler(t *testing.T) {
	paths, err := filepath.Glob("../../fit/testdata/cases/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var s scenario
			require.NoError(t, manifest.Reader{}.ReadPaths([]string{path}, func(object runtime.Object) error {
				s.objects = append(s.objects, object)
				return nil
			}))
			s.pods = podsIn(s.objects)
			s.requireAgreement(t)
		})
	}
}

// The index changes its representation as sets grow, which small clusters never make it do.
func TestLargeClustersAgreeWithTheScheduler(t *testing.T) {
	for _, nodes := range []int{63, 64, 65, 129, 500} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			for seed := range 3 {
				largeScenarios(nodes).Example(nodes + seed).requireAgreement(t)
			}
		})
	}
}

func largeScenarios(nodes int) *rapid.Generator[scenario] {
	return rapid.Custom(func(t *rapid.T) scenario {
		s := scenarios(podsPerCluster).Draw(t, "scenario")
		have := 0
		for _, object := range s.objects {
			if _, ok := object.(*corev1.Node); ok {
				have++
			}
		}
		for i := have; i < nodes; i++ {
			node := gen.Node().Draw(t, "node")
			name := fmt.Sprintf("n%d", i)
			if node.Labels[corev1.LabelHostname] == node.Name {
				node.Labels[corev1.LabelHostname] = name
			}
			node.Name = name
			s.objects = append(s.objects, node)
			for j := range i % 5 {
				pod := gen.BoundPod().Draw(t, "pod")
				pod.Name, pod.Spec.NodeName = fmt.Sprintf("%s-%d", name, j), name
				pod.UID = types.UID(pod.Name)
				if pod.Status.StartTime != nil {
					pod.Status.StartTime.Time = pod.Status.StartTime.Add(time.Duration(i*5+j) * time.Second)
				}
				repelFromHostOnly(pod)
				s.objects = append(s.objects, pod)
			}
		}
		return s
	})
}

// Among hundreds of pods, some would otherwise keep every other pod out of every zone.
func repelFromHostOnly(pod *corev1.Pod) {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for i := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[i].TopologyKey = corev1.LabelHostname
		}
	}
}
