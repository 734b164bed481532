package rule

import (
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// A Pod is a compiled pod. The zero value is nameless and has no rules. It is
// immutable once compiled.
type Pod struct {
	index.Meta
	store.Facts
	store.Spec
	GenerateName string
	Manifest     bool // whether it was taken for one, and not for a stored pod
	Admitted     bool // whether it is a manifest that has been through a cluster's admission
}

// A Profile is the configuration of one scheduler. It is immutable once built.
type Profile struct {
	SchedulerName string
	Rules         []*Rule // those that are on, in the scheduler's order
	Scores        []*Score
	Data          []*Data
	Weights       score.Weights
	Args          parts.List // each plugin's arguments; one that has none here uses its defaults
}
