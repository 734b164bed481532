package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kinds"
)

// getAll returns the command that prints what these programs read.
func getAll() string {
	var resources []string
	for _, k := range kinds.All {
		if k.Group != kinds.Devices {
			resources = append(resources, k.Resource)
		}
	}
	return "  kubectl get -A -o json " + strings.Join(resources, ",") + "\n"
}

const explainUsage = `Usage: explain [-f FILE]... [-pod NAMESPACE/NAME] [-all] [-o json] [-fail]

Says where each pending pod may run, and why not elsewhere, and what happens if the manifests are applied:

  explain -f cluster.json -f deployment.yaml -fail

Make cluster.json with kubectl podfit dump, or with:

`

// ExplainMain is the program explain. It returns the exit code.
func ExplainMain(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := New("explain", stdin, stdout, stderr)
	return c.main(explainUsage+getAll(), c.FlagSet(Explain), args, func(args []string) (bool, error) {
		if len(args) > 0 {
			return false, fmt.Errorf("unexpected argument %q; a file goes after -f, and a pod after -pod", args[0])
		}
		return c.Ask(context.Background(), Explain, nil)
	})
}

// WhatifMain is the program whatif. It returns the exit code.
func WhatifMain(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := New("whatif", stdin, stdout, stderr)
	return c.main(whatifUsage(), c.FlagSet(Questions...), args, func(args []string) (bool, error) {
		if len(args) == 0 {
			return c.Ask(context.Background(), Question{answer: (*inquiry).tourOrAudit}, nil)
		}
		q, err := question(args[0])
		if err != nil {
			return false, err
		}
		return c.Ask(context.Background(), q, args[1:])
	})
}

func question(name string) (Question, error) {
	if i := slices.IndexFunc(Questions, func(q Question) bool { return q.Name == name }); i >= 0 {
		return Questions[i], nil
	}
	return Question{}, fmt.Errorf("unknown question %q (see -h)", name)
}

func whatifUsage() string {
	var b strings.Builder
	b.WriteString("Usage: whatif [-f FILE]... [-o json] [-fail] [QUESTION]\n\n")
	for _, q := range Questions {
		fmt.Fprintf(&b, "  %s\n    \t%s\n", strings.TrimSpace(q.Name+" "+q.Args), q.Summary)
	}
	return b.String() + "\nWith -f and no question it audits. Make the file with kubectl podfit dump, or with:\n\n" + getAll()
}

// main parses the flags, wherever they stand, and calls run with the other arguments.
func (c *Command) main(usage string, flags *flag.FlagSet, args []string, run func(args []string) (bool, error)) int {
	flags.SetOutput(io.Discard) // its messages quote arguments unescaped
	var rest []string
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			_, _ = io.WriteString(c.out.w, usage+"\nFlags:\n") // Exit reports it
			flags.SetOutput(c.out.w)
			flags.PrintDefaults()
			return c.Exit(true, nil)
		} else if err != nil {
			return c.Exit(false, fmt.Errorf("%w (see -h)", err))
		}
		if flags.NArg() == 0 {
			return c.Exit(run(rest))
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}
