// Package index keeps nodes, namespaces, bound pods and their affinity terms in
// tables that answer for the whole cluster at once.
//
// A node is known by its slot, a small number that indexes bitsets and columns.
// A slot lasts as long as the node or any pod bound to it, so the two may come
// and go in any order; a slot without its node has no labels and is in no answer.
package index

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
)

// An Index is the state of a cluster. The zero value is empty. It is safe for
// concurrent reads; Fork counts as a write.
type Index struct {
	slots      cow.Table[string, slotEntry]
	roster     Roster
	nodeLabels labelindex.Objects
	taints     cow.Table[string, taintGroup]
	cordoned   bitset.Set

	namespaces      cow.Table[string, namespaceEntry]
	namespaceLabels labelindex.Objects

	pods        cow.Table[podKey, struct{}]
	podTerms    cow.Rows // sorted
	hosts       column   // the slot of its node
	homes       column   // the number of its namespace
	podLabels   labelindex.Objects
	terminating cow.Set
	departures  uint64 // how often a pod has left its slot
	podWrites   uint64

	terms cow.Table[string, termEntry]
	// Those that filters read are few, and stand apart from those that only scores read.
	repelling, preferring labelindex.Selectors

	identity []byte // scratch for writes
	termIDs  []int32
	labels   match.Labels
}

type slotEntry struct {
	pods    cow.Set
	version uint64 // changes with any of its pods
	taints  int32  // the number of its group plus 1, or 0
}

// A taintGroup is the nodes that have one list of taints.
type taintGroup struct {
	taints []corev1.Taint
	nodes  cow.Set
}

// Fork returns an independent copy, in time proportional to the number of pages.
func (x *Index) Fork() Index {
	return Index{
		slots: x.slots.Fork(), roster: slices.Clone(x.roster), nodeLabels: x.nodeLabels.Fork(),
		taints: x.taints.Fork(), cordoned: slices.Clone(x.cordoned),
		namespaces: x.namespaces.Fork(), namespaceLabels: x.namespaceLabels.Fork(),
		pods: x.pods.Fork(), podTerms: x.podTerms.Fork(), hosts: x.hosts.fork(), homes: x.homes.fork(),
		podLabels: x.podLabels.Fork(), terminating: x.terminating, podWrites: x.podWrites,
		terms: x.terms.Fork(), repelling: x.repelling.Fork(), preferring: x.preferring.Fork(),
	}
}

// ScratchLabels prepares labels in memory that the next call reuses. It counts as a write.
func (x *Index) ScratchLabels(labels map[string]string) match.Labels {
	x.labels = x.labels.Refill(labels)
	return x.labels
}

// Words returns the length of a bitset that has room for every slot.
func (x *Index) Words() int { return len(x.slots.Used()) }

// Nodes returns the slots that have their node, for reading until the next write.
func (x *Index) Nodes() bitset.Set { return x.nodeLabels.All() }

// Cordoned returns the unschedulable nodes, for reading until the next write.
func (x *Index) Cordoned() bitset.Set { return x.cordoned }

// Roster returns the names of the nodes, for reading until the next write.
func (x *Index) Roster() Roster { return x.roster }

// NodeLabels returns the labels of the nodes, by slot, for reading.
func (x *Index) NodeLabels() *labelindex.Objects { return &x.nodeLabels }

// PodLabels returns the labels of the pods, by number, for reading.
func (x *Index) PodLabels() *labelindex.Objects { return &x.podLabels }

// FindNode returns the slot of a node, or -1.
func (x *Index) FindNode(name string) int {
	if slot := x.slots.Find(name); x.Nodes().Has(slot) {
		return slot
	}
	return -1
}

// SetNode adds or updates a node, and returns its slot.
func (x *Index) SetNode(name string, labels map[string]string, spec *corev1.NodeSpec) int {
	slot, _ := x.slots.Intern(name)
	if !x.Nodes().Has(slot) {
		x.roster = x.roster.with(slot, name)
	}
	x.nodeLabels.SetMap(slot, labels)
	x.setSpec(slot, spec)
	return slot
}

// DeleteNode removes a node. Its pods stay, unseen, until they are deleted.
func (x *Index) DeleteNode(slot int) {
	x.setSpec(slot, &corev1.NodeSpec{})
	x.nodeLabels.Delete(slot)
	x.roster = bitset.Shrink(slices.Delete(x.roster.with(slot, ""), len(x.Nodes()), len(x.roster)))
	x.releaseSlot(slot)
}

func (x *Index) releaseSlot(slot int) {
	if !x.Nodes().Has(slot) && x.slots.At(slot).pods.Len() == 0 {
		x.slots.Delete(slot)
	}
}

func (x *Index) setSpec(slot int, spec *corev1.NodeSpec) {
	if spec.Unschedulable {
		x.cordoned = x.cordoned.With(slot)
	} else {
		x.cordoned = x.cordoned.Without(slot)
	}

	old, group := int(x.slots.At(slot).taints)-1, x.internTaints(spec.Taints)
	if old == group {
		return
	}
	x.slots.Edit(slot).taints = int32(group + 1)
	if group >= 0 {
		x.taints.Edit(group).nodes.Add(slot, x.taints.Epoch())
	}
	if old >= 0 {
		if x.taints.Edit(old).nodes.Remove(slot, x.taints.Epoch()); x.taints.At(old).nodes.Len() == 0 {
			x.taints.Delete(old)
		}
	}
}

// internTaints ignores timestamps, which would give each node its own group.
func (x *Index) internTaints(taints []corev1.Taint) int {
	if len(taints) == 0 {
		return -1
	}
	x.identity = x.identity[:0]
	for _, t := range taints {
		x.identity = match.AppendStrings(x.identity, t.Key, t.Value, string(t.Effect))
	}
	group, added := x.taints.Intern(string(x.identity))
	if added {
		kept := slices.Clone(taints)
		for i := range kept {
			kept[i].TimeAdded = nil
		}
		x.taints.Edit(group).taints = kept
	}
	return group
}

// Taints returns the taints of a node, for reading.
func (x *Index) Taints(slot int) []corev1.Taint {
	if group := int(x.slots.At(slot).taints) - 1; group >= 0 {
		return x.taints.At(group).taints
	}
	return nil
}

// TaintGroups yields each distinct list of taints with its nodes, for reading.
func (x *Index) TaintGroups(yield func([]corev1.Taint, *cow.Set) bool) {
	for id := range x.taints.Used().All() {
		if group := x.taints.At(id); !yield(group.taints, &group.nodes) {
			return
		}
	}
}
