package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// mergeLabelKeys writes the pod's values for matchLabelKeys and
// mismatchLabelKeys into the selectors beside them.
func mergeLabelKeys(spec *corev1.PodSpec, labels map[string]string) {
	mergeList(&spec.TopologySpreadConstraints, labels, spreadKeys)
	if spec.Affinity == nil {
		return
	}
	affinity := *spec.Affinity
	affinity.PodAffinity = mergeTerms(affinity.PodAffinity, labels)
	affinity.PodAntiAffinity = (*corev1.PodAntiAffinity)(mergeTerms((*corev1.PodAffinity)(affinity.PodAntiAffinity), labels))
	if affinity != *spec.Affinity {
		spec.Affinity = new(affinity)
	}
}

// MergeTerm writes the pod's values for a term's label keys into its selector.
func MergeTerm(term *corev1.PodAffinityTerm, labels map[string]string) {
	term.LabelSelector = termKeys(term).merged(labels)
}

func mergeTerms(terms *corev1.PodAffinity, labels map[string]string) *corev1.PodAffinity {
	if terms == nil {
		return nil
	}
	merged := *terms
	hard := mergeList(&merged.RequiredDuringSchedulingIgnoredDuringExecution, labels, termKeys)
	soft := mergeList(&merged.PreferredDuringSchedulingIgnoredDuringExecution, labels, weightedTermKeys)
	if hard || soft {
		return new(merged)
	}
	return terms
}

// labelKeys is the part that affinity terms and spread constraints have in common.
type labelKeys struct {
	selector        **metav1.LabelSelector
	match, mismatch []string
}

func spreadKeys(c *corev1.TopologySpreadConstraint) labelKeys {
	return labelKeys{&c.LabelSelector, c.MatchLabelKeys, nil}
}

func termKeys(t *corev1.PodAffinityTerm) labelKeys {
	return labelKeys{&t.LabelSelector, t.MatchLabelKeys, t.MismatchLabelKeys}
}

func weightedTermKeys(t *corev1.WeightedPodAffinityTerm) labelKeys {
	return termKeys(&t.PodAffinityTerm)
}

// mergeList replaces *list with a copy if any of its selectors grows.
func mergeList[T any](list *[]T, labels map[string]string, keysOf func(*T) labelKeys) (changed bool) {
	for i := range *list {
		keys := keysOf(&(*list)[i])
		if selector := keys.merged(labels); selector != *keys.selector {
			own(list, &changed)
			*keysOf(&(*list)[i]).selector = selector
		}
	}
	return changed
}

func (k labelKeys) merged(labels map[string]string) *metav1.LabelSelector {
	selector := *k.selector
	if selector == nil || len(k.match)+len(k.mismatch) == 0 {
		return selector
	}
	all := slices.Clip(selector.MatchExpressions) // so that append copies
	add := func(keys []string, op metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := labels[key]; ok {
				all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: []string{value}})
			}
		}
	}
	add(k.match, metav1.LabelSelectorOpIn)
	add(k.mismatch, metav1.LabelSelectorOpNotIn)
	if len(all) == len(selector.MatchExpressions) {
		return selector
	}
	return &metav1.LabelSelector{MatchLabels: selector.MatchLabels, MatchExpressions: all}
}

// check validates the keys and their selector, after the merge.
func (k labelKeys) check() *field.Error {
	selector := *k.selector
	if err := checkSelector(selector); err != nil {
		return under(err, "labelSelector")
	}
	if selector == nil && len(k.match)+len(k.mismatch) > 0 {
		return required("labelSelector", "matchLabelKeys and mismatchLabelKeys need one")
	}
	if err := checkStrings("mismatchLabelKeys", k.mismatch, checkKey); err != nil {
		return err
	}
	return checkStrings("matchLabelKeys", k.match, func(key string) *field.Error {
		if slices.Contains(k.mismatch, key) {
			return invalid("", key, "is also in mismatchLabelKeys")
		}
		if uses(selector, key) > 1 {
			return invalid("", key, "is listed twice, or is also in labelSelector")
		}
		return checkKey(key)
	})
}

func uses(selector *metav1.LabelSelector, key string) int {
	n := 0
	if _, ok := selector.MatchLabels[key]; ok {
		n++
	}
	for i := range selector.MatchExpressions {
		if selector.MatchExpressions[i].Key == key {
			n++
		}
	}
	return n
}
