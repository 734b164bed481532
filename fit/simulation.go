package fit

import (
	"github.com/podfit/podfit/internal/engine"
)

// A Simulation is a private view of a cluster at one point in time, with the
// Cluster's Set, Delete and queries. Changes to either never show in the other,
// and neither waits for the other. It needs no closing. It is for one goroutine,
// and must not be copied. The zero value is empty, with the default profile.
type Simulation struct {
	state
}

// Simulate returns a Simulation of the present state. The two share most of
// their memory until they are changed, so it costs far less than loading.
func (s *state) Simulate() *Simulation {
	sim := new(Simulation)
	s.engine().ForkInto(sim.engine())
	return sim
}

// Place binds a pod to a node, or moves it there, whether or not it fits. Each
// call adds another replica of a nameless pod, which is named by its
// generateName, "#" and a number. On an error, such as ErrUnknownNode, nothing
// changes.
//
// As in a real binding, the pod gets the node's zone and region labels, and each of
// its claims that waits for a pod gets a free volume, or that node to have one made on.
func (s *Simulation) Place(p *Pod, node string) error { return s.engine().Place(p.compiled(), node) }

// A Checkpoint is a state of one Simulation to roll back to. It is a plain
// value, and the zero value is stale.
type Checkpoint struct {
	inner engine.Checkpoint
}

// Checkpoint marks the present state, in constant time. Until it is released, the
// Simulation remembers how to undo each change.
func (s *Simulation) Checkpoint() Checkpoint { return Checkpoint{s.engine().Checkpoint()} }

// Rollback undoes the changes since a checkpoint, in time proportional to
// their number. The checkpoint stays valid, and later ones go stale. A stale
// one gives ErrStaleCheckpoint and changes nothing.
func (s *Simulation) Rollback(c Checkpoint) error { return s.engine().Rollback(c.inner) }

// Release makes a checkpoint stale and keeps the changes since. It frees the memory
// that no other checkpoint needs. Releasing a stale one does nothing.
func (s *Simulation) Release(c Checkpoint) { s.engine().Release(c.inner) }
