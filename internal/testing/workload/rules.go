package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addRules adds the rules that concern other pods, each about the pods that selector selects.
func addRules(spec *corev1.PodSpec, set rules, selector *metav1.LabelSelector) {
	host := corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: corev1.LabelHostname}
	zone := corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: corev1.LabelTopologyZone}
	if set&antiHost != 0 {
		repel(spec, host, required)
	}
	if set&antiZone != 0 {
		repel(spec, zone, required)
	}
	if set&preferApart != 0 {
		repel(spec, host, 100)
		repel(spec, zone, 50)
	}
	if set&sameZone != 0 {
		attract(spec, zone, required)
	}
	if set&spreadOut != 0 {
		spread(spec, selector, corev1.LabelTopologyZone, 1, corev1.DoNotSchedule)
		spread(spec, selector, corev1.LabelHostname, 1, corev1.ScheduleAnyway)
	}
}

// required is the weight of a term that is no preference.
const required = 0

func affinity(spec *corev1.PodSpec) *corev1.Affinity { return ensure(&spec.Affinity) }

func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func attract(spec *corev1.PodSpec, term corev1.PodAffinityTerm, weight int32) {
	addTerm(ensure(&affinity(spec).PodAffinity), term, weight)
}

func repel(spec *corev1.PodSpec, term corev1.PodAffinityTerm, weight int32) {
	addTerm((*corev1.PodAffinity)(ensure(&affinity(spec).PodAntiAffinity)), term, weight)
}

func addTerm(to *corev1.PodAffinity, term corev1.PodAffinityTerm, weight int32) {
	if weight == required {
		to.RequiredDuringSchedulingIgnoredDuringExecution = append(to.RequiredDuringSchedulingIgnoredDuringExecution, term)
		return
	}
	to.PreferredDuringSchedulingIgnoredDuringExecution = append(to.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: term})
}

func spread(spec *corev1.PodSpec, selector *metav1.LabelSelector, key string, skew int32, when corev1.UnsatisfiableConstraintAction) *corev1.TopologySpreadConstraint {
	spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints,
		corev1.TopologySpreadConstraint{MaxSkew: skew, TopologyKey: key, WhenUnsatisfiable: when, LabelSelector: selector})
	return &spec.TopologySpreadConstraints[len(spec.TopologySpreadConstraints)-1]
}

func nodeRequirement(key string, op corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: op, Values: values}
}

func requireNodes(spec *corev1.PodSpec, requirements ...corev1.NodeSelectorRequirement) {
	ensure(&affinity(spec).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}},
	}
}

func preferNodes(spec *corev1.PodSpec, weight int32, requirements ...corev1.NodeSelectorRequirement) {
	a := ensure(&affinity(spec).NodeAffinity)
	a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.PreferredSchedulingTerm{Weight: weight, Preference: corev1.NodeSelectorTerm{MatchExpressions: requirements}})
}
