package volumes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

var data = rule.Data{Compile: compile, Optional: true, Hold: hold, ReadNode: readNode, WriteNode: writeNode}

// mounts are the volumes of a pod that placement reads, in order.
type mounts []mount

// A mount stands for a claim, or else is an inline disk.
type mount struct {
	position int // in spec.volumes
	name     string

	claim     string
	ephemeral bool
	owner     types.UID // the pod's, if it is ephemeral
	template  *claim    // the claim to come, if it is ephemeral and the pod a manifest

	inline *inlineDisk
}

func mountsOf(spec *store.Spec) mounts {
	if list := parts.Get[mounts](spec.Parts); list != nil {
		return *list
	}
	return nil
}

func compile(p *rule.Pod, pod *corev1.Pod) error {
	var list mounts
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		m := mount{position: i}
		switch {
		case v.PersistentVolumeClaim != nil:
			m.claim = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			m.name, m.claim, m.ephemeral, m.owner = v.Name, pod.Name+"-"+v.Name, true, pod.UID
			if p.Manifest || p.UID != pod.UID { // or else read back from a manifest that was placed
				c, err := readTemplate(v.Ephemeral.VolumeClaimTemplate)
				if err != nil {
					return fmt.Errorf("spec.volumes[%d].ephemeral.volumeClaimTemplate.%w", i, err)
				}
				m.template = &c
			}
		default:
			if m.inline = readInline(v, pod.Namespace); m.inline == nil {
				continue
			}
		}
		list = append(list, m)
	}
	if list != nil {
		kept := list // so that a pod with none allocates nothing
		parts.Add(&p.Parts, &kept)
	}
	return nil
}

func readTemplate(t *corev1.PersistentVolumeClaimTemplate) (claim, error) {
	var pvc corev1.PersistentVolumeClaim
	if t != nil {
		pvc.Annotations, pvc.Spec = t.Annotations, t.Spec
	}
	return readClaim(&pvc, true)
}

// find returns the claim of a mount, or nil.
func (m *mount) find(s *store.Store, namespace string) *claim {
	if m.template != nil {
		return m.template
	}
	return Claims.Get(s, namespace, m.claim)
}

// foreign reports whether the claim of an ephemeral volume is not its pod's.
func (m *mount) foreign(c *claim) bool {
	return m.ephemeral && m.template == nil && (c.controller == nil || *c.controller != m.owner)
}

func hold(s *store.Store, id int, spec *store.Spec, holds bool) {
	list := mountsOf(spec)
	if len(list) == 0 {
		return
	}
	l := links.Edit(s)
	namespace, _ := s.PodName(id)
	for i := range list {
		switch m := &list[i]; {
		case m.inline != nil:
			for _, use := range m.inline.uses {
				l.inline.Put(use, id, holds)
			}
		case m.template == nil:
			l.users.Put(claimUse{store.Key{Namespace: namespace, Name: m.claim}, m.ephemeral}, id, holds)
		}
	}
	l.podsOn.Put(s.Host(id), id, holds)
	recount(s, s.Host(id))
}

func readNode(node *corev1.Node) (func(*store.Store, int), error) {
	return func(s *store.Store, slot int) {
		putListed(s, slot, node.Status.VolumesAttached)
		putCSINode(s, slot, CSINodes.Get(s, "", node.Name))
		shelveNode(s, slot, node)
	}, nil
}

func writeNode(s *store.Store, slot int, node *corev1.Node) {
	node.Status.VolumesAttached = slices.Clone(listedOn(s, slot))
}

func (m *mount) field() string { return fmt.Sprintf("spec.volumes[%d]", m.position) }
