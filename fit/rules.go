package fit

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/rule"
)

// Rules is a set of placement rules. It is a plain value, and the zero value
// is empty. Combine the constants with |.
type Rules uint32

// The rules. All gives them in the order in which the scheduler applies them.
const (
	NodeName             Rules = 1 << iota // spec.nodeName of a manifest
	Cordon                                 // the node's spec.unschedulable
	Taints                                 // NoSchedule and NoExecute taints
	AddedAffinity                          // see WithAddedAffinity
	NodeAffinity                           // nodeSelector and required node affinity
	HostPorts                              // ports that another pod holds
	Resources                              // requests, and the number of pods
	VolumeRestrictions                     // ReadWriteOncePod claims, and inline disks that another pod has
	VolumeBinding                          // claims: where their volumes are, or can be found or made
	VolumeZone                             // zone and region labels of volumes
	Spread                                 // DoNotSchedule spread constraints
	PodAffinity                            // the pod's required affinity
	PodAntiAffinity                        // the pod's required anti-affinity
	ExistingAntiAffinity                   // bound pods' required anti-affinity
	ResourceClaims                         // dynamic resource allocation; Unchecked for a pod that uses it
	NodeFeatures                           // features that a node has to declare
	SchedulingGates                        // gates that keep the pod from the scheduler; never evaluated, only Unchecked
	SchedulerName                          // a pod that is another scheduler's; never evaluated, only Unchecked
	Admission                              // for a manifest: LimitRanges, PriorityClasses and RuntimeClasses; see Cluster.Compile
	OS                                     // the operating system, which the kubelet checks for a manifest that names its node
	VolumeLimits                           // the CSI drivers on a node, and how many volumes each attaches
)

// Plugins is failed by a node that a caller's plugin rejects. It is Unchecked for a
// pod that the scheduler puts to an extender, or to a plugin that podfit lacks.
const Plugins Rules = 1 << 21

// Has reports whether r has any of the given rules.
func (r Rules) Has(rules Rules) bool { return r&rules != 0 }

// All yields each rule of r alone, in the scheduler's order.
func (r Rules) All() iter.Seq[Rules] {
	return func(yield func(Rules) bool) {
		for _, row := range engine.Rules {
			if r.Has(Rules(row.ID)) && !yield(Rules(row.ID)) {
				return
			}
		}
	}
}

// String returns the names of the rules, separated by commas.
func (r Rules) String() string {
	var names []string
	for _, row := range engine.Rules {
		if r.Has(Rules(row.ID)) {
			names = append(names, row.Name)
		}
	}
	return strings.Join(names, ", ")
}

// MarshalText encodes the rules as String does.
func (r Rules) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText writes. On an error r stays as it was.
func (r *Rules) UnmarshalText(text []byte) error {
	var rules Rules
	for name := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		i := slices.IndexFunc(engine.Rules, func(row *rule.Rule) bool { return row.Name == name })
		if i < 0 {
			return fmt.Errorf("unknown rule %q", name)
		}
		rules |= Rules(engine.Rules[i].ID)
	}
	*r = rules
	return nil
}

// A Verdict is the answer for one pod on one node. It is a plain value, and the
// zero value fits.
type Verdict struct {
	Failed    Rules // every rule that rejects the node
	Unchecked Rules // rules that apply to the pod but were not evaluated
}

// Fits reports whether nothing failed and nothing is unchecked.
func (v Verdict) Fits() bool { return v == Verdict{} }
