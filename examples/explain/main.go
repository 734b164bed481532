// Explain says where pods and workloads may run, and why not elsewhere.
//
//	kubectl get nodes,namespaces,pods,services,replicasets,statefulsets,pv,pvc -A -o json | explain -f -
//
// Without -f it answers for a small built-in cluster.
package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/podfit/podfit/examples/internal/cli"
)

const usage = `Usage: explain [-f FILE]... [-pod NAMESPACE/NAME] [-all] [-o json] [-fail]

Says where each pending pod and each workload manifest may run, and why not elsewhere:

  kubectl get nodes,namespaces,pods,services,replicasets,statefulsets,pv,pvc -A -o json | explain -f -
  explain -f cluster.json -f deployment.yaml -fail
`

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := cli.New("explain", usage, "a pod or a replica fits nowhere", stdin, stdout, stderr)
	pod := c.Flags.String("pod", "", "ask only about the pod of this `namespace/name`, running or not")
	format := c.Flags.String("o", "text", "the output `format`: text, or json for one object a line")
	all := c.Flags.Bool("all", false, "list every feasible node with all its scores, and every replica")
	return c.Run(args, func(args []string) (bool, error) {
		if len(args) > 0 {
			return false, fmt.Errorf("unexpected argument %q; a file goes after -f, and a pod after -pod", args[0])
		}
		if *format != "text" && *format != "json" {
			return false, fmt.Errorf("-o %q: the formats are text and json", *format)
		}
		qs := questions{only: *pod}
		if *pod != "" && !strings.Contains(*pod, "/") {
			qs.only = "default/" + *pod
		}
		return explain(c, &qs, func(a *answer) error {
			if *format == "json" {
				return c.Out.JSON(a)
			}
			a.print(c.Out, *all)
			return nil
		})
	})
}

func explain(c *cli.Command, qs *questions, report func(*answer) error) (ok bool, err error) {
	cluster, err := c.Load(qs.note)
	if err != nil {
		return false, err
	}
	list := qs.list()
	if len(list) == 0 && qs.only != "" {
		return false, fmt.Errorf("the input has no pod %q", qs.only)
	} else if len(list) == 0 {
		c.Note("nothing to explain: no pod is pending, and there is no workload manifest; -pod asks about a running pod")
	}
	ok = true
	for _, q := range list {
		a, err := q.ask(cluster)
		if err == nil {
			err = report(a)
		}
		if err != nil {
			return false, err
		}
		ok = ok && a.Verdict != pending
	}
	return ok, nil
}
