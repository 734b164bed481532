package volumes

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/store"
)

// The index of attached disks. A disk's identity comes from a chain of objects that
// arrive in any order, so a change to any of them counts its node's disks anew.

var attached = store.NewTable((*attachTable).fork)

// A disk is something that counts against a driver's limit on a node.
type disk struct {
	id     diskID
	plugin string // the in-tree plugin that it was translated from, or ""
}

// A diskID is a driver's handle, or while there is no volume, the claim's name.
type diskID struct {
	driver, handle string
	namespace      string // of that claim
	ephemeral      int32  // for a claim to come, handle is its pod, and this its position plus 1
}

func (a diskID) compare(b diskID) int {
	if a.handle != b.handle {
		return cmp.Compare(a.handle, b.handle)
	}
	return cmp.Or(cmp.Compare(a.driver, b.driver), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.ephemeral, b.ephemeral))
}

// A heldDisk is a disk that a pod uses, or that only a VolumeAttachment holds.
type heldDisk struct {
	disk
	mount *mount // nil for the latter
}

// attachTable knows only the nodes that have a CSINode, as no other has a limit.
type attachTable struct {
	nodes     cow.Vec[nodeDisks] // by slot
	holders   cow.Sets[diskID]   // the nodes where a pod uses it
	rooms     cow.Sets[room]
	installed cow.Sets[string] // nodes, by driver
	zonal     cow.Sets[string] // nodes, by driver
	migrated  cow.Sets[string] // nodes, by in-tree plugin

	// The nodes where a tally found each thing.
	byClass, inTree, broken, lingering bitset.Set

	spare []heldDisk // scratch for writes
}

// nodeDisks is never changed in place.
type nodeDisks struct {
	csiNode
	used  []diskID // by pods, in order
	count []int    // of each of the drivers

	lingering int // as in a tally
}

// A room is how many more disks of a driver a node takes.
type room struct {
	driver string
	disks  int
}

func (t *attachTable) fork() attachTable {
	return attachTable{
		nodes: t.nodes.Fork(), holders: t.holders.Fork(), rooms: t.rooms.Fork(),
		installed: t.installed.Fork(), zonal: t.zonal.Fork(), migrated: t.migrated.Fork(),
		byClass: slices.Clone(t.byClass), inTree: slices.Clone(t.inTree), broken: slices.Clone(t.broken), lingering: slices.Clone(t.lingering),
	}
}

// A tally collects the disks of some pods. It mirrors CSILimits.filterAttachableVolumes.
type tally struct {
	disks []heldDisk
	// What it met: a claim that is known only by its class, a translated disk, and a
	// mount that makes the scheduler give up.
	byClass, inTree, broken bool
	lingering               int // the volumes that the node lists besides
}

func (t *tally) addPod(s *store.Store, namespace, name string, list mounts) {
	for i := range list {
		d := t.diskOf(s, namespace, name, &list[i])
		if d.id.driver != "" && (d.id.handle != "" || d.id.ephemeral > 0) {
			t.disks, t.inTree = append(t.disks, heldDisk{d, &list[i]}), t.inTree || d.plugin != ""
		}
	}
}

func (t *tally) diskOf(s *store.Store, namespace, pod string, m *mount) disk {
	if m.inline != nil {
		t.broken = t.broken || m.inline.untranslatable
		return m.inline.disk
	}
	c := m.find(s, namespace)
	if c == nil {
		return disk{}
	}
	t.broken = t.broken || m.foreign(c)
	if c.volume != "" {
		if v := Volumes.Get(s, "", c.volume); v != nil {
			return v.disk
		}
	}
	t.byClass = true
	class := Classes.Get(s, "", c.classIn(s))
	switch {
	case class == nil:
		return disk{}
	case m.template != nil:
		return disk{diskID{class.driver, pod, namespace, int32(m.position + 1)}, class.plugin}
	}
	return disk{diskID{class.driver, m.claim, namespace, 0}, class.plugin}
}

// addBound adds the disks of a node's pods, but for those that skip accepts.
func (t *tally) addBound(s *store.Store, slot int, skip func(id int) bool) {
	for id := range links.In(s).podsOn.Get(slot).All() {
		if skip == nil || !skip(id) {
			namespace, name := s.PodName(id)
			t.addPod(s, namespace, name, mountsOf(s.Spec(id)))
		}
	}
}

// finish adds a node's VolumeAttachments, and leaves each disk once, in order.
func (t *tally) finish(s *store.Store, slot int) {
	for id := range links.In(s).attachmentsOn.Get(s.Roster().Name(slot)).All() {
		_, a := Attachments.At(s, id)
		if v := Volumes.Get(s, "", a.volume); v != nil && v.disk.id.driver != "" && v.disk.plugin == "" {
			t.disks = append(t.disks, heldDisk{id: diskID{driver: a.driver, handle: v.disk.id.handle}})
		}
	}
	t.disks = distinct(t.disks)
}

// distinct sorts disks, and keeps the first of each.
func distinct(disks []heldDisk) []heldDisk {
	slices.SortStableFunc(disks, func(a, b heldDisk) int { return a.id.compare(b.id) })
	return slices.CompactFunc(disks, func(a, b heldDisk) bool { return a.id == b.id })
}

func countOf(disks []heldDisk, driver string) (n int) {
	for i := range disks {
		if disks[i].id.driver == driver {
			n++
		}
	}
	return n
}

// putCSINode gives a node its CSINode, or with nil none.
func putCSINode(s *store.Store, slot int, c *csiNode) {
	switch t := attached.In(s); {
	case !t.nodes.Used().Has(slot):
		if c == nil {
			return
		}
	case c != nil && slices.Equal(c.drivers, t.nodes.At(slot).drivers) && slices.Equal(c.migrated, t.nodes.At(slot).migrated):
		return
	default:
		t.setDisks(slot, tally{})
		t.putRooms(slot, false)
		t.putDrivers(slot, false)
		t.nodes.Delete(slot)
	}
	if c != nil {
		t := attached.Edit(s)
		*t.nodes.Edit(slot) = nodeDisks{csiNode: *c, count: make([]int, len(c.drivers))}
		t.putDrivers(slot, true)
		recount(s, slot)
	}
}

func (t *attachTable) putDrivers(slot int, member bool) {
	n := t.nodes.At(slot)
	for _, d := range n.drivers {
		t.installed.Put(d.name, slot, member)
		t.zonal.Put(d.name, slot, member && d.topology != "")
	}
	for _, plugin := range n.migrated {
		t.migrated.Put(plugin, slot, member)
	}
}

func (t *attachTable) putRooms(slot int, member bool) {
	n := t.nodes.At(slot)
	for i, d := range n.drivers {
		if d.limited {
			t.rooms.Put(room{d.name, max(0, d.limit-n.count[i])}, slot, member)
		}
	}
}

// recountUsers recounts the nodes of the pods that have a claim.
func recountUsers(s *store.Store, claim store.Key) {
	for _, ephemeral := range [...]bool{false, true} {
		for id := range links.In(s).users.Get(claimUse{claim, ephemeral}).All() {
			recount(s, s.Host(id))
		}
	}
}

// recount brings a node's disks up to date. The slot may be -1.
func recount(s *store.Store, slot int) {
	t := attached.In(s)
	if !t.nodes.Used().Has(slot) {
		return
	}
	found := tally{disks: t.spare}
	found.addBound(s, slot, nil)
	found.finish(s, slot)
	found.lingering = countLingering(s, slot, found.disks)
	t.setDisks(slot, found)
	clear(found.disks)
	t.spare = found.disks[:0]
}

func (t *attachTable) setDisks(slot int, found tally) {
	t.putRooms(slot, false)
	n := t.nodes.Edit(slot)
	old := n.used
	n.used, n.count = make([]diskID, 0, len(found.disks)), make([]int, len(n.drivers))
	for i, d := range n.drivers {
		n.count[i] = countOf(found.disks, d.name)
	}
	t.putRooms(slot, true)
	for _, d := range found.disks {
		if d.mount == nil {
			continue
		}
		n.used = append(n.used, d.id)
		for ; len(old) > 0 && old[0].compare(d.id) < 0; old = old[1:] {
			t.holders.Put(old[0], slot, false)
		}
		if len(old) > 0 && old[0] == d.id {
			old = old[1:]
		} else {
			t.holders.Put(d.id, slot, true)
		}
	}
	for _, id := range old {
		t.holders.Put(id, slot, false)
	}
	t.byClass, t.inTree, t.broken = put(t.byClass, slot, found.byClass), put(t.inTree, slot, found.inTree), put(t.broken, slot, found.broken)
	n.lingering, t.lingering = found.lingering, put(t.lingering, slot, found.lingering > 0)
}

func put(set bitset.Set, i int, member bool) bitset.Set {
	if member {
		return set.With(i)
	}
	return set.Without(i)
}
