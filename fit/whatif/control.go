package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
)

// control returns the controller of an applied object, or nil if the object belongs
// to another.
func (p *plane) control(object runtime.Object, a *account) (applied, error) {
	switch o := object.(type) {
	case *corev1.Pod:
		return p.controlPod(o, a)
	case *unstructured.Unstructured:
		return p.controlForeign(o, a)
	case *appsv1.ReplicaSet:
		if owner := metav1.GetControllerOfNoCopy(o); owner != nil && !isManifest(p.sim, o) {
			return nil, p.sim.Set(o) // its owner sets its replicas
		}
	}
	c, err := p.controlWorkload(object, a)
	if meta := object.(metav1.Object); err != nil && !isManifest(p.sim, meta) { // one odd stored object stops no other
		return refuse(Problem{Pod: nameOf(meta) + "-*", Count: 1, Cause: Malformed, Message: err.Error()}, 0), nil
	}
	return c, err
}

func (p *plane) controlWorkload(object runtime.Object, a *account) (applied, error) {
	w, err := readWorkload(object)
	if err != nil {
		return nil, err
	}
	if _, err := newDesign(p.sim, w.pod(0)); err != nil { // a fault even with no replicas
		return nil, w.wrap(err)
	}
	c, err := p.newController(w, object, a)
	if err == nil {
		err = c.save() // default spreading reads its selector
	}
	return c, w.wrap(err)
}

func (p *plane) newController(w *workload, object runtime.Object, a *account) (applied, error) {
	live := stored(p.sim, w.storedKind(), w.namespace, w.name)
	if w.stored = !isManifest(p.sim, object.(metav1.Object)); w.stored && live == nil {
		live = object
	}
	if refused := p.admitWorkload(w, object, live); refused != nil {
		return refused, nil
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		live, _ := live.(*appsv1.Deployment)
		return p.newDeployment(w, o, live, a)
	case *appsv1.StatefulSet:
		live, _ := live.(*appsv1.StatefulSet)
		return p.newStatefulSet(w, o, live, a)
	case *appsv1.DaemonSet:
		live, _ := live.(*appsv1.DaemonSet)
		return p.newDaemonSet(w, o, live, a)
	}
	return p.newSet(w, object.DeepCopyObject(), live, a), nil
}

// A refusedWorkload is one that the API server does not take. Its live pods stay.
type refusedWorkload struct{ state status }

func refuse(problem Problem, running int) *refusedWorkload {
	return &refusedWorkload{status{wanted: problem.Count, running: running, pending: problem.Count, blocked: []obstacle{{Problem: problem}}}}
}

func (*refusedWorkload) sync() error      { return nil }
func (*refusedWorkload) save() error      { return nil }
func (r *refusedWorkload) status() status { return r.state }

// admitWorkload checks a new workload against quotas, and a change against the
// fields that cannot change. It gives the workload its live UID.
func (p *plane) admitWorkload(w *workload, object, live runtime.Object) *refusedWorkload {
	cause, message := NotAdmitted, ""
	if live == nil {
		if _, why := p.quotas.take(w.namespace, countCharge(kinds.Of(object)), 1); why != nil {
			cause, message = OverQuota, why()
		}
	} else if before, err := readWorkload(live); err == nil && len(before.source.Spec.Containers) > 0 {
		w.uid = cmp.Or(before.uid, w.uid)
		if field := w.frozenField(object, live, before); field != "" {
			message = field + " cannot be changed"
		}
	}
	if message == "" {
		return nil
	}
	message = "the " + w.kind.Kind + " is refused: " + message
	return refuse(Problem{Pod: nameOf(w.pod(0)), Count: max(1, w.replicas), Cause: cause, Message: message}, len(w.boundPods(p.sim)))
}

func countCharge(kind *kinds.Kind) admit.Charge {
	return admit.CountCharge(kind.GroupVersion().WithResource(kind.Resource).GroupResource().String())
}

// A set is a ReplicaSet, a ReplicationController, a Job or a bare pod.
type set struct {
	*replicaSet
	object runtime.Object // as it is to be stored; nil for none
}

func (s set) save() error {
	if s.object == nil {
		return nil
	}
	return s.plane.sim.Set(s.object)
}

// newSet may change the object.
func (p *plane) newSet(w *workload, object, live runtime.Object, a *account) set {
	r := p.newReplicaSet(a, p.podsOf(w))
	keep := func(replicas **int32) {
		if before, ok := record(p.sim, w.storedKind(), w.namespace, w.name); ok && *replicas == nil && before.Replicas >= 0 {
			*replicas = new(int32(before.Replicas))
		}
		r.want = replicasOr(*replicas, 1)
	}
	switch o := object.(type) {
	case *appsv1.ReplicaSet:
		keep(&o.Spec.Replicas)
	case *corev1.ReplicationController:
		keep(&o.Spec.Replicas)
	case *batchv1.Job:
		if live, ok := live.(*batchv1.Job); ok {
			o.Status, o.Spec.Parallelism = live.Status, cmp.Or(o.Spec.Parallelism, live.Spec.Parallelism)
			o.Spec.Completions, o.Spec.CompletionMode = cmp.Or(o.Spec.Completions, live.Spec.Completions), cmp.Or(o.Spec.CompletionMode, live.Spec.CompletionMode)
		}
		r.want = activePods(o, r.alive())
	}
	meta := object.(metav1.Object)
	meta.SetNamespace(w.namespace)
	meta.SetName(w.name)
	meta.SetUID(w.uid)
	r.makes(w)
	return set{r, object}
}

// activePods returns how many pods a Job wants now, given how many it has.
func activePods(job *batchv1.Job, alive int) int {
	n := replicasOr(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Spec.Suspend, false) || slices.ContainsFunc(job.Status.Conditions, isFinal):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(n, int(*job.Spec.Completions)-int(job.Status.Succeeded)))
	case job.Status.Succeeded > 0: // the work is done, and the others finish
		return min(n, alive)
	}
	return n
}

func isFinal(c batchv1.JobCondition) bool {
	return c.Status == corev1.ConditionTrue &&
		slices.Contains([]batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet}, c.Type)
}

// controlPod creates a pod once, unless it exists.
func (p *plane) controlPod(pod *corev1.Pod, a *account) (applied, error) {
	key, manifest := keyOf(pod), isManifest(p.sim, pod)
	if pod.Name != "" && !p.claim(key) {
		return nil, nil
	}
	if !manifest && (pod.Spec.NodeName != "" || index.Finished(pod)) {
		if err := p.sim.Set(pod); err != nil || index.Finished(pod) {
			return set{replicaSet: p.newReplicaSet(a, nil)}, err
		}
	}
	m := storedMember(p.sim, key)
	if waiting := p.roster.named[key]; m == nil && manifest && waiting != nil {
		m = pendingMember(p.sim, waiting)
	} else if m == nil && !manifest {
		m = pendingMember(p.sim, pod)
	}
	if m != nil && manifest && m.spec.Source != "" && !asksAsStated(m.spec.Decode(""), &pod.Spec) {
		a.doubt("the spec of a Pod cannot be changed, so this holds only if the one that exists is deleted first")
		if err := p.quotas.remove([]*member{m}); err != nil {
			return nil, err
		}
		m = nil
	}
	r := p.newReplicaSet(a, slices.DeleteFunc([]*member{m}, func(m *member) bool { return m == nil }))
	if r.want = 1; m != nil {
		r.want = r.alive()
		return set{replicaSet: r}, nil
	}
	d, err := newDesign(p.sim, pod)
	r.next = func() (*design, error) {
		r.next = nil // nothing tries again
		return d, nil
	}
	return set{replicaSet: r}, err
}

// applyCron tries the next Job of a CronJob, and undoes it.
func (s *scheduler) applyCron(roster *roster, cron *batchv1.CronJob) (*Outcome, error) {
	start := s.sim.Checkpoint()
	defer s.sim.Release(start)
	job := nextJob(cron)
	if policy := cron.Spec.ConcurrencyPolicy; policy == batchv1.ForbidConcurrent || policy == batchv1.ReplaceConcurrent {
		if err := s.endJobs(cron); err != nil {
			return nil, err
		}
	}
	outcomes, err := s.apply(roster, []runtime.Object{job}, false)
	if err != nil {
		return nil, fmt.Errorf("CronJob %q: %w", nameOf(cron), err)
	}
	outcomes[0].Kind, outcomes[0].Name = "CronJob", nameOf(cron)
	return outcomes[0], s.sim.Rollback(start)
}

func nextJob(cron *batchv1.CronJob) *batchv1.Job {
	job := &batchv1.Job{Spec: cron.Spec.JobTemplate.Spec}
	if name := cmp.Or(cron.Name, cron.GenerateName); name != "" {
		job.Namespace, job.GenerateName = cron.Namespace, name+"-"
	}
	if ptr.Deref(cron.Spec.Suspend, false) {
		job.Spec.Suspend = cron.Spec.Suspend
	}
	return job
}

// endJobs takes away the pods of a CronJob's earlier Jobs.
func (s *scheduler) endJobs(cron *batchv1.CronJob) (err error) {
	namespace, quotas := namespaceOf(cron), quotas{sim: s.sim}
	for _, name := range storedNames(s.sim, owners.Jobs, namespace, func(job *owners.Workload) bool {
		return job.Owner == store.Controller{APIVersion: "batch/v1", Kind: "CronJob", Name: cron.Name, UID: job.Owner.UID}
	}) {
		if w, unreadable := readWorkload(stored(s.sim, owners.Jobs, namespace, name)); unreadable == nil {
			err = errors.Join(err, quotas.remove(w.boundPods(s.sim)))
		}
	}
	return errors.Join(err, quotas.save())
}
