package conformance

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/engine"
)

// Each row names what it mirrors as "package.Function" or "package.Type.Method".
func TestWhatRulesMirrorExistsUpstream(t *testing.T) {
	listing, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes", "k8s.io/component-helpers").Output()
	require.NoError(t, err)
	sources := map[string][]string{} // by the name of their directory
	for root := range strings.SplitSeq(strings.TrimSpace(string(listing)), "\n") {
		require.NoError(t, filepath.WalkDir(root, func(file string, _ os.DirEntry, err error) error {
			if dir := path.Base(filepath.ToSlash(filepath.Dir(file))); strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
				sources[dir] = append(sources[dir], file)
			}
			return err
		}))
	}
	var mirrored []string
	for _, r := range engine.Rules {
		mirrored = append(mirrored, strings.Fields(r.Mirrors)...)
	}
	for _, s := range engine.Scores {
		mirrored = append(mirrored, strings.Fields(s.Mirrors)...)
	}
	for _, name := range mirrored {
		words, receiver := strings.Split(name, "."), ""
		if len(words) == 3 {
			receiver = `\(\w+ \*?` + regexp.QuoteMeta(words[1]) + `\) `
		}
		declaration := regexp.MustCompile(`\nfunc ` + receiver + regexp.QuoteMeta(words[len(words)-1]) + `\(`)
		if !slices.ContainsFunc(sources[words[0]], func(file string) bool {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			return declaration.Match(text)
		}) {
			t.Errorf("upstream has no %s", name)
		}
	}
}
