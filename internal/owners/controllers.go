package owners

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
)

// A Workload is the record of a controller. It is immutable.
type Workload struct {
	Selector match.Selector // of the kinds that default spreading reads
	Owner    store.Controller
	// Replicas is what its spec asks for, or -1 if it has no such count.
	Replicas int
	// HasTemplate is false if it came without containers, or is an idle ReplicaSet.
	HasTemplate bool

	// Only what-if questions read more, so the object is kept as protobuf.
	source string
}

// A message is a pointer to a controller's type.
type message interface {
	store.NamedObject
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Decode returns a new object with what is kept of a controller.
func (w *Workload) Decode(kind *Kind) runtime.Object {
	object := kind.empty()
	_ = object.Unmarshal([]byte(w.source)) // newKind wrote it
	return object
}

// A Kind is a kind of controller. It is immutable.
type Kind struct {
	*store.Records[Workload]
	API        schema.GroupVersionKind
	apiVersion string
	empty      func() message
}

// The kinds of controller.
var (
	ReplicationControllers = newKind(corev1.SchemeGroupVersion, func(rc *corev1.ReplicationController, w *Workload, manifest bool) (*metav1.ObjectMeta, error) {
		template, selector := ptr.Deref(rc.Spec.Template, corev1.PodTemplateSpec{}), rc.Spec.Selector
		if manifest && len(selector) == 0 {
			selector = template.Labels
		}
		w.Selector = match.FromMap(selector).Interned()
		w.note(rc.Spec.Replicas, &template)
		return &rc.ObjectMeta, nil
	})
	ReplicaSets = newKind(appsv1.SchemeGroupVersion, func(set *appsv1.ReplicaSet, w *Workload, manifest bool) (*metav1.ObjectMeta, error) {
		if ptr.Deref(set.Spec.Replicas, 1) == 0 { // as most are, left by earlier rollouts
			set.Spec.Template = corev1.PodTemplateSpec{}
		}
		w.note(set.Spec.Replicas, &set.Spec.Template)
		return &set.ObjectMeta, w.readSelector(set.Spec.Selector, manifest)
	})
	StatefulSets = newKind(appsv1.SchemeGroupVersion, func(set *appsv1.StatefulSet, w *Workload, manifest bool) (*metav1.ObjectMeta, error) {
		w.note(set.Spec.Replicas, &set.Spec.Template)
		return &set.ObjectMeta, w.readSelector(set.Spec.Selector, manifest)
	})
	Deployments = newKind(appsv1.SchemeGroupVersion, func(d *appsv1.Deployment, w *Workload, _ bool) (*metav1.ObjectMeta, error) {
		w.note(d.Spec.Replicas, &d.Spec.Template)
		return &d.ObjectMeta, nil
	})
	DaemonSets = newKind(appsv1.SchemeGroupVersion, func(set *appsv1.DaemonSet, w *Workload, _ bool) (*metav1.ObjectMeta, error) {
		w.note(nil, &set.Spec.Template)
		return &set.ObjectMeta, nil
	})
	Jobs = newKind(batchv1.SchemeGroupVersion, func(job *batchv1.Job, w *Workload, _ bool) (*metav1.ObjectMeta, error) {
		w.note(nil, &job.Spec.Template)
		return &job.ObjectMeta, nil
	})
)

// newKind declares a kind. read gets a shallow copy of the object, fills in the
// record, and returns the copy's metadata.
func newKind[T any, O interface {
	*T
	message
}](version schema.GroupVersion, read func(O, *Workload, bool) (*metav1.ObjectMeta, error)) *Kind {
	records := store.NewRecords(store.Namespaced, func(object O, manifest bool) (w Workload, err error) {
		kept := *object
		meta, err := read(&kept, &w, manifest)
		if err != nil {
			return w, err
		}
		if ref := metav1.GetControllerOfNoCopy(meta); ref != nil {
			w.Owner = store.Controller{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name, UID: ref.UID}
		}
		if meta.ManagedFields = nil; meta.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
			meta.Annotations = maps.Clone(meta.Annotations)
			delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
		}
		source, err := O(&kept).Marshal()
		w.source = string(source)
		return w, err
	}, nil)
	return &Kind{records, version.WithKind(records.Name()), version.String(), func() message { return O(new(T)) }}
}

func (w *Workload) note(replicas *int32, template *corev1.PodTemplateSpec) {
	w.Replicas, w.HasTemplate = int(ptr.Deref(replicas, -1)), len(template.Spec.Containers) > 0
}

func (w *Workload) readSelector(source *metav1.LabelSelector, manifest bool) error {
	selector, err := match.Compile(source)
	if err != nil && manifest { // the scheduler passes over a stored one
		return fmt.Errorf("spec.selector: %w", err)
	}
	w.Selector = selector.Interned()
	return nil
}

// Controllers lists the kinds of controller. It must not be changed.
var Controllers = [...]*Kind{ReplicaSets, StatefulSets, DaemonSets, Jobs, ReplicationControllers, Deployments}

// KindOf returns the kind of a controller, or nil if it is not one that is stored.
func KindOf(c *store.Controller) *Kind {
	for _, kind := range Controllers {
		if kind.API.Kind == c.Kind && (c.APIVersion == kind.apiVersion || c.APIVersion == "/v1" && kind.API.Group == "") {
			return kind
		}
	}
	return nil
}
