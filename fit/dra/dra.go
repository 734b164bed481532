// Package dra lets a [fit.Cluster] evaluate pods that claim devices, such as
// GPUs, through dynamic resource allocation. It runs Kubernetes' own allocator,
// and is a module of its own because that brings CEL and parts of the API server.
//
// Give [Plugin] to fit.WithPlugins, feed the cluster the five kinds of
// resource.k8s.io/v1 (ResourceClaim, ResourceClaimTemplate, ResourceSlice,
// DeviceClass and DeviceTaintRule), and compile pods with Cluster.Compile.
//
// A pod that has no claim yet gets one from its template. In a Simulation, a
// placed pod holds its devices, a deleted one gives them back, and a node with
// the annotation [fit.CopyOf] gets the devices of the node that it names.
package dra

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
)

// Plugin returns the scheduler's DynamicResources plugin. Nodes that it rejects
// fail fit.ResourceClaims, and its score is score.DynamicResources.
func Plugin() fit.Plugin {
	return fit.Plugin{
		Name: "DynamicResources",
		Kinds: []runtime.Object{
			&resourcev1.ResourceClaim{}, &resourcev1.ResourceClaimTemplate{}, &resourcev1.ResourceSlice{},
			&resourcev1.DeviceClass{}, &resourcev1.DeviceTaintRule{}, &corev1.Node{}, &corev1.Pod{},
		},
		Set: set, Delete: remove, Start: start,
	}
}

// The values of all tables are immutable, and share nothing with the caller's objects.
var (
	classes   fit.Table[string, *resourcev1.DeviceClass]
	rules     fit.Table[string, *resourcev1.DeviceTaintRule]
	templates fit.Table[types.NamespacedName, *resourcev1.ResourceClaimTemplate]
)

func set(s fit.State, object runtime.Object) error {
	switch o := object.(type) {
	case *resourcev1.ResourceClaim:
		claim := &resourcev1.ResourceClaim{ObjectMeta: metaOf(o), Spec: specOf(&o.Spec), Status: *o.Status.DeepCopy()}
		if err := checkRequests("spec", &claim.Spec); err != nil {
			return err
		}
		putClaim(s, keyOf(o), claim)
	case *resourcev1.ResourceClaimTemplate:
		template := &resourcev1.ResourceClaimTemplate{ObjectMeta: metaOf(o)}
		template.Spec.Spec = specOf(&o.Spec.Spec)
		if err := checkRequests("spec.spec", &template.Spec.Spec); err != nil {
			return err
		}
		templates.Put(s, keyOf(o), template)
	case *resourcev1.ResourceSlice:
		putSlice(s, o.Name, newSlice(&resourcev1.ResourceSlice{ObjectMeta: metaOf(o), Spec: *o.Spec.DeepCopy()}))
	case *resourcev1.DeviceClass:
		if err := checkSelectors("spec", o.Spec.Selectors); err != nil {
			return err
		}
		classes.Put(s, o.Name, &resourcev1.DeviceClass{ObjectMeta: metaOf(o), Spec: *o.Spec.DeepCopy()})
	case *resourcev1.DeviceTaintRule:
		rules.Put(s, o.Name, &resourcev1.DeviceTaintRule{ObjectMeta: metaOf(o), Spec: *o.Spec.DeepCopy()})
	case *corev1.Node:
		if original, ok := o.Annotations[fit.CopyOf]; ok && s.Simulated() && original != o.Name {
			copySlices(s, original, o.Name)
		}
	}
	return nil
}

func remove(s fit.State, object runtime.Object) {
	switch o := object.(type) {
	case *resourcev1.ResourceClaim:
		if old, ok := claims.Get(s, keyOf(o)); ok && same(old, o) {
			putClaim(s, keyOf(o), nil)
		}
	case *resourcev1.ResourceClaimTemplate:
		forget(s, &templates, keyOf(o), o)
	case *resourcev1.ResourceSlice:
		if old, ok := allSlices.Get(s, o.Name); ok && same(old, o) {
			putSlice(s, o.Name, nil)
		}
	case *resourcev1.DeviceClass:
		forget(s, &classes, o.Name, o)
	case *resourcev1.DeviceTaintRule:
		forget(s, &rules, o.Name, o)
	case *corev1.Node:
		dropCopies(s, o.Name)
	case *corev1.Pod:
		// In a real cluster a controller does this, and its changes arrive as events.
		if s.Simulated() {
			releaseClaims(s, keyOf(o))
		}
	}
}

func forget[K comparable, V metav1.Object](s fit.State, table *fit.Table[K, V], key K, deleted metav1.Object) {
	if old, ok := table.Get(s, key); ok && same(old, deleted) {
		table.Delete(s, key)
	}
}

// same is false for the late deletion of an object that has been created again.
func same(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() || a.GetUID() == "" || b.GetUID() == ""
}

func keyOf(o metav1.Object) types.NamespacedName {
	key := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
	if key.Namespace == "" {
		key.Namespace = metav1.NamespaceDefault
	}
	return key
}

// metaOf copies what is read of an object's metadata.
func metaOf(o metav1.Object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: keyOf(o).Namespace, Name: o.GetName(), UID: o.GetUID(),
		CreationTimestamp: o.GetCreationTimestamp(), DeletionTimestamp: o.GetDeletionTimestamp().DeepCopy(),
	}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*owner.DeepCopy()}
	}
	if value, ok := o.GetAnnotations()[resourcev1.ExtendedResourceClaimAnnotation]; ok {
		meta.Annotations = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: value}
	}
	return meta
}
