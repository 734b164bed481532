package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

// Questions are the what-if questions. Each is an argument of the program whatif,
// and a subcommand of kubectl podfit.
var Questions = []Question{
	{"audit", "", "which running pods break a rule?", "", 0, 0, (*inquiry).audit},
	{"drain", "NODE...", "can their pods go elsewhere, with the nodes cordoned?", "l", 0, -1, (*inquiry).drain},
	{"remove", "NODE...", "can their pods go elsewhere, with the nodes deleted?", "l", 0, -1, (*inquiry).remove},
	{"scale-up", "NODE", "how many more nodes like it do the pending pods need?", "", 1, 1, (*inquiry).scaleUp},
	{"label", "NODE KEY=VALUE|KEY-...", "what would kubectl label change?", "", 2, -1, (*inquiry).label},
	{"taint", "NODE KEY[=VALUE]:EFFECT[-]|KEY-...", "what would kubectl taint change?", "", 2, -1, (*inquiry).taint},
	{"cordon", "NODE", "what would kubectl cordon change?", "", 1, 1, (*inquiry).cordon},
}

var tour = []string{
	"audit", "drain east-1", "remove west-1", "scale-up east-2",
	"label west-1 disk=SSD", "taint east-1 node.kubernetes.io/unreachable:NoExecute", "cordon east-1",
}

// An inquiry is a cluster, and the objects that what-if needs beside it.
type inquiry struct {
	*Command
	ctx     context.Context
	cluster *fit.Cluster
	pods    latest[*corev1.Pod]
	daemons latest[*appsv1.DaemonSet]
}

func (s *inquiry) keep(object runtime.Object) error {
	switch o := object.(type) {
	case *corev1.Pod:
		s.pods.put(slim(o))
	case *appsv1.DaemonSet:
		s.daemons.put(o)
	}
	return nil
}

// slim drops the bulk of a pod, which placement does not read.
func slim(pod *corev1.Pod) *corev1.Pod {
	pod.ManagedFields, pod.Status = nil, corev1.PodStatus{Phase: pod.Status.Phase}
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.Env, c.Command, c.Args, c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = nil, nil, nil, nil, nil, nil
	}
	return pod
}

func (s *inquiry) pending() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.pods.list), func(pod *corev1.Pod) bool { return !waiting(pod) })
}

// nodes returns the nodes that a question is about: those named, or those that -l selects.
func (s *inquiry) nodes(named []string) ([]string, error) {
	if (len(named) == 0) == (s.Selector == "") {
		return nil, errors.New("wrong number of arguments: name the nodes, or select them with -l (see -h)")
	} else if len(named) > 0 {
		return named, nil
	}
	selector, err := labels.Parse(s.Selector)
	if err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	selected := slices.DeleteFunc(s.cluster.Nodes(), func(name string) bool {
		node, err := s.cluster.Node(name)
		return err != nil || !selector.Matches(labels.Set(node.Labels))
	})
	if len(selected) == 0 {
		return nil, fmt.Errorf("no node matches -l %q", s.Selector)
	}
	return selected, nil
}

func (s *inquiry) tour([]string) (bool, error) {
	all := true
	for _, line := range tour {
		if s.Format != "json" {
			s.out.block()
			s.out.line("$ whatif %s", line)
		}
		args := strings.Fields(line)
		q, err := question(args[0])
		if err != nil {
			return false, err
		}
		ok, err := q.answer(s, args[1:])
		if err != nil {
			return false, err
		}
		all = all && ok
	}
	return all, nil
}

// latest keeps the last version of each object, as the Cluster does.
type latest[T metav1.Object] struct {
	list     []T
	position map[string]int
}

func (l *latest[T]) put(object T) {
	name := nameOf(object)
	if i, seen := l.position[name]; seen && object.GetName() != "" {
		l.list[i] = object
		return
	}
	if l.position == nil {
		l.position = map[string]int{}
	}
	l.position[name], l.list = len(l.list), append(l.list, object)
}
