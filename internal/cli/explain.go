package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/kinds"
)

// Explain asks where each pending pod may run, and what happens if the manifests are applied.
var Explain = Question{
	Name: "explain", Args: "[POD | KIND/NAME]...", Summary: "why is this pod Pending, and will these manifests run?",
	Flags: "pod l accept", most: -1, answer: (*inquiry).explain,
}

// An explainer picks its subjects out of the input as that streams by.
type explainer struct {
	*inquiry
	scope    *scope
	subjects latest[kinds.Object] // pods and workloads
	given    map[ref]bool         // those that come from the files
	edited   map[ref]bool         // stored workloads of which the cluster has another version
	deployed map[ref]bool         // the Deployments that pods seem to be of, until a ReplicaSet is seen
	support  []kinds.Object       // the other manifests, which are applied first
}

func (s *inquiry) explain(args []string) (ok bool, err error) {
	x := &explainer{inquiry: s, given: map[ref]bool{}, edited: map[ref]bool{}, deployed: map[ref]bool{}}
	if x.scope, err = newScope(&s.Options, args); err != nil {
		return false, err
	}
	if s.Live != nil && len(s.Files) == 0 && len(args) == 0 && isPipe(s.stdin) {
		s.Note("standard input is not read, as there is no -f -")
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
	ok = !s.leftOut // what could not be read may never run
	for _, a := range answers {
		ok = ok && (a.Verdict == fits || a.Verdict == preempts)
	}
	return ok, x.tell(answers)
}

func (x *explainer) keep(object kinds.Object) (store bool, err error) {
	r, stored := refOf(object), object.GetUID() != ""
	if x.live && x.given[r] {
		x.edited[r] = true
		return true, nil
	}
	if set := controllerOf(object); set.kind == "ReplicaSet" && x.counts[set.kind] == 0 {
		x.deployed[ref{"Deployment", set.namespace, set.name[:max(0, strings.LastIndexByte(set.name, '-'))]}] = true
	}
	switch pod, isPod := object.(*corev1.Pod); {
	case isPod && !waiting(pod) && !x.scope.names(r) && !x.subjects.has(pod):
		return true, nil
	case isPod:
		if store = stored || !waiting(pod); !store {
			_, err = fit.Compile(pod) // now, while the reader can name the file
		}
	case kinds.Of(object) != nil && WorkloadKind(r.kind) == nil:
		return x.keepSupport(object)
	case stored:
		store = x.keepStored(object)
		if r.kind == "ReplicaSet" && x.scope.owners[r] != (ref{}) && !x.scope.names(r) {
			return true, nil // its owner answers for it
		} else if t := kinds.TemplateOf(object); t != nil && len(t.Spec.Containers) == 0 {
			return true, nil // it is there for its selector
		}
	default:
		if pod, err = whatif.Pod(object, 0); err == nil {
			_, err = fit.Compile(pod)
		} else if errors.Is(err, fit.ErrUnsupportedKind) {
			err = nil
		}
	}
	if x.subjects.put(object); !x.live {
		x.given[r] = true
	}
	return store, err
}

// keepSupport holds back a manifest that may meet a live object, or may need a namespace.
func (x *explainer) keepSupport(object kinds.Object) (store bool, err error) {
	if object.GetUID() != "" || !kinds.Of(object).Namespaced && kindOf(object) != "PersistentVolume" {
		return true, nil
	}
	x.support = append(x.support, object)
	if err := new(fit.Cluster).Set(object); !errors.Is(err, fit.ErrUnsupportedKind) {
		return false, err
	}
	return false, nil
}

// keepStored reports whether a workload with a UID is the live one. A second version
// of it, as from an edited kubectl get, is applied over the first.
func (x *explainer) keepStored(object kinds.Object) (live bool) {
	r := refOf(object)
	if owner := controllerOf(object); owner != (ref{}) {
		x.scope.owners[r] = owner
	}
	if x.subjects.has(object) && x.subjects.list[x.subjects.position[r]].GetUID() != "" {
		x.edited[r] = true
	} else if k := kinds.Of(object); k != nil && (x.live || x.counts["Node"] > 0) {
		k.Trim(object) // a whole cluster's are many
	}
	return !x.edited[r]
}

// choose returns the subjects that were asked about.
func (x *explainer) choose() ([]kinds.Object, error) {
	where, namespace, list := "the input", x.Namespace, x.subjects.list
	if x.live {
		var err error
		if namespace, err = x.Live.Namespace(); err != nil {
			return nil, err
		}
		if where = "the cluster"; x.filed && x.scope.targets == nil { // the question is about the files
			list = slices.DeleteFunc(list, func(object kinds.Object) bool { return !x.given[refOf(object)] })
		} else if !x.AllNamespaces {
			x.scope.namespace = namespace
		}
	}
	for _, object := range slices.Concat(list, x.support) {
		if k := kinds.Of(object); object.GetNamespace() == "" && (k == nil || k.Namespaced) {
			object.SetNamespace(cmp.Or(namespace, metav1.NamespaceDefault))
		}
	}
	if err := x.scope.check(where, list); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list, func(object kinds.Object) bool {
		if pod, isPod := object.(*corev1.Pod); isPod && !waiting(pod) {
			return !x.scope.names(refOf(pod))
		}
		return !x.scope.has(object, object.GetUID() == "" || x.edited[refOf(object)])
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

// ask returns the answers in the order of their subjects.
func (x *explainer) ask(subjects []kinds.Object) ([]*answer, error) {
	var pods, standing, applied []kinds.Object
	for _, object := range subjects {
		pod, isPod := object.(*corev1.Pod)
		switch {
		case isPod && (pod.UID != "" || !waiting(pod)):
			pods = append(pods, pod)
		case object.GetUID() != "" && !x.edited[refOf(object)]:
			standing = append(standing, object)
		default:
			applied = append(applied, object)
		}
	}
	answers := map[kinds.Object]*answer{}
	if err := errors.Join(x.askPods(answers, pods), x.askStanding(answers, standing), x.askApplied(answers, applied)); err != nil {
		return nil, err
	}
	var list []*answer
	for _, object := range subjects {
		if a := answers[object]; a != nil {
			list = append(list, a)
		}
	}
	return list, nil
}

// askPods judges each pod alone.
func (x *explainer) askPods(answers map[kinds.Object]*answer, pods []kinds.Object) error {
	var err error
	sim := x.cluster.Simulate()
	if x.support != nil && pods != nil { // with no destination, the pending pods stay so
		_, err = x.apply(whatif.Planner{Destinations: func(string) bool { return false }}, sim, nil)
	}
	judged := map[string]*answer{}
	for i := 0; i < len(pods) && err == nil; i++ {
		pod := pods[i].(*corev1.Pod)
		a := &answer{Kind: kindOf(pod), Name: nameOf(pod), controller: controllerOf(pod).name}
		answers[pod] = a
		key := likeness(pod)
		if first := judged[key]; first != nil {
			a.Verdict, a.Like, a.sameAs, first.alike = first.Verdict, first.Name, first, append(first.alike, a.Name)
		} else if judged[key], err = a, x.judge(sim, a, pod); err != nil && pod.UID != "" {
			a.Error, a.Verdict, err = cause(err).Error(), pending, nil // the cluster took it, so this is why it is pending
		}
	}
	return err
}

// likeness is equal for waiting replicas that are sure to get the same answer.
func likeness(pod *corev1.Pod) string {
	if !waiting(pod) || pod.Spec.ResourceClaims != nil || pod.Status.NominatedNodeName != "" ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		return nameOf(pod)
	}
	pod = pod.DeepCopy()
	kinds.Of(pod).Trim(pod)
	// The volume of the service account's token has a name of its own in each pod.
	for i := range pod.Spec.Volumes {
		pod.Spec.Volumes[i].Name = ""
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for i := range c.VolumeMounts {
			c.VolumeMounts[i].Name = ""
		}
	}
	key, _ := json.Marshal([]any{pod.Namespace, pod.Labels, pod.OwnerReferences, pod.Spec, recordedMessage(pod)}) // API types always encode
	return string(key)
}

func (x *explainer) judge(sim *fit.Simulation, a *answer, pod *corev1.Pod) error {
	// The question is where else it could run, even for a manifest.
	a.RunsOn, pod.Spec.NodeName = pod.Spec.NodeName, ""
	compiled, err := sim.Compile(pod)
	if err != nil {
		return err
	}
	if a.Explanation, err = sim.Explain(compiled); err != nil {
		return err
	}
	e := a.Explanation
	preempting := e.Preemption().Node != ""
	if a.Verdict = verdict(e.Message() == "" || preempting, e.Unchecked()&^x.Accept); a.Verdict == fits && preempting {
		a.Verdict = preempts
	}
	a.compareWith(recordedMessage(pod))
	return nil
}

// askStanding looks for stored workloads that lack pods. It passes over one whose
// pending pods have their own answers, unless its rollout is in a deadlock.
func (x *explainer) askStanding(answers map[kinds.Object]*answer, workloads []kinds.Object) error {
	told := map[string]bool{}
	for _, a := range answers {
		told[a.Name] = true
	}
	// Only its ReplicaSets show whether a Deployment's pods have its template.
	all := len(workloads)
	if workloads = slices.DeleteFunc(workloads, func(o kinds.Object) bool { return x.counts["ReplicaSet"] == 0 && x.deployed[refOf(o)] }); len(workloads) < all {
		x.Note("the input has no replicasets at all, so its Deployments are not checked for missing pods")
	}
	found := map[kinds.Object]*answer{}
	if err := x.askApplied(found, workloads); err != nil && x.ctx.Err() == nil {
		for _, object := range workloads { // one odd object must not stop the others
			if err := x.askApplied(found, []kinds.Object{object}); err != nil {
				x.leaveOut(kindOf(object), err)
			}
		}
	}
	for object, a := range found {
		o := a.outcome
		untold := slices.ContainsFunc(o.Problems, func(p whatif.Problem) bool { return !told[p.Pod] && p.Cause != whatif.Waiting }) ||
			a.Kind != "CronJob" && slices.ContainsFunc(o.Placed, func(p whatif.Placement) bool { return !told[p.Pod] })
		if untold || o.Deadlock != nil || x.scope.names(refOf(object)) && len(told) == 0 {
			answers[object] = a
		}
	}
	return x.ctx.Err()
}

// askApplied applies pods and workloads together.
func (x *explainer) askApplied(answers map[kinds.Object]*answer, objects []kinds.Object) error {
	if len(objects) == 0 {
		return nil
	}
	sim := x.cluster.Simulate()
	outcomes, err := x.apply(x.planner(), sim, objects)
	for _, object := range objects { // some have no outcome
		if len(outcomes) == 0 || outcomes[0].Kind != kindOf(object) || outcomes[0].Name != nameOf(object) {
			continue
		}
		o := &outcomes[0]
		a := &answer{heading: heading{o.Kind, o.Name, string(o.Verdict())}, outcome: o}
		answers[object], outcomes = a, outcomes[1:]
		if pod, isPod := object.(*corev1.Pod); !isPod {
			a.Plan, a.Counts, a.Deadlock = &o.Plan, &counts{o.Wanted, o.Running, o.Updated}, o.Deadlock
		} else if err := a.explainApplied(sim, pod); err != nil {
			return err
		}
	}
	return err
}

// explainApplied gives the answer for a pod manifest its explanation.
func (a *answer) explainApplied(sim *fit.Simulation, pod *corev1.Pod) error {
	o := a.outcome
	if o.Victims != nil || o.Uncertain != "" || o.Pending > 0 && o.Problems[0].Why == nil {
		a.Plan = &o.Plan // there is more to it than which nodes take the pod
	}
	if a.Explanation = o.Why; o.Pending > 0 {
		if p := o.Problems[0]; p.Cause == whatif.Malformed {
			return fmt.Errorf("pod %q: %s", p.Pod, p.Message)
		}
		return nil
	}
	if pod.Name == "" && len(o.Placed) == 1 { // so that it does not count against itself
		pod = pod.DeepCopy()
		_, pod.Name, _ = strings.Cut(o.Placed[0].Pod, "/")
	}
	compiled, err := sim.Compile(pod)
	if err == nil {
		a.Explanation, err = sim.Explain(compiled)
	}
	return err
}

// apply applies some objects along with the supporting manifests.
func (x *explainer) apply(planner whatif.Planner, sim *fit.Simulation, objects []kinds.Object) ([]whatif.Outcome, error) {
	var list []runtime.Object
	for _, object := range slices.Concat(x.support, objects) {
		list = append(list, object)
	}
	return planner.Apply(x.ctx, sim, list...)
}
