package plugins

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/store"
)

// CopyOf is fit.CopyOf.
const CopyOf = "podfit/copy-of"

// A cluster with plugins keeps more than the rules need, since it cannot know what
// a plugin reads.
var (
	nodes       store.Map[string, *corev1.Node]
	annotations store.Map[store.Key, map[string]string] // of bound pods
)

// Node returns the whole of a node for reading, or nil if the cluster has no plugins.
func Node(s *store.Store, name string) *corev1.Node {
	node, _ := nodes.Get(s, name)
	return node
}

// Annotate gives a pod that has been read back the annotations that were kept for plugins.
func Annotate(s *store.Store, pod *corev1.Pod) {
	if kept, ok := annotations.Get(s, store.Key{Namespace: pod.Namespace, Name: pod.Name}); ok {
		kept = maps.Clone(kept)
		maps.Copy(kept, pod.Annotations)
		pod.Annotations = kept
	}
}

// Set tells the plugins of an object that has been stored under a key. The caller
// rolls the store back on an error.
func (l List) Set(s *store.Store, key store.Key, object runtime.Object) error {
	if len(l) == 0 {
		return nil
	}
	switch o := object.(type) {
	case *corev1.Node:
		node := *o
		node.ManagedFields = nil
		nodes.Put(s, key.Name, node.DeepCopy())
	case *corev1.Pod:
		// Devices alone are common, and are not worth every pod's annotations.
		if len(o.Annotations) > 0 && !l.OnlyDevices() {
			annotations.Put(s, key, maps.Clone(o.Annotations))
		} else {
			annotations.Delete(s, key)
		}
	}
	for _, p := range l {
		if p.Set != nil && p.reads(object) {
			if err := p.Set(View{s, true}, object); err != nil {
				return p.wrap(err)
			}
		}
	}
	return nil
}

// Delete tells the plugins of an object that is gone.
func (l List) Delete(s *store.Store, key store.Key, object runtime.Object) {
	switch object.(type) {
	case *corev1.Node:
		nodes.Delete(s, key.Name)
	case *corev1.Pod:
		annotations.Delete(s, key)
	}
	for _, p := range l {
		if p.Delete != nil && p.reads(object) {
			p.Delete(View{s, true}, object)
		}
	}
}
