package dra

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// describe says what a node has of the classes that the pod asks for, as the allocator
// gives no reason. It does not run the allocator.
func (c *cycle) describe(node *corev1.Node) (words string, busy bool) {
	short, filtered := c.short[node.Name]
	if filtered && !short {
		return "", false
	}
	wanted := map[string]int64{}
	for _, claim := range c.claimsOn(node) {
		for a := range alternatives(&claim.Spec) {
			if a.rank < 0 && !a.admin {
				wanted[a.class] += max(*a.count, 1)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		class, _ := classes.Get(c.State, name)
		switch all, used := c.count(node, class); {
		case all == 0:
			return "no device of the class " + name, false
		case all-used < wanted[name]:
			return fmt.Sprintf("%d of %d devices of the class %s unused, where it asks for %d", all-used, all, name, wanted[name]), all >= wanted[name]
		}
	}
	if short {
		words = "no free devices that meet its selectors, constraints and tolerations"
	}
	return words, false
}
