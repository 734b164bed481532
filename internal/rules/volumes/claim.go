package volumes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
)

const (
	bindCompleted = "pv.kubernetes.io/bind-completed"
	selectedNode  = "volume.kubernetes.io/selected-node"
)

// A claim is what is kept of a PersistentVolumeClaim.
type claim struct {
	goods
	uid        types.UID
	class      string
	volume     string
	controller *types.UID
	node       *string         // where its volume is being provisioned
	selector   *match.Selector // of volumes; nil takes any

	sized, bound, lost, terminating bool
	// A manifest that the volume controller has yet to see is fresh. If it names no
	// class it is defaulted: it has whichever is the default.
	fresh, defaulted bool
}

// goods is what a claim asks for and a volume has.
type goods struct {
	size        int64
	attributes  string // the VolumeAttributesClass
	scoredClass string // spec.storageClassName: the score ignores the annotation
	access      accessModes
	block       bool
}

// holds reports whether a volume is large enough and of the right sort, apart
// from its access modes.
func (g *goods) holds(wanted *goods) bool {
	return g.size >= wanted.size && g.block == wanted.block && g.attributes == wanted.attributes
}

// accessModes has one bit for each of knownModes, and one for any other.
type accessModes uint8

var knownModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod, corev1.ReadWriteOnce, corev1.ReadOnlyMany, corev1.ReadWriteMany}

const onePod accessModes = 1 << 1

func readModes(modes []corev1.PersistentVolumeAccessMode) (set accessModes) {
	for _, mode := range modes {
		set |= 1 << (slices.Index(knownModes, mode) + 1)
	}
	return set
}

func isBlock(mode *corev1.PersistentVolumeMode) bool {
	return mode != nil && *mode != corev1.PersistentVolumeFilesystem
}

func readClaim(pvc *corev1.PersistentVolumeClaim, manifest bool) (claim, error) {
	spec := &pvc.Spec
	request, sized := spec.Resources.Requests[corev1.ResourceStorage]
	class, annotated := className(pvc.Annotations, ptr.Deref(spec.StorageClassName, ""))
	c := claim{
		goods: goods{
			bytes(request), ptr.Deref(spec.VolumeAttributesClassName, ""), ptr.Deref(spec.StorageClassName, class),
			readModes(spec.AccessModes), isBlock(spec.VolumeMode),
		},
		uid: pvc.UID, class: class, volume: spec.VolumeName, sized: sized,
		bound:       spec.VolumeName != "" && metav1.HasAnnotation(pvc.ObjectMeta, bindCompleted),
		lost:        pvc.Status.Phase == corev1.ClaimLost,
		terminating: pvc.DeletionTimestamp != nil,
		fresh:       manifest && pvc.Status.Phase == "",
		defaulted:   manifest && !annotated && spec.StorageClassName == nil,
	}
	if ref := metav1.GetControllerOfNoCopy(pvc); ref != nil {
		c.controller = new(ref.UID)
	}
	if node, ok := pvc.Annotations[selectedNode]; ok {
		c.node = new(node)
	}
	if spec.Selector != nil {
		selector, err := match.Compile(spec.Selector)
		if err != nil && manifest {
			return c, fmt.Errorf("spec.selector: %w", err)
		}
		c.selector = &selector
	}
	return c, nil
}

// classIn returns the name of the claim's class, which may be "".
func (c *claim) classIn(s *store.Store) string {
	if c.defaulted {
		return links.In(s).defaultClass
	}
	return c.class
}

func claimChanged(s *store.Store, id int, key store.Key, old, now *claim) {
	if old != nil && now != nil && old.volume == now.volume && old.classIn(s) == now.classIn(s) && old.defaulted == now.defaulted && ptr.Equal(old.controller, now.controller) {
		return // it stands for the same disk
	}
	l := links.Edit(s)
	if old != nil && old.volume != "" {
		l.claimsOf.Put(old.volume, id, false)
	}
	if now != nil && now.volume != "" {
		l.claimsOf.Put(now.volume, id, true)
	}
	recountUsers(s, key)
}
