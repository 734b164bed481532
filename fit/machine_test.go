package fit_test

import (
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

// A model is the objects that a view should hold.
type model struct {
	objects  map[string]runtime.Object
	replicas int
}

func modelKey(object runtime.Object) string {
	meta := object.(metav1.Object)
	return fmt.Sprintf("%T %s/%s", object, meta.GetNamespace(), meta.GetName())
}

func (m model) clone() model { return model{maps.Clone(m.objects), m.replicas} }

func (m model) set(object runtime.Object) {
	m.objects[modelKey(object)] = object
	if p, ok := object.(*corev1.Pod); ok &&
		(p.Spec.NodeName == "" && p.Status.NominatedNodeName == "" && p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed) {
		delete(m.objects, modelKey(object))
	}
}

func (m model) list() (objects []runtime.Object) {
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		objects = append(objects, m.objects[key])
	}
	return objects
}

func only[T any](objects []runtime.Object) (list []T) {
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			list = append(list, typed)
		}
	}
	return list
}

// choose draws from 0 to n-1 with coins alone, which are all that gen.Fuzz supplies.
func choose(t *rapid.T, n int) (i int) {
	for range bits.Len(uint(n-1)) + 1 {
		if i <<= 1; rapid.Bool().Draw(t, "") {
			i++
		}
	}
	return i % n
}

func shuffled(t *rapid.T, objects []runtime.Object) []runtime.Object {
	random := rand.New(rand.NewPCG(uint64(choose(t, 256)), 0))
	random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	return objects
}

// A world is the Cluster or one Simulation, with its model.
type world struct {
	view
	model
	marks []savedState
	stale []fit.Checkpoint
	seen  []string // what it said of the witness after its own last change
}

type savedState struct {
	fit.Checkpoint
	model
}

type machine struct {
	profile gen.Profile
	worlds  []*world // the Cluster first
	changed *world
	pending *corev1.Pod
	witness *fit.Pod
	result  fit.Result // shared by all worlds, so that leftovers in it show
}

func newMachine(t *rapid.T) *machine {
	m := &machine{profile: gen.Profiles().Draw(t, "profile"), pending: gen.Pod().Draw(t, "pod")}
	m.witness = compile(t, gen.Pod().Draw(t, "witness"))
	objects := gen.Cluster().Draw(t, "cluster")
	cluster, err := answer.Load(m.profile, objects)
	require.NoError(t, err)
	m.changed = &world{view: cluster, objects: map[string]runtime.Object{}}
	m.worlds = []*world{m.changed}
	for _, object := range objects {
		m.changed.set(object)
	}
	return m
}

func (m *machine) anyWorld(t *rapid.T) *world {
	m.changed = m.worlds[choose(t, len(m.worlds))]
	return m.changed
}

func (m *machine) anySimulation(t *rapid.T) (*world, *fit.Simulation) {
	if len(m.worlds) == 1 {
		m.simulate(t)
	}
	m.changed = m.worlds[1+choose(t, len(m.worlds)-1)]
	return m.changed, m.changed.view.(*fit.Simulation)
}

func (m *machine) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"set": m.set, "resync": m.resync, "delete": m.delete, "delete any": m.deleteAny, "ask": m.ask,
		"simulate": m.simulate, "place": m.place, "checkpoint": m.checkpoint, "rollback": m.rollback, "try": m.try,
	}
}

func (m *machine) set(t *rapid.T) { m.anyWorld(t).setSome(t) }

func (w *world) setSome(t *rapid.T) {
	for range 1 + choose(t, 4) {
		object := gen.Object().Draw(t, "object")
		set(t, w, object)
		w.set(object)
	}
}

func (m *machine) resync(t *rapid.T) {
	w := m.anyWorld(t)
	set(t, w, shuffled(t, w.list())...)
}

func (m *machine) delete(t *rapid.T) { m.anyWorld(t).deleteSome(t) }

func (w *world) deleteSome(t *rapid.T) {
	objects := shuffled(t, w.list())
	for _, object := range objects[:min(len(objects), 1+choose(t, 3))] {
		remove(t, w, object)
		delete(w.objects, modelKey(object))
	}
}

// deleteAny deletes an object that may be unknown, or known by another UID.
func (m *machine) deleteAny(t *rapid.T) {
	w, object := m.anyWorld(t), gen.Object().Draw(t, "object")
	remove(t, w, object)
	if known, ok := w.objects[modelKey(object)].(metav1.Object); ok && known.GetUID() == object.(metav1.Object).GetUID() {
		delete(w.objects, modelKey(object))
	}
}

func (m *machine) ask(t *rapid.T) {
	m.anyWorld(t)
	m.pending = gen.Pod().Draw(t, "pod")
}

func (m *machine) simulate(t *rapid.T) {
	const most = 3
	from := m.anyWorld(t)
	m.changed = &world{view: from.Simulate(), model: from.clone()}
	m.changed.seen = observe(t, m.changed, m.witness)
	for _, mark := range from.marks {
		m.changed.stale = append(m.changed.stale, mark.Checkpoint)
	}
	if m.worlds = append(m.worlds, m.changed); len(m.worlds) > most {
		m.worlds = slices.Delete(m.worlds, 1, 2)
	}
}

func (m *machine) place(t *rapid.T) {
	w, s := m.anySimulation(t)
	pod := gen.BoundPod().Draw(t, "pod")
	pod.Status.Phase = corev1.PodRunning
	nameless := choose(t, 3) == 0
	if nameless {
		pod.Name, pod.GenerateName = "", "web-"
	}
	pod.Spec.NodeName = "elsewhere"
	p, target := compile(t, pod), gen.NodeName().Draw(t, "node")
	if w.objects[modelKey(node(target))] == nil {
		require.ErrorIs(t, s.Place(p, target), fit.ErrUnknownNode)
		return
	}
	require.NoError(t, s.Place(p, target))
	if nameless {
		w.replicas++
		pod.Name = "web-#" + strconv.Itoa(w.replicas)
	}
	answer.CopyTopology(pod, w.objects[modelKey(node(target))].(*corev1.Node))
	w.set(with(pod, on(target)))
	// Only the scheduler can say what Place reserves, so here it is taken back.
	for _, object := range w.list() {
		switch object.(type) {
		case *corev1.PersistentVolume, *corev1.PersistentVolumeClaim:
			set(t, s, object)
		}
	}
}

func (m *machine) checkpoint(t *rapid.T) {
	w, s := m.anySimulation(t)
	w.marks = append(w.marks, savedState{s.Checkpoint(), w.clone()})
}

// try leaves some changes behind a checkpoint, for rollback to undo.
func (m *machine) try(t *rapid.T) {
	m.checkpoint(t)
	m.changed.setSome(t)
	m.changed.deleteSome(t)
}

func (m *machine) rollback(t *rapid.T) {
	w, s := m.anySimulation(t)
	if len(w.marks) > 0 {
		at := choose(t, len(w.marks))
		require.NoError(t, s.Rollback(w.marks[at].Checkpoint))
		for _, later := range w.marks[at+1:] {
			w.stale = append(w.stale, later.Checkpoint)
		}
		w.model, w.marks = w.marks[at].clone(), w.marks[:at+1]
	}
	for _, stale := range w.stale {
		require.ErrorIs(t, s.Rollback(stale), fit.ErrStaleCheckpoint)
	}
}

// verify holds the world that changed to a fresh load, and the others to what they said before.
func (m *machine) verify(t *rapid.T) {
	w := m.changed
	objects := shuffled(t, w.list())
	fresh, err := answer.Load(m.profile, objects)
	require.NoError(t, err)
	w.seen = observe(t, w, m.witness)
	require.Equal(t, observe(t, fresh, m.witness), w.seen)

	asked := []*corev1.Pod{m.pending}
	if running := only[*corev1.Pod](objects); running != nil {
		asked = append(asked, running[0])
		remove(t, fresh, running[0]) // a pod does not count against itself
		p := compile(t, running[0])
		require.Equal(t, observe(t, fresh, p)[len(w.Nodes()):], observe(t, w, p)[len(w.Nodes()):])
		set(t, fresh, running[0])
	}
	p := compile(t, m.pending)
	require.Equal(t, observe(t, fresh, p), observe(t, w, p))
	for _, pod := range asked {
		requireQueriesAgree(t, w, compile(t, pod), &m.result)
		requireMatchersAgree(t, w, m.profile, objects, pod)
	}
	for _, other := range m.worlds {
		if other != w && other.seen != nil {
			require.Equal(t, other.seen, observe(t, other, m.witness), "a change leaked")
		}
	}
}

// empty deletes everything from one world after another.
func (m *machine) empty(t *rapid.T) {
	for _, w := range m.worlds {
		require.Equal(t, w.seen, observe(t, w, m.witness), "a deletion leaked")
		require.Equal(t, len(w.objects) == 0, len(w.Leftovers()) == 0)
		remove(t, w, shuffled(t, w.list())...)
		require.Empty(t, w.Leftovers())
	}
}

func TestAnyHistoryEqualsAFreshLoad(t *testing.T) {
	if raceDetector || testing.Short() {
		rapid.Check(t, playHistory(2))
		return
	}
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t)
		actions := m.actions()
		actions[""] = m.verify
		t.Repeat(actions)
		m.empty(t)
	})
}

func FuzzAnyHistoryEqualsAFreshLoad(f *testing.F) { gen.Fuzz(f, playHistory(16)) }

// playHistory takes a fixed number of steps, since T.Repeat does not go on by coins alone.
func playHistory(steps int) func(*rapid.T) {
	return func(t *rapid.T) {
		m := newMachine(t)
		actions := m.actions()
		order := slices.Sorted(maps.Keys(actions))
		m.verify(t)
		for range steps {
			actions[order[choose(t, len(order))]](t)
			m.verify(t)
		}
		m.empty(t)
	}
}
