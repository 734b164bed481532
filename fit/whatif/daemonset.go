package whatif

import (
	"cmp"
	"errors"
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
	if live != nil && w.hasTemplate(&live.Spec.Template, &live.Spec.Template) {
		// The controller labels each pod with the generation of its template.
		generation := live.Annotations[appsv1.DeprecatedTemplateGeneration]
		same := slices.DeleteFunc(slices.Clone(pods), func(m *member) bool { return generation != "" && m.generation != generation })
		if noted := live.Annotations[revisionAnnotation]; noted != "" {
			revision = noted
		} else if found := commonestRevision(same); len(same) > 0 && !w.editedSince(same, found) {
			revision = found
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
	rolling := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	var other error
	s.surge, err = scaled(path+"rollingUpdate.maxSurge", rolling.MaxSurge, intstr.FromInt(0), len(s.posts), true)
	s.unavailable, other = scaled(path+"rollingUpdate.maxUnavailable", rolling.MaxUnavailable, intstr.FromInt(1), len(s.posts), true)
	if s.unavailable = max(1, s.unavailable); s.onDelete {
		s.surge = 0
	}
	return errors.Join(err, other)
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
