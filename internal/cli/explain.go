package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/kinds"
)

// Explain asks where each pending pod and each workload manifest may run.
var Explain = Question{
	Name: "explain", Args: "[POD | KIND/NAME]...", Summary: "why is this pod Pending, and will these manifests run?",
	Flags: "pod l", most: -1, answer: (*inquiry).explain,
}

// An explainer picks its subjects out of the input as that streams by.
type explainer struct {
	*inquiry
	scope    *scope
	subjects latest[kinds.Object]
	given    map[ref]bool // those that come from the files
}

func (s *inquiry) explain(args []string) (ok bool, err error) {
	x := &explainer{inquiry: s, given: map[ref]bool{}}
	if x.scope, err = newScope(&s.Options, args); err != nil {
		return false, err
	}
	if err := s.load(x.keep); err != nil {
		return false, err
	}
	subjects, err := x.choose()
	if err != nil {
		return false, err
	}
	answers, err := x.ask(subjects)
	if err != nil {
		return false, err
	}
	if len(answers) == 0 {
		x.noteNothing()
	}
	ok = !s.missing["Pod"] // one that was left out may be pending
	for _, a := range answers {
		ok = ok && (a.Verdict == fits || a.Verdict == preempts)
	}
	return ok, x.tell(answers)
}

func (x *explainer) keep(object kinds.Object) (store bool, err error) {
	if x.live && x.given[refOf(object)] {
		return true, nil
	}
	pod, isPod := object.(*corev1.Pod)
	switch {
	case isPod && !waiting(pod) && !x.scope.names(refOf(pod)) && !x.subjects.has(pod):
		return true, nil
	case isPod && pod.UID == "" && waiting(pod): // look for faults now, while the reader can name the file
		_, err = fit.Compile(pod)
	case isPod:
	case WorkloadKind(kindOf(object)) == nil || kinds.Of(object) == nil:
		return true, nil
	case object.GetUID() == "":
		if pod, err = whatif.Pod(object, 0); err == nil {
			_, err = fit.Compile(pod)
		} else if errors.Is(err, fit.ErrUnsupportedKind) {
			return true, nil
		}
	}
	if owner := controllerOf(object); !isPod && owner != (ref{}) {
		x.scope.owners[refOf(object)] = owner
	}
	if x.subjects.put(object); !x.live {
		x.given[refOf(object)] = true
	}
	return !isPod || !waiting(pod) || pod.Status.NominatedNodeName != "", err
}

// choose returns the subjects that were asked about.
func (x *explainer) choose() ([]kinds.Object, error) {
	where, namespace := "the input", x.Namespace
	if x.live {
		var err error
		if namespace, err = x.Live.Namespace(); err != nil {
			return nil, err
		}
		if where = "the cluster"; !x.AllNamespaces && len(x.Files) == 0 || !x.AllNamespaces && x.scope.targets != nil {
			x.scope.namespace = namespace
		}
	}
	list := x.subjects.list
	if x.live && len(x.Files) > 0 && x.scope.targets == nil { // the question is about the files
		list = slices.DeleteFunc(list, func(object kinds.Object) bool { return !x.given[refOf(object)] })
	}
	for _, object := range list {
		if object.GetNamespace() == "" {
			object.SetNamespace(cmp.Or(namespace, metav1.NamespaceDefault))
		}
	}
	if err := x.scope.check(where, list); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list, func(object kinds.Object) bool {
		pod, isPod := object.(*corev1.Pod)
		return !x.scope.has(object) || isPod && !waiting(pod) && !x.scope.names(refOf(pod))
	}), nil
}

func (x *explainer) noteNothing() {
	switch {
	case x.scope.targets != nil:
		x.Note("nothing to explain: none of its pods is pending")
	case x.Live == nil:
		x.Note("nothing to explain: no pod is pending, and there is no workload manifest; -pod asks about a running pod")
	case x.scope.namespace != "":
		x.Note("nothing to explain: no pod is pending in the namespace %s; -A looks in all", x.scope.namespace)
	default:
		x.Note("nothing to explain: no pod is pending, and there is no workload manifest")
	}
}

func (x *explainer) ask(subjects []kinds.Object) (answers []*answer, err error) {
	judged := map[string]*answer{}
	for _, object := range subjects {
		a := &answer{heading: heading{Kind: kindOf(object), Name: nameOf(object)}, controller: controllerOf(object).name}
		if pod, ok := object.(*corev1.Pod); ok {
			key := likeness(pod)
			if first := judged[key]; first != nil {
				a.Verdict, a.Like, first.alike = first.Verdict, first.Name, append(first.alike, a.Name)
			} else {
				judged[key], err = a, x.judge(a, pod)
			}
		} else if object.GetUID() == "" {
			var plan whatif.Plan
			plan, err = whatif.Place(x.cluster.Simulate(), object)
			a.Plan, a.Verdict = &plan, verdict(plan.Pending == 0, plan.Unchecked())
		} else {
			continue
		}
		if err != nil {
			return nil, err
		}
		answers = append(answers, a)
	}
	return answers, nil
}

// likeness is equal for waiting replicas that are sure to get the same answer.
func likeness(pod *corev1.Pod) string {
	if !waiting(pod) || pod.UID == "" || pod.Spec.ResourceClaims != nil || pod.Status.NominatedNodeName != "" ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		return string(pod.UID) + nameOf(pod) + pod.GenerateName
	}
	pod = pod.DeepCopy()
	kinds.Of(pod).Trim(pod)
	// The volume of the service account's token has a name of its own in each pod.
	for i := range pod.Spec.Volumes {
		pod.Spec.Volumes[i].Name = ""
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for _, c := range containers {
			for i := range c.VolumeMounts {
				c.VolumeMounts[i].Name = ""
			}
		}
	}
	key, _ := json.Marshal([]any{pod.Namespace, pod.Labels, pod.OwnerReferences, pod.Spec, recordedMessage(pod)}) // API types always encode
	return string(key)
}

func verdictOn(e *fit.Explanation) string {
	if p := e.Preemption(); p.Node != "" && p.Unchecked == 0 {
		return preempts
	} else if p.Node != "" {
		return unchecked
	}
	return verdict(e.Message() == "", e.Unchecked())
}

// judge answers for one pod alone.
func (x *explainer) judge(a *answer, pod *corev1.Pod) error {
	// The question is where else it could run, even for a manifest.
	a.RunsOn, pod.Spec.NodeName = pod.Spec.NodeName, ""
	compiled, err := x.cluster.Compile(pod)
	if err == nil {
		a.Explanation, err = x.cluster.Explain(compiled)
	}
	switch {
	case err == nil:
		a.Verdict = verdictOn(a.Explanation)
		a.compareWith(recordedMessage(pod))
	case pod.UID != "": // the cluster took it, so this is why it is pending
		a.Error, a.Verdict, err = cause(err).Error(), pending, nil
	}
	return err
}
