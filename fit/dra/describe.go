package dra

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// describe says what a node has of the classes that the pod asks for, as the allocator
// gives no reason. It does not run the allocator.
func (c *cycle) describe(node *corev1.Node) (words string, busy bool) {
	searched := c.filtered[node]
	if searched != nil && searched.reason != noAllocation {
		return "", false
	}
	wanted := map[string]int64{} // by the requests so far that name a class and no more
	for _, claim := range c.claimsOn(node) {
		for a := range alternatives(&claim.Spec) {
			if a.rank >= 0 || a.admin {
				continue
			}
			what, count := "of the class "+a.class, max(*a.count, 1)
			if len(a.selectors) > 0 {
				what += " that the request " + a.name + " selects"
			} else {
				wanted[a.class] += count
				count = wanted[a.class]
			}
			class, _ := classes.Get(c.State, a.class)
			switch all, used := c.count(node, slices.Concat(class.Spec.Selectors, a.selectors)); {
			case all == 0:
				return "no device " + what, false
			case all-used < count:
				return fmt.Sprintf("%d unused of %d %s, where it needs %d", all-used, all, what, count), all >= count
			}
		}
	}
	if searched != nil {
		return "no free devices that meet its constraints, tolerations and alternatives", len(c.devices.slicesFor(node)) > 0
	}
	return "", false
}
