package engine

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
)

var nodeKind = store.Kind{
	Type: reflect.TypeFor[*corev1.Node](), Scope: store.ClusterWide,
	Read: func(object runtime.Object, manifest bool) (_ func(*store.Store, store.Key) error, err error) {
		node := object.(*corev1.Node)
		if manifest {
			if node, err = admit.Node(node); err != nil {
				return nil, err
			}
		}
		puts, err := readNode(node)
		return func(s *store.Store, _ store.Key) error { putNode(s, node, puts); return nil }, err
	},
	Delete: func(s *store.Store, key store.Key, uid types.UID) {
		if slot := s.FindNode(key.Name); slot >= 0 && sameUID(*nodeUIDs.In(s).At(slot), uid) {
			deleteNode(s, key.Name)
		}
	},
	Has: func(s *store.Store, key store.Key) bool { return s.FindNode(key.Name) >= 0 },
}

var nodeUIDs = store.NewTable((*cow.Vec[types.UID]).Fork) // by slot

// readNode returns the functions that store each rule's part of a node.
func readNode(node *corev1.Node) (puts []func(*store.Store, int), err error) {
	for _, d := range data {
		if d.ReadNode != nil {
			put, err := d.ReadNode(node)
			if err != nil {
				return nil, err
			}
			puts = append(puts, put)
		}
	}
	return puts, nil
}

func putNode(s *store.Store, node *corev1.Node, puts []func(*store.Store, int)) {
	rememberNode(s, node.Name)
	words := s.Words()
	slot := s.SetNode(node.Name, node.Labels, &node.Spec)
	resize(s, words)
	*nodeUIDs.Edit(s).Edit(slot) = node.UID
	for _, put := range puts {
		put(s, slot)
	}
}

func deleteNode(s *store.Store, name string) {
	rememberNode(s, name)
	slot, words := s.FindNode(name), s.Words()
	puts, _ := readNode(&corev1.Node{}) // nothing in it can be wrong
	for _, put := range puts {
		put(s, slot)
	}
	nodeUIDs.Edit(s).Delete(slot)
	s.DeleteNode(slot)
	resize(s, words)
}

// rememberNode records how to bring a node back to its present state.
func rememberNode(s *store.Store, name string) {
	if !s.Journal.Open() {
		return
	}
	old, err := NodeIn(s, name)
	s.Journal.Add(func() {
		if err != nil {
			deleteNode(s, name)
			return
		}
		puts, _ := readNode(old) // it has been read before
		putNode(s, old, puts)
	})
}

// FindNode returns the slot of a node, or ErrUnknownNode.
func FindNode(s *store.Store, name string) (int, error) {
	slot := s.FindNode(name)
	if slot < 0 {
		return -1, fmt.Errorf("%w %q", ErrUnknownNode, name)
	}
	return slot, nil
}

// NodeIn returns a new object with all that is kept of a node, or ErrUnknownNode.
func NodeIn(s *store.Store, name string) (*corev1.Node, error) {
	slot, err := FindNode(s, name)
	if err != nil {
		return nil, err
	}
	if whole := plugins.Node(s, name); whole != nil {
		return whole.DeepCopy(), nil
	}
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: slices.Clone(s.Taints(slot)), Unschedulable: s.Cordoned().Has(slot)}}
	node.Name, node.UID, node.Labels = name, *nodeUIDs.In(s).At(slot), s.NodeLabels().Labels(slot)
	for _, d := range data {
		if d.WriteNode != nil {
			d.WriteNode(s, slot, node)
		}
	}
	return node, nil
}

var namespaces = store.NewRecords(store.ClusterWide,
	func(namespace *corev1.Namespace, manifest bool) (match.Labels, error) {
		if manifest {
			namespace = admit.Namespace(namespace)
		}
		return match.NewLabels(namespace.Labels), nil
	},
	func(s *store.Store, _ int, key store.Key, _, now *match.Labels) { s.PutNamespace(key.Name, now) },
)
