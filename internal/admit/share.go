package admit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// own makes *list safe to write to, by copying it unless *owned says that this
// has been done.
func own[T any](list *[]T, owned *bool) {
	if !*owned {
		*list, *owned = slices.Clone(*list), true
	}
}

// put sets an entry of *list, first copying the list unless *owned says that
// this has been done.
func put(list *corev1.ResourceList, owned *bool, name corev1.ResourceName, amount resource.Quantity) {
	if !*owned {
		shared := *list
		*list, *owned = make(corev1.ResourceList, len(shared)+1), true
		maps.Copy(*list, shared)
	}
	(*list)[name] = amount
}
