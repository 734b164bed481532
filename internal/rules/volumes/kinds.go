// Package volumes holds the four storage rules and the VolumeBinding score. They
// share a folder because they read the same objects.
//
// A mount is an entry of a pod's spec.volumes. A disk is what a CSI driver attaches
// to a node, whether a claim or an inline volume stands for it. A claim waits if
// its class binds it only once a pod that uses it has a node. An offer is a free
// volume, or a driver's capacity for new ones, that may serve such a claim.
package volumes

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/store"
)

// The kinds that the storage rules read.
var (
	Claims      store.Records[claim]
	Volumes     store.Records[volume]
	Classes     store.Records[class]
	CSINodes    store.Records[csiNode]
	Drivers     store.Records[driver]
	Capacities  store.Records[capacity]
	Attachments store.Records[attachment]
)

// A change to one kind reads the others, and itself, which Go does not allow of
// a variable's initializer.
func init() {
	Claims = *store.NewRecords(store.Namespaced, readClaim, claimChanged)
	Volumes = *store.NewRecords(store.ClusterWide, readVolume, volumeChanged)
	Classes = *store.NewRecords(store.ClusterWide, readClass, classChanged)
	CSINodes = *store.NewRecords(store.ClusterWide, readCSINode, csiNodeChanged)
	Drivers = *store.NewRecords(store.ClusterWide, readDriver, nil)
	Capacities = *store.NewRecords(store.Namespaced, readCapacity, capacityChanged)
	Attachments = *store.NewRecords(store.ClusterWide, readAttachment, attachmentChanged)
}

// bytes rounds a size up. One past the range of an int64 is larger than any other.
func bytes(q resource.Quantity) int64 {
	if q.CmpInt64(math.MaxInt64) > 0 {
		return math.MaxInt64
	}
	return q.Value()
}

// className prefers the annotation that came before the field, as upstream does.
func className(annotations map[string]string, field string) (name string, annotated bool) {
	if name, annotated = annotations[corev1.BetaStorageClassAnnotation]; annotated {
		return name, true
	}
	return field, false
}
