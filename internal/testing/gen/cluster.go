package gen

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
)

const (
	maxNodes = 8
	maxPods  = 24
)

var namespaceNames = []string{metav1.NamespaceDefault, "shop", "lab"}

func stored(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + "/" + name)}
}

// Cluster draws the objects of a small cluster, of every supported kind and each
// at most once. Any of them may be missing, so some pods are on unknown nodes,
// in unknown namespaces, or name claims that do not exist.
func Cluster() *rapid.Generator[[]runtime.Object] { return rapid.Custom(cluster) }

func cluster(t *rapid.T) []runtime.Object {
	var objects []runtime.Object
	nodes := pick(t, 0, 1, 2, 2, 3, 3, 4, 4)
	if chance(t, 90) {
		nodes = maxNodes - below(t, 4)
	}
	for i := range nodes {
		objects = append(objects, node(t, "n"+strconv.Itoa(i)))
	}
	for i := range below(t, maxPods+1) {
		name := "n" + strconv.Itoa(below(t, max(nodes, 1)))
		if chance(t, 5) {
			name = "n" + strconv.Itoa(nodes)
		}
		pod := boundPod(t, i, name)
		objects = append(objects, pod)
		for _, v := range pod.Spec.Volumes {
			if v.Ephemeral != nil && pod.Name != lender && chance(t, 90) {
				objects = append(objects, ephemeralClaim(t, pod.Namespace, pod.Name))
			}
		}
	}
	for _, name := range volumeNames {
		if chance(t, 92) {
			objects = append(objects, persistentVolume(t, name))
		}
	}
	for _, name := range namespaceNames {
		if chance(t, 80) {
			objects = append(objects, namespace(t, name))
		}
	}
	objects = append(objects, namespaced(t, namespaceNames[0], 95)...)
	objects = append(objects, namespaced(t, namespaceNames[1], 70)...)
	objects = append(objects, storage(t, nodes)...)
	return append(objects, contention(t, objects)...)
}

// namespaced draws what pods refer to within a namespace, each with the given chance.
func namespaced(t *rapid.T, namespace string, percent float64) []runtime.Object {
	var objects []runtime.Object
	for _, name := range claimNames {
		if chance(t, percent) {
			objects = append(objects, claim(t, namespace, name))
		}
	}
	for _, name := range append([]string{lender}, pendingNames...) {
		if chance(t, percent) {
			objects = append(objects, ephemeralClaim(t, namespace, name))
		}
	}
	for _, kind := range controllerKinds {
		if chance(t, percent) {
			objects = append(objects, controller(t, namespace, kind))
		}
	}
	for _, name := range serviceNames {
		if chance(t, percent/2) {
			objects = append(objects, service(t, namespace, name))
		}
	}
	return objects
}

// Object draws one object of any supported kind, named as in Cluster, so that
// setting it is as likely an update as an addition. Now and then it has a new UID,
// as if it had been deleted and created again, or is a pod that lost its node.
func Object() *rapid.Generator[runtime.Object] {
	return rapid.Custom(func(t *rapid.T) runtime.Object {
		o := object(t)
		if meta, ok := o.(metav1.Object); ok && chance(t, 15) {
			meta.SetUID(meta.GetUID() + "'")
		}
		if pod, ok := o.(*corev1.Pod); ok && chance(t, 5) {
			pod.Spec.NodeName = ""
		}
		return o
	})
}

func object(t *rapid.T) runtime.Object {
	if chance(t, 35) {
		return storageObject(t)
	}
	if chance(t, 10) {
		return contentionObject(t)
	}
	switch n := below(t, 16); {
	case n < 4:
		return node(t, nodeName(t))
	case n < 10:
		return boundPod(t, below(t, maxPods), nodeName(t))
	case n == 10:
		return namespace(t, pick(t, namespaceNames...))
	case n == 11:
		return service(t, namespaceName(t), pick(t, serviceNames...))
	case n == 12:
		return controller(t, namespaceName(t), pick(t, controllerKinds...))
	case n == 13:
		return persistentVolume(t, pick(t, volumeNames...))
	case n == 14:
		return ephemeralClaim(t, namespaceName(t), pick(t, pendingNames...))
	default:
		return claim(t, namespaceName(t), pick(t, claimNames...))
	}
}
