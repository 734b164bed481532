package engine

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/trim"
)

// protections has, by slot, the annotation that keeps autoscalers from removing a node.
var protections = store.NewTable((*cow.Vec[string]).Fork)

// protection belongs to no rule: only what-if questions read it.
var protection = rule.Data{
	ReadNode: func(node *corev1.Node) (func(*store.Store, int), error) {
		found := ""
		for _, key := range [...]string{trim.DoNotDisrupt, "cluster-autoscaler.kubernetes.io/scale-down-disabled"} {
			if node.Annotations[key] == "true" {
				found = key
			}
		}
		return func(s *store.Store, slot int) {
			if found != "" {
				*protections.Edit(s).Edit(slot) = found
			} else if Protection(s, slot) != "" {
				protections.Edit(s).Delete(slot)
			}
		}, nil
	},
	WriteNode: func(s *store.Store, slot int, node *corev1.Node) {
		if key := Protection(s, slot); key != "" {
			node.Annotations = map[string]string{key: "true"}
		}
	},
}

// Protection returns the annotation that keeps autoscalers from removing a node, or "".
func Protection(s *store.Store, slot int) string {
	if t := protections.In(s); t.Used().Has(slot) {
		return *t.At(slot)
	}
	return ""
}
