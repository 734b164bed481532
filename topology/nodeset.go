package topology

import (
	"iter"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/taint"
)

// A NodeSet is some nodes of an Index, each with a total score. Index.All
// fills it, filters remove nodes from it, and scores add to its totals; none of
// that allocates once the memory has grown to fit.
//
// It goes on naming the right nodes when the Index changes. If nodes have come
// or gone, the next filter or score first drops the deleted ones and clears the
// totals. The zero value is empty. It is for one goroutine, and must not be
// copied once used. Filling, filtering or scoring a nil one does nothing.
type NodeSet struct {
	setBox
}

type setBox = opaque.Box[index.NodeSet]

func (s *NodeSet) inner() *index.NodeSet {
	if s == nil {
		return nil
	}
	return opaque.In(&s.setBox)
}

// Len returns the number of nodes.
func (s *NodeSet) Len() int { return s.inner().Len() }

// All yields each node's name and total, in no particular order.
func (s *NodeSet) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) { s.inner().All(yield) }
}

// Best returns the node with the highest total. Ties go to the smallest name.
func (s *NodeSet) Best() (node string, ok bool) { return s.inner().Best() }

// Keep removes the nodes that keep refuses.
func (s *NodeSet) Keep(keep func(node string) bool) { s.inner().Keep(keep) }

// All fills nodes with every node, each with a total of 0.
func (x *Index) All(nodes *NodeSet) {
	if nodes != nil {
		x.shared().Read(nil, func(q *index.Query) { nodes.inner().Fill(q.Index) })
	}
}

// FilterLabels removes the nodes whose labels s does not match.
func (x *Index) FilterLabels(nodes *NodeSet, s selector.Selector) {
	x.shared().Narrow(nil, nodes.inner(), func(q *index.Query, nodes bitset.Set) { q.KeepMatching(nodes, opaque.Copy(s)) })
}

// FilterTaints removes the nodes whose taints t does not admit. A cordon as
// such is not a taint.
func (x *Index) FilterTaints(nodes *NodeSet, t taint.Tolerations) {
	x.shared().Narrow(nil, nodes.inner(), func(q *index.Query, nodes bitset.Set) { q.KeepAdmitted(nodes, t.Admits) })
}
