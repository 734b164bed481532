// Package whatif asks a [fit.Simulation] what autoscalers, deschedulers and
// webhooks ask: what happens if some objects are applied, whether a workload's
// replicas schedule, whether nodes can be drained, how many more nodes would help,
// and which running pods break a rule. A [Planner] asks the same with options and a
// context.
//
// Placement is greedy, like the scheduler's: one pod at a time, on its best node,
// never undone. A pod that is stuck might have fitted in another arrangement.
// [Apply], [Drain] and [Remove] also play the controllers, budgets and preemption.
//
// Each function says what it leaves in the Simulation. On an error it leaves
// nothing. Inputs are never modified or kept.
package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/admission"
)

// MaxCount is the most replicas or new nodes that one call takes.
const MaxCount = 1_000_000

var errNilSimulation = errors.New("the simulation is nil")

// A Plan is where some pods go. It is plain data that encodes to JSON, and the
// zero value has no pods and fits.
type Plan struct {
	Placed  []Placement `json:"placed"`  // in the order of placing
	Pending int         `json:"pending"` // how many do not run, or cannot leave

	// The first of the Problems, and why.
	Stuck string           `json:"stuck,omitempty"`
	Why   *fit.Explanation `json:"why,omitempty"`

	// Problems has the pending pods with their causes. Its Counts add up to Pending.
	Problems []Problem `json:"problems,omitempty"`
	Victims  []Victim  `json:"victims,omitempty"` // the pods that are preempted
	Lost     []string  `json:"lost,omitempty"`    // pods that a drain deletes and nothing recreates
	// Uncertain says why a real cluster may do otherwise, as when the outcome
	// depends on the order in which pods go. It is "" if the answer is sure.
	Uncertain string `json:"uncertain,omitempty"`
}

// A Placement is one pod on one node. It is plain data.
type Placement struct {
	// Pod is "namespace/name". A name that is yet to be generated ends in "*".
	Pod  string `json:"pod"`
	From string `json:"from,omitempty"` // the node that it leaves, if any
	Node string `json:"node"`
	// Unchecked are the rules by which the scheduler may still refuse the node.
	Unchecked fit.Rules `json:"unchecked,omitempty"`
	// MayReturn is set if the pod tolerates the cordon, and the scheduler would rather
	// put it back on a drained node for as long as that is there.
	MayReturn bool `json:"mayReturn,omitempty"`
	// AfterRemoval is set if the pod is placed only once a node has been deleted, as
	// under a hard spread. Until then it is Pending, or is not evicted.
	AfterRemoval bool `json:"afterRemoval,omitempty"`
}

// Fits reports whether every pod was placed, no rule went unchecked, and nothing
// is uncertain.
func (p Plan) Fits() bool { return p.Pending == 0 && p.Unchecked() == 0 && p.Uncertain == "" }

// Unchecked returns the rules that were not evaluated for some placed pod.
func (p Plan) Unchecked() (rules fit.Rules) {
	for i := range p.Placed {
		rules |= p.Placed[i].Unchecked
	}
	return rules
}

// leave counts pods that find no node as pending. One of them stands for all.
func (p *Plan) leave(sim *fit.Simulation, first *candidate, n int) error {
	why, err := sim.Explain(first.pod)
	if err != nil {
		return err
	}
	problem := Problem{Pod: first.name, Count: n, Node: first.from, Cause: Unschedulable, Message: unschedulable(why), Why: why}
	if refusal := admission.Refusal(opaque.Open(first.pod)); refusal != "" {
		problem.Cause, problem.Message, problem.Why = NotAdmitted, refusal, nil
	}
	p.Why = cmp.Or(p.Why, why)
	p.add(problem)
	return nil
}

// atomically undoes the changes of a function that fails.
func atomically[T any](sim *fit.Simulation, change func() (T, error)) (T, error) {
	var none T
	if sim == nil {
		return none, errNilSimulation
	}
	start := sim.Checkpoint()
	defer sim.Release(start)
	result, err := change()
	if err != nil {
		return none, errors.Join(err, sim.Rollback(start))
	}
	return result, nil
}

func checkCount(what string, n int) error {
	if n < 0 || n > MaxCount {
		return fmt.Errorf("%s: %d is not between 0 and %d", what, n, MaxCount)
	}
	return nil
}

func checkPods(pods []*corev1.Pod) error {
	if i := slices.Index(pods, nil); i >= 0 {
		return fmt.Errorf("pod %d is nil", i)
	}
	return nil
}

func namespaceOf(object metav1.Object) string {
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
}

func nameOf(object metav1.Object) string {
	if name := object.GetName(); name != "" {
		return namespaceOf(object) + "/" + name
	}
	return namespaceOf(object) + "/" + object.GetGenerateName() + "*"
}

func isControlledBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind
}

func isDaemon(pod *corev1.Pod) bool { return isControlledBy(pod, daemonSetKind) }

// isStatic goes by the owner too, since dumps and caches often drop annotations.
func isStatic(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || isControlledBy(pod, "Node")
}

// isLeaving reports whether a pod has finished or is terminating.
func isLeaving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || index.Finished(pod)
}
