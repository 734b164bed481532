package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/opaque"
)

// A statefulSet keeps numbered pods, as pkg/controller/statefulset does.
type statefulSet struct {
	crew
	plane  *plane
	object *appsv1.StatefulSet
	w      *workload
	former *workload // makes the pods below the partition

	policy                 appsv1.PodManagementPolicyType
	parallel, onDelete     bool
	partition, unavailable int
	// countsAll is set where MaxUnavailableStatefulSet is on, with which an update
	// minds every pod that is not ready, and not just the later ones.
	countsAll bool

	pods      []*member // by replica; nil if missing
	condemned []*member // those beyond the replicas, the highest first

	// These spare each step of a long rollout a look at every pod.
	unsettled []int // in order, the replicas that may not be ready
	top       int   // no replica above it is outdated
	surveyed  int   // one more than how many pods had been preempted when they were set
}

func (p *plane) newStatefulSet(w *workload, object, live *appsv1.StatefulSet, a *account) (*statefulSet, error) {
	s := &statefulSet{crew: newCrew(a), plane: p, object: object, w: w, former: w}
	pods := p.podsOf(w)
	policy := object.Spec.PodManagementPolicy
	if live == nil {
		a.lookalikes = w.lookalikes(pods)
	} else {
		policy = cmp.Or(policy, live.Spec.PodManagementPolicy)
		if object.Spec.Replicas == nil {
			w.replicas = replicasOr(live.Spec.Replicas, max(1, len(pods)))
		}
		revision := cmp.Or(live.Status.UpdateRevision, commonestRevision(pods))
		if former, err := readWorkload(live); err == nil && len(live.Spec.Template.Spec.Containers) > 0 {
			s.former, former.firstIndex, former.template.Labels[w.revisionKey] = former, w.firstIndex, revision
		}
		if w.hasTemplate(&live.Spec.Template, &live.Spec.Template) && !w.editedSince(pods, revision) {
			w.template.Labels[w.revisionKey] = cmp.Or(revision, w.revision())
		}
		if running := specimen(pods, revision); running != nil && mayBeFrom(running, &live.Spec.Template.Spec) {
			w.inject(running, &live.Spec.Template)
			s.former.inject(running, &live.Spec.Template)
		}
	}
	s.policy = cmp.Or(policy, appsv1.OrderedReadyPodManagement)
	s.pods = make([]*member, w.replicas)
	for _, m := range pods {
		p.join(&s.crew, m)
		if replica := w.ordinal(m.Name) - w.firstIndex; replica >= 0 && replica < w.replicas {
			s.pods[replica] = m
		} else {
			s.condemned = append(s.condemned, m)
		}
	}
	slices.SortFunc(s.condemned, func(a, b *member) int { return w.ordinal(b.Name) - w.ordinal(a.Name) })
	return s, s.readStrategy()
}

// ordinal returns the number in the name of a StatefulSet's pod, or -1.
func (w *workload) ordinal(pod string) int {
	suffix, ok := strings.CutPrefix(pod, w.name+"-")
	if n, err := strconv.ParseUint(suffix, 10, 31); ok && err == nil {
		return int(n)
	}
	return -1
}

func (s *statefulSet) readStrategy() (err error) {
	spec := &s.object.Spec
	rolling := ptr.Deref(spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	s.parallel, s.onDelete = s.policy == appsv1.ParallelPodManagement, spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	s.partition, s.unavailable = int(ptr.Deref(rolling.Partition, 0)), 1
	switch {
	case !s.onDelete && cmp.Or(spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType) != appsv1.RollingUpdateStatefulSetStrategyType:
		return fmt.Errorf("spec.updateStrategy.type: %q is neither RollingUpdate nor OnDelete", spec.UpdateStrategy.Type)
	case !s.parallel && s.policy != appsv1.OrderedReadyPodManagement:
		return fmt.Errorf("spec.podManagementPolicy: %q is neither OrderedReady nor Parallel", s.policy)
	case s.onDelete && spec.UpdateStrategy.RollingUpdate != nil:
		return errors.New("spec.updateStrategy.rollingUpdate: it may not be set when the type is OnDelete")
	case s.partition < 0:
		return fmt.Errorf("spec.updateStrategy.rollingUpdate.partition: %d is negative", s.partition)
	}
	if s.countsAll = !opaque.Open(s.plane.sim).Config().Profile.Gates.OneStatefulPodAtATime; s.countsAll {
		unavailable := paceOf("spec.updateStrategy.rollingUpdate.maxUnavailable", rolling.MaxUnavailable, intstr.FromInt(1))
		s.unavailable, err = scaled(unavailable.field, unavailable.value, s.w.replicas, false)
		if s.unavailable = max(1, s.unavailable); err == nil && unavailable.stated() == 0 {
			err = fmt.Errorf("%s: it may not be 0", unavailable.field)
		}
		err = cmp.Or(err, unavailable.checkShare())
	}
	return err
}

func (s *statefulSet) sync() error {
	if s.refused = nil; s.surveyed <= s.preempted {
		s.surveyed, s.top, s.unsettled = s.preempted+1, len(s.pods)-1, make([]int, len(s.pods))
		for replica := range s.unsettled {
			s.unsettled[replica] = replica
		}
	}
	for len(s.unsettled) > 0 && s.ready(s.unsettled[0]) {
		s.unsettled = s.unsettled[1:]
	}
	for _, replica := range s.unsettled {
		if m := s.pods[replica]; m == nil || m.phase == gone {
			if err := s.create(replica); err != nil || s.refused != nil {
				return err
			}
		}
		if !s.parallel {
			return nil
		}
	}
	s.unsettled = slices.DeleteFunc(s.unsettled, s.ready)
	for ; len(s.condemned) > 0; s.condemned = s.condemned[1:] {
		m, busy := s.condemned[0], func(m *member) bool { return m.phase != ready && m.phase != gone }
		// One that is not ready waits for those below it.
		if m.alive() && (s.parallel || m.phase == ready || !slices.ContainsFunc(s.condemned[1:], busy)) {
			if err := s.plane.delete(m); err != nil {
				return err
			}
		}
		if !s.parallel && m.phase != gone {
			return nil
		}
	}
	return s.update()
}

func (s *statefulSet) ready(replica int) bool {
	return s.pods[replica] != nil && s.pods[replica].phase == ready
}

func (s *statefulSet) create(replica int) error {
	w := s.w
	if replica < s.partition {
		w = s.former
	}
	pod := w.pod(replica)
	refusal, err := s.plane.quotas.createClaims(w, pod)
	if err != nil {
		return err
	}
	d, err := newDesign(s.plane.sim, pod)
	if len(w.claims) == 0 {
		d.kin = w
	}
	if err != nil || refusal != nil {
		s.refused = refusal.of(d)
		return w.wrap(err)
	}
	if created := s.plane.create(&s.crew, d, 1); len(created) > 0 {
		s.pods[replica], created[0].revision = created[0], w.revision()
	}
	return nil
}

// outdated reports whether an update is to replace a pod.
func (s *statefulSet) outdated(replica int) bool {
	return !s.onDelete && replica >= s.partition && s.pods[replica].alive() && s.pods[replica].revision != s.w.revision()
}

// update deletes the next outdated pods, from the highest down.
func (s *statefulSet) update() (err error) {
	for s.top >= 0 && !s.outdated(s.top) && (s.countsAll || s.ready(s.top)) {
		s.top--
	}
	replace := func(replica int) {
		if !s.outdated(replica) {
			return
		}
		if at, listed := slices.BinarySearch(s.unsettled, replica); !listed {
			s.unsettled = slices.Insert(s.unsettled, at, replica)
		}
		err = cmp.Or(err, s.plane.delete(s.pods[replica]))
	}
	if !s.countsAll {
		if s.top >= 0 {
			replace(s.top)
		}
		return err
	}
	for _, replica := range s.unsettled { // which cost no availability
		replace(replica)
	}
	for replica := s.top; replica >= 0 && len(s.unsettled) < s.unavailable; replica-- {
		replace(replica)
	}
	return err
}

func (s *statefulSet) status() status {
	st, missing := status{wanted: len(s.pods), running: s.bound()}, 0
	st.waiting.Message = "the StatefulSet goes on only when its other pods are ready"
	for replica, m := range s.pods {
		if m.bound() && m.revision == s.w.revision() {
			st.updated++
		}
		if !m.bound() || s.outdated(replica) {
			if st.pending++; st.waiting.Pod == "" && (!m.alive() || m.bound()) {
				st.waiting.Pod = s.w.replicaKey(replica).String()
			}
		}
		if !m.alive() {
			missing++
		}
	}
	if s.refused != nil {
		st.blocked = []obstacle{s.refused.obstacle(missing)}
	}
	return st
}

func (s *statefulSet) oldPods() (pods []*member) {
	for replica, m := range s.pods {
		if s.outdated(replica) {
			pods = append(pods, m)
		}
	}
	return append(pods, s.condemned...)
}

func (s *statefulSet) save() error {
	saved := *s.object
	saved.Namespace, saved.Name, saved.UID, saved.Spec.Replicas = s.w.namespace, s.w.name, s.w.uid, new(int32(s.w.replicas))
	saved.Spec.PodManagementPolicy, saved.Status.UpdateRevision = s.policy, s.w.revision()
	return s.plane.sim.Set(&saved)
}

// cures has one only for a Parallel set: an ordered one replaces no more pods
// while any is pending.
func (s *statefulSet) cures() []cure {
	if !s.parallel || !s.countsAll || s.onDelete {
		return nil
	}
	changed := *s.object
	changed.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{
		Partition: new(int32(s.partition)), MaxUnavailable: new(intstr.FromString("100%")),
	}
	return []cure{{"maxUnavailable: 100%", &changed}}
}
