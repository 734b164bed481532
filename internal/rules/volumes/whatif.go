package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

// What the controllers do about volumes, for the questions that look ahead.

// HasMounts reports whether a pod has a claim or an inline disk.
func HasMounts(p *rule.Pod) bool { return len(mountsOf(&p.Spec)) > 0 }

// Settle binds the claims for which a pod that was just placed has a volume reserved,
// or a node selected. Until then they hold every pod that has them to that node.
func Settle(s *store.Store, p *rule.Pod, node string) {
	list := mountsOf(&p.Spec)
	for i := range list {
		if list[i].inline != nil || list[i].template != nil {
			continue
		}
		u := resolve(s, p.Namespace, &list[i])
		if !u.waits {
			continue
		}
		c := *u.found
		if c.node == nil {
			c.volume = u.reservedVolume(s)
		} else if *c.node == node && u.provisions() && u.class != &unknownClass {
			c.volume = "(new volume of " + u.key.String() + ")" // no real one can have this name
			Volumes.Put(s, store.Key{Name: c.volume}, u.provision(s, s.FindNode(node)))
		}
		if c.volume != "" {
			c.bound = true
			Claims.Put(s, u.key, c)
		}
	}
}

// reservedVolume returns the first volume by name that is reserved for the claim, or "".
func (u *use) reservedVolume(s *store.Store) (name string) {
	for id := range links.In(s).reserved.Get(u.key).All() {
		if key, v := Volumes.At(s, id); u.owns(v) && (name == "" || key.Name < name) {
			name = key.Name
		}
	}
	return name
}

// provision returns the volume that the claim's driver makes for a node. It reaches
// the nodes that agree on the driver's topology keys, or if those are unknown, on the zone.
func (u *use) provision(s *store.Store, slot int) volume {
	keys := corev1.LabelTopologyZone
	if n := CSINodes.Get(s, "", s.Roster().Name(slot)); n != nil && n.driver(u.class.driver) != nil {
		keys = n.driver(u.class.driver).topology
	}
	labels := map[string]string{}
	for key := range strings.FieldsSeq(keys) {
		if value, ok := s.NodeLabels().Key(key).Of(slot); ok {
			labels[key] = value
		}
	}
	return volume{
		goods: u.found.goods, class: u.className,
		affinity: nodeaffinity.Required{Terms: []nodeaffinity.Term{{Labels: match.FromMap(labels)}}},
		disk:     disk{diskID{u.class.driver, u.claim, u.key.Namespace, 0}, u.class.plugin},
		claim:    u.key, claimUID: u.found.uid, claimed: true,
	}
}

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
// modelled on, as its kubelet would register them. If the cluster knows nothing of
// the model, the limits are unchecked from then on.
func CopyCSINode(s *store.Store, model, node string) {
	if c := CSINodes.Get(s, "", model); c != nil {
		CSINodes.Put(s, store.Key{Name: node}, *c)
	} else if s.FindNode(model) < 0 && CSINodes.Len(s) > 0 {
		CSINodes.Put(s, store.Key{Name: node}, csiNode{drivers: []nodeDriver{{name: unknownDrivers}}})
	}
}

// unknownDrivers is listed by a node whose real drivers are not known. It is no valid name.
const unknownDrivers = "?"
