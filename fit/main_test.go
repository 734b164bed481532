package fit_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/internal/testing/workload"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var raceDetector bool

// scaled shrinks a size under -short and -race.
func scaled(n int) int {
	if raceDetector || testing.Short() {
		return n / 10
	}
	return n
}

// A view is a Cluster or a Simulation.
type view interface {
	answer.Querier
	Set(runtime.Object) error
	Delete(runtime.Object) error
	Simulate() *fit.Simulation
	Nodes() []string
	Node(string) (*corev1.Node, error)
	Pods(string) []types.NamespacedName
	ExplainNode(*fit.Pod, string) (fit.NodeReport, error)
	Leftovers() []string
}

func load(t require.TestingT, objects ...runtime.Object) *fit.Cluster {
	return loadWith(t, nil, objects...)
}

func loadWith(t require.TestingT, options []fit.Option, objects ...runtime.Object) *fit.Cluster {
	c, err := answer.Load(gen.Profile{}, objects, options...)
	require.NoError(t, err)
	return c
}

func loadWorkload(t require.TestingT, config workload.Config) (*fit.Cluster, *workload.Cluster) {
	c, plan := load(t), workload.New(config)
	for object := range plan.Objects() {
		set(t, c, object)
	}
	return c, plan
}

func set(t require.TestingT, v view, objects ...runtime.Object) {
	for _, object := range objects {
		require.NoError(t, v.Set(object))
	}
}

func remove(t require.TestingT, v view, objects ...runtime.Object) {
	for _, object := range objects {
		require.NoError(t, v.Delete(object))
	}
}

func compile(t require.TestingT, pod *corev1.Pod) *fit.Pod {
	p, err := fit.Compile(pod)
	require.NoError(t, err)
	return p
}

func totals(r *fit.Result) map[string]int64 { return maps.Collect(r.All()) }

func names(r *fit.Result) []string { return slices.Sorted(maps.Keys(totals(r))) }

func feasible(t require.TestingT, v view, pod *corev1.Pod) []string {
	var r fit.Result
	require.NoError(t, v.Filter(compile(t, pod), &r))
	return names(&r)
}

func ranked(t require.TestingT, v view, pod *corev1.Pod) map[string]int64 {
	var r fit.Result
	require.NoError(t, v.Rank(compile(t, pod), &r))
	return totals(&r)
}

func check(t require.TestingT, v view, pod *corev1.Pod, node string) fit.Verdict {
	verdict, err := v.Check(compile(t, pod), node)
	require.NoError(t, err)
	return verdict
}

func explain(t require.TestingT, v view, pod *corev1.Pod) *fit.Explanation {
	e, err := v.Explain(compile(t, pod))
	require.NoError(t, err)
	return e
}

func encode(t require.TestingT, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// observe returns all that a view tells of itself and of some pods, one line for each.
func observe(t require.TestingT, v view, pods ...*fit.Pod) (lines []string) {
	for _, name := range v.Nodes() {
		n, err := v.Node(name)
		require.NoError(t, err)
		lines = append(lines, encode(t, []any{name, n.UID, n.Labels, n.Spec, n.Status.Allocatable, v.Pods(name)}))
	}
	var r fit.Result
	for _, p := range pods {
		if err := v.Rank(p, &r); err != nil {
			lines = append(lines, err.Error())
			continue
		}
		e, err := v.Explain(p)
		require.NoError(t, err)
		lines = append(lines, encode(t, totals(&r)), encode(t, e), e.String())
	}
	return lines
}
