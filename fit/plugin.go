package fit

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/plugins"
)

// CopyOf is the annotation of a node that a scale-up has added. Its value is the
// name of the template, by which a plugin can give the node what it keeps of that one.
const CopyOf = "podfit/copy-of"

// A Plugin is a filter, a score or both, which runs after upstream's in every
// query, explanation and what-if question. [WithFilter] and [WithScore] make one that
// needs no state. It is a plain value; only its Name is required.
//
// Its functions must not call the cluster's methods, nor change or keep the
// objects that they are given. Start may be called concurrently. Keep state in a
// [Table], which follows Simulate and Rollback.
type Plugin struct {
	// Name is its name in a scheduler's configuration. If one of the profiles there
	// enables it, each profile decides whether it filters, and its weight. A plugin
	// named DynamicResources takes the place of upstream's, as that of fit/dra does.
	Name string
	// Weight multiplies its scores. 0 stands for 1.
	Weight int32

	// Kinds has one object of each type that Set and Delete are called with, such
	// as &corev1.Pod{}. The cluster then accepts these types too. While one of them
	// is withheld, a pod that the plugin filters is unchecked.
	Kinds []runtime.Object
	// Set is called with each object that is added or updated. Of pods it gets the
	// bound ones, placed ones too. On an error the cluster changes nothing.
	Set func(State, runtime.Object) error
	// Delete is called with each object that is deleted, of which it may get just
	// the namespace, name and UID. A pod that has finished counts as deleted.
	Delete func(State, runtime.Object)

	// Start begins the work on one pod. An error fails the query.
	Start func(Question) (Cycle, error)
}

// A Question is a pod to find a node for. It is valid until the query ends.
type Question struct {
	State
	// Pod has its name, labels, annotations and controller, and the fields of its
	// spec and status that placement reads. It is as the API server admitted it.
	Pod *corev1.Pod
	// Minor is the cluster's minor version: 35 for 1.35.
	Minor int
	// Args is the JSON of the plugin's args in the pod's profile, or nil.
	Args []byte
}

// A Cycle is a plugin's work on one pod, for one goroutine. Any field may be left
// out, so the zero value is that of a plugin that has nothing to say about the pod.
type Cycle struct {
	// Rejection is a reason to keep the pod off every node.
	Rejection string
	// Unchecked says what could change the answer and cannot be evaluated.
	Unchecked string

	// Filter returns a reason to keep the pod off a node, or "". It is called only
	// for nodes that pass upstream's rules. Nodes that it rejects fail [Plugins], and
	// preemption takes it that no eviction would help there. An error fails the query.
	Filter func(node *corev1.Node) (reason string, err error)
	// Score rates a feasible node from 0 to 100. The weighted sum over the plugins
	// is reported as score.Custom.
	Score func(node *corev1.Node) int64
	// Reserve is called as the pod is placed on a node, and may write to the
	// Question's State. On an error Place changes nothing.
	Reserve func(node *corev1.Node) error
	// Describe is for explanations, which show its words in place of Filter's reason.
	// It gets any node that the pod cannot use, and returns "" if it sees nothing
	// against it. Busy means that the node would do if other pods were not in the way.
	Describe func(node *corev1.Node) (words string, busy bool)

	// The rest is read only of DynamicResources, whose Score has no ceiling and is
	// scaled so that the best node gets 100.

	// Stock counts what devices supply of an extended resource, for the resource scores.
	Stock func(node *corev1.Node, resource corev1.ResourceName) (allocatable, used int64)
	// PostFilter returns what to add to the message of a pod that fits nowhere.
	PostFilter func() string
}

// WithPlugins adds a caller's plugins. They can read only the pods that the method
// Compile of such a cluster has compiled: for one from the function Compile they are
// unchecked, and Place refuses it. A cluster with plugins keeps a copy of each
// node, and its queries may allocate.
func WithPlugins(list ...Plugin) Option {
	converted := convert(list, Plugin.inner)
	return option{"WithPlugins", func(s *engine.Setup) error {
		s.Plugins = append(s.Plugins, converted...)
		return s.Plugins.Check()
	}}
}

// WithFilter adds a [Plugin] that only filters. Its function returns a reason to keep
// a pod off a node, in the manner of "node(s) were being repaired", or "".
func WithFilter(name string, filter func(pod *corev1.Pod, node *corev1.Node) (reason string)) Option {
	if filter == nil {
		return nil
	}
	return WithPlugins(Plugin{Name: name, Start: func(q Question) (Cycle, error) {
		return Cycle{Filter: func(node *corev1.Node) (string, error) { return filter(q.Pod, node), nil }}, nil
	}})
}

// WithScore adds a [Plugin] that only scores. Its function rates a node from 0 to 100.
func WithScore(name string, weight int32, rate func(pod *corev1.Pod, node *corev1.Node) int64) Option {
	if rate == nil {
		return nil
	}
	return WithPlugins(Plugin{Name: name, Weight: weight, Start: func(q Question) (Cycle, error) {
		return Cycle{Score: func(node *corev1.Node) int64 { return rate(q.Pod, node) }}, nil
	}})
}

func (p Plugin) inner() *plugins.Plugin {
	inner := &plugins.Plugin{Name: p.Name, Weight: p.Weight}
	for _, kind := range p.Kinds {
		inner.Kinds = append(inner.Kinds, reflect.TypeOf(kind))
	}
	if p.Set != nil {
		inner.Set = func(v plugins.View, o runtime.Object) error { return p.Set(State{opaque.Wrap(v)}, o) }
	}
	if p.Delete != nil {
		inner.Delete = func(v plugins.View, o runtime.Object) { p.Delete(State{opaque.Wrap(v)}, o) }
	}
	if p.Start != nil {
		inner.Start = func(v plugins.View, pod *corev1.Pod, minor int, args []byte) (plugins.Cycle, error) {
			c, err := p.Start(Question{State{opaque.Wrap(v)}, pod, minor, args})
			return plugins.Cycle(c), err
		}
	}
	return inner
}
