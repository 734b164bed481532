package whatif

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// A daemonSet keeps one pod on each of its nodes, as pkg/controller/daemon does.
type daemonSet struct {
	crew
	plane    *plane
	w        *workload
	object   *appsv1.DaemonSet
	revision string // of the pods that have the applied template

	onDelete           bool
	surge, unavailable int

	posts   []*post   // every node that should have a pod
	todo    []*post   // those with an old pod that is ready, and untouched
	active  []*post   // those that are not done, and not in todo
	strays  []*member // pods that are to go at once
	emptied int       // how many of its pods had gone when active was last made whole
}

// A post is a node that should have a pod of a DaemonSet.
type post struct {
	node     string
	old, new *member
	refused  *refusal
}

func (p *plane) newDaemonSet(w *workload, object, live *appsv1.DaemonSet, a *account) (*daemonSet, error) {
	s := &daemonSet{crew: newCrew(a), plane: p, w: w, object: object}
	d, err := newDaemon(p.sim, w)
	if err != nil {
		return nil, err
	}
	pods := p.podsOf(w)
	if live == nil {
		a.lookalikes = w.lookalikes(pods)
	}
	current := s.readRevision(pods, live)
	nodes, posts := d.nodes(p.sim), map[string]*post{}
	for _, node := range nodes {
		posts[node] = &post{node: node}
		s.posts = append(s.posts, posts[node])
	}
	if err := s.readStrategy(); err != nil {
		return nil, err
	}
	for _, m := range pods {
		name := m.node
		if m.phase == queued {
			name = m.design.node
		}
		switch at := posts[name]; {
		case at == nil:
			// A NoSchedule taint keeps new pods away, but evicts none.
			if node, err := p.sim.Node(name); err == nil && d.keeps(node) && (s.onDelete || current(m)) {
				continue
			}
			s.strays = append(s.strays, m)
		case current(m) && at.new == nil:
			at.new = m
		case !current(m) && at.old == nil:
			at.old = m
		default:
			s.strays = append(s.strays, m)
		}
		p.join(&s.crew, m)
	}
	for _, at := range s.posts {
		if at.old != nil && at.old.phase == ready && at.new == nil {
			s.todo = append(s.todo, at)
		} else {
			s.active = append(s.active, at)
		}
	}
	shuffle(p.order, s.todo)
	shuffle(p.order, s.active)
	return s, nil
}

// revisionAnnotation is where Apply notes the revision of a DaemonSet that it stores.
const revisionAnnotation = "podfit/revision"

// readRevision returns the test for pods that have the applied template.
func (s *daemonSet) readRevision(pods []*member, live *appsv1.DaemonSet) (current func(*member) bool) {
	w, own := s.w, s.w.revision()
	revision := own
	if live != nil {
		// The controller labels each pod with the generation of its template.
		generation, noted := live.Annotations[appsv1.DeprecatedTemplateGeneration], live.Annotations[revisionAnnotation]
		same := slices.DeleteFunc(slices.Clone(pods), func(m *member) bool { return generation != "" && m.generation != generation })
		found := cmp.Or(noted, commonestRevision(same))
		edited := noted == "" && w.editedSince(same, found)
		if (noted != "" || len(same) > 0) && !edited && w.hasTemplate(&live.Spec.Template, &live.Spec.Template) {
			revision = found
		}
		if running := specimen(same, found); running != nil && mayBeFrom(running, &live.Spec.Template.Spec) {
			w.inject(running, &live.Spec.Template)
		}
	}
	s.revision, w.template.Labels[w.revisionKey] = revision, cmp.Or(revision, own)
	return func(m *member) bool { return m.revision == revision || m.revision == own }
}

func (s *daemonSet) readStrategy() (err error) {
	const path = "spec.updateStrategy."
	strategy := s.object.Spec.UpdateStrategy
	s.onDelete = strategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	if !s.onDelete && cmp.Or(strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType) != appsv1.RollingUpdateDaemonSetStrategyType {
		return fmt.Errorf(path+"type: %q is neither RollingUpdate nor OnDelete", strategy.Type)
	}
	if s.unavailable = 1; s.onDelete {
		return nil
	}
	rolling := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	surge := paceOf(path+"rollingUpdate.maxSurge", rolling.MaxSurge, intstr.FromInt(0))
	unavailable := paceOf(path+"rollingUpdate.maxUnavailable", rolling.MaxUnavailable, intstr.FromInt(1))
	if surge.stated() > 0 && unavailable.stated() > 0 {
		return fmt.Errorf("%s: it may be set only when maxUnavailable, which is 1 by default, is 0", surge.field)
	}
	var other error
	s.surge, err = scaled(surge.field, surge.value, len(s.posts), true)
	s.unavailable, other = scaled(unavailable.field, unavailable.value, len(s.posts), true)
	return cmp.Or(err, other, surge.checkShare(), unavailable.checkShare(), checkProgress(surge, unavailable))
}

func (s *daemonSet) sync() error {
	for _, m := range s.strays {
		if err := s.delete(m); err != nil {
			return err
		}
	}
	s.strays = nil
	if s.preempted > s.emptied { // nodes that were done may lack their pod again
		s.emptied = s.preempted
		s.todo = slices.DeleteFunc(s.todo, func(at *post) bool { return !at.old.alive() })
		s.active = slices.DeleteFunc(slices.Clone(s.posts), func(at *post) bool { return at.new == nil && at.old.alive() && at.old.phase == ready })
	}
	busy, err := 0, error(nil) // the nodes that count against maxSurge or maxUnavailable
	s.active = slices.DeleteFunc(s.active, func(at *post) bool {
		err = cmp.Or(err, s.tend(at))
		done := at.new.alive() && at.new.phase == ready || s.onDelete && at.old.alive()
		if !done && (s.surge == 0 || at.old.alive()) {
			busy++
		}
		return done
	})
	for ; err == nil && !s.onDelete && len(s.todo) > 0 && busy < cmp.Or(s.surge, s.unavailable); busy++ {
		s.active = append(s.active, s.todo[0])
		err, s.todo = s.tend(s.todo[0]), s.todo[1:]
	}
	return err
}

func (s *daemonSet) delete(m *member) error {
	if !m.alive() {
		return nil
	}
	return s.plane.delete(m)
}

// tend takes the next step on a node whose turn has come.
func (s *daemonSet) tend(at *post) error {
	exists := func(m *member) bool { return m != nil && m.phase != gone }
	replaced := at.new.alive() && (at.new.phase == ready || at.old.alive() && at.old.phase != ready)
	if !s.onDelete && (s.surge == 0 || replaced) {
		if err := s.delete(at.old); err != nil {
			return err
		}
	}
	if exists(at.new) || s.surge == 0 && exists(at.old) {
		return nil
	}
	d, err := newDesign(s.plane.sim, s.w.daemonPod(at.node))
	if err != nil {
		return s.w.wrap(err)
	}
	d.node, d.kin = at.node, s
	created := s.plane.create(&s.crew, d, 1)
	if at.refused = s.refused; len(created) > 0 {
		at.new = created[0]
	}
	return nil
}

func (s *daemonSet) status() status {
	st := status{wanted: len(s.posts), running: s.bound()}
	st.waiting.Pod, st.waiting.Message = nameOf(s.w.pod(0)), "the rollout goes on only when more pods are ready"
	for _, at := range s.posts {
		switch {
		case at.new.bound():
			st.updated++
		case !s.onDelete || !at.old.bound():
			if st.pending++; at.refused != nil {
				st.blocked = append(st.blocked, at.refused.obstacle(1))
			}
		}
	}
	return st
}

func (s *daemonSet) oldPods() (pods []*member) {
	for _, at := range s.posts {
		if at.old.alive() {
			pods = append(pods, at.old)
		}
	}
	return pods
}

func (s *daemonSet) save() error {
	saved := *s.object
	saved.Namespace, saved.Name, saved.UID = s.w.namespace, s.w.name, s.w.uid
	saved.Annotations = map[string]string{revisionAnnotation: s.revision}
	return s.plane.sim.Set(&saved)
}

func (s *daemonSet) cures() []cure {
	if s.surge == 0 {
		return nil
	}
	changed := *s.object
	changed.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{}
	return []cure{{"maxSurge: 0, maxUnavailable: 1", &changed}}
}
