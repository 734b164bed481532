package taint

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/match"
)

type operator uint8

const (
	equal operator = iota
	exists
	above
	below
)

// A rule is one toleration that is able to match.
type rule struct {
	key     string             // empty matches any
	effect  corev1.TaintEffect // empty matches any
	value   string             // for equal
	bound   int64              // for above and below
	seconds int64
	op      operator
}

// compile overwrites r, and reports whether the toleration can match anything.
func (r *rule) compile(t *corev1.Toleration, comparisons bool) (ok bool) {
	r.key, r.effect, r.value, r.seconds = t.Key, t.Effect, t.Value, forever
	if t.TolerationSeconds != nil {
		r.seconds = *t.TolerationSeconds
	}
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		r.op = equal
		return true
	case corev1.TolerationOpExists:
		r.op = exists
		return true
	case corev1.TolerationOpGt:
		r.op = above
	case corev1.TolerationOpLt:
		r.op = below
	default:
		return false
	}
	r.bound, ok = canonicalInt(t.Value)
	return ok && comparisons
}

func (r *rule) accepts(value string) bool {
	return r.op == exists || r.compare(value)
}

func (r *rule) compare(value string) bool {
	if r.op == equal {
		return r.value == value
	}
	n, ok := canonicalInt(value)
	return ok && (r.op == above && n > r.bound || r.op == below && n < r.bound)
}

// canonicalInt parses exactly the strings that strconv.FormatInt writes.
func canonicalInt(s string) (int64, bool) {
	n, ok := match.Integer(s)
	return n, ok && (s == "0" || strings.TrimPrefix(s, "-")[0] >= '1')
}
