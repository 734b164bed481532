package fit

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/store"
)

// Nodes returns the names of all nodes, sorted.
func (s *state) Nodes() (names []string) {
	s.engine().Read(func(st *store.Store) { names = st.Roster().Names(st.Roster().Least(st.Nodes(), math.MaxInt, nil)) })
	return names
}

// Node returns a new object with what placement reads of a node: its UID,
// labels, taints, cordon and allocatable resources. To change the node, edit
// that and Set it. The error is ErrUnknownNode.
func (s *state) Node(name string) (node *corev1.Node, err error) {
	s.engine().Read(func(st *store.Store) { node, err = engine.NodeIn(st, name) })
	return node, err
}

// A Usage is how full a node is. Each list has every resource that the node offers or
// its pods request, "pods" too. It is a plain value that encodes to JSON.
type Usage struct {
	Allocatable corev1.ResourceList `json:"allocatable"`
	Requested   corev1.ResourceList `json:"requested"`
	Free        corev1.ResourceList `json:"free"` // never below 0
}

// Usage returns what the pods of a node request as the scheduler counts it, and
// what is left. The error is ErrUnknownNode.
func (s *state) Usage(node string) (u Usage, err error) {
	s.engine().Read(func(st *store.Store) {
		var slot int
		if slot, err = engine.FindNode(st, node); err != nil {
			return
		}
		u = Usage{corev1.ResourceList{}, corev1.ResourceList{}, corev1.ResourceList{}}
		for name, stock := range resources.Stocks(st, slot) {
			u.Allocatable[name] = resources.Amount{Name: name, Value: stock.Allocatable}.Quantity()
			u.Requested[name] = resources.Amount{Name: name, Value: stock.Used}.Quantity()
			u.Free[name] = resources.Amount{Name: name, Value: stock.Free()}.Quantity()
		}
	})
	return u, err
}
