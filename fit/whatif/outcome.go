package whatif

// A Verdict sums up an [Outcome] in a word.
type Verdict string

// The verdicts, from best to worst.
const (
	Fits      Verdict = "fits"      // every pod runs
	Preempts  Verdict = "preempts"  // every pod runs once others are evicted
	Unchecked Verdict = "unchecked" // every pod may run, but that is not sure
	Pending   Verdict = "pending"   // some pod does not run, whatever stops it
)

// An Outcome is what becomes of one applied workload or pod, once nothing
// changes any more. It encodes to JSON.
type Outcome struct {
	Kind string `json:"kind"`
	Name string `json:"name"` // "namespace/name"

	Wanted  int `json:"wanted"`  // the pods that it should have
	Running int `json:"running"` // those that it has on nodes, old and new
	Updated int `json:"updated"` // those of them that have the applied template

	// Plan has the pods that are created. Its Pending counts those that should
	// run with the applied template and do not.
	Plan
	// MayStick is set if the pods that are pending here may all run after all, as in
	// another order of events. Uncertain then says why.
	MayStick bool `json:"mayStick,omitempty"`
	// Deadlock is set if a rollout sticks only because of its own old pods.
	Deadlock *Deadlock `json:"deadlock,omitempty"`
}

// A Deadlock is a rollout whose new pods need what its old pods hold, while the
// old ones may not go until new ones run.
type Deadlock struct {
	Blockers []string `json:"blockers"` // old pods without which the next new pod would run
	// Cure is the mildest change of strategy with which the rollout was seen to
	// end, such as "maxUnavailable: 1", or "" if there is none.
	Cure string `json:"cure,omitempty"`
}

// Verdict sums up the outcome.
func (o Outcome) Verdict() Verdict {
	switch {
	case o.Pending > 0 && !o.MayStick:
		return Pending
	case !o.Fits():
		return Unchecked
	case len(o.Victims) > 0:
		return Preempts
	}
	return Fits
}
