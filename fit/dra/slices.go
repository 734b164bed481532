package dra

import (
	"cmp"
	"crypto/sha256"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
)

var (
	allSlices fit.Table[string, *slice]
	pools     fit.Table[poolID, *pool]
	// unsettled has the pools that are incomplete, invalid or being updated.
	unsettled fit.Table[poolID, struct{}]
	// poolsOfNode lists, in order, the pools that have a slice with a node's name.
	poolsOfNode fit.Table[string, []poolID]
)

// noNode is the key in poolsOfNode of the slices that name no node.
const noNode = ""

type poolID struct{ driver, name string }

func (a poolID) compare(b poolID) int {
	return cmp.Or(strings.Compare(a.driver, b.driver), strings.Compare(a.name, b.name))
}

// A pool is the slices of one driver and pool name, of any generation.
type pool struct {
	poolID
	slices []*slice // by name
	// simple is set if all name the same node and generation, and no two devices
	// have the same name. Then the names in it have no effect on the allocator.
	simple bool
	// summaries are made on demand. A change to the uses of its devices replaces the pool.
	summaries atomic.Pointer[[]summary]
}

// renewPool is called when the uses of a pool's devices change.
func renewPool(s fit.State, id poolID) {
	if old, ok := pools.Get(s, id); ok {
		pools.Put(s, id, &pool{poolID: id, slices: old.slices, simple: old.simple})
	}
}

// A slice is a ResourceSlice with the digests that tell whether nodes are alike.
type slice struct {
	*resourcev1.ResourceSlice
	shape   digest // of all but its devices and what names it, its pool and its node
	devices []device
}

type device struct {
	shape  digest            // of all but its name and the values of its attributes
	values map[string]digest // of its attributes, by their names less any domain
	// plain is set if, once allocated, it has no effect on requests for other devices.
	plain bool
}

// A digest stands for a value in comparisons.
type digest [16]byte

func digestOf(value interface{ Marshal() ([]byte, error) }) digest {
	encoded, _ := value.Marshal() // generated code, which cannot fail, and sorts maps
	sum := sha256.Sum256(encoded)
	return digest(sum[:])
}

func newSlice(given *resourcev1.ResourceSlice) *slice {
	spec := given.Spec
	spec.Devices, spec.NodeName, spec.Pool.Name, spec.Pool.Generation = nil, nil, "", 0
	s := &slice{ResourceSlice: given, shape: digestOf(&spec)}
	for _, d := range given.Spec.Devices {
		s.devices = append(s.devices, newDevice(d))
	}
	return s
}

func newDevice(d resourcev1.Device) device {
	names, byID := map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{}, map[string]*resourcev1.Device{}
	for name, value := range d.Attributes {
		id := attributeID(string(name))
		if byID[id] == nil {
			byID[id] = &resourcev1.Device{Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{}}
		}
		names[name], byID[id].Attributes[name] = resourcev1.DeviceAttribute{}, value
	}
	d.Name, d.Attributes = "", names
	described := device{
		shape: digestOf(&d), values: make(map[string]digest, len(byID)),
		plain: reflect.DeepEqual(d, resourcev1.Device{Attributes: names, Capacity: d.Capacity, Taints: d.Taints}),
	}
	for id, part := range byID {
		described.values[id] = digestOf(part)
	}
	return described
}

func attributeID(name string) string { return name[strings.IndexByte(name, '/')+1:] }

func (s *slice) pool() poolID { return poolID{s.Spec.Driver, s.Spec.Pool.Name} }
func (s *slice) node() string { return ptr.Deref(s.Spec.NodeName, noNode) }

// putSlice stores a slice, or with nil removes it.
func putSlice(s fit.State, name string, now *slice) {
	if old, ok := allSlices.Get(s, name); ok {
		allSlices.Delete(s, name)
		editPool(s, old, false)
	}
	if now != nil {
		allSlices.Put(s, name, now)
		editPool(s, now, true)
	}
}

func editPool(s fit.State, changed *slice, add bool) {
	p := &pool{poolID: changed.pool()}
	if old, ok := pools.Get(s, p.poolID); ok {
		p.slices = slices.Clone(old.slices)
	}
	p.slices = putSorted(p.slices, changed, add, func(a, b *slice) int { return strings.Compare(a.Name, b.Name) })
	if p.simple = isSimple(p.slices); len(p.slices) > 0 {
		pools.Put(s, p.poolID, p)
	} else {
		pools.Delete(s, p.poolID)
	}
	if unsettled.Delete(s, p.poolID); len(p.slices) > 0 && !p.settled() {
		unsettled.Put(s, p.poolID, struct{}{})
	}

	node := changed.node()
	listed, _ := poolsOfNode.Get(s, node)
	reaches := slices.ContainsFunc(p.slices, func(other *slice) bool { return other.node() == node })
	if listed = putSorted(slices.Clone(listed), p.poolID, reaches, poolID.compare); len(listed) > 0 {
		poolsOfNode.Put(s, node, listed)
	} else {
		poolsOfNode.Delete(s, node)
	}
}

// putSorted makes an item a member of a sorted list, or not a member.
func putSorted[T any](list []T, item T, member bool, compare func(a, b T) int) []T {
	switch i, found := slices.BinarySearchFunc(list, item, compare); {
	case member && !found:
		return slices.Insert(list, i, item)
	case found && !member:
		return slices.Delete(list, i, i+1)
	}
	return list
}

// settled looks for repeated names only within one node.
func (p *pool) settled() bool {
	first := p.slices[0]
	spans := slices.ContainsFunc(p.slices, func(s *slice) bool { return s.node() == noNode || s.node() != first.node() })
	return (p.simple || spans) && first.Spec.Pool.ResourceSliceCount == int64(len(p.slices)) &&
		!slices.ContainsFunc(p.slices, func(s *slice) bool { return s.Spec.Pool != first.Spec.Pool })
}

func isSimple(list []*slice) bool {
	names := sets.New[string]()
	for _, s := range list {
		if s.node() == noNode || s.node() != list[0].node() || s.Spec.Pool.Generation != list[0].Spec.Pool.Generation {
			return false
		}
		for i := range s.Spec.Devices {
			if names.Has(s.Spec.Devices[i].Name) {
				return false
			}
			names.Insert(s.Spec.Devices[i].Name)
		}
	}
	return true
}

// copyPrefix starts the names of a node's copied slices and pools. No object's
// name has a colon, and a common prefix keeps them in the original's order.
func copyPrefix(node string) string { return node + ":" }

// copySlices gives a new node the devices that belong to another, none of them
// in use, as the Cluster Autoscaler does.
func copySlices(s fit.State, from, to string) {
	dropCopies(s, to)
	for _, original := range slicesNaming(s, from) {
		given, copied := *original.ResourceSlice, *original
		given.Name, given.Spec.Pool.Name, given.Spec.NodeName = copyPrefix(to)+given.Name, copyPrefix(to)+given.Spec.Pool.Name, &to
		copied.ResourceSlice = &given
		putSlice(s, given.Name, &copied)
	}
}

func dropCopies(s fit.State, node string) {
	for _, copied := range slicesNaming(s, node) {
		if strings.HasPrefix(copied.Name, copyPrefix(node)) {
			putSlice(s, copied.Name, nil)
		}
	}
}

func slicesNaming(s fit.State, node string) (list []*slice) {
	if node == noNode {
		return nil
	}
	ids, _ := poolsOfNode.Get(s, node)
	for _, id := range ids {
		p, _ := pools.Get(s, id)
		for _, one := range p.slices {
			if one.node() == node {
				list = append(list, one)
			}
		}
	}
	return list
}
