package gen

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// NodeSelectorTerm draws a term over Node's labels and names: empty, valid or malformed.
func NodeSelectorTerm() *rapid.Generator[corev1.NodeSelectorTerm] {
	return rapid.Custom(func(t *rapid.T) corev1.NodeSelectorTerm { return nodeTerm(t, 15) })
}

func nodeTerm(t *rapid.T, invalid float64) corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	if chance(t, 85) {
		term.MatchExpressions = several(t, 25, 3, nodeExpression)
	}
	if len(term.MatchExpressions) == 0 && chance(t, 80) || chance(t, 5) {
		term.MatchFields = several(t, 25, 2, nodeField)
	}
	if chance(t, invalid) {
		spoilTerm(t, &term)
	}
	return term
}

func nodeExpression(t *rapid.T) corev1.NodeSelectorRequirement {
	key, value := nodeLabel(t)
	r := corev1.NodeSelectorRequirement{Key: key}
	switch {
	case chance(t, 20):
		r.Key, r.Values = coresKey, []string{pick(t, "2", "4", "007", "16", "0", "9223372036854775807")}
		r.Operator = pick(t, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
	case chance(t, 25):
		r.Operator = pick(t, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)
	default:
		r.Operator, r.Values = pick(t, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), several(t, 50, 3, value)
	}
	return r
}

// nodeLabel draws a key of Node's labels, and a way to draw its values.
func nodeLabel(t *rapid.T) (string, func(*rapid.T) string) {
	switch below(t, 8) {
	case 0, 1, 2:
		return corev1.LabelTopologyZone, zone
	case 3, 4:
		return diskKey, disk
	case 5, 6:
		return corev1.LabelTopologyRegion, region
	default:
		return corev1.LabelHostname, nodeName
	}
}

func nodeField(t *rapid.T) corev1.NodeSelectorRequirement {
	r := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Values: []string{nodeName(t)}}
	r.Operator = pick(t, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
	if chance(t, 5) {
		r.Key, r.Values[0] = "metadata.uid", pick(t, "", "n0")
	}
	return r
}

func spoilTerm(t *rapid.T, term *corev1.NodeSelectorTerm) {
	if chance(t, 30) {
		r := nodeField(t)
		if chance(t, 25) {
			r.Operator = corev1.NodeSelectorOpExists
		} else {
			r.Values = pick(t, append(r.Values, nodeName(t)), nil)
		}
		term.MatchFields = append(term.MatchFields, r)
		return
	}
	r := nodeExpression(t)
	switch below(t, 5) {
	case 0:
		r.Key = badKey(t)
	case 1:
		r.Values = append(r.Values, badValue(t))
	case 2:
		r.Operator = "Unknown"
	case 3:
		r.Key, r.Operator, r.Values = coresKey, corev1.NodeSelectorOpGt, []string{oddNumber(t)}
	default:
		r.Values = wrongCount(r.Values)
	}
	term.MatchExpressions = append(term.MatchExpressions, r)
}

// NodeAffinity draws required terms, preferred terms, both or neither.
func NodeAffinity() *rapid.Generator[*corev1.NodeAffinity] {
	return rapid.Custom(func(t *rapid.T) *corev1.NodeAffinity { return nodeAffinity(t, 10) })
}

func nodeAffinity(t *rapid.T, invalid float64) *corev1.NodeAffinity {
	a := &corev1.NodeAffinity{}
	if chance(t, 38) {
		a.RequiredDuringSchedulingIgnoredDuringExecution = nodeSelector(t, 2*invalid)
	}
	a.PreferredDuringSchedulingIgnoredDuringExecution = some(t, 65, 4, func(t *rapid.T) corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: weight(t, invalid), Preference: nodeTerm(t, invalid)}
	})
	return a
}

func nodeSelector(t *rapid.T, invalid float64) *corev1.NodeSelector {
	if chance(t, invalid/2) {
		return &corev1.NodeSelector{}
	}
	term := func(t *rapid.T) corev1.NodeSelectorTerm { return nodeTerm(t, invalid) }
	return &corev1.NodeSelector{NodeSelectorTerms: several(t, 45, 3, term)}
}

func weight(t *rapid.T, invalid float64) int32 {
	if chance(t, invalid) {
		return pick[int32](t, 0, 0, -7, 1000)
	}
	if chance(t, 50) {
		return int32(1 + below(t, 100))
	}
	// Round weights make sums cancel.
	return pick[int32](t, 1, 50, 100, 100)
}
