package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

// Explain asks where each pending pod and each workload manifest may run.
var Explain = Question{
	Name: "explain", Summary: "why is this pod Pending, and will these manifests run?",
	Flags: "pod all", answer: (*inquiry).explain,
}

func (s *inquiry) explain([]string) (ok bool, err error) {
	qs := subjects{only: s.Pod}
	if s.Pod != "" && !strings.Contains(s.Pod, "/") {
		qs.only = "default/" + s.Pod
	}
	if err := s.load(qs.note); err != nil {
		return false, err
	}
	list := qs.list()
	if len(list) == 0 && qs.only != "" {
		return false, fmt.Errorf("the input has no pod %q", qs.only)
	} else if len(list) == 0 {
		s.Note("nothing to explain: no pod is pending, and there is no workload manifest; -pod asks about a running pod")
	}
	ok = true
	for _, q := range list {
		a, err := q.ask(s.cluster)
		if err == nil {
			err = s.report(a, func() { a.print(s.out, s.All) })
		}
		if err != nil {
			return false, err
		}
		ok = ok && a.Verdict != pending
	}
	return ok, nil
}

// A subject is a pod or a workload. Pods are kept compiled, which is far smaller.
type subject struct {
	kind, name string
	stored     bool
	pod        *fit.Pod
	runsOn     string
	workload   runtime.Object
}

// subjects are picked out of the input as it streams by.
type subjects struct {
	only     string // the one pod to ask about, if any
	asked    []*subject
	position map[string]int
}

func (qs *subjects) list() []*subject {
	return slices.DeleteFunc(qs.asked, func(q *subject) bool { return q == nil })
}

func (qs *subjects) note(object runtime.Object) (err error) {
	meta := object.(metav1.Object)
	q := &subject{kind: object.GetObjectKind().GroupVersionKind().Kind, name: nameOf(meta), stored: meta.GetUID() != ""}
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

func (qs *subjects) readPod(q *subject, pod *corev1.Pod) (err error) {
	if q.name == qs.only || qs.only == "" && waiting(pod) {
		// The question is where else it could run, even for a manifest.
		q.runsOn, pod.Spec.NodeName = pod.Spec.NodeName, ""
		q.pod, err = fit.Compile(pod)
	}
	return err
}

// readWorkload looks for faults now, while the reader can name the file.
func (q *subject) readWorkload(object runtime.Object) error {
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

type answer struct {
	heading
	RunsOn      string           `json:"runsOn,omitempty"`
	Error       string           `json:"error,omitempty"`
	Explanation *fit.Explanation `json:"explanation,omitempty"`
	Plan        *whatif.Plan     `json:"plan,omitempty"`
}

// ask judges each subject alone.
func (q *subject) ask(cluster *fit.Cluster) (*answer, error) {
	a := &answer{heading: heading{Kind: q.kind, Name: q.name}, RunsOn: q.runsOn}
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
