package whatif

import (
	"context"

	"github.com/podfit/podfit/fit"
)

// PlayOutage is the outage of one node without the census.
func PlayOutage(sim *fit.Simulation, node string) (Plan, error) {
	s := Planner{}.scheduler(context.Background(), sim.Simulate())
	return s.cutOff([]string{node})
}

// Settles reports whether the census needs no play for a node.
func (p Planner) Settles(sim *fit.Simulation, node string, removed bool) (bool, error) {
	return newCensus(p.scheduler(context.Background(), sim), parting(removed)).settle(&Loss{Nodes: []string{node}})
}
