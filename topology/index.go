// Package topology keeps an incremental index of nodes, their topology domains
// and the pods bound to them, and evaluates spread constraints over it. Package
// affinity has more rules for the same index.
//
// Use it to build a filter of your own from single rules; package fit has the
// scheduler's whole answer. Objects are taken as stored: nothing is defaulted.
package topology

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/selector"
)

// An Index holds nodes, namespaces and bound pods, which may come in any order.
// It keeps no reference to them. The zero value is empty. It is safe for
// concurrent readers and writers, each call seeing one state, and must not be
// copied. Filters and scores take a nil Index for an empty one.
type Index struct {
	indexBox
}

type indexBox = opaque.Box[index.Shared]

func (x *Index) shared() *index.Shared {
	if x == nil {
		return nil
	}
	return opaque.In(&x.indexBox)
}

// SetNode adds or updates a node. It fails for a nil or nameless one.
func (x *Index) SetNode(node *corev1.Node) error {
	if node == nil || node.Name == "" {
		return errors.New("the Node is nil, or its metadata.name is empty")
	}
	x.shared().Write(func(x *index.Index) { x.SetNode(node.Name, node.Labels, &node.Spec) })
	return nil
}

// DeleteNode removes a node, if it is known. Its pods count again if it returns.
func (x *Index) DeleteNode(name string) {
	x.shared().Write(func(x *index.Index) {
		if slot := x.FindNode(name); slot >= 0 {
			x.DeleteNode(slot)
		}
	})
}

// SetPod adds or updates a pod, or removes one that is finished or has no node.
// It fails for a nil or nameless one.
func (x *Index) SetPod(pod *corev1.Pod) error {
	if pod == nil || pod.Name == "" {
		return errors.New("the Pod is nil, or its metadata.name is empty")
	}
	if index.Finished(pod) || pod.Spec.NodeName == "" {
		x.DeletePod(pod.Namespace, pod.Name)
		return nil
	}
	p, terms := index.MetaOf(pod), interpod.Compile(pod.Spec.Affinity, pod.Namespace).All
	x.shared().Write(func(x *index.Index) {
		p.Labels = x.ScratchLabels(pod.Labels)
		x.SetPod(&p, terms, pod.Spec.NodeName)
	})
	return nil
}

// DeletePod removes a pod, if it is known.
func (x *Index) DeletePod(namespace, name string) {
	x.shared().Write(func(x *index.Index) {
		if id := x.FindPod(namespace, name); id >= 0 {
			x.DeletePod(id)
		}
	})
}

// SetNamespace adds or updates a namespace, for namespace selectors to see. It
// fails for a nil or nameless one.
func (x *Index) SetNamespace(namespace *corev1.Namespace) error {
	if namespace == nil || namespace.Name == "" {
		return errors.New("the Namespace is nil, or its metadata.name is empty")
	}
	labels := match.NewLabels(namespace.Labels)
	x.shared().Write(func(x *index.Index) { x.PutNamespace(namespace.Name, &labels) })
	return nil
}

// DeleteNamespace removes a namespace, if it is known, but not its pods.
func (x *Index) DeleteNamespace(name string) {
	x.shared().Write(func(x *index.Index) { x.PutNamespace(name, nil) })
}

// A Count describes one domain. It is a plain value.
type Count struct {
	Nodes       int
	Pods        int // the matching pods that are not terminating, which spread counts
	Terminating int // the others, which inter-pod affinity counts too
}

// Counts returns each domain of a topology key by its value, empty ones too,
// with the pods that a selector matches there: in the given namespaces, or in
// all if none is given.
func (x *Index) Counts(topologyKey string, pods selector.Selector, namespaces ...string) map[string]Count {
	term := match.Term{Selector: opaque.Copy(pods), Namespaces: match.Distinct(namespaces)}
	if len(namespaces) == 0 {
		term.NamespaceSelector = match.All(nil)
	}
	counts := map[string]Count{}
	x.shared().Read(nil, func(q *index.Query) {
		q.SelectPods(term)
		q.Counts.Reset(q.Words())
		q.Count(&q.Counts, 1)
		var staying index.Tally
		staying.Reset(q.Words())
		q.DropTerminating()
		q.Count(&staying, 1)
		for value, nodes := range q.Key(topologyKey).Values() {
			c := Count{Nodes: nodes.Len()}
			for slot := range nodes.Common(q.Counts.Nodes) {
				c.Pods += int(staying.At(slot))
				c.Terminating += int(q.Counts.At(slot) - staying.At(slot))
			}
			counts[value] = c
		}
	})
	return counts
}
