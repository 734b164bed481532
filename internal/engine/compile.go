package engine

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/admission"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/trim"
)

// ErrNilPod is the error for a pod that is nil.
var ErrNilPod = errors.New("the pod is nil")

// Compile is fit.CompileAs. It fills in p, and keeps no source: encoding that would
// add a third to the time of a query.
func Compile(p *rule.Pod, pod *corev1.Pod, origin Origin) error {
	return compileWith(pod, origin, func(manifest bool) error {
		if _, ok := pod.Annotations[placedAnnotation]; ok {
			return errPlaced
		}
		_, err := compileAll(p, pod, manifest, nil)
		return err
	})
}

// Compile is fit.Cluster.CompileAs.
func (s *State) Compile(p *rule.Pod, pod *corev1.Pod, origin Origin) error {
	return compileWith(pod, origin, func(manifest bool) (err error) {
		if _, ok := pod.Annotations[placedAnnotation]; ok {
			s.Read(func(st *store.Store) { err = resolve(st, p, pod) })
			return err
		}
		var policy admit.Policy
		if manifest {
			s.Read(func(st *store.Store) { policy = admission.PolicyOf(st, cmp.Or(pod.Namespace, metav1.NamespaceDefault)) })
		}
		admitted, err := compileAll(p, pod, manifest, &policy)
		if err == nil {
			p.Source, err = store.Encode(admitted, "")
		}
		if err == nil && len(s.Config().Plugins) > 0 {
			p.Object = objectOf(p, admitted)
		}
		return err
	})
}

// compileWith checks the arguments, and names the pod in an error.
func compileWith(pod *corev1.Pod, origin Origin, compile func(manifest bool) error) error {
	if pod == nil {
		return ErrNilPod
	}
	fetch(pod)
	err := origin.Check()
	if err == nil {
		err = compile(origin.IsManifest(pod))
	}
	if err != nil {
		o := identityOf(&podKind, pod, origin)
		return o.wrap(err)
	}
	return nil
}

// compileAll compiles a pod for queries, and returns it as admitted.
func compileAll(p *rule.Pod, pod *corev1.Pod, manifest bool, policy *admit.Policy) (_ *corev1.Pod, err error) {
	p.Parts = make(parts.List, 0, 4) // enough for most
	if pod, err = start(p, pod, manifest, policy); err != nil {
		return nil, err
	}
	if p.Labels = match.NewLabels(pod.Labels); manifest {
		p.Pinned = pod.Spec.NodeName
	}
	for _, d := range data {
		if before := len(p.Parts); d.Compile != nil && err == nil {
			if err = d.Compile(p, pod); d.Optional && len(p.Parts) == before {
				p.Idle |= d.Rules
			}
		}
	}
	return pod, err
}

// compileBound compiles what is read of a pod that is only stored, but for its labels and source.
func compileBound(p *rule.Pod, pod *corev1.Pod) error {
	return store.Trimmed(pod, pod.Spec.NodeName, func(trimmed *corev1.Pod) (err error) {
		for _, d := range data {
			if (d.Hold != nil || d.Bound) && d.Compile != nil && err == nil {
				err = d.Compile(p, trimmed)
			}
		}
		return err
	})
}

// start admits a manifest, and fills in what belongs to no one rule. Without a
// policy the manifest gets only the defaults that every cluster gives.
func start(p *rule.Pod, pod *corev1.Pod, manifest bool, policy *admit.Policy) (_ *corev1.Pod, err error) {
	uid := pod.UID
	if manifest {
		if uid != "" { // as in a validating webhook, the server has been at it already
			pod = admit.Unmerged(pod)
		}
		if policy == nil {
			pod, err = admit.Pod(pod)
		} else {
			var a admit.Admission
			a, err = policy.Admit(pod)
			admission.Note(p, a)
			pod = a.Pod
		}
		if err != nil {
			return nil, err
		}
		pod.UID = "" // nothing can belong to it yet
	}
	identify(p, pod)
	p.UID, p.Manifest, p.SchedulerName = realUID(uid), manifest, pod.Spec.SchedulerName
	if pod.Spec.Priority != nil {
		p.Priority = *pod.Spec.Priority
	}
	p.Annotations = trim.Annotations(pod.Annotations)
	p.EmptyDir = slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	p.NeverPreempts = pod.Spec.PreemptionPolicy != nil && *pod.Spec.PreemptionPolicy == corev1.PreemptNever
	p.Nominated, p.Preempted = pod.Status.NominatedNodeName, preempted(pod.Status.Conditions)
	return pod, nil
}

func preempted(conditions []corev1.PodCondition) bool {
	for i := range conditions {
		if c := &conditions[i]; c.Type == corev1.DisruptionTarget {
			return c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
		}
	}
	return false
}

// identify fills in what sets a pod apart from its replicas, but for its labels.
func identify(p *rule.Pod, pod *corev1.Pod) {
	p.Meta, p.Facts, p.GenerateName = index.MetaOf(pod), store.FactsOf(pod), pod.GenerateName
}
