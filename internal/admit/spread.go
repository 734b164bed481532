package admit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func checkSpread(list []corev1.TopologySpreadConstraint) *field.Error {
	const name = "topologySpreadConstraints"
	if err := each(name, list, checkConstraint); err != nil {
		return err
	}
	i := repeated(list, func(c *corev1.TopologySpreadConstraint) [2]string {
		return [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
	})
	if i < 0 {
		return nil
	}
	why := "already has a " + string(list[i].WhenUnsatisfiable) + " constraint"
	return at(invalid("topologyKey", list[i].TopologyKey, why), name, i)
}

// checkConstraint leaves the syntax of the topology key alone, as the server does.
func checkConstraint(c *corev1.TopologySpreadConstraint) *field.Error {
	if c.MaxSkew < 1 {
		return invalid("maxSkew", c.MaxSkew, "must be at least 1")
	}
	if c.TopologyKey == "" {
		return required("topologyKey", "")
	}
	if err := oneOf("whenUnsatisfiable", c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway); err != nil {
		return err
	}
	if n := c.MinDomains; n != nil {
		if *n < 1 {
			return invalid("minDomains", *n, "must be at least 1")
		}
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			return invalid("minDomains", *n, "needs whenUnsatisfiable: DoNotSchedule")
		}
	}
	if err := checkPolicy("nodeAffinityPolicy", c.NodeAffinityPolicy); err != nil {
		return err
	}
	if err := checkPolicy("nodeTaintsPolicy", c.NodeTaintsPolicy); err != nil {
		return err
	}
	return spreadKeys(c).check()
}

func checkPolicy(name string, policy *corev1.NodeInclusionPolicy) *field.Error {
	if policy == nil {
		return nil
	}
	return oneOf(name, *policy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
}
