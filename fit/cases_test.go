package fit_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
)

// caseAnswer is what kube-scheduler said of one unbound pod, judged alone.
type caseAnswer struct {
	Pod      string
	Feasible []string
	Scores   map[string]int64
	Message  string
}

// Each NAME.yaml is a small cluster that shows one rule, and NAME.json holds the answers.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		base := strings.TrimSuffix(path, ".yaml")
		t.Run(filepath.Base(base), func(t *testing.T) {
			text, err := os.ReadFile(base + ".json")
			require.NoError(t, err)
			var answers []caseAnswer
			require.NoError(t, json.Unmarshal(text, &answers))
			cluster, unbound := loadCase(t, path)
			require.Len(t, answers, len(unbound))
			for _, want := range answers {
				want.require(t, cluster, unbound[want.Pod])
			}
		})
	}
}

func loadCase(t *testing.T, path string) (cluster *fit.Cluster, unbound map[string]*corev1.Pod) {
	cluster, err := fit.NewCluster()
	require.NoError(t, err)
	unbound = map[string]*corev1.Pod{}
	require.NoError(t, manifest.Reader{}.ReadPaths([]string{path}, func(object runtime.Object) error {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName == "" {
			unbound[pod.Namespace+"/"+pod.Name] = pod
		}
		return cluster.Set(object)
	}))
	return cluster, unbound
}

func (want caseAnswer) require(t *testing.T, cluster *fit.Cluster, pod *corev1.Pod) {
	compiled, err := fit.Compile(pod)
	require.NoError(t, err, want.Pod)
	var result fit.Result
	require.NoError(t, cluster.Rank(compiled, &result), want.Pod)
	scores := maps.Collect(result.All())
	require.ElementsMatch(t, want.Feasible, slices.Collect(maps.Keys(scores)), want.Pod)
	if len(want.Feasible) > 0 {
		require.Equal(t, want.Scores, scores, want.Pod)
	}
	explanation, err := cluster.Explain(compiled)
	require.NoError(t, err, want.Pod)
	require.Equal(t, want.Message, explanation.Message(), want.Pod)
}
