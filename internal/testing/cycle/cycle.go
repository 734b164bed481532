// Package cycle holds, as plain data, what is put to a kube-scheduler of any
// release and what comes of each scheduling cycle. It imports nothing of
// Kubernetes, so that programs built on different releases can share it.
package cycle

import "encoding/json"

// A Request starts a scheduler on a cluster, and asks about pods in turn.
type Request struct {
	// Config is a KubeSchedulerConfiguration, or "" for none.
	Config string `json:"config,omitempty"`
	// Objects state their kinds.
	Objects []json.RawMessage `json:"objects,omitempty"`
	// Pods are pending, and not among the objects.
	Pods []json.RawMessage `json:"pods,omitempty"`
	// Place puts each pod on its best node before the next is asked about.
	Place bool `json:"place,omitempty"`
}

// A Response is what the scheduler makes of a Request.
type Response struct {
	// Release is its version, such as "1.35".
	Release string `json:"release"`
	// Refusal says why it does not start. The other fields are then empty.
	Refusal  string    `json:"refusal,omitempty"`
	Profiles []Profile `json:"profiles,omitempty"`
	Outcomes []Outcome `json:"outcomes,omitempty"` // by pod
}

// A Profile is one of the running scheduler's.
type Profile struct {
	SchedulerName string `json:"schedulerName"`
	// Plugins lists those of each extension point, in order.
	Plugins map[string][]string `json:"plugins"`
	Weights map[string]int32    `json:"weights"`
	// Args holds each plugin's defaulted arguments, under Go's field names.
	Args map[string]json.RawMessage `json:"args"`
}

// An Outcome is one cycle's, had it looked at every node.
type Outcome struct {
	// Foreign is set, alone, if no profile has the pod's scheduler name.
	Foreign bool `json:"foreign,omitempty"`
	// Error is set, alone, if the cycle aborts.
	Error string `json:"error,omitempty"`
	// Scores holds, for each feasible node, the weighted scores that are not 0.
	Scores map[string]map[string]int64 `json:"scores,omitempty"`
	// Best is the pod's nominated node if it is feasible, or else the first by
	// name of those with the highest total.
	Best string `json:"best,omitempty"`
	// Rejected holds the first failure of each other node.
	Rejected map[string]Rejection `json:"rejected,omitempty"`
	// Message is the text of the FitError, and Preemption what PostFilter adds to it.
	Message    string     `json:"message,omitempty"`
	Preemption Preemption `json:"preemption,omitzero"`
}

// A Rejection is a node's status.
type Rejection struct {
	// Plugin is "" if the scheduler did not look at the node.
	Plugin     string `json:"plugin,omitempty"`
	Resolvable bool   `json:"resolvable,omitempty"`
}

// A Preemption is what the PostFilter plugins do.
type Preemption struct {
	Node    string   `json:"node,omitempty"`
	Victims []string `json:"victims,omitempty"` // namespace/name, sorted
	Message string   `json:"message,omitempty"`
}

// A Recording is a Request and the real scheduler's Response.
type Recording struct {
	Request  Request  `json:"request"`
	Response Response `json:"response"`
}
