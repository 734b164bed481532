package taint

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
// strconv.ParseInt would accept more, and allocates when it fails.
func canonicalInt(s string) (int64, bool) {
	const maxDigits = 19 // these cannot overflow a uint64
	digits, negative := strings.CutPrefix(s, "-")
	if digits == "" || len(digits) > maxDigits || digits[0] == '0' {
		return 0, s == "0"
	}
	var n uint64
	for i := range len(digits) {
		d := digits[i] - '0'
		if d > 9 {
			return 0, false
		}
		n = n*10 + uint64(d)
	}
	if negative {
		return int64(-n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}
