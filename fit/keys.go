package fit

import (
	"errors"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/owners"
)

const (
	podKind       = "Pod"
	nodeKind      = "Node"
	namespaceKind = "Namespace"
	volumeKind    = "PersistentVolume"
	claimKind     = "PersistentVolumeClaim"
)

type objectKey struct{ kind, namespace, name string }

func keyOf(kind string, object metav1.Object) objectKey {
	key := objectKey{kind, object.GetNamespace(), object.GetName()}
	if kind == nodeKind || kind == namespaceKind || kind == volumeKind {
		key.namespace = ""
	} else if key.namespace == "" && object.GetUID() == "" {
		key.namespace = metav1.NamespaceDefault
	}
	return key
}

func (k objectKey) wrap(err error) error {
	if k.namespace != "" {
		k.name = k.namespace + "/" + k.name
	}
	return fmt.Errorf("%s %q: %w", k.kind, k.name, err)
}

func identify(object runtime.Object) (objectKey, types.UID, error) {
	var kind string
	switch object.(type) {
	case nil:
		return objectKey{}, "", errors.New("the object is nil")
	case *corev1.Pod:
		kind = podKind
	case *corev1.Node:
		kind = nodeKind
	case *corev1.Namespace:
		kind = namespaceKind
	case *corev1.PersistentVolume:
		kind = volumeKind
	case *corev1.PersistentVolumeClaim:
		kind = claimKind
	case *corev1.Service:
		kind = owners.Service
	case *corev1.ReplicationController:
		kind = owners.ReplicationController
	case *appsv1.ReplicaSet:
		kind = owners.ReplicaSet
	case *appsv1.StatefulSet:
		kind = owners.StatefulSet
	default:
		return objectKey{}, "", fmt.Errorf("%w: %T", ErrUnsupportedKind, object)
	}
	if reflect.ValueOf(object).IsNil() {
		return objectKey{}, "", fmt.Errorf("the %s is nil", kind)
	}
	meta := object.(metav1.Object)
	key := keyOf(kind, meta)
	if key.name == "" {
		return key, "", key.wrap(errors.New("metadata.name is empty"))
	}
	return key, meta.GetUID(), nil
}
