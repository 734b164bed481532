// Package match holds the one compiled form of label selectors, node selector
// requirements and pod affinity terms. Operators are interpreted here alone;
// matching, the indexes, the algebra and explanations all read the result.
package match

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/selection"
)

// Mode says which values of a label pass a Requirement.
type Mode uint8

// The modes.
const (
	Listed Mode = iota // those in Values
	AllBut             // those not in Values
	Above              // integers above Bound
	Below              // integers below Bound
)

// maxScan is the longest list of values that is scanned, not bisected
// (BenchmarkAccepts).
const maxScan = 16

// A Requirement is a condition on one label. The zero value passes nothing.
// It is immutable once its Builder has returned it.
type Requirement struct {
	Key    string
	Values []string
	Bound  int64
	Mode   Mode
	Absent bool // whether an object without the label passes

	sorted bool
	hash   uint32 // of Key, for Labels
}

// Interpret gives the form of an operator, and reports whether the operator is
// known and has the operands that it needs. The result borrows values.
func Interpret(key string, op corev1.NodeSelectorOperator, values []string) (r Requirement, ok bool) {
	r.Key = key
	switch op {
	case corev1.NodeSelectorOpIn:
		r.Values, ok = values, len(values) > 0
	case corev1.NodeSelectorOpNotIn:
		r.Mode, r.Absent, r.Values, ok = AllBut, true, values, len(values) > 0
	case corev1.NodeSelectorOpExists:
		r.Mode, ok = AllBut, len(values) == 0
	case corev1.NodeSelectorOpDoesNotExist:
		r.Absent, ok = true, len(values) == 0
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		r.Mode = Above
		if op == corev1.NodeSelectorOpLt {
			r.Mode = Below
		}
		if len(values) == 1 {
			r.Bound, ok = Integer(values[0])
		}
	}
	return r, ok
}

// validated is Interpret for a requirement whose key and values must be those
// of a label.
func validated(key string, op corev1.NodeSelectorOperator, values []string) (Requirement, bool) {
	r, ok := Interpret(key, op, values)
	for _, v := range values {
		ok = ok && ValidValue(v)
	}
	return r, ok && ValidKey(key)
}

// IsEquality reports whether exactly one label passes.
func (r *Requirement) IsEquality() bool { return r.Mode == Listed && len(r.Values) == 1 }

// Accepts reports whether a label passes, given its value and whether the
// object has it.
func (r *Requirement) Accepts(value string, present bool) bool {
	switch {
	case !present:
		return r.Absent
	case r.Mode >= Above:
		n, ok := Integer(value)
		return ok && n != r.Bound && (n > r.Bound) == (r.Mode == Above)
	case len(r.Values) > maxScan && r.sorted:
		_, listed := slices.BinarySearch(r.Values, value)
		return listed == (r.Mode == Listed)
	}
	if slices.Contains(r.Values, value) {
		return r.Mode == Listed
	}
	return r.Mode == AllBut
}

// Operator gives the requirement back as the API spells it. The values are
// the caller's.
func (r *Requirement) Operator() (corev1.NodeSelectorOperator, []string) {
	switch {
	case r.Mode == Above:
		return corev1.NodeSelectorOpGt, []string{strconv.FormatInt(r.Bound, 10)}
	case r.Mode == Below:
		return corev1.NodeSelectorOpLt, []string{strconv.FormatInt(r.Bound, 10)}
	case r.Mode == Listed && r.Absent:
		return corev1.NodeSelectorOpDoesNotExist, nil
	case r.Mode == Listed:
		return corev1.NodeSelectorOpIn, slices.Clone(r.Values)
	case r.Absent:
		return corev1.NodeSelectorOpNotIn, slices.Clone(r.Values)
	}
	return corev1.NodeSelectorOpExists, nil
}

// String returns the requirement in kubectl's syntax.
func (r *Requirement) String() string {
	op, values := r.Operator()
	switch {
	case op == corev1.NodeSelectorOpExists:
		return r.Key
	case op == corev1.NodeSelectorOpDoesNotExist:
		return "!" + r.Key
	case len(values) != 1:
		return r.Key + " " + string(Selection(op)) + " (" + strings.Join(values, ",") + ")"
	case op == corev1.NodeSelectorOpGt:
		return r.Key + ">" + values[0]
	case op == corev1.NodeSelectorOpLt:
		return r.Key + "<" + values[0]
	case op == corev1.NodeSelectorOpNotIn:
		return r.Key + "!=" + values[0]
	}
	return r.Key + "=" + values[0]
}

// Selection returns apimachinery's name for op, or op itself if it has none.
func Selection(op corev1.NodeSelectorOperator) selection.Operator {
	switch op {
	case corev1.NodeSelectorOpDoesNotExist:
		return selection.DoesNotExist
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpExists,
		corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		return selection.Operator(strings.ToLower(string(op)))
	}
	return selection.Operator(op)
}

// Integer is strconv.ParseInt in base 10, without the error that it allocates.
func Integer(s string) (int64, bool) {
	const limit = 1 << 63
	negative := s != "" && s[0] == '-'
	if negative || s != "" && s[0] == '+' {
		s = s[1:]
	}
	var n uint64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 || n > limit/10 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	switch {
	case s == "" || n > limit || n == limit && !negative:
		return 0, false
	case negative:
		return -int64(n), true
	}
	return int64(n), true
}
