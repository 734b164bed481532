package fit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/fit"
)

func TestReleasingOneCheckpointLeavesTheOthers(t *testing.T) {
	for released := range 3 {
		sim := load(t).Simulate()
		var marks [3]fit.Checkpoint
		for i := range marks {
			marks[i] = sim.Checkpoint()
			set(t, sim, node(fmt.Sprint(i)))
		}
		sim.Release(marks[released])
		sim.Release(marks[released])
		sim.Release(fit.Checkpoint{})
		require.Len(t, sim.Nodes(), 3)
		for i := 2; i >= 0; i-- {
			if err := sim.Rollback(marks[i]); i == released {
				require.ErrorIs(t, err, fit.ErrStaleCheckpoint)
			} else {
				require.NoError(t, err)
				require.Len(t, sim.Nodes(), i)
			}
		}
	}
}

func TestReleasedCheckpointsKeepNoMemory(t *testing.T) {
	sim, p := load(t, node("a")).Simulate(), pod("p", on("a"))
	grown, last := heapMeter(), sim.Checkpoint()
	for range scaled(20_000) { // always one is open, as in a search that commits each step
		next := sim.Checkpoint()
		sim.Release(last)
		set(t, sim, p)
		last = next
	}
	require.Less(t, grown(), slack)
	sim.Release(last)
	for range scaled(20_000) {
		set(t, sim, p)
	}
	require.Less(t, grown(), slack)
	require.True(t, sim.Has(p))
}
