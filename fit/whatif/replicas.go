package whatif

import (
	"cmp"
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/owners"
)

// Place asks whether all the replicas of a workload (see [Pod]) would schedule. It
// places them one after another and stops at the first that does not fit. A
// DaemonSet has one for each of its [DaemonNodes], and all of those are tried.
//
// The pods that it controls or would adopt are removed first: the answer is for the
// end of a rollout, without its surge or preemption, which [Apply] has. Admission and
// quotas apply, and a StatefulSet's missing claims are created.
//
// It leaves in the Simulation the replicas that it placed, those claims, and the
// controller that default spreading reads.
func Place(sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	return Planner{}.Place(context.Background(), sim, workload)
}

// Place is [Place] with the Planner's options.
func (p Planner) Place(ctx context.Context, sim *fit.Simulation, workload runtime.Object) (Plan, error) {
	return atomically(sim, func() (Plan, error) { return deploy(p.scheduler(ctx, sim), workload, placeAll) })
}

func placeAll(s *placer, w *workload, running []*member) error {
	if err := cmp.Or(s.quotas.remove(running), w.retire(s.sim)); err != nil {
		return err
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
	return atomically(sim, func() (Plan, error) { return extend(p.scheduler(ctx, sim), workload, n) })
}

func extend(s scheduler, workload runtime.Object, n int) (Plan, error) {
	if pod, ok := workload.(*corev1.Pod); ok && pod != nil {
		return placeCopies(s, pod, n)
	}
	return deploy(s, workload, growBy(n))
}

func growBy(n int) func(*placer, *workload, []*member) error {
	return func(s *placer, w *workload, running []*member) error {
		// They join the commonest revision, so that matchLabelKeys and default spreading count its pods.
		if revision := commonestRevision(running); revision != "" && w.revisionKey != "" {
			w.template.Labels[w.revisionKey] = revision
		}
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
	plan, err := extend(p.scheduler(ctx, sim.Simulate()), workload, MaxCount)
	if err != nil {
		return Plan{}, err
	}
	plan.Pending = 0
	return plan, nil
}

// A placer places pods for the end of a rollout, within their quotas.
type placer struct {
	scheduler
	quotas quotas
	stuck  map[any]*fit.Explanation // by the kin of a design
}

func newPlacer(s scheduler) *placer {
	return &placer{s, quotas{sim: s.sim}, map[any]*fit.Explanation{}}
}

func deploy(s scheduler, object runtime.Object, place func(*placer, *workload, []*member) error) (Plan, error) {
	w, err := readWorkload(object)
	if err != nil {
		return Plan{}, err
	}
	if _, err := fit.CompileAs(w.pod(0), fit.Manifest); err != nil { // a fault even with no replicas
		return Plan{}, w.wrap(err)
	}
	p := newPlacer(s)
	err = cmp.Or(place(p, w, w.boundPods(s.sim)), p.quotas.save())
	return p.plan, w.wrap(err)
}

// setOwner stores the controller of a workload's pods, which default spreading reads.
func (w *workload) setOwner(sim *fit.Simulation, replicas int) error {
	kind, meta := w.owner(w.revision())
	count := new(int32(replicas))
	switch kind.Kind {
	case replicaSetKind:
		set := &appsv1.ReplicaSet{ObjectMeta: *meta, Spec: appsv1.ReplicaSetSpec{Selector: w.selector, Template: *w.source}}
		if w.kind.Kind == deploymentKind {
			set = w.replicaSet(w.revision())
		}
		set.Spec.Replicas = count
		return sim.Set(set)
	case statefulSetKind:
		set, ok := stored(sim, owners.StatefulSets, w.namespace, w.name).(*appsv1.StatefulSet)
		if !ok {
			set = &appsv1.StatefulSet{ObjectMeta: *meta}
		}
		set.Spec.Selector, set.Spec.Template, set.Spec.VolumeClaimTemplates, set.Spec.Replicas = w.selector, *w.source, w.claims, count
		set.Spec.Ordinals, set.Status.UpdateRevision = &appsv1.StatefulSetOrdinals{Start: int32(w.firstIndex)}, w.revision()
		return sim.Set(set)
	case controllerKind:
		return sim.Set(&corev1.ReplicationController{ObjectMeta: *meta, Spec: corev1.ReplicationControllerSpec{Selector: w.selector.MatchLabels, Template: w.source, Replicas: count}})
	}
	return nil
}

// retire scales the ReplicaSets of a Deployment to nothing.
func (w *workload) retire(sim *fit.Simulation) error {
	names := storedNames(sim, owners.ReplicaSets, w.namespace, func(set *owners.Workload) bool { return w.is(set.Owner) })
	for _, set := range w.replicaSets(sim, names, nil) {
		set.Spec.Replicas = new(int32)
		if err := sim.Set(set); err != nil {
			return err
		}
	}
	return nil
}

func (s *placer) placeReplicas(w *workload, running []*member, n int) error {
	if err := w.setOwner(s.sim, min(len(running)+n, MaxCount)); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, m := range running {
		if w.kind.Kind == statefulSetKind {
			taken[strings.TrimPrefix(m.Name, w.name+"-")] = true
		} else {
			taken[m.revision] = true // an indexed Job's pod has its index there
		}
	}
	for replica := 0; n > 0; replica++ {
		if w.indexed && taken[w.index(replica)] {
			continue
		}
		pod, alike := w.pod(replica), n
		if w.indexed {
			alike = 1
		}
		refused, err := s.quotas.createClaims(w, pod)
		if err != nil {
			return err
		}
		d, err := newDesign(s.sim, pod)
		if err == nil && refused != nil {
			s.refuse(refused.of(d), n)
		}
		if n -= alike; err != nil || refused != nil {
			return err
		}
		if all, err := s.placeAlike(d, alike, n); !all || err != nil {
			return err
		}
	}
	return nil
}

func placeCopies(s scheduler, pod *corev1.Pod, n int) (Plan, error) {
	pod = nameless(pod, new(corev1.Pod))
	c, err := recreated(s.sim, pod)
	if err != nil {
		return Plan{}, err
	}
	p := newPlacer(s)
	_, err = p.placeAlike(designOf(c, pod), n, 0)
	return p.plan, cmp.Or(err, p.quotas.save())
}

// placeAlike places n pods, and stops at the first that is refused or does not fit.
// Then the rest are pending, and so are some more that would follow them.
func (s *placer) placeAlike(d *design, n, more int) (all bool, err error) {
	admitted, refused := s.quotas.admit(d, n)
	before := len(s.plan.Placed)
	stuck, err := s.placeWhileFits(admitted, func() (*candidate, error) { return d.candidate, nil })
	placed := len(s.plan.Placed) - before
	s.quotas.refundAll(d.key.Namespace, d.spec(), admitted-placed)
	switch left := n + more - placed; {
	case err != nil:
		return false, err
	case stuck != nil:
		o := obstacle{Pod: d.name, Count: left, Node: d.node, Cause: Unschedulable, design: d, kin: d.kin}
		s.plan.explain(s.sim, o, s.stuck)
	case refused != nil:
		s.refuse(refused, left)
	}
	return placed == n, nil
}

func (s *placer) refuse(r *refusal, n int) { s.plan.explain(s.sim, r.obstacle(n), nil) }
