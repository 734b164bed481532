package fit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/score"
)

// A NodeReport is the whole answer for one node. It and the types in it are plain
// values that encode to JSON, made anew for each call and so the caller's to keep or
// change. Their sentences are for people, and the wording may change.
type NodeReport struct {
	Name     string    `json:"name"`
	Failed   Rules     `json:"failed,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// MoreFailures counts those that JSON leaves out. It is 0 elsewhere.
	MoreFailures int `json:"moreFailures,omitempty"`
	// Resolvable reports whether the scheduler would try to make room by
	// evicting pods: its status for the node is Unschedulable, and not
	// UnschedulableAndUnresolvable. That follows from the first rule to fail.
	Resolvable bool `json:"resolvable,omitempty"`

	// For a feasible node, its total and its score by each plugin.
	Total  int64         `json:"total,omitempty"`
	Scores []PluginScore `json:"scores,omitempty"`
}

// A PluginScore is one plugin's score for one node. It is all 0
// where the plugin is skipped or turned off.
type PluginScore struct {
	Plugin     score.Plugin `json:"plugin"`
	Raw        int64        `json:"raw"`
	Normalized int64        `json:"normalized"`
	Weighted   int64        `json:"weighted"`
}

// A Failure is one way in which a node fails a rule.
type Failure struct {
	Rule       Rules  `json:"rule"`
	Field      string `json:"field,omitempty"` // the path in the pod
	Needs      string `json:"needs"`           // what the pod needs, in words
	Found      string `json:"found"`           // what the node has instead
	Reason     string `json:"reason"`          // the scheduler's words
	Resolvable bool   `json:"resolvable"`      // whether evicting pods could cure it

	// The details that apply to the rule.
	Label    *LabelMismatch `json:"label,omitempty"`
	Taint    *corev1.Taint  `json:"taint,omitempty"`
	Resource *Shortfall     `json:"resource,omitempty"`
	HostPort string         `json:"hostPort,omitempty"` // as in "8080/TCP"
	Claim    string         `json:"claim,omitempty"`
	Volume   string         `json:"volume,omitempty"`
	Class    string         `json:"class,omitempty"` // of a claim that has no volume yet
	Attach   *AttachLimit   `json:"attach,omitempty"`
	Domain   *Domain        `json:"domain,omitempty"`
	Skew     *Skew          `json:"skew,omitempty"`
	Pods     []Blocker      `json:"pods,omitempty"`     // the first ten, by name
	MorePods int            `json:"morePods,omitempty"` // how many are left out
}

// A LabelMismatch is a requirement that a node's label fails.
type LabelMismatch struct {
	Wanted corev1.NodeSelectorRequirement `json:"wanted"`
	Found  *string                        `json:"found"` // nil if the node lacks the label
}

// A Shortfall is a resource that a node has too little of.
type Shortfall struct {
	Name        corev1.ResourceName `json:"name"`
	Requested   resource.Quantity   `json:"requested"`
	Allocatable resource.Quantity   `json:"allocatable"`
	Used        resource.Quantity   `json:"used"`
	Short       resource.Quantity   `json:"short"`
}

// An AttachLimit is how a pod stands against a CSI driver's limit on a node.
type AttachLimit struct {
	Driver   string `json:"driver"`
	Attached int    `json:"attached"` // the volumes that count already
	Added    int    `json:"added"`    // those that the pod would add
	Limit    int    `json:"limit"`
}

// A Domain is the nodes that share a label.
type Domain struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// A Skew is how a domain stands against a spread constraint.
type Skew struct {
	Count   int64 `json:"count"`   // the matching pods in the domain
	Minimum int64 `json:"minimum"` // in the emptiest; 0 with fewer than minDomains
	Skew    int64 `json:"skew"`    // with the pod placed
	MaxSkew int64 `json:"maxSkew"`
}

// A Blocker is a pod that stands in the way.
type Blocker struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Terminating bool   `json:"terminating,omitempty"`
	Nominated   bool   `json:"nominated,omitempty"` // not bound yet, but the scheduler holds room for it
	Field       string `json:"field,omitempty"`     // its term, for ExistingAntiAffinity
}

// A Group is the nodes that fail on the same fields for the same reasons.
type Group struct {
	Nodes []string `json:"nodes"` // sorted
	// Failures are the first node's. The others' may differ in what was found.
	Failures []Failure `json:"failures"`

	// These count what JSON leaves out. They are 0 elsewhere.
	MoreNodes    int `json:"moreNodes,omitempty"`
	MoreFailures int `json:"moreFailures,omitempty"`
}

// A Suggestion is a set of changes to the pod that lets it fit.
type Suggestion struct {
	Changes []Change `json:"changes"`
	Nodes   []string `json:"nodes"` // those that it would fit, sorted
	// MoreNodes counts those that brief JSON leaves out. It is 0 elsewhere.
	MoreNodes int `json:"moreNodes,omitempty"`
}

// A Remedy is a change to the cluster that lets a pod fit. It is plain data.
type Remedy struct {
	Actions []string `json:"actions"` // in words; some may be to the pod
	// Node is the one that the pod then fits, or with NewNode, the model of the new one.
	Node    string `json:"node"`
	NewNode bool   `json:"newNode,omitempty"`
}

// A Change corrects one constraint of a pod, or takes it off.
type Change struct {
	Rule   Rules  `json:"rule"`
	Field  string `json:"field"`
	Action string `json:"action"` // in words
}

// A Hint is a likely mistake in a pod's rules.
type Hint struct {
	Kind     HintKind `json:"kind"`
	Field    string   `json:"field"`
	Text     string   `json:"text"`
	NearMiss string   `json:"nearMiss,omitempty"` // what was probably meant
}

// A HintKind tells hints apart for programs. It is a plain value.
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
	UnknownScore       HintKind = "UnknownScore" // the scheduler has a score plugin that podfit lacks
)
