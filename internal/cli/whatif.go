package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/kinds"
)

// Questions are the what-if questions. Each is an argument of the program whatif,
// and a subcommand of kubectl podfit.
var Questions = []Question{
	{"audit", "", "which running pods break a rule?", "", 0, 0, (*inquiry).audit},
	{"drain", "NODE...", "can their pods go elsewhere, with the nodes cordoned?", drainFlags, 0, -1, (*inquiry).drain},
	{"remove", "NODE...", "can their pods go elsewhere, with the nodes deleted?", drainFlags, 0, -1, (*inquiry).remove},
	{"removable", "[NODE...]", "which nodes could be removed, each on its own?", drainFlags, 0, -1, (*inquiry).removable},
	{"scale-up", "NODE...", "how many more nodes like these do the pending pods need?", "l by price limit", 0, -1, (*inquiry).scaleUp},
	{"scale-down", "[NODE...]", "which of them can all go together?", "l price", 0, -1, (*inquiry).scaleDown},
	{"outage", "[KEY [VALUE...]]", "which node, or domain of a label, can the cluster not lose?", "l", 0, -1, (*inquiry).outage},
	{"room", "NAMESPACE/NAME", "how many more replicas of a pod or workload fit?", "l", 1, 1, (*inquiry).room},
	{"label", "NODE KEY=VALUE|KEY-...", "what would kubectl label change?", "", 2, -1, (*inquiry).label},
	{"taint", "NODE KEY[=VALUE]:EFFECT[-]|KEY-...", "what would kubectl taint change?", "", 2, -1, (*inquiry).taint},
	{"cordon", "NODE", "what would kubectl cordon change?", "", 1, 1, (*inquiry).cordon},
}

const drainFlags = "l accept force delete-emptydir-data disable-eviction"

var tour = []string{
	"audit", "drain east-1", "remove west-1", "scale-up east-2",
	"label west-1 disk=SSD", "taint east-1 node.kubernetes.io/unreachable:NoExecute", "cordon east-1",
}

// An inquiry is a cluster, and the objects that what-if needs beside it.
type inquiry struct {
	*Command
	ctx context.Context
	input
	remarks int
	cluster *fit.Cluster
	hosts   map[string]bool // the nodes that pods name, whether or not they exist
	unbound latest[*corev1.Pod]
	daemons latest[*appsv1.DaemonSet]
	args    []string
	subject kinds.Object // what the first of args names, if anything
}

func (s *inquiry) keep(object kinds.Object) (store bool, err error) {
	s.noteSubject(object)
	switch o := object.(type) {
	case *corev1.Pod:
		if s.hosts[o.Spec.NodeName] = true; waiting(o) || s.unbound.has(o) {
			kinds.Of(o).Trim(o)
			s.unbound.put(o)
		}
	case *appsv1.DaemonSet:
		s.daemons.put(o)
	}
	return true, nil
}

func (s *inquiry) pending() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.unbound.list), func(pod *corev1.Pod) bool { return !waiting(pod) })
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

// tourOrAudit is what whatif does when it is asked nothing.
func (s *inquiry) tourOrAudit([]string) (bool, error) {
	if !s.sample {
		return s.audit(nil)
	}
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
