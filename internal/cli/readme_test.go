package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheReadmeShowsRealCodeAndOutput(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	block := func(opening string) string {
		_, rest, found := strings.Cut(read("../../README.md"), opening)
		require.True(t, found, opening)
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	require.Contains(t, strings.ReplaceAll(read("../../fit/example_test.go"), "\n\t", "\n"), block("```go\n"))
	require.Contains(t, run(ExplainMain, "").Stdout, block("explain -n shop report\n"))
}
