package rule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/text"
)

// The types of this file are plain values. Package fit has a documented twin of
// each, so that its API shows no internal type.

// A Failure is one way in which a node fails a rule.
type Failure struct {
	Field, Needs, Found, Reason string
	Resolvable                  bool

	Label                   *LabelMismatch
	Taint                   *corev1.Taint
	Resource                *Shortfall
	HostPort, Claim, Volume string
	Class                   string
	Attach                  *AttachLimit
	Domain                  *Domain
	Skew                    *Skew
	Pods                    []Blocker
	MorePods                int
}

// A LabelMismatch is a requirement that a node's label fails.
type LabelMismatch struct {
	Wanted corev1.NodeSelectorRequirement
	Found  *string
}

// A Shortfall is a resource that a node has too little of.
type Shortfall struct {
	Name                                corev1.ResourceName
	Requested, Allocatable, Used, Short resource.Quantity
}

// An AttachLimit is how a pod stands against a CSI driver's limit on a node.
type AttachLimit struct {
	Driver                 string
	Attached, Added, Limit int
}

// A Domain is the nodes that share a label.
type Domain struct{ Key, Value string }

// A Skew is how a domain stands against a spread constraint.
type Skew struct{ Count, Minimum, Skew, MaxSkew int64 }

// A Blocker is a bound pod that stands in the way.
type Blocker struct {
	Namespace, Name string
	Terminating     bool
	Nominated       bool
	Field           string
}

// A Hint is a likely mistake in a pod's rules.
type Hint struct {
	Kind                  HintKind
	Field, Text, NearMiss string
}

// A HintKind tells hints apart for programs.
type HintKind string

// The kinds of Hint.
const (
	UnknownLabelKey    HintKind = "UnknownLabelKey"
	UnknownLabelValue  HintKind = "UnknownLabelValue"
	UnknownTopologyKey HintKind = "UnknownTopologyKey"
	UnknownNodeName    HintKind = "UnknownNodeName"
	MalformedTerm      HintKind = "MalformedTerm"
	ContradictoryTerm  HintKind = "ContradictoryTerm"
	SelectsNoPod       HintKind = "SelectsNoPod"
	UnknownScore       HintKind = "UnknownScore"
)

const maxBlockers = 10

// SetPods lists the first few of some pods, and returns them in words.
func (f *Failure) SetPods(pods []Blocker) string {
	f.Pods = slices.Clone(pods[:min(len(pods), maxBlockers)])
	f.MorePods = len(pods) - len(f.Pods)
	names := make([]string, len(f.Pods))
	for i, p := range f.Pods {
		if names[i] = p.Namespace + "/" + p.Name; p.Terminating {
			names[i] += " (terminating)"
		}
	}
	return text.Some(names, len(pods))
}

// SetDomain notes the domain of a node that has the key, and returns it in words.
func (f *Failure) SetDomain(values LabelValues, slot int) string {
	f.Domain = &Domain{values.Key, *values.get(slot)}
	return values.describe(slot)
}
