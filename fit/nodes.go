package fit

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/rules/resources"
)

// A node is what placement reads of one. The index copies what it keeps.
type node struct {
	uid    types.UID
	labels map[string]string
	spec   corev1.NodeSpec
	offers []resources.Amount
}

func readNode(n *corev1.Node, manifest bool) (_ *node, err error) {
	if manifest {
		if n, err = admit.Node(n); err != nil {
			return nil, err
		}
	}
	offers, err := resources.Allocatable(n.Status.Allocatable)
	return &node{n.UID, n.Labels, n.Spec, offers}, err
}

func (s *state) putNode(name string, n *node) {
	if n != nil {
		slot := s.index.SetNode(name, n.labels, &n.spec)
		s.resize()
		s.resources.SetOffers(slot, n.offers)
		*s.nodeUIDs.Edit(slot) = n.uid
	} else if slot := s.index.FindNode(name); slot >= 0 {
		s.resources.SetOffers(slot, nil)
		s.nodeUIDs.Delete(slot)
		s.index.DeleteNode(slot)
		s.resize()
	}
}

// resize follows the index's slots. Whenever they have halved, the scratch
// memory that was grown for them goes too.
func (s *state) resize() {
	words := s.index.Words()
	if s.resources.Resize(words); words < s.peakWords/2 {
		s.queries.Drop()
		s.peakWords = 0
	}
	s.peakWords = max(s.peakWords, words)
}

func (s *state) node(name string) *node {
	slot := s.index.FindNode(name)
	if slot < 0 {
		return nil
	}
	spec := corev1.NodeSpec{Taints: slices.Clone(s.index.Taints(slot)), Unschedulable: s.index.Cordoned().Has(slot)}
	return &node{*s.nodeUIDs.At(slot), s.index.NodeLabels().Labels(slot), spec, s.resources.Offers(slot)}
}

func unknownNode(name string) error { return fmt.Errorf("%w %q", ErrUnknownNode, name) }

// Nodes returns the names of all nodes, sorted.
func (s *state) Nodes() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.index.Roster().Names(s.index.Nodes())
}

// Node returns a new object with what placement reads of a node: its UID,
// labels, taints, cordon and allocatable resources. To change the node, edit
// that and Set it. The error is ErrUnknownNode.
func (s *state) Node(name string) (*corev1.Node, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	n := s.node(name)
	if n == nil {
		return nil, unknownNode(name)
	}
	allocatable := make(corev1.ResourceList, len(n.offers))
	for _, a := range n.offers {
		allocatable[a.Name] = a.Quantity()
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: n.uid, Labels: n.labels},
		Spec:       n.spec,
		Status:     corev1.NodeStatus{Allocatable: allocatable},
	}, nil
}

// Pods returns the pods that are bound to a node, sorted, even if the node
// itself is unknown.
func (s *state) Pods(node string) []types.NamespacedName {
	s.mu.RLock()
	defer s.mu.RUnlock()
	slot := s.index.FindSlot(node)
	if slot < 0 {
		return nil
	}
	var pods []types.NamespacedName
	for id := range s.index.PodsOn(slot).All() {
		namespace, name := s.index.PodName(id)
		pods = append(pods, types.NamespacedName{Namespace: namespace, Name: name})
	}
	slices.SortFunc(pods, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}
