// Package rule is what a placement rule is made of, and what it is given: the
// compiled pod, the scheduler's profile, and a query on the store. It runs a
// profile's rules and scores, and knows none of them by name.
package rule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// A Set has one bit for each rule, as fit.Rules does. It is a plain value.
type Set uint32

// A Rule is a row in the table of rules. It is immutable once the table is built.
// Any function may be nil, but a rule needs Filter and Explain, or Unchecked.
type Rule struct {
	ID      Set    // given by the table
	Name    string // of its fit.Rules constant
	Plugin  string // the scheduler's plugin that has it
	Mirrors string // the upstream functions that it gives the same answers as, separated by spaces
	Data    *Data
	Kinds   []*store.Kind // those that it reads, besides nodes and pods

	Kubelet    bool // the kubelet checks it too, so it holds for a pod that names its node
	Final      bool // a node that fails it is asked nothing else
	Costly     bool // its cost follows the number of nodes left, so it runs last
	ReportsAll bool // the scheduler gives all of a node's reasons under it, not just the first

	// These three stand for the plugin's PreFilter, which looks at no node.
	// Reject returns the scheduler's reason if it turns the pod away, or "".
	Reject func(q *Query) string
	// Narrow returns the names that the scheduler confines its search to, or nil.
	// That changes its message, never its verdict.
	Narrow func(q *Query) map[string]bool
	// Abort returns the error with which the scheduler gives up on the pod.
	Abort func(q *Query) error

	// Filter removes the nodes that fail the rule. It must not allocate.
	Filter func(q *Query, nodes bitset.Set)
	// Judge is for a rule that Filter puts to only the nodes that pass the rules ahead
	// of it. It returns the scheduler's reason for rejecting any one node, or "".
	Judge func(q *Query, slot int) (string, error)
	// PostFilter returns what the plugin adds to the message of a pod that fits nowhere.
	PostFilter func(q *Query) string
	// Explain records why each of the survey's nodes that Filter removes fails.
	Explain func(s *Survey)
	// Trial is for a rule whose verdict depends on the pods of a node. It returns nil
	// if they cannot matter to this pod. It must not allocate.
	Trial func(q *Query) Trial
	// Unchecked says in words what applies to the pod and cannot be evaluated, or
	// returns "". It must not allocate.
	Unchecked func(q *Query) string
	// Without says what the rule loses if a kind, such as "Namespace", is withheld.
	// It must not allocate.
	Without func(q *Query, kind string) Loss
	// Reserve sets aside what the pod needs on the node that it has just been placed
	// on, under the given name. It may write to the store, through the journal.
	Reserve func(q *Query, slot int, name string)

	// Reach says where other pods can change the verdict for this one.
	Reach func(q *Query) Reach
	// Follow is for a rule that may reach Anywhere. It removes the nodes that fail
	// for good, and has the Series test the rest. It reports false if it cannot.
	Follow func(q *Query, s *Series, nodes bitset.Set) bool
}

// A Score is a row in the table of scores. It has Raw or Totals, and is immutable.
type Score struct {
	Plugins []score.Plugin // more than one only with Totals
	Mirrors string
	Data    *Data
	Kinds   []*store.Kind

	// Raw adds the raw scores of nodes to q.Raw, for the plugin to normalise. It
	// reports false if the scheduler skips the plugin for this pod.
	Raw func(q *Query, nodes bitset.Set) (applies bool, err error)
	// PreScore returns the error that the plugin meets even if its score is off.
	PreScore func(q *Query) error
	// Totals writes the weighted sum of its plugins' scores in one pass, over
	// whatever totals set has. So only the first row may have it.
	Totals func(q *Query, set *index.NodeSet, weights *score.Weights) error

	// A Series needs one of these two for a Raw that applies. Totals must read no
	// pods but the node's own.
	Static bool // other pods never change the raw scores
	// Follow is called after Raw. It reports false if it cannot follow the pod.
	Follow func(q *Query, s *Series) (Follower, bool)
}

// Data is what the rules and scores of one folder compile and keep. Any function
// may be nil. It is immutable.
type Data struct {
	// Compile adds to p.Parts what is read of a pod, which has been admitted. It adds
	// nothing for a pod that has no such rule, and keeps no map or slice of the pod.
	Compile func(p *Pod, pod *corev1.Pod) error
	// Optional says that its rules ask nothing of a pod to which Compile adds nothing,
	// so that a query need not run them.
	Optional bool
	Rules    Set // those that have this Data; given by the table
	// Validate returns an error if this cluster's API server would refuse the pod.
	Validate func(q *Query) error
	// Hint notes the likely mistakes in a pod's rules.
	Hint func(s *Survey)

	// Hold records that the bound pod of the given number holds what its spec asks
	// for, or no longer does. The pod is in the index during both calls. It needs no
	// journal: undoing a change binds or unbinds the pod again.
	Hold func(s *store.Store, id int, spec *store.Spec, holds bool)
	// CanHold returns an error if Hold must not be called for a pod on a slot, once
	// the pod numbered old, or -1, has gone.
	CanHold func(s *store.Store, slot int, spec *store.Spec, old int) error
	// Bound asks for Compile on pods that are only stored. Hold implies it.
	Bound bool

	// ReadNode takes what is kept of a node, with no lock held, and returns the
	// function that stores it. Storing an empty node must free the slot.
	ReadNode func(node *corev1.Node) (put func(s *store.Store, slot int), err error)
	// WriteNode fills in what ReadNode kept, in new maps and slices.
	WriteNode func(s *store.Store, slot int, node *corev1.Node)
	// Resize is called when the store's Words has changed.
	Resize func(s *store.Store)
}
