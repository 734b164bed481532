package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// listed has each node's status.volumesAttached. The scheduler does not read that,
// but it betrays the VolumeAttachments that a caller has not supplied.
var listed = store.NewTable((*cow.Vec[[]corev1.AttachedVolume]).Fork)

func listedOn(s *store.Store, slot int) []corev1.AttachedVolume {
	if t := listed.In(s); t.Used().Has(slot) {
		return *t.At(slot)
	}
	return nil
}

func putListed(s *store.Store, slot int, volumes []corev1.AttachedVolume) {
	switch {
	case slices.Equal(listedOn(s, slot), volumes):
		return
	case len(volumes) == 0:
		listed.Edit(s).Delete(slot)
	default:
		*listed.Edit(s).Edit(slot) = slices.Clone(volumes)
	}
	recount(s, slot)
}

// countLingering counts the CSI volumes that a node lists besides some sorted disks.
func countLingering(s *store.Store, slot int, disks []heldDisk) (n int) {
	for _, v := range listedOn(s, slot) {
		name, csi := strings.CutPrefix(string(v.Name), "kubernetes.io/csi/")
		driver, handle, _ := strings.Cut(name, "^")
		_, counted := slices.BinarySearchFunc(disks, diskID{driver: driver, handle: handle}, func(d heldDisk, id diskID) int { return d.id.compare(id) })
		if csi && !counted {
			n++
		}
	}
	return n
}

// mayLinger reports whether such volumes could take a node past a limit.
func mayLinger(q *rule.Query, wanted []heldDisk) bool {
	t := attached.In(q.Store)
	for slot := range t.lingering.All() {
		for _, d := range wanted {
			l := loadOn(q, wanted, d.id.driver, slot, changes{})
			if passes := !l.exceeds(); passes && !q.Cordoned().Has(slot) {
				if l.attached += t.nodes.At(slot).lingering; l.exceeds() {
					return true
				}
			}
		}
	}
	return false
}
