// Whatif tries changes on a copy of a cluster: a drain, a scale-up, or a new
// label, taint or cordon. It also audits the running pods.
//
//	kubectl get nodes,namespaces,pods,services,replicasets,statefulsets,daemonsets,pv,pvc -A -o json >cluster.json
//	whatif -f cluster.json drain node-1
//
// Without arguments it gives a tour of a small built-in cluster.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/examples/internal/cli"
	"github.com/podfit/podfit/fit"
)

const usage = `Usage: whatif [-f FILE]... [-fail] [QUESTION]

  audit                      which running pods break a rule? (the default with -f)
  drain NODE...              can their pods go elsewhere, with the nodes cordoned?
  remove NODE...             the same, with the nodes deleted
  scale-up NODE              how many more nodes like it do the pending pods need?
  label NODE KEY=VALUE|KEY-...             what would kubectl label change?
  taint NODE KEY[=VALUE]:EFFECT[-]|KEY-... what would kubectl taint change?
  cordon NODE                              what would kubectl cordon change?

Make the file with:

  kubectl get nodes,namespaces,pods,services,replicasets,statefulsets,daemonsets,pv,pvc -A -o json
`

// A question takes from least to most arguments; a negative most has no limit.
type question struct {
	least, most int
	answer      func(s *inquiry, args []string) (ok bool, err error)
}

var questions = map[string]question{
	"audit":    {0, 0, (*inquiry).audit},
	"drain":    {1, -1, (*inquiry).drain},
	"remove":   {1, -1, (*inquiry).remove},
	"scale-up": {1, 1, (*inquiry).scaleUp},
	"label":    {2, -1, (*inquiry).label},
	"taint":    {2, -1, (*inquiry).taint},
	"cordon":   {1, 1, (*inquiry).cordon},
}

var tour = []string{
	"audit", "drain east-1", "remove west-1", "scale-up east-2",
	"label west-1 disk=SSD", "taint east-1 node.kubernetes.io/unreachable:NoExecute", "cordon east-1",
}

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := cli.New("whatif", usage, "a pod is stuck, unchecked or breaks a rule", stdin, stdout, stderr)
	return c.Run(args, func(args []string) (ok bool, err error) {
		touring := len(args) == 0 && len(c.Files) == 0
		if len(args) == 0 {
			args = []string{"audit"}
		}
		q, known := questions[args[0]]
		if n := len(args) - 1; !known {
			return false, fmt.Errorf("unknown question %q (see -h)", args[0])
		} else if n < q.least || q.most >= 0 && n > q.most {
			return false, fmt.Errorf("%s: wrong number of arguments (see -h)", args[0])
		}
		s := &inquiry{out: c.Out}
		if s.cluster, err = c.Load(s.keep); err != nil {
			return false, err
		}
		if touring {
			return s.tour()
		}
		return q.answer(s, args[1:])
	})
}

// An inquiry is a cluster, and the objects that what-if needs beside it.
type inquiry struct {
	out     *cli.Printer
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
	return slices.DeleteFunc(slices.Clone(s.pods.list), func(pod *corev1.Pod) bool { return !cli.Pending(pod) })
}

func (s *inquiry) tour() (bool, error) {
	all := true
	for _, line := range tour {
		s.out.Block()
		s.out.Line("$ whatif %s", line)
		args := strings.Fields(line)
		ok, err := questions[args[0]].answer(s, args[1:])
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
	name := cli.Name(object)
	if i, seen := l.position[name]; seen && object.GetName() != "" {
		l.list[i] = object
		return
	}
	if l.position == nil {
		l.position = map[string]int{}
	}
	l.position[name], l.list = len(l.list), append(l.list, object)
}
