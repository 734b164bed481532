package admit

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

func checkAffinity(a *corev1.Affinity) *field.Error {
	if a == nil {
		return nil
	}
	if err := checkNodeAffinity(a.NodeAffinity); err != nil {
		return under(err, "nodeAffinity")
	}
	if err := checkPodAffinity(a.PodAffinity); err != nil {
		return under(err, "podAffinity")
	}
	return under(checkPodAffinity((*corev1.PodAffinity)(a.PodAntiAffinity)), "podAntiAffinity")
}

func checkNodeAffinity(a *corev1.NodeAffinity) *field.Error {
	if a == nil {
		return nil
	}
	if selector := a.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		const terms = requiredField + ".nodeSelectorTerms"
		if len(selector.NodeSelectorTerms) == 0 {
			return required(terms, "at least one term is needed")
		}
		if err := each(terms, selector.NodeSelectorTerms, checkRequiredNodeTerm); err != nil {
			return err
		}
	}
	return each(preferredField, a.PreferredDuringSchedulingIgnoredDuringExecution, checkPreferredNodeTerm)
}

func checkRequiredNodeTerm(t *corev1.NodeSelectorTerm) *field.Error {
	return checkNodeTerm(t, func(r *corev1.NodeSelectorRequirement) *field.Error {
		if err := checkNodeRequirement(r); err != nil {
			return err
		}
		return checkStrings("values", r.Values, checkValue)
	})
}

// checkPreferredNodeTerm lets any label value pass, as the server does.
func checkPreferredNodeTerm(t *corev1.PreferredSchedulingTerm) *field.Error {
	if err := checkWeight(t.Weight); err != nil {
		return err
	}
	return under(checkNodeTerm(&t.Preference, checkNodeRequirement), "preference")
}

func checkNodeTerm(t *corev1.NodeSelectorTerm, expression func(*corev1.NodeSelectorRequirement) *field.Error) *field.Error {
	if err := each("matchExpressions", t.MatchExpressions, expression); err != nil {
		return err
	}
	return each("matchFields", t.MatchFields, checkNodeField)
}

func checkNodeRequirement(r *corev1.NodeSelectorRequirement) *field.Error {
	if err := oneOf("operator", r.Operator, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn,
		corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt); err != nil {
		return err
	}
	return checkOperands(r.Key, r.Operator, len(r.Values))
}

// checkOperands checks the key, and the number of values, of a known operator.
func checkOperands(key string, op corev1.NodeSelectorOperator, values int) *field.Error {
	switch op {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		if values == 0 {
			return required("values", "operator "+string(op)+" takes at least one value")
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if values != 1 {
			return required("values", "operator "+string(op)+" takes exactly one value")
		}
	default:
		if values > 0 {
			return forbidden("values", "operator "+string(op)+" takes no values")
		}
	}
	return under(checkKey(key), "key")
}

func checkNodeField(r *corev1.NodeSelectorRequirement) *field.Error {
	if err := oneOf("key", r.Key, metav1.ObjectNameField); err != nil {
		return err
	}
	if err := oneOf("operator", r.Operator, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn); err != nil {
		return err
	}
	if len(r.Values) != 1 {
		return required("values", "a field is compared with exactly one value")
	}
	return checkStrings("values", r.Values, checkNodeName)
}

func checkWeight(weight int32) *field.Error {
	if weight < 1 || weight > 100 {
		return invalid("weight", weight, "must be from 1 to 100")
	}
	return nil
}

func checkPodAffinity(a *corev1.PodAffinity) *field.Error {
	if a == nil {
		return nil
	}
	if err := each(requiredField, a.RequiredDuringSchedulingIgnoredDuringExecution, checkPodTerm); err != nil {
		return err
	}
	return each(preferredField, a.PreferredDuringSchedulingIgnoredDuringExecution, checkWeightedPodTerm)
}

func checkWeightedPodTerm(t *corev1.WeightedPodAffinityTerm) *field.Error {
	if err := checkWeight(t.Weight); err != nil {
		return err
	}
	return under(checkPodTerm(&t.PodAffinityTerm), "podAffinityTerm")
}

func checkPodTerm(t *corev1.PodAffinityTerm) *field.Error {
	if t.TopologyKey == "" {
		return required("topologyKey", "")
	}
	if err := checkKey(t.TopologyKey); err != nil {
		return under(err, "topologyKey")
	}
	if err := checkStrings("namespaces", t.Namespaces, checkNamespace); err != nil {
		return err
	}
	if err := checkSelector(t.NamespaceSelector); err != nil {
		return under(err, "namespaceSelector")
	}
	return termKeys(t).check()
}

func checkSelector(s *metav1.LabelSelector) *field.Error {
	if s == nil {
		return nil
	}
	if err := checkLabels(s.MatchLabels); err != nil {
		return under(err, "matchLabels")
	}
	return each("matchExpressions", s.MatchExpressions, checkLabelRequirement)
}

func checkLabelRequirement(r *metav1.LabelSelectorRequirement) *field.Error {
	if err := oneOf("operator", r.Operator, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn,
		metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist); err != nil {
		return err
	}
	if err := checkOperands(r.Key, corev1.NodeSelectorOperator(r.Operator), len(r.Values)); err != nil {
		return err
	}
	return checkStrings("values", r.Values, checkValue)
}
