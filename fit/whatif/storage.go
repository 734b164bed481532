package whatif

import (
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// placePod is Place, and then what the volume controller does before the pod starts.
func placePod(sim *fit.Simulation, pod *fit.Pod, node string) error {
	if err := sim.Place(pod, node); err != nil || !volumes.HasMounts(opaque.Open(pod)) {
		return err
	}
	return opaque.Open(sim).Write(func(s *store.Store) error {
		volumes.Settle(s, opaque.Open(pod), node)
		return nil
	})
}

// registerDrivers gives a new node the CSI drivers of its model.
func registerDrivers(sim *fit.Simulation, model, node string) error {
	return opaque.Open(sim).Write(func(s *store.Store) error {
		volumes.CopyCSINode(s, model, node)
		return nil
	})
}
