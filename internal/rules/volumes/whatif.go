package volumes

import (
	"slices"

	"github.com/podfit/podfit/internal/store"
)

// What the controllers do about volumes, for the questions that look ahead.

// Detach removes the VolumeAttachments that a bound pod's departure would end: those
// of its volumes that no other pod on its node uses. Call it before the pod goes.
func Detach(s *store.Store, pod int) {
	list, slot := mountsOf(s.Spec(pod)), s.Host(pod)
	if len(list) == 0 {
		return
	}
	var own, others tally
	namespace, name := s.PodName(pod)
	own.addPod(s, namespace, name, list)
	others.addBound(s, slot, func(id int) bool { return id == pod })
	for _, id := range links.In(s).attachmentsOn.Get(s.NodeOf(pod)).AppendTo(nil) {
		key, a := Attachments.At(s, int(id))
		v := Volumes.Get(s, "", a.volume)
		same := func(d heldDisk) bool { return v != nil && d.id == v.disk.id }
		if slices.ContainsFunc(own.disks, same) && !slices.ContainsFunc(others.disks, same) {
			Attachments.Delete(s, key, "")
		}
	}
}

// CopyCSINode gives a new node the drivers and limits of the node that it is
// modelled on, as its kubelet would register them.
func CopyCSINode(s *store.Store, model, node string) {
	if c := CSINodes.Get(s, "", model); c != nil {
		CSINodes.Put(s, store.Key{Name: node}, *c)
	}
}
