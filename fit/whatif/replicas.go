package whatif

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

// Place asks whether all the replicas of a workload (see [Pod]) would schedule. It
// places them one after another and stops at the first that does not fit. A
// DaemonSet has one for each of its [DaemonNodes], and all of those are tried.
//
// Replicas that run already, known by their labels and names, are removed first:
// the answer is for the end of a rollout, without its surge. A StatefulSet's
// claims that do not exist yet are created unbound, and so are unchecked.
//
// It leaves in the Simulation the replicas that it placed, those claims, and the
// controller that default spreading reads.
func Place(sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	return Planner{}.Place(context.Background(), sim, workload)
}

// Place is [Place] with the Planner's options.
func (p Planner) Place(ctx context.Context, sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	return deploy(p.scheduler(ctx, sim), workload, placeAll)
}

func placeAll(s *scheduler, w *workload, running []*corev1.Pod) error {
	for _, pod := range running {
		if err := s.sim.Delete(pod); err != nil {
			return err
		}
	}
	if w.kind.Kind == daemonSetKind {
		return s.placeDaemons(w, nil, MaxCount)
	}
	return s.placeReplicas(w, nil, w.replicas)
}

// Grow is [Place] for n more replicas, beside those that run and of the same
// revision. The workload may also be a Pod, of which it places n nameless copies.
// A DaemonSet grows onto at most n of its nodes that lack its pod.
//
// It leaves in the Simulation what Place does.
func Grow(sim *fit.Simulation, workload runtime.Object, n int) (Plan, error) {
	return Planner{}.Grow(context.Background(), sim, workload, n)
}

// Grow is [Grow] with the Planner's options.
func (p Planner) Grow(ctx context.Context, sim *fit.Simulation, workload runtime.Object, n int) (Plan, error) {
	if err := checkCount("replicas", n); err != nil {
		return Plan{}, err
	}
	if pod, ok := workload.(*corev1.Pod); ok && pod != nil {
		return atomically(sim, func() (Plan, error) { return placeCopies(p.scheduler(ctx, sim), pod, n) })
	}
	return deploy(p.scheduler(ctx, sim), workload, growBy(n))
}

func growBy(n int) func(*scheduler, *workload, []*corev1.Pod) error {
	return func(s *scheduler, w *workload, running []*corev1.Pod) error {
		w.adoptRevision(running)
		if w.kind.Kind == daemonSetKind {
			return s.placeDaemons(w, running, n)
		}
		return s.placeReplicas(w, running, n)
	}
}

// Room asks how many more replicas fit: it is [Grow] until one does not, or
// MaxCount do. The answer is len(Placed), which is sure if the Plan Fits, and Why
// explains the limit. Pending is 0.
//
// It changes nothing.
func Room(sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	return Planner{}.Room(context.Background(), sim, workload)
}

// Room is [Room] with the Planner's options.
func (p Planner) Room(ctx context.Context, sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	if sim == nil {
		return Plan{}, errNilSimulation
	}
	plan, err := p.Grow(ctx, sim.Simulate(), workload, MaxCount)
	plan.Pending = 0
	return plan, err
}

func deploy(s scheduler, object runtime.Object, place func(*scheduler, *workload, []*corev1.Pod) error) (Plan, error) {
	return atomically(s.sim, func() (Plan, error) {
		w, err := readWorkload(object)
		if err != nil {
			return Plan{}, err
		}
		if _, err := fit.Compile(w.pod(0)); err != nil { // a fault even with no replicas
			return Plan{}, w.wrap(err)
		}
		selected, err := s.sim.SelectPods(w.namespace, w.selector)
		if err == nil {
			err = place(&s, w, slices.DeleteFunc(selected, func(pod *corev1.Pod) bool { return !w.owns(pod) }))
		}
		return s.plan, w.wrap(err)
	})
}

// owns tells a workload's pods from others that its selector matches, such as a
// canary's. The Simulation keeps no owners, so it goes by the name.
func (w *workload) owns(pod *corev1.Pod) bool {
	const longestPrefix = 58 // of a generated name
	if w.revisionKey == "" {
		return true // these controllers adopt whatever they select
	}
	revision, revised := pod.Labels[w.revisionKey]
	_, owner := w.owner(revision)
	prefix := owner.Name + "-"
	if len(prefix) > longestPrefix {
		return revised && strings.HasPrefix(pod.Name, prefix[:longestPrefix])
	}
	suffix, ok := strings.CutPrefix(pod.Name, prefix)
	return ok && !strings.Contains(suffix, "-")
}

// adoptRevision takes the commonest revision among the pods, so that
// matchLabelKeys and default spreading count them.
func (w *workload) adoptRevision(running []*corev1.Pod) {
	counts := map[string]int{}
	for _, pod := range running {
		if revision, ok := pod.Labels[w.revisionKey]; ok {
			if counts[revision]++; counts[revision] > counts[w.revision()] {
				w.template.Labels[w.revisionKey] = revision
			}
		}
	}
}

// setOwner gives default spreading the selector of the pods' controller.
func (w *workload) setOwner(sim *fit.Simulation) error {
	kind, meta := w.owner(w.revision())
	selector := w.selector
	if w.kind.Kind == deploymentKind {
		selector = metav1.AddLabelToSelector(selector.DeepCopy(), w.revisionKey, w.revision())
	}
	switch kind.Kind {
	case replicaSetKind:
		return sim.Set(&appsv1.ReplicaSet{ObjectMeta: *meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}})
	case statefulSetKind:
		return sim.Set(&appsv1.StatefulSet{ObjectMeta: *meta, Spec: appsv1.StatefulSetSpec{Selector: selector}})
	case controllerKind:
		return sim.Set(&corev1.ReplicationController{ObjectMeta: *meta, Spec: corev1.ReplicationControllerSpec{Selector: selector.MatchLabels}})
	}
	return nil
}

// setClaims creates the missing claims of a StatefulSet's pod. They name no
// class, since any claim may yet be bound.
func (w *workload) setClaims(sim *fit.Simulation, pod *corev1.Pod) error {
	for i := range w.claims {
		var claim corev1.PersistentVolumeClaim
		claim.Namespace, claim.Name = w.namespace, pod.Spec.Volumes[i].PersistentVolumeClaim.ClaimName
		if sim.Has(&claim) {
			continue
		}
		if err := sim.Set(&claim); err != nil {
			return err
		}
	}
	return nil
}

func (s *scheduler) placeReplicas(w *workload, running []*corev1.Pod, n int) error {
	if err := w.setOwner(s.sim); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, pod := range running {
		if w.kind.Kind == statefulSetKind {
			taken[strings.TrimPrefix(pod.Name, w.name+"-")] = true
		} else {
			taken[pod.Labels[batchv1.JobCompletionIndexAnnotation]] = true
		}
	}
	var c *candidate
	replica := -1
	return s.placeSeries(n, func() (_ *candidate, err error) {
		if c != nil && !w.indexed {
			return c, nil
		}
		for replica++; taken[w.index(replica)]; {
			replica++
		}
		pod := w.pod(replica)
		if c, err = newCandidate(s.sim, pod); err != nil {
			return nil, err
		}
		return c, w.setClaims(s.sim, pod)
	})
}

func placeCopies(s scheduler, pod *corev1.Pod, n int) (Plan, error) {
	nameless := *pod
	if nameless.Name = ""; pod.GenerateName == "" && pod.Name != "" {
		nameless.GenerateName = pod.Name + "-"
	}
	c, err := recreated(s.sim, &nameless)
	if err != nil {
		return Plan{}, err
	}
	c.from = ""
	err = s.placeSeries(n, func() (*candidate, error) { return c, nil })
	return s.plan, err
}

// placeSeries places n pods, and stops at the first that does not fit.
func (s *scheduler) placeSeries(n int, next func() (*candidate, error)) error {
	before := len(s.plan.Placed)
	stuck, err := s.placeWhileFits(n, next)
	if stuck == nil || err != nil {
		return err
	}
	return s.plan.leave(s.sim, stuck, n-(len(s.plan.Placed)-before))
}
