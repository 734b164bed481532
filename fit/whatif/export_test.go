package whatif

import (
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
)

// Visits returns how many taint lists and pods the Simulation's filters have looked at.
func Visits(sim *fit.Simulation) (n int) {
	_ = opaque.Open(sim).Ask(&rule.Pod{}, func(q *rule.Query) error { // which refuses no empty pod
		n = q.Visits
		return nil
	})
	return n
}

// Journals reports whether the Simulation has a checkpoint that is not released.
func Journals(sim *fit.Simulation) bool { return storeOf(sim).Journal.Open() }

// PlacePod is how every question places a pod.
var PlacePod = placePod
