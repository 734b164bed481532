package engine

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	const module = "github.com/podfit/podfit/"
	doc, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	rows := regexp.MustCompile("(?m)^\\| (`[a-z][^|]*`) \\|").FindAllStringSubmatch(string(doc), -1)
	rowOf := func(pkg string) int {
		pkg = strings.TrimPrefix(pkg, module)
		row := slices.IndexFunc(rows, func(row []string) bool {
			return strings.Contains(row[1], "`"+pkg+"`") || strings.Contains(row[1], "`"+path.Dir(pkg)+"/*`")
		})
		require.GreaterOrEqual(t, row, 0, "%s is not in the table", pkg)
		return row
	}

	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listed)) {
		packages := strings.Fields(line)
		if strings.HasPrefix(packages[0], module+"internal/testing/") {
			continue
		}
		row := rowOf(packages[0])
		for _, imported := range packages[1:] {
			if strings.HasPrefix(imported, module) {
				require.LessOrEqual(t, row, rowOf(imported), "%s imports %s", packages[0], imported)
			}
		}
	}
}
