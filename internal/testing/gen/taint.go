package gen

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

const levelKey = "example.com/level"

var taintKey = oneOf("dedicated", "dedicated", levelKey, levelKey, corev1.TaintNodeUnschedulable)

func taintValue(t *rapid.T, key string) string {
	if key == levelKey {
		return number(t)
	}
	return pick(t, "", "a", "a", "b")
}

func effect(t *rapid.T) corev1.TaintEffect {
	if chance(t, 2*malformed) {
		return pick[corev1.TaintEffect](t, "", "Unknown")
	}
	return pick(t, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
}

// Taint draws a taint.
func Taint() *rapid.Generator[corev1.Taint] { return rapid.Custom(taint) }

func taint(t *rapid.T) corev1.Taint {
	out := corev1.Taint{Key: taintKey(t), Effect: effect(t)}
	out.Value = taintValue(t, out.Key)
	if chance(t, 20) {
		out.TimeAdded = new(metav1.NewTime(time.Unix(int64(1+below(t, 4)), 0)))
	}
	return out
}

// Toleration draws a toleration, with any operator.
func Toleration() *rapid.Generator[corev1.Toleration] { return rapid.Custom(toleration) }

func toleration(t *rapid.T) corev1.Toleration {
	var out corev1.Toleration
	if chance(t, 88) {
		out.Key = taintKey(t)
	}
	out.Operator = pick(t, corev1.TolerationOpExists, corev1.TolerationOpExists, corev1.TolerationOpEqual, "")
	if out.Key == levelKey && chance(t, 60) || chance(t, 2*malformed) {
		out.Operator = pick(t, corev1.TolerationOpGt, corev1.TolerationOpLt)
	}
	if chance(t, malformed) {
		out.Operator = "Unknown"
	}
	if out.Operator != corev1.TolerationOpExists || chance(t, 5) {
		out.Value = taintValue(t, out.Key)
	}
	if chance(t, 50) {
		out.Effect = effect(t)
	}
	if chance(t, 30) {
		out.TolerationSeconds = new(pick[int64](t, 300, 60, 1, 0, -1, 9223372037, 18446744074, math.MaxInt64))
	}
	return out
}
