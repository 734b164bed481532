package gen

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

// PodAffinityTerm draws a term over Labels and the namespaces that pods live in.
func PodAffinityTerm() *rapid.Generator[corev1.PodAffinityTerm] { return rapid.Custom(podTerm) }

func podTerm(t *rapid.T) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{LabelSelector: selector(t, malformed), TopologyKey: topologyKey(t)}
	term.Namespaces = some(t, 18, 3, namespaceName)
	if chance(t, 25) {
		term.NamespaceSelector = namespaceSelector(t)
	}
	term.MatchLabelKeys = some(t, 6, 2, labelKey)
	term.MismatchLabelKeys = some(t, 4, 2, labelKey)
	return term
}

func weightedPodTerm(t *rapid.T) corev1.WeightedPodAffinityTerm {
	return corev1.WeightedPodAffinityTerm{Weight: weight(t, malformed), PodAffinityTerm: podTerm(t)}
}

// podAffinity draws all four lists. required is the chance of each further required term.
func podAffinity(t *rapid.T, required float64) *corev1.Affinity {
	a := &corev1.Affinity{}
	if chance(t, 70) {
		a.PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  some(t, 30, 3, podTerm),
			PreferredDuringSchedulingIgnoredDuringExecution: some(t, 40, 3, weightedPodTerm),
		}
	}
	if chance(t, 70) {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  some(t, required, 3, podTerm),
			PreferredDuringSchedulingIgnoredDuringExecution: some(t, 40, 3, weightedPodTerm),
		}
	}
	return a
}

// SpreadConstraint draws a hard or soft topology spread constraint.
func SpreadConstraint() *rapid.Generator[corev1.TopologySpreadConstraint] {
	return rapid.Custom(spreadConstraint)
}

func spreadConstraint(t *rapid.T) corev1.TopologySpreadConstraint {
	c := spreadShape(t)
	c.LabelSelector = selector(t, malformed)
	if chance(t, 2*malformed) {
		switch below(t, 4) {
		case 0:
			c.MaxSkew = pick[int32](t, 0, -1)
		case 1:
			c.MinDomains = new(int32(0))
		case 2:
			c.WhenUnsatisfiable = pick[corev1.UnsatisfiableConstraintAction](t, "", "Unknown")
		default:
			c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicy("Unknown"))
		}
	}
	return c
}

// spreadShape draws all of a constraint but its selector.
func spreadShape(t *rapid.T) corev1.TopologySpreadConstraint {
	c := corev1.TopologySpreadConstraint{
		MaxSkew:           pick[int32](t, 1, 1, 1, 1, 1, 2, 2, 5),
		TopologyKey:       topologyKey(t),
		WhenUnsatisfiable: pick(t, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		MatchLabelKeys:    some(t, 15, 2, labelKey),
	}
	if chance(t, 2) {
		c.MaxSkew = math.MaxInt32
	}
	if chance(t, 20) {
		c.MinDomains = new(int32(1 + below(t, 5)))
	}
	for _, policy := range []**corev1.NodeInclusionPolicy{&c.NodeAffinityPolicy, &c.NodeTaintsPolicy} {
		if chance(t, 45) {
			*policy = new(pick(t, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore))
		}
	}
	return c
}
