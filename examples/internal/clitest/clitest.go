// Package clitest runs the example commands in their tests.
package clitest

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// An Outcome is what a command left behind. It is a plain value.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// Run calls a command's run function with some standard input.
func Run(run func([]string, io.Reader, io.Writer, io.Writer) int, stdin string, args ...string) Outcome {
	var stdout, stderr strings.Builder
	code := run(args, strings.NewReader(stdin), &stdout, &stderr)
	return Outcome{code, stdout.String(), stderr.String()}
}

// Golden compares text with testdata/NAME.txt, or with -update writes it there.
func Golden(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), text)
}
