package fit

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rules/volumes"
)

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
	selector = selector.Lean()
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
