package taint_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/taint"
)

var silent klog.Logger

func compile(list []corev1.Toleration, comparisons bool) taint.Tolerations {
	if comparisons {
		return taint.Compile(list, taint.WithComparisons())
	}
	return taint.Compile(list)
}

// comparePair returns the answer that upstream and this package agree on.
func comparePair(t *testing.T, toleration corev1.Toleration, against corev1.Taint, comparisons bool) bool {
	want := toleration.ToleratesTaint(silent, &against, comparisons)
	if got := compile([]corev1.Toleration{toleration}, comparisons).Tolerates(against); got != want {
		t.Fatalf("%+v against %+v, comparisons %t: got %t", toleration, against, comparisons, got)
	}
	return want
}

var values = []string{
	"", "a", "b", "0", "5", "7", "-5", "-7", "007", "+5", "-0", "-05", "00", "-", "+", "--5", "1.5", "1_0", " 5", "٣",
	"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551621",
}

func TestEveryTolerationAgainstEveryTaint(t *testing.T) {
	var taints []corev1.Taint
	for _, key := range []string{"", "a", "b"} {
		for _, effect := range []corev1.TaintEffect{"", noSchedule, prefer, noExecute, "Other"} {
			for _, value := range values {
				taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: effect})
			}
		}
	}
	for op, matchesEver := range map[corev1.TolerationOperator]bool{
		"": true, "Equal": true, "Exists": true, "Gt": true, "Lt": true, "exists": false,
	} {
		matched := false
		for _, like := range taints {
			toleration := corev1.Toleration{Key: like.Key, Operator: op, Value: like.Value, Effect: like.Effect}
			for _, against := range taints {
				comparePair(t, toleration, against, false)
				matched = comparePair(t, toleration, against, true) || matched
			}
		}
		require.Equal(t, matchesEver, matched, op)
	}
}

func FuzzPair(f *testing.F) {
	for _, value := range values {
		f.Add("a", "Gt", value, "", "a", "6", "NoSchedule", true)
		f.Add("", "Lt", "6", "NoExecute", "a", value, "NoExecute", true)
	}
	f.Add("a", "Exists", "", "", "a", "b", "PreferNoSchedule", false)
	f.Fuzz(func(t *testing.T, key, op, value, effect, taintKey, taintValue, taintEffect string, comparisons bool) {
		comparePair(t,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOperator(op), Value: value, Effect: corev1.TaintEffect(effect)},
			corev1.Taint{Key: taintKey, Value: taintValue, Effect: corev1.TaintEffect(taintEffect)}, comparisons)
	})
}

func forbidsScheduling(t *corev1.Taint) bool { return t.Effect == noSchedule || t.Effect == noExecute }

func listsAgree(t *rapid.T) {
	list := rapid.SliceOfN(gen.Toleration(), 0, 6).Draw(t, "tolerations")
	taints := rapid.SliceOfN(gen.Taint(), 0, 4).Draw(t, "taints")
	comparisons := rapid.Bool().Draw(t, "comparisons")
	compiled := compile(list, comparisons)

	want, blocked := helpers.FindMatchingUntoleratedTaint(silent, taints, list, forbidsScheduling, comparisons)
	got, found := compiled.Untolerated(taints)
	require.Equal(t, blocked, found)
	require.Equal(t, want, got)
	require.Equal(t, !blocked, compiled.Admits(taints))

	untolerated := map[corev1.TaintEffect]int{}
	for _, one := range taints {
		tolerated := helpers.TolerationsTolerateTaint(silent, list, &one, comparisons)
		require.Equal(t, tolerated, compiled.Tolerates(one))
		if !tolerated {
			untolerated[one.Effect]++
		}
	}
	require.Equal(t, untolerated[prefer], compiled.CountPreferNoSchedule(taints))
	if after, evicted := compiled.Eviction(taints); untolerated[noExecute] > 0 {
		require.True(t, evicted)
		require.Zero(t, after)
	}

	cordon := corev1.Taint{Key: "node.kubernetes.io/unschedulable", Effect: noSchedule}
	require.Equal(t, helpers.TolerationsTolerateTaint(silent, list, &cordon, comparisons), compiled.ToleratesCordon())
}

func TestListsAgreeWithUpstream(t *testing.T) { rapid.Check(t, listsAgree) }

func FuzzLists(f *testing.F) { gen.Fuzz(f, listsAgree) }

// BenchmarkAdmits takes a pod with one toleration beside the default two, on a
// node that it may use, one that it may not, and an unreachable one.
func BenchmarkAdmits(b *testing.B) {
	list := []corev1.Toleration{
		{Key: "dedicated", Value: "batch", Effect: noSchedule},
		{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: noExecute},
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: noExecute},
	}
	nodes := [][]corev1.Taint{
		{{Key: "dedicated", Value: "batch", Effect: noSchedule}},
		{{Key: "dedicated", Value: "gpu", Effect: noSchedule}},
		{{Key: corev1.TaintNodeUnreachable, Effect: noExecute}, {Key: corev1.TaintNodeUnreachable, Effect: noSchedule}},
	}
	b.Run("podfit", func(b *testing.B) {
		compiled := taint.Compile(list)
		for b.Loop() {
			for _, taints := range nodes {
				compiled.Admits(taints)
			}
		}
	})
	b.Run("upstream", func(b *testing.B) {
		for b.Loop() {
			for _, taints := range nodes {
				helpers.FindMatchingUntoleratedTaint(silent, taints, list, forbidsScheduling, false)
			}
		}
	})
}
