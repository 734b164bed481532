package volumes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/store"
)

// What the API server reads of claims when more are applied.

// ClaimState reports whether a claim exists, and whether it has its volume or the node
// to make one on, which applying it again does not change.
func ClaimState(s *store.Store, key store.Key) (exists, settled bool) {
	c := Claims.Get(s, key.Namespace, key.Name)
	return c != nil, c != nil && (c.bound || c.node != nil || c.terminating || c.lost)
}

// DefaultClass returns the name of the class for a claim that names none, or "".
func DefaultClass(s *store.Store) string { return links.In(s).defaultClass }

// ClaimsIn returns new objects with what quotas read of a namespace's claims.
func ClaimsIn(s *store.Store, namespace string) (claims []*corev1.PersistentVolumeClaim) {
	for key, c := range Claims.All(s) {
		if key.Namespace == namespace {
			claims = append(claims, &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
				StorageClassName: new(c.classIn(s)), VolumeAttributesClassName: new(c.attributes),
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(c.size, resource.BinarySI)}},
			}})
		}
	}
	return claims
}
