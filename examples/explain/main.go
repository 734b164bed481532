// Explain says where pods and workloads may run, and why not elsewhere.
//
//	kubectl podfit dump | explain -f -
//
// Without -f it answers for a small built-in cluster.
package main

import (
	"os"

	"github.com/podfit/podfit/internal/cli"
)

func main() { os.Exit(cli.ExplainMain(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
