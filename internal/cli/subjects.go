package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kinds"
)

// workloadNames are the kinds that explain takes as KIND/NAME, with kubectl's short names.
var workloadNames = map[string]string{
	"Pod": "po", "Deployment": "deploy", "ReplicaSet": "rs", "StatefulSet": "sts", "DaemonSet": "ds",
	"ReplicationController": "rc", "Job": "job", "CronJob": "cj",
}

// WorkloadKind returns the kind that kubectl would take a word such as "deploy",
// "pods" or "job.batch" for, if its objects are pods or make them. Else it returns nil.
func WorkloadKind(word string) *kinds.Kind {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for name, short := range workloadNames {
		if k := kinds.Named(name); word == short || word == k.Resource || word == strings.ToLower(name) {
			return k
		}
	}
	return nil
}

// A ref names an object. It is a plain value.
type ref struct{ kind, namespace, name string }

func refOf(object kinds.Object) ref {
	return ref{kindOf(object), cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), object.GetName()}
}

// controllerOf returns the zero ref for an object that has no controller.
func controllerOf(object kinds.Object) ref {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return ref{owner.Kind, refOf(object).namespace, owner.Name}
	}
	return ref{}
}

// A scope is which pods and workloads explain is asked about.
type scope struct {
	targets   []ref // none for all; one with no namespace is in the scope's
	namespace string
	selector  labels.Selector
	owners    map[ref]ref // the controller of each workload that has one
}

func newScope(o *Options, args []string) (*scope, error) {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	sc := &scope{namespace: o.Namespace, selector: selector, owners: map[ref]ref{}}
	if namespace, name, found := strings.Cut(o.Pod, "/"); found {
		sc.targets = []ref{{"Pod", namespace, name}}
	} else if o.Pod != "" {
		sc.targets = []ref{{"Pod", metav1.NamespaceDefault, o.Pod}}
	}
	if len(args) > 1 && WorkloadKind(args[0]) != nil { // as in "deploy web"
		for _, name := range args[1:] {
			sc.targets = append(sc.targets, ref{WorkloadKind(args[0]).Kind, "", name})
		}
		return sc, nil
	}
	for _, arg := range args {
		target := ref{"Pod", "", arg}
		if prefix, name, found := strings.Cut(arg, "/"); found && WorkloadKind(prefix) != nil {
			target = ref{WorkloadKind(prefix).Kind, "", name}
		} else if found { // as answers spell it
			target = ref{"Pod", prefix, name}
		}
		sc.targets = append(sc.targets, target)
	}
	return sc, nil
}

// lineage returns an object, its controller, and so on.
func (sc *scope) lineage(object kinds.Object) []ref {
	line := []ref{refOf(object)}
	for owner := controllerOf(object); owner != (ref{}) && !slices.Contains(line, owner); owner = sc.owners[owner] {
		line = append(line, owner)
	}
	return line
}

func (sc *scope) is(target, r ref) bool {
	namespace := cmp.Or(target.namespace, sc.namespace, r.namespace)
	return r == ref{target.kind, namespace, target.name}
}

// names reports whether an object is itself a target.
func (sc *scope) names(r ref) bool {
	return slices.ContainsFunc(sc.targets, func(target ref) bool { return sc.is(target, r) })
}

// has reports whether an object is asked about. One that is being applied may be
// of any namespace.
func (sc *scope) has(object kinds.Object, applied bool) bool {
	if !sc.selector.Matches(labels.Set(object.GetLabels())) {
		return false
	} else if sc.targets == nil {
		return applied || sc.namespace == "" || sc.namespace == refOf(object).namespace
	}
	return slices.ContainsFunc(sc.lineage(object), sc.names)
}

// check returns an error for a target that is not among some objects.
func (sc *scope) check(where string, objects []kinds.Object) error {
	for _, target := range sc.targets {
		if !slices.ContainsFunc(objects, func(object kinds.Object) bool {
			return slices.ContainsFunc(sc.lineage(object), func(r ref) bool { return sc.is(target, r) })
		}) {
			name := strings.TrimPrefix(cmp.Or(target.namespace, sc.namespace)+"/"+target.name, "/")
			return fmt.Errorf("%s has no %s %q", where, strings.ToLower(target.kind), name)
		}
	}
	return nil
}

// recordedMessage returns what the scheduler last said of a pod that it did not place.
func recordedMessage(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// latest keeps the last version of each object, in the place of the first.
type latest[T kinds.Object] struct {
	list     []T
	position map[ref]int
}

func (l *latest[T]) has(object T) bool {
	_, seen := l.position[refOf(object)]
	return seen && object.GetName() != ""
}

func (l *latest[T]) put(object T) {
	if l.has(object) {
		l.list[l.position[refOf(object)]] = object
		return
	}
	if l.position == nil {
		l.position = map[ref]int{}
	}
	l.position[refOf(object)], l.list = len(l.list), append(l.list, object)
}
