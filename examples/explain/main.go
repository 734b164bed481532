// Explain says where pods and workloads may run, and why not elsewhere.
//
//	kubectl get nodes,namespaces,pods,services,replicasets,statefulsets,pv,pvc -A -o json | explain -f -
//
// Without -f it answers for a small built-in cluster.
package main

import (
	"os"

	"github.com/podfit/podfit/internal/cli"
)

func main() { os.Exit(cli.ExplainMain(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
