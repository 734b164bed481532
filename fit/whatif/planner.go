package whatif

import (
	"context"

	"github.com/podfit/podfit/fit"
)

// A Planner asks the package's questions with options. Each function, such as
// [Drain], is the method of the zero Planner with a background context.
//
// A method whose context ends returns the context's error, and leaves the
// Simulation as it was. A Planner holds no state, so it is safe for concurrent
// use if its Destinations is.
type Planner struct {
	// Destinations reports whether a pod may be placed on a node. If it is nil,
	// any node may take one. Explanations still cover every node.
	Destinations func(node string) bool
	// Accept are the rules that may go unchecked: no answer reports them.
	Accept fit.Rules

	// Force lets a drain delete pods that no controller would recreate, as
	// kubectl drain --force does.
	Force bool
	// DeleteEmptyDirData lets a drain evict pods that have an emptyDir volume,
	// as kubectl drain --delete-emptydir-data does.
	DeleteEmptyDirData bool
	// DisableEviction makes a drain delete pods whatever their disruption
	// budgets allow, as kubectl drain --disable-eviction does.
	DisableEviction bool
}

// scheduler returns the scheduler for one question.
func (p Planner) scheduler(ctx context.Context, sim *fit.Simulation) scheduler {
	return scheduler{Planner: p, ctx: ctx, sim: sim}
}
