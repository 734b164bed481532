package dra

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
)

// An inventory is the cluster's devices as one question sees them. It is for one
// goroutine.
type inventory struct {
	fit.State
	features structured.Features
	freed    sets.Set[claimKey] // the claims that the pod itself would give up

	shared    []*pool                                  // those with a slice that names no node, in order
	rules     map[string][]*resourcev1.DeviceTaintRule // by the pool that they select, or anyPool
	selectors map[*corev1.NodeSelector]*nodeaffinity.NodeSelector

	sort   string // of the question's summaries
	buffer []byte
}

const anyPool = ""

func newInventory(s fit.State, r release, freed sets.Set[claimKey]) *inventory {
	v := &inventory{
		State: s, features: r.features, freed: freed,
		rules: map[string][]*resourcev1.DeviceTaintRule{}, selectors: map[*corev1.NodeSelector]*nodeaffinity.NodeSelector{},
	}
	v.shared = v.poolsOf(noNode)
	for _, rule := range rules.All(s) {
		if selector := rule.Spec.DeviceSelector; selector != nil && r.taintRules {
			name := ptr.Deref(selector.Pool, anyPool)
			v.rules[name] = append(v.rules[name], rule)
		}
	}
	return v
}

func (v *inventory) poolsOf(node string) []*pool {
	ids, _ := poolsOfNode.Get(v.State, node)
	list := make([]*pool, len(ids))
	for i, id := range ids {
		list[i], _ = pools.Get(v.State, id)
	}
	return list
}

// usesOf returns the allocations of a device, but for the pod's own.
func (v *inventory) usesOf(id deviceID) []use {
	list, _ := uses.Get(v.State, id)
	if len(v.freed) == 0 {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), func(u use) bool { return v.freed.Has(u.claim) })
}

// exclusive reports whether a use keeps all others from its device.
func (v *inventory) exclusive(u use) bool {
	return u.result.ShareID == nil || !v.features.ConsumableCapacity
}

// rulesOf returns the DeviceTaintRules that select a device.
func (v *inventory) rulesOf(id deviceID) (list []*resourcev1.DeviceTaintRule) {
	if len(v.rules) == 0 {
		return nil
	}
	for _, rule := range slices.Concat(v.rules[anyPool], v.rules[id.poolID.name]) {
		if s := rule.Spec.DeviceSelector; ptr.Deref(s.Driver, id.driver) == id.driver &&
			ptr.Deref(s.Pool, id.poolID.name) == id.poolID.name && ptr.Deref(s.Device, id.name) == id.name {
			list = append(list, rule)
		}
	}
	return list
}

// selects takes a malformed selector to match, so that the allocator gets to report it.
func (v *inventory) selects(node *corev1.Node, name *string, all *bool, selector *corev1.NodeSelector) bool {
	switch {
	case ptr.Deref(name, "") != "":
		return *name == node.Name
	case ptr.Deref(all, false) || selector == nil:
		return ptr.Deref(all, false)
	}
	compiled, ok := v.selectors[selector]
	if !ok {
		compiled, _ = nodeaffinity.NewNodeSelector(selector)
		v.selectors[selector] = compiled
	}
	return compiled == nil || compiled.Match(node)
}

// reaches reports whether a node can use a device of a slice, or with -1 any of it.
func (v *inventory) reaches(node *corev1.Node, s *slice, device int) bool {
	byDevice := func(d resourcev1.Device) bool { return v.selects(node, d.NodeName, d.AllNodes, d.NodeSelector) }
	switch {
	case !ptr.Deref(s.Spec.PerDeviceNodeSelection, false):
		return v.selects(node, s.Spec.NodeName, s.Spec.AllNodes, s.Spec.NodeSelector)
	case device >= 0:
		return byDevice(s.Spec.Devices[device])
	}
	return slices.ContainsFunc(s.Spec.Devices, byDevice)
}

// A likeness is what of a node's devices can bear on one search.
type likeness struct {
	reads
	// seesUsed is set if a request looks at devices that are in use too.
	seesUsed bool
}

// appendKey appends bytes that are equal for two nodes only if the allocator
// finds the same on both, but for the names of devices and pools.
func (v *inventory) appendKey(key []byte, node *corev1.Node, l *likeness) []byte {
	number := func(n int) { key = binary.AppendUvarint(key, uint64(n)) }
	for _, p := range v.shared {
		for _, s := range p.slices {
			key = append(key, bit(v.reaches(node, s, -1)))
			for i := 0; i < len(s.devices) && s.Spec.PerDeviceNodeSelection != nil; i++ {
				key = append(key, bit(v.reaches(node, s, i)))
			}
		}
	}
	ids, _ := poolsOfNode.Get(v.State, node.Name)
	for _, id := range ids {
		p, _ := pools.Get(v.State, id)
		if !p.simple {
			return append(append(key, '!'), node.Name...)
		}
		// Pools are tried in order, so its place among the shared ones counts.
		place, _ := slices.BinarySearchFunc(v.shared, p, func(a, b *pool) int { return a.compare(b.poolID) })
		key = append(key, 'p')
		number(place)
		sum := v.summarize(p, l)
		key = append(key, sum[:]...)
	}
	return key
}

// A summary is the digest of what searches of one sort can see of a simple pool.
type summary struct {
	sort string
	sum  digest
}

// keptSummaries is how many sorts a pool remembers. A cluster's claims read few sets of attributes.
const keptSummaries = 8

// summarize spares most questions the walk over each device of each node.
func (v *inventory) summarize(p *pool, l *likeness) digest {
	if v.sort == "" {
		v.sort = fmt.Sprintf("%t %t %t %q", v.features.ConsumableCapacity, l.seesUsed, l.all, l.ids)
	}
	// The pod's own claims and the taint rules are no part of a pool.
	own := len(v.freed) > 0 || len(v.rules) > 0 && len(v.rules[anyPool])+len(v.rules[p.name]) > 0
	known := ptr.Deref(p.summaries.Load(), nil)
	for i := 0; i < len(known) && !own; i++ {
		if known[i].sort == v.sort {
			return known[i].sum
		}
	}
	v.buffer = v.buffer[:0]
	for _, s := range p.slices {
		v.buffer = append(append(v.buffer, 's'), s.shape[:]...)
		for i := range s.devices {
			v.buffer = v.appendDevice(v.buffer, deviceID{p.poolID, s.Spec.Devices[i].Name}, &s.devices[i], l)
		}
	}
	sum := sha256.Sum256(v.buffer)
	if !own {
		p.summaries.Store(new(append([]summary{{v.sort, digest(sum[:])}}, known[:min(len(known), keptSummaries-1)]...)))
	}
	return digest(sum[:])
}

func (v *inventory) appendDevice(key []byte, id deviceID, d *device, l *likeness) []byte {
	held := v.usesOf(id)
	if d.plain && !l.seesUsed && slices.ContainsFunc(held, v.exclusive) {
		return key // so that it does not matter which of a node's GPUs are free
	}
	key = l.appendDevice(append(key, 'd'), d)
	for _, u := range held {
		key = append(append(key, 'u', bit(v.exclusive(u))), u.amount[:]...)
	}
	for _, rule := range v.rulesOf(id) {
		taint := digestOf(&rule.Spec.Taint)
		key = append(append(key, 't'), taint[:]...)
	}
	return key
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// slicesFor returns the slices that reach a node and the others of their pools,
// by which the allocator tells whether a pool is whole.
func (v *inventory) slicesFor(node *corev1.Node) (list []*slice) {
	reached := map[poolID]*pool{}
	for _, p := range slices.Concat(v.poolsOf(node.Name), v.shared) {
		if slices.ContainsFunc(p.slices, func(s *slice) bool { return v.reaches(node, s, -1) }) {
			reached[p.poolID] = p
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(reached), poolID.compare) {
		list = append(list, reached[id].slices...)
	}
	return list
}

// input returns a node's part of what the scheduler gives its allocator: slices
// with the rules' taints, and what is allocated of them.
func (v *inventory) input(node *corev1.Node) ([]*resourcev1.ResourceSlice, structured.AllocatedState) {
	var list []*resourcev1.ResourceSlice
	state := structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	counted := sets.New[deviceID]() // two generations of a pool may list a device
	for _, s := range v.slicesFor(node) {
		tainted := s.ResourceSlice
		for i := range s.Spec.Devices {
			id := deviceID{s.pool(), s.Spec.Devices[i].Name}
			for _, rule := range v.rulesOf(id) {
				if tainted == s.ResourceSlice {
					tainted = s.DeepCopy()
				}
				tainted.Spec.Devices[i].Taints = append(tainted.Spec.Devices[i].Taints, rule.Spec.Taint)
			}
			if !counted.Has(id) {
				counted.Insert(id)
				v.addUses(&state, id)
			}
		}
		list = append(list, tainted)
	}
	return list, state
}

// addUses mirrors foreachAllocatedDevice.
func (v *inventory) addUses(state *structured.AllocatedState, id deviceID) {
	for _, u := range v.usesOf(id) {
		device := structured.MakeDeviceID(id.driver, id.poolID.name, id.name)
		if v.exclusive(u) {
			state.AllocatedDevices.Insert(device)
			continue
		}
		state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(device, u.result.ShareID))
		if u.result.ConsumedCapacity != nil {
			state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(device, u.result.ConsumedCapacity))
		}
	}
}
