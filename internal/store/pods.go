package store

import (
	"cmp"
	"math"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/cow"
)

// NotStarted is the start time of a pod that has none. The scheduler takes such a
// pod to start now, so it sorts after all others.
const NotStarted = math.MaxInt64

// Facts are what the store keeps of one pod beside the index: all that its
// replicas may not share. It is a plain value.
type Facts struct {
	UID        types.UID
	Controller Controller
	Started    int64 // in Unix nanoseconds
	Ready      bool
	Unready    bool // whether its status says that it is not ready; a new pod is neither
}

// A Controller is the owner that manages a pod. It is a plain value, and the zero
// value is none.
type Controller struct {
	APIVersion, Kind, Name string
	UID                    types.UID
}

// FactsOf reads the facts of a pod.
func FactsOf(pod *corev1.Pod) Facts {
	f := Facts{UID: pod.UID, Started: NotStarted}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		f.Controller = Controller{ref.APIVersion, ref.Kind, ref.Name, ref.UID}
	}
	if pod.Status.StartTime != nil {
		f.Started = pod.Status.StartTime.UnixNano()
	}
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			f.Ready, f.Unready = c.Status == corev1.ConditionTrue, c.Status != corev1.ConditionTrue
			break
		}
	}
	return f
}

// pods holds the Spec and Facts of each bound pod by its number in the index, in
// 32 bytes beside what pods share.
type pods struct {
	records        cow.Vec[podRecord]
	oddUIDs        cow.Vec[types.UID] // those that are not UUIDs
	ready, unready cow.Set
	specs          cow.Table[specKey, sharedSpec]
	controllers    cow.Table[controllerKey, int] // to the number of its pods
	priorities     cow.Table[int32, int]         // to the number of its specs
}

type podRecord struct {
	uuid             uuid
	started          int64
	spec, controller int32
}

// A controllerKey is a Controller in half the memory, as each Job brings its own.
type controllerKey struct {
	kind unique.Handle[Controller] // with no name, and with no UID unless that is not a UUID
	name string
	uuid uuid
}

// keyOf takes the kind from another key if it can, which is quicker.
func keyOf(c Controller, other controllerKey) controllerKey {
	key := controllerKey{name: c.Name, uuid: packUUID(c.UID)}
	if c.Name = ""; key.uuid != (uuid{}) {
		c.UID = ""
	}
	if key.kind = other.kind; other == (controllerKey{}) || other.kind.Value() != c {
		key.kind = unique.Make(c)
	}
	return key
}

// A specKey tells specs apart by their source, or by address if they have none.
type specKey struct {
	source string
	spec   *Spec
}

type sharedSpec struct {
	spec *Spec
	pods int
}

func (p *pods) fork() pods {
	return pods{p.records.Fork(), p.oddUIDs.Fork(), p.ready, p.unready, p.specs.Fork(), p.controllers.Fork(), p.priorities.Fork()}
}

// KeepPod keeps the spec and facts of a pod that has none kept. It returns the
// spec that stands for the given one from now on.
func (s *Store) KeepPod(id int, spec *Spec, f *Facts) *Spec {
	p, key := &s.pods, specKey{source: spec.Source}
	if spec.Source == "" {
		key.spec = spec
	}
	// Replicas come in a row, so the pod before often has the same of both.
	specID, controller, added := -1, -1, false
	var other controllerKey
	if p.records.Used().Has(id - 1) {
		specID, controller = int(p.records.At(id-1).spec), int(p.records.At(id-1).controller)
		other = p.controllers.Key(controller)
	}
	if specID < 0 || p.specs.Key(specID) != key {
		specID, added = p.specs.Intern(key)
	}
	shared := p.specs.Edit(specID)
	if shared.pods++; added {
		count(&p.priorities, spec.Priority, 1)
		shared.spec = key.spec
		if key.spec == nil {
			alone := *spec // so that the pod around it can be freed
			shared.spec = &alone
		}
	}
	if own := keyOf(f.Controller, other); own != other {
		controller, _ = p.controllers.Intern(own)
	}
	*p.controllers.Edit(controller)++

	r := podRecord{packUUID(f.UID), f.Started, int32(specID), int32(controller)}
	if r.uuid == (uuid{}) && f.UID != "" {
		*p.oddUIDs.Edit(id) = f.UID
	}
	if f.Ready {
		p.ready.Add(id, p.records.Epoch())
	}
	if f.Unready {
		p.unready.Add(id, p.records.Epoch())
	}
	*p.records.Edit(id) = r
	return shared.spec
}

// ForgetPod undoes KeepPod.
func (s *Store) ForgetPod(id int) {
	p := &s.pods
	spec, controller := int(p.records.At(id).spec), int(p.records.At(id).controller)
	if p.specs.Edit(spec).pods--; p.specs.At(spec).pods == 0 {
		count(&p.priorities, p.specs.At(spec).spec.Priority, -1)
		p.specs.Delete(spec)
	}
	count(&p.controllers, p.controllers.Key(controller), -1)
	if p.oddUIDs.Used().Has(id) {
		p.oddUIDs.Delete(id)
	}
	for _, set := range [...]*cow.Set{&p.ready, &p.unready} {
		if set.Has(id) {
			set.Remove(id, p.records.Epoch())
		}
	}
	p.records.Delete(id)
}

// FindSpec returns the spec of the bound pods that have a source, if that is sure to
// stand for only one, or nil.
func (s *Store) FindSpec(source string) *Spec {
	if source[0]&exact != 0 {
		if shared := s.pods.specs.Get(specKey{source: source}); shared != nil {
			return shared.spec
		}
	}
	return nil
}

// Spec returns the spec of a bound pod.
func (s *Store) Spec(id int) *Spec { return s.pods.specs.At(int(s.pods.records.At(id).spec)).spec }

// Started returns the start time of a bound pod, as in Facts.
func (s *Store) Started(id int) int64 { return s.pods.records.At(id).started }

// Ready reports whether a bound pod is ready.
func (s *Store) Ready(id int) bool { return s.pods.ready.Has(id) }

// Unready reports whether the status of a bound pod says that it is not ready.
func (s *Store) Unready(id int) bool { return s.pods.unready.Has(id) }

// Controller returns the controller of a bound pod. It allocates.
func (s *Store) Controller(id int) Controller {
	key := s.pods.controllers.Key(int(s.pods.records.At(id).controller))
	c := key.kind.Value()
	c.Name, c.UID = key.name, cmp.Or(c.UID, key.uuid.uid())
	return c
}

// ControllerNumber returns a number that bound pods share if they have the same controller.
func (s *Store) ControllerNumber(id int) int { return int(s.pods.records.At(id).controller) }

// ControllerKind returns the kind of a bound pod's controller, or "".
func (s *Store) ControllerKind(id int) string {
	return s.pods.controllers.Key(int(s.pods.records.At(id).controller)).kind.Value().Kind
}

// AnyBelow reports whether some bound pod has a lower priority.
func (s *Store) AnyBelow(priority int32) bool {
	for id := range s.pods.priorities.Used().All() {
		if s.pods.priorities.Key(id) < priority {
			return true
		}
	}
	return false
}

// count adds to the number of a key's users, and forgets a key that has none.
func count[K comparable](t *cow.Table[K, int], key K, change int) {
	id, _ := t.Intern(key)
	if *t.Edit(id) += change; *t.At(id) == 0 {
		t.Delete(id)
	}
}

// UID returns the UID of a bound pod. It allocates.
func (s *Store) UID(id int) types.UID {
	if s.pods.oddUIDs.Used().Has(id) {
		return *s.pods.oddUIDs.At(id)
	}
	return s.pods.records.At(id).uuid.uid()
}

// Facts returns all the facts of a bound pod.
func (s *Store) Facts(id int) Facts {
	return Facts{s.UID(id), s.Controller(id), s.Started(id), s.Ready(id), s.Unready(id)}
}
