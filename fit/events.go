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

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/volumes"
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

// Set adds or updates a Node, Pod, Namespace, Service, ReplicationController,
// ReplicaSet, StatefulSet, PersistentVolume or PersistentVolumeClaim. Any other
// type gives ErrUnsupportedKind. Objects may come in any order, and for one
// object the last call wins. Setting a pod that is finished or has no node
// removes it. Set keeps no reference to the object, and on an error changes
// nothing.
func (s *state) Set(object runtime.Object) error {
	key, uid, err := identify(object)
	if err != nil {
		return err
	}
	if pod, ok := object.(*corev1.Pod); ok {
		err = s.setPod(key, pod)
	} else {
		var r record
		if r, err = readRecord(object, uid == ""); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			hash := hashUID(uid)
			s.putRecord(key, &hash, r)
		}
	}
	if err != nil {
		return key.wrap(err)
	}
	return nil
}

// Delete removes an object. It reads only the type, namespace, name and UID,
// and does nothing if the object is unknown or is stored with another UID. An
// empty UID matches any. The pods of a deleted node count again if it returns.
func (s *state) Delete(object runtime.Object) error {
	key, uid, err := identify(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if key.kind == podKind {
		if id := s.index.FindPod(key.namespace, key.name); id >= 0 && sameUID(s.ledger.get(id).uid, hashUID(uid)) {
			s.removePod(id)
		}
	} else if stored := s.uids.Get(key); stored != nil && sameUID(*stored, hashUID(uid)) {
		s.putRecord(key, nil, record{})
	}
	return nil
}

func sameUID(a, b uint64) bool { return a == b || a == 0 || b == 0 }

// A record is what is kept of an object other than a pod. At most one field is
// set, and none for a deletion.
type record struct {
	node     *node
	labels   *match.Labels
	volume   *volumes.Volume
	claim    *volumes.Claim
	selector *match.Selector
}

func readRecord(object runtime.Object, manifest bool) (r record, err error) {
	var selector match.Selector
	switch o := object.(type) {
	case *corev1.Node:
		r.node, err = readNode(o, manifest)
		return r, err
	case *corev1.Namespace:
		if manifest {
			o = admit.Namespace(o)
		}
		labels := match.NewLabels(o.Labels)
		return record{labels: &labels}, nil
	case *corev1.PersistentVolume:
		return record{volume: volumes.NewVolume(o)}, nil
	case *corev1.PersistentVolumeClaim:
		return record{claim: volumes.NewClaim(o)}, nil
	case *corev1.Service:
		selector = match.FromMap(o.Spec.Selector)
	case *corev1.ReplicationController:
		selector = match.FromMap(o.Spec.Selector)
		if manifest && len(o.Spec.Selector) == 0 && o.Spec.Template != nil {
			selector = match.FromMap(o.Spec.Template.Labels)
		}
	case *appsv1.ReplicaSet:
		selector, err = match.Compile(o.Spec.Selector)
	case *appsv1.StatefulSet:
		selector, err = match.Compile(o.Spec.Selector)
	}
	if err != nil && manifest { // the scheduler passes over a stored one
		return r, fmt.Errorf("spec.selector: %w", err)
	}
	selector.ShareKeys()
	return record{selector: &selector}, nil
}

func (s *state) putRecord(key objectKey, uid *uint64, r record) {
	if s.journal.open() {
		oldUID, old := cloned(s.uids.Get(key)), s.record(key)
		s.journal.add(func() { s.putRecord(key, oldUID, old) })
	}
	s.uids.Put(key, uid)
	switch key.kind {
	case nodeKind:
		s.putNode(key.name, r.node)
	case namespaceKind:
		s.index.PutNamespace(key.name, r.labels)
	case volumeKind:
		s.volumes.Volumes.Put(key.name, r.volume)
	case claimKind:
		s.volumes.Claims.Put(types.NamespacedName{Namespace: key.namespace, Name: key.name}, r.claim)
	default:
		s.owners.Put(owners.Key{Kind: key.kind, Namespace: key.namespace, Name: key.name}, r.selector)
	}
}

func (s *state) record(key objectKey) record {
	switch key.kind {
	case nodeKind:
		return record{node: s.node(key.name)}
	case namespaceKind:
		return record{labels: s.index.Namespace(key.name)}
	case volumeKind:
		return record{volume: cloned(s.volumes.Volumes.Get(key.name))}
	case claimKind:
		return record{claim: cloned(s.volumes.Claims.Get(types.NamespacedName{Namespace: key.namespace, Name: key.name}))}
	}
	return record{selector: cloned(s.owners.Get(owners.Key{Kind: key.kind, Namespace: key.namespace, Name: key.name}))}
}

func cloned[T any](p *T) *T {
	if p == nil {
		return nil
	}
	v := *p
	return &v
}
