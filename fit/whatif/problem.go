package whatif

import "github.com/podfit/podfit/fit"

// A Cause is the kind of thing that keeps a pod from running, or from leaving
// its node.
type Cause string

// Why a pod does not run.
const (
	Unschedulable Cause = "unschedulable" // no node takes it
	Malformed     Cause = "malformed"     // the scheduler gives up on it, or its stored workload is invalid
	NotAdmitted   Cause = "not-admitted"  // a LimitRange or a class refuses it, or the server refuses its workload
	OverQuota     Cause = "over-quota"    // a ResourceQuota refuses it
	Waiting       Cause = "waiting"       // its controller waits for another pod before it creates this one
)

// Why a pod does not leave its node.
const (
	Budget       Cause = "budget"        // a PodDisruptionBudget allows no eviction
	NoController Cause = "no-controller" // nothing would recreate it; see Planner.Force
	LocalData    Cause = "local-data"    // it has an emptyDir; see Planner.DeleteEmptyDirData
	Protected    Cause = "protected"     // an annotation tells autoscalers to leave it
	Returns      Cause = "returns"       // its replacement names the same node
)

// A Problem is a pod that does not run, or does not leave its node. Replicas
// that are yet to be created share one. It encodes to JSON.
type Problem struct {
	Pod   string `json:"pod"`            // named as in a Placement
	Count int    `json:"count"`          // how many of the Plan's Pending it stands for
	Node  string `json:"node,omitempty"` // the node that it is on, leaves or is meant for
	Cause Cause  `json:"cause"`
	// Message gives the cause in a sentence, and names the budget, quota or other
	// object behind it.
	Message string `json:"message"`
	// Why explains a pod that is Unschedulable. Pods that are alike share one.
	Why *fit.Explanation `json:"-"`
}

// A Victim is a pod that the scheduler preempts. It encodes to JSON.
type Victim struct {
	Pod  string `json:"pod"`
	From string `json:"from"` // the node that it loses
	By   string `json:"by"`   // the pod that takes its room
	// Node is where its replacement runs. It is "" if that finds no node, or if
	// the pod has no controller.
	Node string `json:"node,omitempty"`
}
