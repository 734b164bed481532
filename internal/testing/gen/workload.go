package gen

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

// Controllers of all kinds share one name, so that a look-up by the wrong kind shows.
const controllerName = "owner"

var (
	serviceNames    = []string{"s0", "s1", "s2"}
	controllerKinds = []string{"ReplicaSet", "StatefulSet", "ReplicationController"}
)

func controllerReference(t *rapid.T) metav1.OwnerReference {
	r := metav1.OwnerReference{APIVersion: "apps/v1", Kind: pick(t, controllerKinds...), Name: controllerName, Controller: new(true)}
	if r.Kind == "ReplicationController" {
		r.APIVersion = "v1"
	}
	if chance(t, 15) {
		switch below(t, 4) {
		case 0:
			r.Controller = pick(t, nil, new(false))
		case 1:
			r.APIVersion = pick(t, "apps/v1beta2", "/v1", "a/b/c")
		case 2:
			r.Kind = "DaemonSet"
		default:
			r.Name = "gone"
		}
	}
	return r
}

func controller(t *rapid.T, namespace, kind string) runtime.Object {
	meta := stored(namespace, controllerName)
	switch kind {
	case "ReplicaSet":
		return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector(t, 4*malformed)}}
	case "StatefulSet":
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector(t, 4*malformed)}}
	default:
		return &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Selector: plainSelector(t)}}
	}
}

func service(t *rapid.T, namespace, name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: stored(namespace, name), Spec: corev1.ServiceSpec{Selector: plainSelector(t)}}
}

func plainSelector(t *rapid.T) map[string]string {
	if chance(t, 90) {
		return equalities(t)
	}
	return pick(t, nil, map[string]string{}, map[string]string{labelKey(t): badValue(t)})
}

func namespace(t *rapid.T, name string) *corev1.Namespace {
	n := &corev1.Namespace{ObjectMeta: stored("", name)}
	if n.Labels = labels(t); n.Labels != nil {
		n.Labels[corev1.LabelMetadataName] = name
	}
	return n
}
