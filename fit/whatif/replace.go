package whatif

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
)

// A replacer knows what controllers make in place of pods that are evicted.
type replacer struct {
	sim       *fit.Simulation
	templates map[controllerKey]*template
}

type controllerKey struct {
	namespace string
	store.Controller
}

// A template is what is known of a controller. The zero value is nothing.
type template struct {
	*workload      // nil if its pod template is unknown
	idle      bool // whether it wants no pods
	set       *appsv1.StatefulSet
	job       *batchv1.Job
	evictions int // how many of a Job's pods a drain is to evict

	// Of an ordered StatefulSet: the replicas below ready were ready, and that one was
	// not, when readyAt was one more than the plane's changes.
	ready, readyAt int
}

func (r *replacer) templateOf(pod *corev1.Pod) *template {
	key := controllerKey{namespaceOf(pod), store.FactsOf(pod).Controller}
	t := r.templates[key]
	if t != nil {
		return t
	}
	if t = new(template); r.templates == nil {
		r.templates = map[controllerKey]*template{}
	}
	r.templates[key] = t
	kind := owners.KindOf(&key.Controller)
	if kind == nil {
		return t
	}
	w, known := record(r.sim, kind, key.namespace, key.Name)
	if t.idle = known && w.Replicas == 0; !w.HasTemplate {
		return t
	}
	object := stored(r.sim, kind, key.namespace, key.Name)
	t.set, _ = object.(*appsv1.StatefulSet)
	t.job, _ = object.(*batchv1.Job)
	if read, err := readWorkload(object); err == nil {
		t.workload = read
	}
	return t
}

// comesBack reports whether a controller makes another pod once this one has gone.
func (r *replacer) comesBack(pod *corev1.Pod) bool {
	if isStatic(pod) || store.FactsOf(pod).Controller == (store.Controller{}) {
		return false
	}
	t := r.templateOf(pod)
	switch {
	case t.idle:
		return false
	case t.set != nil && t.workload != nil:
		replica := t.ordinal(pod.Name) - t.firstIndex
		return replica >= 0 && (replica < t.replicas || t.set.Spec.Replicas == nil)
	case t.job != nil && pod.DeletionTimestamp != nil: // most are replaced as soon as they are deleted
		return ptr.Deref(t.job.Spec.PodReplacementPolicy, "") == batchv1.Failed && !t.failsJob()
	case t.job != nil:
		return !t.failsJob()
	}
	// The name of a StatefulSet's pod is free only once it has gone.
	return pod.DeletionTimestamp == nil || isControlledBy(pod, statefulSetKind)
}

// failsJob reports whether the evictions end a Job, for which each is a failure.
func (t *template) failsJob() bool {
	const usualLimit = 6
	spec := &t.job.Spec
	return spec.PodFailurePolicy == nil && (spec.BackoffLimit != nil || spec.BackoffLimitPerIndex == nil) &&
		int(t.job.Status.Failed)+max(1, t.evictions) > int(ptr.Deref(spec.BackoffLimit, usualLimit))
}

// replacement returns the design of the pod that takes the place of one that
// comesBack, under the same name. It is made from the controller's template if that
// is known and asIs is false. Call it while the Simulation still has the pod.
func (r *replacer) replacement(pod *corev1.Pod, asIs bool) (*design, error) {
	t := r.templateOf(pod)
	fresh := t.podFor(pod)
	var d *design
	var err error
	if fresh == nil || asIs {
		var c *candidate
		c, err = recreated(r.sim, pod)
		d = designOf(c, pod)
	} else {
		d, err = newDesign(r.sim, fresh)
	}
	if d.from = pod.Spec.NodeName; t.workload != nil {
		d.node = t.template.Spec.NodeName
	}
	if !slices.ContainsFunc(pod.Spec.Volumes, hasClaim) && !asIs {
		d.kin = [2]any{t, d.spec().Source} // an operator's pods may all differ
	}
	if err != nil && asIs && isManifest(r.sim, pod) {
		return nil, err // the caller's fault
	}
	d.malformed = err
	return d, nil
}

func hasClaim(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }

// podFor returns the template's pod in place of an old one, or nil if it would be
// made from another template, or from one that is unknown.
func (t *template) podFor(old *corev1.Pod) *corev1.Pod {
	if t.workload == nil || t.job != nil || t.kind.Kind == daemonSetKind { // their pods have more than the template says
		return nil
	}
	w, replica, revision := *t.workload, 0, old.Labels[appsv1.StatefulSetRevisionLabel]
	w.template = t.template.DeepCopy()
	if t.set != nil {
		rolling := ptr.Deref(t.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
		if replica = t.ordinal(old.Name) - t.firstIndex; replica < int(ptr.Deref(rolling.Partition, 0)) {
			return nil
		}
		w.template.Labels[w.revisionKey] = cmp.Or(t.set.Status.UpdateRevision, revision)
	}
	if t.set == nil || w.revision() == revision {
		w.inject(old, t.source)
	}
	fresh := w.pod(replica)
	fresh.Name, fresh.OwnerReferences = old.Name, old.OwnerReferences
	return fresh
}

// replace returns the controller that creates a replacement. It is yet to be added
// to the plane.
func (p *plane) replace(pod *corev1.Pod, asIs bool, a *account) (*replicaSet, error) {
	d, err := p.replacer.replacement(pod, asIs)
	if err != nil {
		return nil, err
	}
	r := p.newReplicaSet(a, nil)
	r.want, r.design, r.next = 1, d, func() (*design, error) { return d, nil }
	if t := p.replacer.templateOf(pod); t.set != nil && t.workload != nil && t.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		replica := t.ordinal(pod.Name) - t.firstIndex
		t.ready, t.readyAt = min(t.ready, replica), 0
		r.waits = func() bool { return p.firstUnready(t, replica) < replica }
		r.awaited = func() string { return t.replicaKey(t.ready).String() }
	}
	return r, nil
}

// firstUnready returns the first replica of a StatefulSet that is not ready, or at
// least limit. One that the Simulation has never heard of is taken to run.
func (p *plane) firstUnready(t *template, limit int) int {
	for ; t.ready < limit && t.readyAt != p.changes+1; t.ready++ {
		key := t.replicaKey(t.ready)
		if m := storedMember(p.sim, key); m != nil && m.phase != ready || m == nil && (p.evicted[key] || isPending(p.sim, key)) {
			t.readyAt = p.changes + 1
			break
		}
	}
	return t.ready
}

// forgetProgress is for when a replacement has been preempted.
func (r *replacer) forgetProgress(pod *corev1.Pod) {
	t := r.templateOf(pod)
	t.ready, t.readyAt = 0, 0
}

func (w *workload) replicaKey(replica int) store.Key {
	return store.Key{Namespace: w.namespace, Name: w.name + "-" + w.index(replica)}
}
