package gen

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// malformed is the chance, in percent, that one part of a rule is invalid.
const malformed = 1.5

var (
	labelKeys = []string{"app", "tier", "example.com/rev"}
	badKey    = oneOf("", "-app", "a/b/c", "Example.com/rev", "/app", strings.Repeat("k", 64))
	badValue  = oneOf("a b", "-a", "é", strings.Repeat("v", 64))
)

func labelKey(t *rapid.T) string { return pick(t, "app", "app", "tier", "example.com/rev") }

func labelValue(t *rapid.T) string { return pick(t, "a", "a", "a", "b", "b", "b", "c", "") }

// Labels draws the labels of a pod or a namespace, which Selector selects by.
func Labels() *rapid.Generator[map[string]string] { return rapid.Custom(labels) }

func labels(t *rapid.T) map[string]string {
	if !chance(t, 95) {
		return nil
	}
	set := map[string]string{}
	for i, key := range labelKeys {
		if chance(t, 90-20*float64(i)) {
			set[key] = labelValue(t)
		}
	}
	if chance(t, malformed) {
		set[labelKey(t)] = badValue(t)
	}
	return set
}

// equalities draws a plain selector, like a Service's.
func equalities(t *rapid.T) map[string]string {
	set := map[string]string{}
	for _, key := range several(t, 20, 3, labelKey) {
		set[key] = labelValue(t)
	}
	return set
}

// Selector draws a label selector: nil, empty, valid or malformed. At most one
// matchLabels entry is bad, since upstream reports a random one of several.
func Selector() *rapid.Generator[*metav1.LabelSelector] {
	return rapid.Custom(func(t *rapid.T) *metav1.LabelSelector { return selector(t, 15) })
}

func selector(t *rapid.T, invalid float64) *metav1.LabelSelector {
	if !chance(t, 90) {
		return pick(t, nil, &metav1.LabelSelector{})
	}
	s := &metav1.LabelSelector{}
	if chance(t, 55) {
		s.MatchLabels = equalities(t)
		s.MatchExpressions = some(t, 15, 2, expression)
	} else {
		s.MatchExpressions = several(t, 30, 3, expression)
	}
	if chance(t, invalid) {
		spoil(t, s)
	}
	return s
}

func expression(t *rapid.T) metav1.LabelSelectorRequirement {
	r := metav1.LabelSelectorRequirement{Key: labelKey(t)}
	if chance(t, 30) {
		r.Operator = pick(t, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)
		return r
	}
	r.Operator = pick(t, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
	r.Values = several(t, 40, 3, labelValue)
	return r
}

func spoil(t *rapid.T, s *metav1.LabelSelector) {
	r := expression(t)
	switch below(t, 6) {
	case 0:
		s.MatchLabels = map[string]string{badKey(t): labelValue(t)}
		return
	case 1:
		s.MatchLabels = map[string]string{labelKey(t): badValue(t)}
		return
	case 2:
		r.Key = badKey(t)
	case 3:
		r.Values = append(r.Values, badValue(t))
	case 4:
		r.Operator = pick[metav1.LabelSelectorOperator](t, "", "Gt", "in")
	default:
		r.Values = wrongCount(r.Values)
	}
	s.MatchExpressions = append(s.MatchExpressions, r)
}

// wrongCount gives values to an operator that takes none, and none to any other.
func wrongCount(values []string) []string {
	if len(values) == 0 {
		return []string{"a"}
	}
	return nil
}

func namespaceName(t *rapid.T) string {
	if chance(t, 25) {
		return pick(t, namespaceNames[1:]...)
	}
	return namespaceNames[0]
}

func namespaceSelector(t *rapid.T) *metav1.LabelSelector {
	switch below(t, 4) {
	case 0:
		return &metav1.LabelSelector{}
	case 1:
		return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespaceName(t)}}
	default:
		return selector(t, malformed)
	}
}
