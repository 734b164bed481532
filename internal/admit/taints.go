package admit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	defaultTolerationSeconds int64 = 300

	defaultTolerations = [...]corev1.Toleration{
		defaultToleration(corev1.TaintNodeNotReady),
		defaultToleration(corev1.TaintNodeUnreachable),
	}
)

func defaultToleration(key string) corev1.Toleration {
	return corev1.Toleration{
		Key:               key,
		Operator:          corev1.TolerationOpExists,
		Effect:            corev1.TaintEffectNoExecute,
		TolerationSeconds: &defaultTolerationSeconds,
	}
}

// withDefaultTolerations mirrors the DefaultTolerationSeconds admission plugin,
// which looks at keys and effects but not at operators or values.
func withDefaultTolerations(list []corev1.Toleration) []corev1.Toleration {
	missing := defaultTolerations[:]
	if len(list) == 0 {
		return missing
	}
	if mentions(list, corev1.TaintNodeNotReady) {
		missing = missing[1:]
	}
	if mentions(list, corev1.TaintNodeUnreachable) {
		missing = missing[:len(missing)-1]
	}
	if len(missing) == 0 {
		return list
	}
	return slices.Concat(list, missing)
}

// CutDefaultTolerations returns a list without the two default tolerations, and
// whether it ends on them.
func CutDefaultTolerations(list []corev1.Toleration) ([]corev1.Toleration, bool) {
	own := len(list) - len(defaultTolerations)
	if own < 0 || !slices.EqualFunc(list[own:], defaultTolerations[:], func(t, want corev1.Toleration) bool {
		return t.MatchToleration(&want) && t.TolerationSeconds != nil && *t.TolerationSeconds == *want.TolerationSeconds
	}) {
		return list, false
	}
	return list[:own], true
}

// AppendDefaultTolerations undoes CutDefaultTolerations, with copies.
func AppendDefaultTolerations(list []corev1.Toleration) []corev1.Toleration {
	return append(list, *defaultTolerations[0].DeepCopy(), *defaultTolerations[1].DeepCopy())
}

func mentions(list []corev1.Toleration, key string) bool {
	for i := range list {
		t := &list[i]
		if (t.Key == "" || t.Key == key) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoExecute) {
			return true
		}
	}
	return false
}

func checkToleration(t *corev1.Toleration) *field.Error {
	if err := checkTolerationValue(t); err != nil {
		return err
	}
	if t.Key != "" {
		if err := checkKey(t.Key); err != nil {
			return under(err, "key")
		}
	} else if t.Operator != corev1.TolerationOpExists {
		return invalid("operator", string(t.Operator), "must be Exists when the key is empty")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		return invalid("effect", string(t.Effect), "must be NoExecute when tolerationSeconds is set")
	}
	if t.Effect == "" {
		return nil
	}
	return checkEffect(t.Effect)
}

func checkTolerationValue(t *corev1.Toleration) *field.Error {
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		return under(checkValue(t.Value), "value")
	case corev1.TolerationOpExists:
		if t.Value != "" {
			return invalid("value", t.Value, "must be empty when the operator is Exists")
		}
	case corev1.TolerationOpGt, corev1.TolerationOpLt:
		if n, err := strconv.ParseInt(t.Value, 10, 64); err != nil || strconv.FormatInt(n, 10) != t.Value {
			return invalid("value", t.Value, "must be a 64-bit integer with no plus sign or leading zero")
		}
	default:
		return unsupported("operator", t.Operator,
			corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpGt, corev1.TolerationOpLt)
	}
	return nil
}

func checkEffect(effect corev1.TaintEffect) *field.Error {
	return oneOf("effect", effect,
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func checkTaints(taints []corev1.Taint) *field.Error {
	if err := each("taints", taints, checkTaint); err != nil {
		return err
	}
	if i := repeated(taints, func(t *corev1.Taint) [2]string { return [2]string{t.Key, string(t.Effect)} }); i >= 0 {
		return at(duplicate("", taints[i].Key+":"+string(taints[i].Effect)), "taints", i)
	}
	return nil
}

func checkTaint(t *corev1.Taint) *field.Error {
	if err := checkKey(t.Key); err != nil {
		return under(err, "key")
	}
	if err := checkValue(t.Value); err != nil {
		return under(err, "value")
	}
	return checkEffect(t.Effect)
}
