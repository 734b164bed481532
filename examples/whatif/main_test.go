package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/examples/internal/cli"
	"github.com/podfit/podfit/examples/internal/clitest"
)

func ask(question string) clitest.Outcome {
	return clitest.Run(run, "", append([]string{"-fail", "-f", "../internal/cli/cluster.yaml"}, strings.Fields(question)...)...)
}

func TestTour(t *testing.T) {
	got := clitest.Run(run, "")
	require.Equal(t, cli.Answered, got.Code)
	clitest.Golden(t, "tour", got.Stdout)
}

func TestExitCodesFollowTheAnswer(t *testing.T) {
	for question, want := range map[string]int{
		"":                            cli.No, // the audit
		"drain east-1":                cli.Answered,
		"remove west-1":               cli.No,
		"label east-2 team=search":    cli.Answered,
		"label west-1 disk-":          cli.No,
		"taint west-gpu dedicated-":   cli.Answered,
		"taint east-1 down:NoExecute": cli.No,
	} {
		got := ask(question)
		require.Equal(t, want, got.Code, "%s: %v", question, got)
		require.NotEmpty(t, got.Stdout)
	}
}

func TestBadQuestions(t *testing.T) {
	for question, want := range map[string]string{
		"reboot east-1":             `unknown question "reboot"`,
		"drain":                     "wrong number of arguments",
		"cordon east-1 east-2":      "wrong number of arguments",
		"drain north-1":             `unknown node "north-1"`,
		"scale-up north-1":          `unknown node "north-1"`,
		"label north-1 a=b":         `unknown node "north-1"`,
		"label east-1 disk":         "write KEY=VALUE",
		"label east-1 disk=fast!":   `label "disk=fast!"`,
		"label east-1 gpu-":         "no such label",
		"taint east-1 a:NoExecute!": "NoExecute!",
	} {
		got := ask(question)
		require.Equal(t, cli.BadInput, got.Code, question)
		require.Contains(t, got.Stderr, want)
		require.Empty(t, got.Stdout)
	}
}
