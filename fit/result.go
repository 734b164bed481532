package fit

import (
	"iter"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
)

// A Result is the feasible nodes of a pod, with their total scores. It goes on
// naming the right nodes after the cluster has changed. The zero value is empty
// and ready, and reusing a Result reuses its memory. It is for one goroutine,
// and must not be copied once used.
type Result struct {
	resultBox
}

type resultBox = opaque.Box[engine.Result]

func (r *Result) inner() *engine.Result { return opaque.In(&r.resultBox) }

// Len returns the number of nodes.
func (r *Result) Len() int { return r.inner().Nodes.Len() }

// All yields each node's name and total score, in no particular order. Totals
// are 0 before Score. A loop goes on with the nodes that it began with, even if it
// fills the Result anew.
func (r *Result) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) { r.inner().Nodes.All(yield) }
}

// Best returns the node with the highest total. Ties go to the smallest name;
// the scheduler takes any of them. A node that the pod is nominated to comes before
// all others, if it is among them.
func (r *Result) Best() (node string, ok bool) { return r.inner().Best() }

// Keep removes the nodes that keep refuses. Call it between Filter and Score,
// as scores are normalised over the nodes that are left.
func (r *Result) Keep(keep func(node string) bool) { r.inner().Nodes.Keep(keep) }

// Add adds the caller's own score to each total. Call it after Score, which
// replaces the totals. A plugin's score is 0 to 100, times its weight.
func (r *Result) Add(score func(node string) int64) { r.inner().Nodes.Add(score) }

// Unchecked returns the rules that apply to the pod but were not evaluated. If
// there are any, the scheduler may reject some of the nodes.
func (r *Result) Unchecked() Rules { return Rules(r.inner().Unchecked) }
