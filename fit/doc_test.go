package fit_test

import (
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGoDocShowsNoInternalType(t *testing.T) {
	run := func(args ...string) string {
		out, err := exec.Command("go", args...).Output()
		require.NoError(t, err, args)
		return string(out)
	}
	const module = "github.com/podfit/podfit/"
	var public, internal []string
	for name := range strings.FieldsSeq(run("list", module+"...")) {
		if strings.HasPrefix(name, module+"internal/") {
			internal = append(internal, path.Base(name))
		} else if !strings.HasPrefix(name, module+"examples/") {
			public = append(public, name)
		}
	}
	require.Contains(t, public, module+"fit")
	comment, leak := regexp.MustCompile(`(?m)^    .*|//.*`), regexp.MustCompile(`\b(`+strings.Join(internal, "|")+`)\.[A-Z]\w*|func\(\*[a-z]\w*\)`)
	for _, name := range public {
		_, declarations, _ := strings.Cut(run("doc", "-all", name), "\nTYPES\n")
		require.NotEmpty(t, declarations, name)
		require.Empty(t, leak.FindAllString(comment.ReplaceAllString(declarations, ""), -1), name)
	}
}
