package rule

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/release"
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
	Idle         Set    // the rules that ask nothing of it
	Manifest     bool   // whether it was taken for one, and not for a stored pod
	Admitted     bool   // whether it is a manifest that has been through a cluster's admission
	Nominated    string // the node that the scheduler tries first
	// Object is the pod as a caller's plugins read it. It is nil unless a cluster with some has compiled it.
	Object *corev1.Pod
}

// A Profile is the configuration of one scheduler. It is immutable once built.
type Profile struct {
	SchedulerName string
	Gates         release.Gates
	Rules         []*Rule // those that are on, in the scheduler's order
	Scores        []*Score
	Data          []*Data
	Weights       score.Weights
	Args          parts.List // each plugin's arguments; one that has none here uses its defaults

	Early       []*Rule         // the rules that can Reject, Narrow or Abort, in the order of their preFilters
	PreFilters  []string        // the plugins that run before any node is looked at, in order
	PostFilters []string        // the plugins that try to help a pod that fits nowhere, in order
	Served      map[string]bool // the scheduler names of this profile and of the others beside it
	Fault       error           // why it schedules no pod at all, or nil
	Unscored    Set             // what is unchecked in a ranking, although not in a verdict
}

// Handles reports whether the pods of a schedulerName are this scheduler's, by any of its profiles.
func (p *Profile) Handles(schedulerName string) bool {
	return p.Served[cmp.Or(schedulerName, corev1.DefaultSchedulerName)]
}
