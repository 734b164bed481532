package index

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
)

// Meta is what the Index reads of a pod's metadata. It is a plain value.
type Meta struct {
	Namespace, Name string
	Labels          match.Labels
	Terminating     bool
}

// MetaOf reads a pod, but for its labels, which the caller prepares.
func MetaOf(pod *corev1.Pod) Meta {
	return Meta{Namespace: pod.Namespace, Name: pod.Name, Terminating: pod.DeletionTimestamp != nil}
}

// Wrap names the pod in an error.
func (p *Meta) Wrap(err error) error {
	return fmt.Errorf("Pod %q: %w", p.Namespace+"/"+p.Name, err) //nolint:staticcheck // a kind, as the API spells it
}

// Finished reports whether a pod has ended, and so is hidden from the scheduler.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

type podKey struct {
	name      string
	namespace int32
}

// A termEntry is an affinity term, stored once for all the pods that have it.
type termEntry struct {
	term   *match.Term
	owners cow.Set
}

// FindPod returns the number of a pod, or -1.
func (x *Index) FindPod(namespace, name string) int {
	if name == "" {
		return -1
	}
	return x.pods.Find(podKey{name, int32(x.namespaces.Find(namespace))})
}

// PodName returns the namespace and name of a pod.
func (x *Index) PodName(id int) (namespace, name string) {
	key := x.pods.Key(id)
	return x.namespaces.Key(int(key.namespace)), key.name
}

// Host returns the slot that a pod is bound to.
func (x *Index) Host(id int) int { return x.hosts.at(id) }

func (x *Index) namespaceOf(id int) int { return x.homes.at(id) }

// PodsVersion changes whenever a pod comes to a slot, is updated there, or leaves. It
// is 0 only if the slot has no pods.
func (x *Index) PodsVersion(slot int) uint64 { return x.slots.At(slot).version }

func (x *Index) touch(slot int) {
	x.podWrites++
	x.slots.Edit(slot).version = x.podWrites
}

// Terminating reports whether a pod is being deleted.
func (x *Index) Terminating(id int) bool { return x.terminating.Has(id) }

// PodsOn returns the pods that are bound to a slot, for reading.
func (x *Index) PodsOn(slot int) *cow.Set { return &x.slots.At(slot).pods }

// FindSlot returns the slot of a node that is known or has pods, or -1.
func (x *Index) FindSlot(node string) int { return x.slots.Find(node) }

// NodeOf returns the name of the node that a pod is bound to, known or not.
func (x *Index) NodeOf(id int) string { return x.slots.Key(x.Host(id)) }

// Meta returns a copy of a pod's metadata.
func (x *Index) Meta(id int) (p Meta) {
	p.Namespace, p.Name = x.PodName(id)
	p.Labels, p.Terminating = x.podLabels.Prepared(id), x.Terminating(id)
	return p
}

// Pods returns the numbers of all pods, for reading until the next write.
func (x *Index) Pods() bitset.Set { return x.pods.Used() }

// SetPod adds or updates a bound pod, and returns its number. It keeps only
// the terms, which are immutable.
func (x *Index) SetPod(p *Meta, terms []match.Term, node string) int {
	namespace, _ := x.namespaces.Intern(p.Namespace)
	id, added := x.pods.Intern(podKey{p.Name, int32(namespace)})
	slot, _ := x.slots.Intern(node)
	if added {
		x.namespaces.Edit(namespace).pods++
		x.homes.set(id, namespace)
	}
	if added || slot != x.Host(id) {
		x.slots.Edit(slot).pods.Add(id, x.slots.Epoch())
		if !added {
			x.unbind(id)
		}
		x.hosts.set(id, slot)
	}
	x.touch(slot)
	x.podLabels.Set(id, p.Labels, p.Namespace)
	x.setTerminating(id, p.Terminating)
	x.setTerms(id, terms)
	return id
}

// DeletePod removes a pod.
func (x *Index) DeletePod(id int) {
	namespace := int(x.pods.Key(id).namespace)
	x.setTerms(id, nil)
	x.setTerminating(id, false)
	x.podLabels.Delete(id)
	x.unbind(id)
	x.pods.Delete(id)
	x.hosts.release(id, x.Pods())
	x.homes.release(id, x.Pods())
	x.namespaces.Edit(namespace).pods--
	x.releaseNamespace(namespace)
}

func (x *Index) unbind(id int) {
	x.departures++
	slot := x.Host(id)
	x.slots.Edit(slot).pods.Remove(id, x.slots.Epoch())
	x.touch(slot)
	x.releaseSlot(slot)
}

func (x *Index) setTerminating(id int, terminating bool) {
	switch was := x.terminating.Has(id); {
	case terminating && !was:
		x.terminating.Add(id, x.pods.Epoch())
	case was && !terminating:
		x.terminating.Remove(id, x.pods.Epoch())
	}
}

func (x *Index) setTerms(pod int, terms []match.Term) {
	old := x.podTerms.Get(pod)
	if len(old)+len(terms) == 0 {
		return
	}
	x.termIDs = slices.Grow(x.termIDs[:0], len(terms))
	ids := x.termIDs[:len(terms)]
	for i := range terms {
		id := x.internTerm(&terms[i], x.podTerms.Get(pod-1))
		if ids[i] = int32(id); !x.terms.At(id).owners.Has(pod) {
			x.terms.Edit(id).owners.Add(pod, x.terms.Epoch())
		}
	}
	slices.Sort(ids)
	for _, id := range old {
		if _, kept := slices.BinarySearch(ids, id); kept {
			continue
		}
		entry := x.terms.Edit(int(id))
		if entry.owners.Remove(pod, x.terms.Epoch()); entry.owners.Len() == 0 {
			x.selectorsOf(entry.term).Delete(int(id))
			x.terms.Delete(int(id))
		}
	}
	if len(ids) == 0 {
		x.podTerms.Delete(pod)
	} else {
		x.podTerms.Set(pod, ids)
	}
}

// internTerm first tries some likely ones, such as those of the last replica.
func (x *Index) internTerm(t *match.Term, likely []int32) int {
	const few = 8
	for _, id := range likely[:min(len(likely), few)] {
		if x.terms.At(int(id)).term == t {
			return int(id)
		}
	}
	x.identity = t.AppendIdentity(x.identity[:0])
	id, added := x.terms.Intern(string(x.identity))
	if added {
		*x.terms.Edit(id) = termEntry{term: t}
		var only []string
		if t.NamespaceSelector.IsNothing() {
			only = t.Namespaces
		}
		x.selectorsOf(t).Add(id, t.Selector, only)
	}
	return id
}

func (x *Index) selectorsOf(t *match.Term) *labelindex.Selectors {
	if t.Kind == match.RequiredAntiAffinity {
		return &x.repelling
	}
	return &x.preferring
}

// AnyTerm reports whether some bound pod has a term that passes a test.
func (x *Index) AnyTerm(test func(*match.Term) bool) bool {
	for id := range x.terms.Used().All() {
		if test(x.terms.At(id).term) {
			return true
		}
	}
	return false
}
