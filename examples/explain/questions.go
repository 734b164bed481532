package main

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/examples/internal/cli"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

// A question is a pod or a workload. Pods are kept compiled, which is far smaller.
type question struct {
	kind, name string
	stored     bool
	pod        *fit.Pod
	runsOn     string
	workload   runtime.Object
}

// questions are picked out of the input as it streams by.
type questions struct {
	only     string // the one pod to ask about, if any
	asked    []*question
	position map[string]int
}

func (qs *questions) list() []*question {
	return slices.DeleteFunc(qs.asked, func(q *question) bool { return q == nil })
}

func (qs *questions) note(object runtime.Object) (err error) {
	meta := object.(metav1.Object)
	q := &question{kind: object.GetObjectKind().GroupVersionKind().Kind, name: cli.Name(meta), stored: meta.GetUID() != ""}
	if pod, ok := object.(*corev1.Pod); ok {
		err = qs.readPod(q, pod)
	} else if !q.stored && qs.only == "" {
		err = q.readWorkload(object)
	}

	// Of two versions of an object, the last counts.
	key := q.kind + " " + q.name
	if i, seen := qs.position[key]; seen && meta.GetName() != "" && (q.kind == "Pod" || !q.stored) {
		qs.asked[i] = nil
	}
	if q.pod != nil || q.workload != nil {
		if qs.position == nil {
			qs.position = map[string]int{}
		}
		qs.position[key], qs.asked = len(qs.asked), append(qs.asked, q)
	}
	return err
}

func (qs *questions) readPod(q *question, pod *corev1.Pod) (err error) {
	if q.name == qs.only || qs.only == "" && cli.Pending(pod) {
		// The question is where else it could run, even for a manifest.
		q.runsOn, pod.Spec.NodeName = pod.Spec.NodeName, ""
		q.pod, err = fit.Compile(pod)
	}
	return err
}

// readWorkload looks for faults now, while the reader can name the file.
func (q *question) readWorkload(object runtime.Object) error {
	pod, err := whatif.Pod(object, 0)
	if errors.Is(err, fit.ErrUnsupportedKind) {
		return nil
	} else if err != nil {
		return err
	}
	q.workload = object
	_, err = fit.Compile(pod)
	return err
}

// The verdicts.
const (
	fits      = "fits"
	unchecked = "unchecked" // fits by the rules that were evaluated
	pending   = "pending"
)

type answer struct {
	Kind        string           `json:"kind"`
	Name        string           `json:"name"`
	Verdict     string           `json:"verdict"`
	RunsOn      string           `json:"runsOn,omitempty"`
	Error       string           `json:"error,omitempty"`
	Explanation *fit.Explanation `json:"explanation,omitempty"`
	Plan        *whatif.Plan     `json:"plan,omitempty"`
}

func verdict(placed bool, rules fit.Rules) string {
	switch {
	case !placed:
		return pending
	case rules != 0:
		return unchecked
	}
	return fits
}

// ask judges each question alone.
func (q *question) ask(cluster *fit.Cluster) (*answer, error) {
	a := &answer{Kind: q.kind, Name: q.name, RunsOn: q.runsOn}
	if q.workload != nil {
		plan, err := whatif.Place(cluster.Simulate(), q.workload)
		a.Plan, a.Verdict = &plan, verdict(plan.Pending == 0, plan.Unchecked())
		return a, err
	}
	e, err := cluster.Explain(q.pod)
	switch {
	case err == nil:
		a.Explanation, a.Verdict = e, verdict(e.Message() == "", e.Unchecked())
	case q.stored: // the cluster took it, so this is why it is pending
		a.Error, a.Verdict, err = errors.Unwrap(err).Error(), pending, nil
	}
	return a, err
}
