package volumes

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

// A volume is what is kept of a PersistentVolume.
type volume struct {
	goods
	class    string
	affinity nodeaffinity.Required
	zones    []zone
	disk     disk       // zero unless a CSI driver attaches it
	migrated *migration // nil unless it is an in-tree volume that a CSI driver may take over

	claim       store.Key // of its claimRef
	claimUID    types.UID
	claimed     bool
	terminating bool
	free        *offer // nil unless any claim may take it
}

func readVolume(pv *corev1.PersistentVolume, manifest bool) (volume, error) {
	spec := &pv.Spec
	v := volume{
		goods: goods{
			bytes(spec.Capacity[corev1.ResourceStorage]), ptr.Deref(spec.VolumeAttributesClassName, ""), spec.StorageClassName,
			readModes(spec.AccessModes), isBlock(spec.VolumeMode),
		},
		affinity: affinityOf(pv), zones: zonesOf(pv.Labels), terminating: pv.DeletionTimestamp != nil,
	}
	v.class, _ = className(pv.Annotations, spec.StorageClassName)
	if spec.CSI != nil {
		v.disk.id = diskID{driver: spec.CSI.Driver, handle: spec.CSI.VolumeHandle}
	} else {
		v.disk, v.migrated = translateVolume(pv)
	}
	available := pv.Status.Phase == corev1.VolumeAvailable || manifest && pv.Status.Phase == ""
	if ref := spec.ClaimRef; ref != nil {
		v.claim, v.claimUID, v.claimed = store.Key{Namespace: ref.Namespace, Name: ref.Name}, ref.UID, true
	} else if available && !v.terminating {
		v.free = &offer{goods: v.goods, key: store.Key{Name: pv.Name}, labels: maps.Clone(pv.Labels)}
	}
	return v, nil
}

// affinityOf leaves out matchFields, as upstream matches a node that has labels only.
func affinityOf(pv *corev1.PersistentVolume) nodeaffinity.Required {
	if a := pv.Spec.NodeAffinity; a != nil {
		return nodeaffinity.Compile(nil, a.Required, "spec.nodeAffinity.required").Nameless()
	}
	return nodeaffinity.Required{}
}

// reservedFor reports whether the volume's claimRef is the claim.
func (v *volume) reservedFor(key store.Key, c *claim) bool {
	return v.claimed && v.claim == key && (v.claimUID == "" || v.claimUID == c.uid)
}

func volumeChanged(s *store.Store, id int, key store.Key, old, now *volume) {
	l := links.Edit(s)
	for i, v := range [...]*volume{old, now} {
		if v != nil && v.claimed {
			l.reserved.Put(v.claim, id, i == 1)
		}
	}
	for _, v := range [...]*volume{now, old} { // in this order, so that its shelf stays
		if v != nil && v.free != nil {
			putOffer(s, stock{class: v.class}, &v.affinity, v.free, v == now)
		}
	}
	if old != nil && now != nil && old.disk == now.disk {
		return
	}
	for claimID := range l.claimsOf.Get(key.Name).All() {
		claimKey, _ := Claims.At(s, claimID)
		recountUsers(s, claimKey)
	}
	for attachmentID := range l.attachmentsOf.Get(key.Name).All() {
		_, a := Attachments.At(s, attachmentID)
		recount(s, s.FindNode(a.node))
	}
}
