package manifest_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/manifest"
)

func inDirectory(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func readPaths(r manifest.Reader, paths ...string) (string, error) {
	var objects []runtime.Object
	err := r.ReadPaths(paths, func(o runtime.Object) error {
		objects = append(objects, o)
		return nil
	})
	return names(objects), err
}

func pod(name string) string { return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}}" }

func TestPaths(t *testing.T) {
	inDirectory(t, map[string]string{
		"dump.txt": pod("p1"), "d/a.yaml": pod("p3"), "d/b/c.YML": pod("p4"), "d/c.json": jsonNode,
		"d/README.md": "not read", "d/.git/a.yaml": "not read", "d/.#a.yaml": "not read",
	})
	got, err := readPaths(manifest.Reader{Stdin: strings.NewReader(pod("p2"))}, "dump.txt", "-", "d")
	require.NoError(t, err)
	assert.Equal(t, "Pod/p1 Pod/p2 Pod/p3 Pod/p4 Node/a", got)
}

func TestSymbolicLinks(t *testing.T) {
	inDirectory(t, map[string]string{"d/a.yaml": pod("p1"), "other/b.yaml": pod("p2")})
	for link, target := range map[string]string{"top": "d", "d/loop": ".", "d/more": "../other", "d/dangling": "gone"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	got, err := readPaths(manifest.Reader{}, "top")
	require.NoError(t, err)
	assert.Equal(t, "Pod/p1 Pod/p2", got)

	require.NoError(t, os.Symlink("gone", "d/lost.yaml"))
	_, err = readPaths(manifest.Reader{}, "top")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestErrorsNameThePath(t *testing.T) {
	inDirectory(t, map[string]string{"good.yaml": pod("p"), "d/bad.yaml": "\napiVersion: v1\nkind: pod", "empty/notes.txt": "",
		"chart/web.yaml": "apiVersion: v1\n{{ end }}: [",
	})
	for path, want := range map[string]string{
		"d":       filepath.Join("d", "bad.yaml") + ":2: pod: unknown kind",
		"empty":   "empty: no .yaml, .yml or .json file",
		"chart":   "invalid YAML",
		"-":       "standard input: not available",
		"gone\n1": `gone\n1: `,
	} {
		_, err := readPaths(manifest.Reader{}, "good.yaml", path)
		assert.ErrorContains(t, err, want)
	}
}

func TestProgress(t *testing.T) {
	large := strings.Repeat(jsonPod, 5000)
	inDirectory(t, map[string]string{"a.json": large, "b.json": jsonNode})
	var reads, totals []int64
	r := manifest.Reader{Stdin: strings.NewReader(jsonNode), Progress: func(read, total int64) {
		reads, totals = append(reads, read), append(totals, total)
	}}
	size := int64(len(large) + len(jsonNode))
	for second, total := range map[string]int64{"b.json": size, "-": 0} {
		reads, totals = nil, nil
		_, err := readPaths(r, "a.json", second)
		require.NoError(t, err)
		require.Greater(t, len(reads), 3)
		assert.IsIncreasing(t, reads)
		assert.Equal(t, size, reads[len(reads)-1])
		assert.Equal(t, total, totals[0])
	}
}

func TestStrayFilesAreCounted(t *testing.T) {
	inDirectory(t, map[string]string{
		"d/Chart.yaml": "apiVersion: v2\nname: web", "d/errors.json": `["forbidden"]`, "d/half.json": `{"a": [`,
		"d/kustomization.yaml": "resources: [pod.yaml]", "d/pod.yaml": "replicas: 3\n---\n" + pod("p"),
		"d/resources.json": `[{"name": "pods", "kind": "Pod"}]`,
	})
	var notes []string
	got, err := readPaths(manifest.Reader{Note: func(note string) { notes = append(notes, filepath.ToSlash(note)) }}, "d")
	require.NoError(t, err)
	assert.Equal(t, "Pod/p", got)
	assert.Equal(t, []string{
		"d/kustomization.yaml: a kustomization is not rendered; for that, pipe in the output of kubectl kustomize",
		"skipped what is not a Kubernetes object in 5 files: d/Chart.yaml, d/errors.json, d/half.json and 2 more",
	}, notes)

	_, err = readPaths(manifest.Reader{}, "d/Chart.yaml")
	assert.ErrorContains(t, err, "kind is missing", "a file that is named is no stray")
}

func TestRemarksAndOddObjects(t *testing.T) {
	var said []string
	got, err := readPaths(manifest.Reader{
		Stdin: strings.NewReader(yamlPod + "  uid: u\nspec: 1\n---\n" + yamlNode + "spec: {novel: 1}\n---\nkind: Kustomization"),
		Note:  func(note string) { said = append(said, note) },
		Odd:   func(kind string, err error) { said = append(said, "odd "+kind+": "+err.Error()) },
	}, "-")
	require.NoError(t, err)
	assert.Equal(t, "Node/a", got)
	assert.Equal(t, []string{
		`odd Pod: standard input:1: Pod "b": spec: expected a map, found 1`,
		`standard input:8: Node "a": ignored unknown field "spec.novel"`,
		"standard input:14: Kustomization: a kustomization is not rendered; for that, pipe in the output of kubectl kustomize",
	}, said)
}
