package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unmerged returns a pod without the requirements that the server has written into
// its selectors for matchLabelKeys and mismatchLabelKeys. That is the one step of
// Pod that must not happen twice.
func Unmerged(stored *corev1.Pod) *corev1.Pod {
	pod := *stored
	rules := (&corev1.PodSpec{Affinity: pod.Spec.Affinity, TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints}).DeepCopy()
	pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints = rules.Affinity, rules.TopologySpreadConstraints
	unmergeList(rules.TopologySpreadConstraints, pod.Labels, spreadKeys)
	if a := rules.Affinity; a != nil {
		for _, terms := range []*corev1.PodAffinity{a.PodAffinity, (*corev1.PodAffinity)(a.PodAntiAffinity)} {
			if terms != nil {
				unmergeList(terms.RequiredDuringSchedulingIgnoredDuringExecution, pod.Labels, termKeys)
				unmergeList(terms.PreferredDuringSchedulingIgnoredDuringExecution, pod.Labels, weightedTermKeys)
			}
		}
	}
	return &pod
}

func unmergeList[T any](list []T, labels map[string]string, keysOf func(*T) labelKeys) {
	for i := range list {
		keys := keysOf(&list[i])
		if selector := *keys.selector; selector != nil {
			selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
				value, labelled := labels[r.Key]
				return labelled && slices.Equal(r.Values, []string{value}) &&
					(r.Operator == metav1.LabelSelectorOpIn && slices.Contains(keys.match, r.Key) ||
						r.Operator == metav1.LabelSelectorOpNotIn && slices.Contains(keys.mismatch, r.Key))
			})
		}
	}
}
