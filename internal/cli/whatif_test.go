package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func ask(question string) outcome {
	return run(WhatifMain, "", append([]string{"-fail", "-f", "cluster.yaml"}, strings.Fields(question)...)...)
}

func TestTour(t *testing.T) {
	got := run(WhatifMain, "")
	require.Equal(t, Answered, got.Code)
	golden(t, "tour", got.Stdout)
}

func TestExitCodesFollowTheAnswer(t *testing.T) {
	for question, want := range map[string]int{
		"":                            No, // the audit
		"drain east-1":                Answered,
		"remove west-1":               No,
		"label east-2 team=search":    Answered,
		"label west-1 disk-":          No,
		"taint west-gpu dedicated-":   Answered,
		"taint east-1 down:NoExecute": No,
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
		require.Equal(t, BadInput, got.Code, question)
		require.Contains(t, got.Stderr, want)
		require.Empty(t, got.Stdout)
	}
}
