package gen

import (
	"os"
	"strings"
)

// These add to the generators what podfit does not evaluate yet.
var (
	// Storage draws the storage kinds, images and declared features.
	Storage = strings.Contains(os.Getenv("PODFIT_GEN"), "storage")
	// Preemption draws priorities, start times, nominated pods and disruption budgets.
	Preemption = strings.Contains(os.Getenv("PODFIT_GEN"), "preemption")
)
