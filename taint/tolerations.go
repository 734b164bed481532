// Package taint matches a pod's tolerations against a node's taints as
// Kubernetes v1.37 does: for the scheduler's filter and score, for a cordon,
// and for NoExecute eviction. It also reads and applies the syntax of
// kubectl taint.
//
// Compile the tolerations once and match them against any number of nodes.
// Matching never allocates. Nothing is defaulted: a pod that has not been
// through the API server lacks the not-ready and unreachable tolerations that
// the server adds.
package taint

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Tolerations is a compiled list of tolerations. The zero value tolerates
// nothing. It is immutable and safe for concurrent use.
type Tolerations struct {
	rules []rule // in the order given, which decides eviction delays
}

// An Option changes how [Compile] reads tolerations. The zero Option changes
// nothing.
type Option struct {
	comparisons bool
}

// WithComparisons enables the Gt and Lt operators, like the feature gate
// TaintTolerationComparisonOperators. They hold when the taint's value is
// above or below the toleration's, and both are int64s in canonical form ("7",
// not "007" or "+7"). Without this option they tolerate nothing.
func WithComparisons() Option {
	return Option{comparisons: true}
}

// Compile prepares tolerations for matching, in at most one allocation, and
// does not keep the list. Like the scheduler it accepts any list: an entry with
// an unknown operator or a malformed number tolerates nothing.
func Compile(list []corev1.Toleration, options ...Option) Tolerations {
	comparisons := false
	for _, o := range options {
		comparisons = comparisons || o.comparisons
	}
	rules := make([]rule, len(list))
	n := 0
	for i := range list {
		if rules[n].compile(&list[i], comparisons) {
			n++
		}
	}
	return Tolerations{rules: rules[:n]}
}

// Tolerates reports whether any toleration covers the taint, whatever its
// effect. It mirrors Toleration.ToleratesTaint.
func (t Tolerations) Tolerates(taint corev1.Taint) bool {
	return t.covering(&taint) != nil
}

// Admits reports whether every NoSchedule and NoExecute taint is tolerated,
// which is the scheduler's TaintToleration filter. A toleration counts however
// short its tolerationSeconds.
func (t Tolerations) Admits(taints []corev1.Taint) bool {
	return t.blocking(taints) == nil
}

// Untolerated returns the first NoSchedule or NoExecute taint that is not
// tolerated. There is one exactly when [Tolerations.Admits] is false.
func (t Tolerations) Untolerated(taints []corev1.Taint) (corev1.Taint, bool) {
	if taint := t.blocking(taints); taint != nil {
		return *taint, true
	}
	return corev1.Taint{}, false
}

// CountPreferNoSchedule returns the number of PreferNoSchedule taints that are
// not tolerated, which is the scheduler's raw TaintToleration score.
func (t Tolerations) CountPreferNoSchedule(taints []corev1.Taint) int {
	n := 0
	for i := range taints {
		if taints[i].Effect == corev1.TaintEffectPreferNoSchedule && t.covering(&taints[i]) == nil {
			n++
		}
	}
	return n
}

// Cordon returns the taint that a node's spec.unschedulable stands for.
func Cordon() corev1.Taint {
	return corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
}

// ToleratesCordon reports whether the pod may be scheduled on a cordoned node.
func (t Tolerations) ToleratesCordon() bool {
	return t.Tolerates(Cordon())
}

// Eviction reports whether the taint eviction controller removes a running pod
// from a node with these taints, and how long after it first sees them.
//
// Only NoExecute taints count. One that is not tolerated evicts at once.
// Otherwise each taint uses the first toleration that covers it, and the
// smallest tolerationSeconds among those is the delay; if none has any, the pod
// stays. As in the controller, a delay beyond the 292 years of a
// [time.Duration] wraps around, and means never if it comes out negative.
func (t Tolerations) Eviction(taints []corev1.Taint) (after time.Duration, evicted bool) {
	seconds := int64(forever)
	for i := range taints {
		if taints[i].Effect != corev1.TaintEffectNoExecute {
			continue
		}
		r := t.covering(&taints[i])
		if r == nil || r.seconds <= 0 {
			return 0, true
		}
		seconds = min(seconds, r.seconds)
	}
	after = time.Duration(seconds) * time.Second
	if seconds == forever || after < 0 {
		return 0, false
	}
	return after, true
}

// forever stands for absent tolerationSeconds; the controller reads it so too.
const forever = math.MaxInt64

func (t Tolerations) blocking(taints []corev1.Taint) *corev1.Taint {
	for i := range taints {
		taint := &taints[i]
		hard := taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
		if hard && t.covering(taint) == nil {
			return taint
		}
	}
	return nil
}

// covering returns the first rule that covers the taint, or nil.
func (t Tolerations) covering(taint *corev1.Taint) *rule {
	for i := range t.rules {
		r := &t.rules[i]
		if (r.key == "" || r.key == taint.Key) && (r.effect == "" || r.effect == taint.Effect) && r.accepts(taint.Value) {
			return r
		}
	}
	return nil
}
