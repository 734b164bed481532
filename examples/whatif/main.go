// Whatif tries changes on a copy of a cluster: a drain, a scale-up, or a new
// label, taint or cordon. It also audits the running pods.
//
//	kubectl podfit dump >cluster.json
//	whatif -f cluster.json drain node-1
//
// Without arguments it gives a tour of a small built-in cluster.
package main

import (
	"os"

	"github.com/podfit/podfit/internal/cli"
)

func main() { os.Exit(cli.WhatifMain(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
