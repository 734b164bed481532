package volumes

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/trim"
)

// A csiNode is what is kept of a CSINode.
type csiNode struct {
	drivers  []nodeDriver
	migrated []string // in-tree plugins
}

type nodeDriver struct {
	name     string
	limit    int
	limited  bool
	topology string // its keys, between spaces. With none, its volumes reach every node
}

func readCSINode(n *storagev1.CSINode, _ bool) (csiNode, error) {
	var c csiNode
	for _, d := range n.Spec.Drivers {
		kept := nodeDriver{name: d.Name, topology: strings.Join(d.TopologyKeys, " ")}
		if d.Allocatable != nil && d.Allocatable.Count != nil {
			kept.limit, kept.limited = int(*d.Allocatable.Count), true
		}
		if c.driver(d.Name) == nil {
			c.drivers = append(c.drivers, kept)
		}
	}
	listed := strings.Split(n.Annotations[corev1.MigratedPluginsAnnotationKey], ",")
	for _, plugin := range inTreePlugins {
		if slices.Contains(listed, plugin) {
			c.migrated = append(c.migrated, plugin)
		}
	}
	return c, nil
}

func (c *csiNode) driver(name string) *nodeDriver {
	for i := range c.drivers {
		if c.drivers[i].name == name {
			return &c.drivers[i]
		}
	}
	return nil
}

func csiNodeChanged(s *store.Store, _ int, key store.Key, _, now *csiNode) {
	if slot := s.FindNode(key.Name); slot >= 0 {
		putCSINode(s, slot, now)
	}
}

// A driver is what is kept of a CSIDriver.
type driver struct {
	reportsCapacity bool
	required        bool // pods with its volumes stay off the nodes that lack it
}

// The field is newer than the oldest k8s.io/api that an importer may build with.
var preventIfMissing, knowsPreventIfMissing = reflect.TypeFor[storagev1.CSIDriverSpec]().FieldByName("PreventPodSchedulingIfMissing")

func readDriver(d *storagev1.CSIDriver, _ bool) (driver, error) {
	kept := driver{reportsCapacity: ptr.Deref(d.Spec.StorageCapacity, false), required: d.Annotations[trim.DriverRequired] == "true"}
	if knowsPreventIfMissing {
		field := reflect.ValueOf(&d.Spec).Elem().FieldByIndex(preventIfMissing.Index)
		kept.required = kept.required || !field.IsNil() && field.Elem().Bool()
	}
	return kept, nil
}

// A capacity is what is kept of a CSIStorageCapacity.
type capacity struct {
	class string
	nodes nodeaffinity.Required
	room  *offer // nil if it can serve no claim
}

func readCapacity(c *storagev1.CSIStorageCapacity, _ bool) (capacity, error) {
	// Like a missing one, a malformed topology selects no node.
	selector, _ := match.Compile(c.NodeTopology)
	kept := capacity{class: c.StorageClassName, nodes: nodeaffinity.Required{Terms: []nodeaffinity.Term{{Labels: selector}}}}
	if largest := cmp.Or(c.MaximumVolumeSize, c.Capacity); largest != nil {
		kept.room = &offer{
			size: bytes(*largest), total: bytes(*cmp.Or(c.Capacity, largest)),
			key: store.Key{Namespace: c.Namespace, Name: c.Name},
		}
	}
	return kept, nil
}

func capacityChanged(s *store.Store, _ int, _ store.Key, old, now *capacity) {
	for _, c := range [...]*capacity{now, old} { // in this order, so that its shelf stays
		if c != nil && c.room != nil {
			putOffer(s, stock{c.class, true}, &c.nodes, c.room, c == now)
		}
	}
}

// An attachment is what is kept of a VolumeAttachment.
type attachment struct{ node, driver, volume string }

func readAttachment(a *storagev1.VolumeAttachment, _ bool) (attachment, error) {
	return attachment{a.Spec.NodeName, a.Spec.Attacher, ptr.Deref(a.Spec.Source.PersistentVolumeName, "")}, nil
}

func attachmentChanged(s *store.Store, id int, _ store.Key, old, now *attachment) {
	l := links.Edit(s)
	for i, a := range [...]*attachment{old, now} {
		if a != nil {
			l.attachmentsOf.Put(a.volume, id, i == 1)
			l.attachmentsOn.Put(a.node, id, i == 1)
		}
	}
	if old != nil && (now == nil || old.node != now.node) {
		recount(s, s.FindNode(old.node))
	}
	if now != nil {
		recount(s, s.FindNode(now.node))
	}
}
