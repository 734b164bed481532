package engine

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/devices"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
)

// What Set, Delete, Compile and Place do besides in a cluster that has plugins.

// withPlugins returns a kind whose changes also reach the plugins. kind is nil if
// only they read the object.
func withPlugins(list plugins.List, kind *store.Kind, object runtime.Object) *store.Kind {
	// Of the other kinds, it is for a plugin to compare the UIDs.
	tracked := kind == &podKind || kind == &nodeKind
	if kind == nil {
		kind = pluginKind(object)
	}
	both := *kind
	both.Read = func(object runtime.Object, manifest bool) (func(*store.Store, store.Key) error, error) {
		put, err := kind.Read(object, manifest)
		if node, ok := object.(*corev1.Node); ok && manifest && err == nil {
			object, err = admit.Node(node)
		}
		return func(s *store.Store, key store.Key) error {
			return atomically(s, func() error {
				had := tracked && kind.Has(s, key)
				switch err := put(s, key); {
				case err != nil:
					return err
				case !tracked || kind.Has(s, key):
					return list.Set(s, key, inNamespace(object, key))
				case had: // a pod has finished, or lost its node
					list.Delete(s, key, inNamespace(object, key))
				}
				return nil
			})
		}, err
	}
	both.Delete = func(s *store.Store, key store.Key, uid types.UID) {
		had := tracked && kind.Has(s, key)
		if kind.Delete(s, key, uid); !tracked || had && !kind.Has(s, key) {
			list.Delete(s, key, inNamespace(object, key))
		}
	}
	return &both
}

// pluginKind stores nothing. The key of an object is not used.
func pluginKind(object runtime.Object) *store.Kind {
	return &store.Kind{
		Type: reflect.TypeOf(object), Scope: store.ClusterWide,
		Read: func(runtime.Object, bool) (func(*store.Store, store.Key) error, error) {
			return func(*store.Store, store.Key) error { return nil }, nil
		},
		Delete: func(*store.Store, store.Key, types.UID) {},
		Has:    func(*store.Store, store.Key) bool { return false },
	}
}

// inNamespace gives a pod's manifest the namespace that it is stored in.
func inNamespace(object runtime.Object, key store.Key) runtime.Object {
	if pod, ok := object.(*corev1.Pod); ok && pod.Namespace != key.Namespace {
		named := *pod
		named.Namespace = key.Namespace
		return &named
	}
	return object
}

// atomically undoes a change that fails.
func atomically(s *store.Store, change func() error) error {
	mark := s.Journal.Mark()
	defer s.Journal.Release(mark)
	err := change()
	if err != nil {
		s.Journal.Rollback(mark)
	}
	return err
}

// objectOf returns a pod as plugins see it. It has no more than one that is read
// back, so that a plugin judges a pod alike before it is placed and when it is moved.
func objectOf(p *rule.Pod, admitted *corev1.Pod) *corev1.Pod {
	pod := p.Decode(admitted.Spec.NodeName)
	pod.ObjectMeta = metav1.ObjectMeta{
		Namespace: admitted.Namespace, Name: admitted.Name, GenerateName: admitted.GenerateName, UID: realUID(admitted.UID),
		Labels: maps.Clone(admitted.Labels), Annotations: maps.Clone(admitted.Annotations),
	}
	if owner := metav1.GetControllerOfNoCopy(admitted); owner != nil {
		pod.OwnerReferences = []metav1.OwnerReference{*owner.DeepCopy()}
	}
	return pod
}

var errUnreadable = errors.New("the cluster has plugins, which read only the pods that its method Compile has compiled")

// placeWithPlugins has the plugins reserve a node for a pod, under the name that it
// gets, then binds it, and then tells them of the bound pod.
func (s *State) placeWithPlugins(p *rule.Pod, name, node string, bind func() error) error {
	c, st := s.Config(), &s.store
	if len(c.Plugins) == 0 {
		return bind()
	}
	q := s.queries.Get()
	defer s.queries.Put(q)
	named := *p
	if q.Reset(st, c.ProfileOf(p), &named); p.Object == nil {
		if !c.Plugins.OnlyDevices() || devices.Rule.Unchecked(q) != "" && p.Pinned == "" {
			return errUnreadable
		}
		return bind()
	}
	object := *p.Object
	object.Name, named.Object = name, &object
	return atomically(st, func() error {
		if err := plugins.Reserve(q, node); err != nil {
			return err
		}
		if err := bind(); err != nil {
			return err
		}
		bound := object
		bound.Spec.NodeName, bound.Labels = node, st.PodLabels().Labels(st.FindPod(p.Namespace, name))
		return c.Plugins.Set(st, store.Key{Namespace: p.Namespace, Name: name}, &bound)
	})
}

// samePlugins returns an error unless two lists have the same names.
func samePlugins(old, now plugins.List) error {
	for _, p := range slices.Concat(old, now) {
		if !old.Has(p.Name) || !now.Has(p.Name) {
			return fmt.Errorf("the plugin %q cannot come or go once the cluster has been made", p.Name)
		}
	}
	return nil
}
