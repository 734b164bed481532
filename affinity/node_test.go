package affinity_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/selector"
)

type expressions = []corev1.NodeSelectorRequirement

func node(name string, labels map[string]string) *corev1.Node {
	return &corev1.Node{Name: name, Labels: labels}
}

// specOf requires one of the terms, and prefers each.
func specOf(terms ...corev1.NodeSelectorTerm) *corev1.PodSpec {
	a := &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	for _, term := range terms {
		a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 3, Preference: term})
	}
	return &corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: a}}
}

func requireAsUpstream(t require.TestingT, spec *corev1.PodSpec, nodes ...*corev1.Node) {
	input := spec.DeepCopy()
	required := affinity.CompileRequired(input)
	preferred, err := affinity.CompilePreferred(input)
	require.Equal(t, spec, input, "the input was modified")
	testkit.Scribble(input)

	a := spec.Affinity.NodeAffinity
	wantPreferred, wantErr := nodeaffinity.NewPreferredSchedulingTerms(a.PreferredDuringSchedulingIgnoredDuringExecution)
	require.Equal(t, wantErr != nil, err != nil, "%v against %v", wantErr, err)
	if terms := a.RequiredDuringSchedulingIgnoredDuringExecution; terms != nil {
		_, wantErr := nodeaffinity.NewNodeSelector(terms)
		require.Equal(t, wantErr != nil, required.Err() != nil, "%v against %v", wantErr, required.Err())
	}
	want := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	for _, n := range nodes {
		matches, _ := want.Match(n) // the scheduler discards this error too
		require.Equal(t, matches, required.Matches(n.Name, n.Labels), "%v on %q %v", a, n.Name, n.Labels)
		if err == nil {
			require.Equal(t, wantPreferred.Score(n), preferred.Weight(n.Name, n.Labels))
		}
	}
}

func nodeRulesAsUpstream(t *rapid.T) {
	nodes := rapid.SliceOfN(gen.Node(), 8, 8).Draw(t, "nodes")
	nodes[0].Name = ""
	spec := &corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: gen.NodeAffinity().Draw(t, "affinity")}}
	requireAsUpstream(t, spec, nodes...)
	spec = specOf(rapid.SliceOfN(gen.NodeSelectorTerm(), 0, 3).Draw(t, "terms")...)
	spec.NodeSelector = rapid.SampledFrom([]map[string]string{nil, {}, {"disk": "ssd"}, {"disk": ""}, {"bad key": "x"}}).Draw(t, "nodeSelector")
	requireAsUpstream(t, spec, nodes...)
}

func TestNodeRulesAgreeWithUpstream(t *testing.T) { rapid.Check(t, nodeRulesAsUpstream) }

func FuzzNodeRules(f *testing.F) { gen.Fuzz(f, nodeRulesAsUpstream) }

func TestEveryOperatorPresenceAndValue(t *testing.T) {
	values := []string{"", "a", "a b", "7", "007", "6", "8", "-5", "+8", "1.5", "9223372036854775807", "9223372036854775808"}
	nodes, lists := []*corev1.Node{node("n", nil)}, [][]string{nil, {"a", "7"}, {"a", "a"}}
	for _, value := range values {
		nodes, lists = append(nodes, node(value, map[string]string{"k": value})), append(lists, []string{value})
	}
	for _, key := range []string{"k", "metadata.name", ""} {
		for _, op := range []corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "in", ""} {
			for _, list := range lists {
				e := expressions{{Key: key, Operator: op, Values: list}}
				requireAsUpstream(t, specOf(corev1.NodeSelectorTerm{MatchExpressions: e}), nodes...)
				requireAsUpstream(t, specOf(corev1.NodeSelectorTerm{MatchFields: e}), nodes...)
			}
		}
	}
}

func TestErrorsNameTheField(t *testing.T) {
	spec := specOf(corev1.NodeSelectorTerm{}, corev1.NodeSelectorTerm{MatchExpressions: expressions{{Key: "k", Operator: "In"}}})
	require.ErrorContains(t, affinity.CompileRequired(spec).Err(), "nodeSelectorTerms[1].matchExpressions[0].values")
	_, err := affinity.CompilePreferred(spec)
	require.ErrorContains(t, err, "preferredDuringSchedulingIgnoredDuringExecution[1].preference.matchExpressions[0].values")
}

func TestNilAndZeroValues(t *testing.T) {
	require.True(t, affinity.CompileRequired(nil).Matches("n", nil))
	require.Equal(t, selector.Yes, affinity.Required{}.MatchesPartial("", selector.Partial{}))
	preferred, err := affinity.CompilePreferred(nil)
	require.NoError(t, err)
	require.Zero(t, preferred.Weight("n", nil))
	require.False(t, affinity.Term{}.Matches("", nil, nil))
	_, err = affinity.CompileInterPod(nil)
	require.ErrorContains(t, err, "nil")
}

func partialAsBruteForce(t *rapid.T) {
	terms := make([]corev1.NodeSelectorTerm, rapid.IntRange(0, 5).Draw(t, "terms"))
	for i := range terms {
		terms[i].MatchExpressions = rapid.SliceOfN(gen.SmallExpression(), 0, 2).Draw(t, "expressions")
		terms[i].MatchFields = rapid.SampledFrom([]expressions{
			nil, nil, nil,
			{{Key: "metadata.name", Operator: "In", Values: []string{"n0"}}},
			{{Key: "metadata.name", Operator: "NotIn", Values: []string{"n0"}}},
			{{Key: "metadata.uid", Operator: "NotIn", Values: []string{""}}},
			{{Key: "metadata.name", Operator: "In"}},
		}).Draw(t, "fields")
	}
	spec := specOf(terms...)
	spec.NodeSelector = rapid.SampledFrom([]map[string]string{nil, nil, nil, {"a": "x"}}).Draw(t, "nodeSelector")
	upstream := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	known, absent := gen.Knowledge(t)
	for name, candidates := range map[string][]string{"": {"n0", "n1"}, "n0": {"n0"}, "n1": {"n1"}} {
		seen := map[bool]bool{}
		for _, labels := range gen.Universe(known, absent) {
			for _, candidate := range candidates {
				matches, _ := upstream.Match(node(candidate, labels))
				seen[matches] = true
			}
		}
		answer := affinity.CompileRequired(spec).MatchesPartial(name, selector.Partial{Labels: known, Absent: absent})
		require.Equal(t, seen[true], answer != selector.No, name)
		require.Equal(t, seen[false], answer != selector.Yes, name)
	}
}

func TestMatchesPartialAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 4 {
			partialAsBruteForce(t)
		}
	})
}

func FuzzMatchesPartial(f *testing.F) { gen.Fuzz(f, partialAsBruteForce) }

func TestMatchingANodeDoesNotAllocate(t *testing.T) {
	for _, size := range []int{1, 500} {
		var terms []corev1.NodeSelectorTerm
		for i := range size {
			terms = append(terms, corev1.NodeSelectorTerm{
				MatchExpressions: expressions{{Key: "cores", Operator: "Gt", Values: []string{fmt.Sprint(size - i)}}},
				MatchFields:      expressions{{Key: "metadata.name", Operator: "In", Values: []string{"n"}}},
			})
		}
		required, labels := affinity.CompileRequired(specOf(terms...)), map[string]string{"cores": "2"}
		preferred, err := affinity.CompilePreferred(specOf(terms...))
		require.NoError(t, err)
		testkit.NoAllocs(t, fmt.Sprint("Matches/", size), func() bool { return required.Matches("n", labels) })
		testkit.NoAllocs(t, fmt.Sprint("Weight/", size), func() bool { return preferred.Weight("n", labels) == 3 })
	}
}
