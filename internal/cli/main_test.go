package cli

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

// An outcome is what a command left behind. It is a plain value.
type outcome struct {
	Code           int
	Stdout, Stderr string
}

// run calls a program with some standard input.
func run(program func([]string, io.Reader, io.Writer, io.Writer) int, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := program(args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// golden compares text with testdata/NAME.txt, or with -update writes it there.
func golden(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), text)
}
