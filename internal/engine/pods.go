package engine

import (
	"cmp"
	"maps"
	"reflect"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

var podKind = store.Kind{
	Type: reflect.TypeFor[*corev1.Pod](), Scope: store.Namespaced,
	Read: readPod,
	Delete: func(s *store.Store, key store.Key, uid types.UID) {
		if id := s.FindPod(key.Namespace, key.Name); id >= 0 && (uid == "" || sameUID(s.UID(id), realUID(uid))) {
			Unbind(s, id)
		}
		if n := s.Nominee(key); n != nil && sameUID(n.UID, uid) {
			s.Nominate(key, nil)
		}
		if p := s.Pending(key); p != nil && sameUID(p.UID, uid) {
			s.SetPending(key, nil)
		}
	},
	Has: func(s *store.Store, key store.Key) bool { return s.FindPod(key.Namespace, key.Name) >= 0 },
}

func readPod(object runtime.Object, manifest bool) (_ func(*store.Store, store.Key) error, err error) {
	pod, p := object.(*corev1.Pod), new(rule.Pod)
	if fetch(pod); index.Finished(pod) {
		return Forget, nil
	}
	_, placed := pod.Annotations[placedAnnotation]
	if !placed {
		if pod, err = start(p, pod, manifest, nil); err != nil {
			return nil, err
		}
	}
	if p.Source, err = store.Encode(pod, pod.Spec.NodeName); err != nil {
		return nil, err
	}
	switch {
	case pod.Spec.NodeName == "" && p.Nominated != "":
		err := compileBound(p, pod)
		p.Labels = match.NewLabels(pod.Labels)
		waiting := pendingOf(p, pod)
		return func(s *store.Store, key store.Key) error {
			unbindNamed(s, key)
			s.SetPending(key, waiting)
			s.Nominate(key, &store.Nominee{Meta: p.Meta, Facts: p.Facts, Spec: p.Spec, Node: p.Nominated})
			return nil
		}, err
	case pod.Spec.NodeName == "":
		waiting := pendingOf(p, pod)
		return func(s *store.Store, key store.Key) error {
			err := Forget(s, key)
			s.SetPending(key, waiting)
			return err
		}, nil
	case placed:
		return func(s *store.Store, _ store.Key) error {
			if err := resolve(s, p, pod); err != nil {
				return err
			}
			return bind(s, &p.Meta, &p.Facts, &p.Spec, pod.Spec.NodeName)
		}, nil
	}
	return func(s *store.Store, _ store.Key) error {
		spec := s.FindSpec(p.Source)
		if spec == nil { // only the first of some replicas is compiled
			if err := compileBound(p, pod); err != nil {
				return err
			}
			spec = &p.Spec
		}
		p.Labels = s.ScratchLabels(pod.Labels)
		return bind(s, &p.Meta, &p.Facts, spec, pod.Spec.NodeName)
	}, nil
}

// bind adds a pod, or replaces the one of its name.
func bind(s *store.Store, meta *index.Meta, facts *store.Facts, spec *store.Spec, node string) error {
	old, slot := s.FindPod(meta.Namespace, meta.Name), s.FindSlot(node)
	for _, d := range data {
		if d.CanHold != nil && slot >= 0 {
			if err := d.CanHold(s, slot, spec, old); err != nil {
				return err
			}
		}
	}
	key := store.Key{Namespace: meta.Namespace, Name: meta.Name}
	s.SetPending(key, nil)
	if s.Nominate(key, nil); old >= 0 {
		vacate(s, old)
	} else if s.Journal.Open() {
		s.Journal.Add(func() { unbindNamed(s, key) })
	}
	words := s.Words()
	id := s.SetPod(meta, spec.Terms, node)
	resize(s, words)
	hold(s, id, s.KeepPod(id, spec, facts), true)
	return nil
}

// pendingOf returns what is kept of a pod that has no node, or nil if it does not
// wait for one.
func pendingOf(p *rule.Pod, pod *corev1.Pod) *store.Pending {
	if p.Manifest || pod.DeletionTimestamp != nil {
		return nil
	}
	return &store.Pending{Facts: p.Facts, Labels: maps.Clone(pod.Labels), Source: p.Source, Nominated: p.Nominated}
}

// Terminate marks a bound pod as one that has been deleted and has yet to go.
func Terminate(s *store.Store, id int) error {
	meta, facts := s.Meta(id), s.Facts(id)
	meta.Terminating = true
	return bind(s, &meta, &facts, s.Spec(id), s.NodeOf(id))
}

// Forget removes a pod, bound or not.
func Forget(s *store.Store, key store.Key) error {
	unbindNamed(s, key)
	s.SetPending(key, nil)
	s.Nominate(key, nil)
	return nil
}

func unbindNamed(s *store.Store, key store.Key) {
	if id := s.FindPod(key.Namespace, key.Name); id >= 0 {
		Unbind(s, id)
	}
}

// Unbind removes a bound pod.
func Unbind(s *store.Store, id int) {
	words := s.Words()
	vacate(s, id)
	s.DeletePod(id)
	resize(s, words)
}

// vacate gives up what a pod holds, ahead of its replacement or removal.
func vacate(s *store.Store, id int) {
	spec := s.Spec(id)
	if s.Journal.Open() {
		meta, facts, node := s.Meta(id), s.Facts(id), s.NodeOf(id)
		s.Journal.Add(func() { _ = bind(s, &meta, &facts, spec, node) }) // it has been held there before
	}
	hold(s, id, spec, false)
	s.ForgetPod(id)
}

func hold(s *store.Store, id int, spec *store.Spec, holds bool) {
	for _, d := range data {
		if d.Hold != nil {
			d.Hold(s, id, spec, holds)
		}
	}
}

// Place is fit.Simulation.Place.
func (s *State) Place(p *rule.Pod, node string) error {
	if p == nil {
		return ErrNilPod
	}
	err := s.Write(func(st *store.Store) error {
		slot, err := FindNode(st, node)
		if err != nil {
			return err
		}
		meta, replicas := p.Meta, s.replicas
		meta.Labels = s.boundLabels(p.Labels, slot)
		if meta.Name == "" {
			replicas++
			meta.Name = replicaName(p, replicas)
		}
		err = s.placeWithPlugins(p, meta.Name, node, func() error { return bind(st, &meta, &p.Facts, &p.Spec, node) })
		if err == nil {
			s.replicas = replicas
			s.reserve(p, slot, meta.Name)
		}
		return err
	})
	if err != nil {
		return p.Wrap(err)
	}
	return nil
}

func replicaName(p *rule.Pod, number int) string {
	return cmp.Or(p.GenerateName, "replica-") + "#" + strconv.Itoa(number)
}

// PlacedName returns the name that Place has given a pod, which some more nameless
// ones have followed since.
func (s *State) PlacedName(p *rule.Pod, since int) string {
	if p.Name != "" {
		return p.Name
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return replicaName(p, s.replicas-since)
}

// A Checkpoint is a state of one State to roll back to. It is a plain value, and
// the zero value is stale.
type Checkpoint struct {
	mark     *store.Mark
	replicas int
}

// Checkpoint is fit.Simulation.Checkpoint.
func (s *State) Checkpoint() Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Checkpoint{s.store.Journal.Mark(), s.replicas}
}

// Rollback is fit.Simulation.Rollback.
func (s *State) Rollback(c Checkpoint) error {
	return s.Write(func(st *store.Store) error {
		if !st.Journal.Rollback(c.mark) {
			return ErrStaleCheckpoint
		}
		s.replicas = c.replicas
		return nil
	})
}

// Release is fit.Simulation.Release.
func (s *State) Release(c Checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.Journal.Release(c.mark)
}
