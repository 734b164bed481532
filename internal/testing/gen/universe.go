package gen

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

var (
	smallKeys   = []string{"a", "b"}
	smallListed = oneOf("x", "", "7", "007", "6")
	// One value of each kind that SmallExpression can tell apart.
	smallValues = []string{"x", "", "7", "007", "6", "unlisted", "-1", "0", "3", "06", "07", "8", "9"}
)

// SmallExpression draws a valid requirement, of any operator, for Universe.
func SmallExpression() *rapid.Generator[corev1.NodeSelectorRequirement] {
	return rapid.Custom(func(t *rapid.T) corev1.NodeSelectorRequirement {
		r := corev1.NodeSelectorRequirement{Key: pick(t, smallKeys...)}
		switch r.Operator = pick[corev1.NodeSelectorOperator](t, "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"); r.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			r.Values = several(t, 50, 3, smallListed)
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			r.Values = []string{pick(t, "0", "6", "007", "8")}
		}
		return r
	})
}

// Universe returns one set of labels of each kind that SmallExpression can tell
// apart, given the labels that are known and the keys that are known to be absent.
func Universe(known map[string]string, absent []string) []map[string]string {
	sets := []map[string]string{{}}
	for _, key := range smallKeys {
		values, before := smallValues, sets
		if value, ok := known[key]; ok {
			values, sets = []string{value}, nil
		} else if slices.Contains(absent, key) {
			continue
		}
		for _, set := range before {
			for _, value := range values {
				with := maps.Clone(set)
				with[key] = value
				sets = append(sets, with)
			}
		}
	}
	return sets
}

// Knowledge draws the arguments of Universe. A key may be in both.
func Knowledge(t *rapid.T) (known map[string]string, absent []string) {
	known = map[string]string{}
	for _, key := range smallKeys {
		if chance(t, 35) {
			known[key] = pick(t, smallValues...)
		}
		if chance(t, 25) {
			absent = append(absent, key)
		}
	}
	return known, absent
}
