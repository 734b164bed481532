package manifest_test

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/manifest"
	"github.com/podfit/podfit/internal/testing/testkit"
)

// generated reads as head, then n parts, then tail, without being in memory.
func generated(tb testing.TB, head string, n int, part func(i int) string, tail string) io.Reader {
	r, w := io.Pipe()
	tb.Cleanup(func() { assert.NoError(tb, r.Close()) })
	go func() {
		var err error
		for i := 0; i < n && err == nil; i++ {
			_, err = io.WriteString(w, part(i))
		}
		w.CloseWithError(err)
	}()
	return io.MultiReader(strings.NewReader(head), r, strings.NewReader(tail))
}

func TestListLargerThanADocumentIsStreamedInOrder(t *testing.T) {
	const podBytes = 16 << 10
	const pods = manifest.MaxDocument/podBytes + 1
	padding := strings.Repeat("x", podBytes)
	for kind, typeMeta := range map[string]string{"List": `"apiVersion": "v1", "kind": "Pod",`, "PodList": ""} {
		t.Run(kind, func(t *testing.T) {
			in := generated(t, `{"apiVersion": "v1", "items": [`, pods, func(i int) string {
				return fmt.Sprintf(`%s{%s "metadata": {"name": "%d", "annotations": {"a": "%s"}}}`, ","[:min(i, 1)], typeMeta, i, padding)
			}, `], "kind": "`+kind+`"}`)
			before, n := testkit.LiveHeap(), 0
			require.NoError(t, manifest.Read("f", in, func(o runtime.Object) error {
				require.Equal(t, strconv.Itoa(n), o.(*corev1.Pod).Name)
				if n%1000 == 0 {
					require.Less(t, testkit.LiveHeap()-before, int64(manifest.MaxDocument/3))
				}
				n++
				return nil
			}))
			assert.Equal(t, pods, n)
		})
	}
}

func TestSizeLimits(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct{ head, part, want string }{
		"YAML lines":    {yamlNode + "---\na:\n", "- " + mebibyte + "\n", "f:5: a YAML document may have at most 64 MiB; use JSON"},
		"one YAML line": {"a: ", mebibyte, "f:1: a YAML document may have at most 64 MiB"},
		"JSON object":   {`{"a": "`, mebibyte, "f:1: a single JSON object may have at most 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(generated(t, c.head, 1<<30, func(int) string { return c.part }, ""))
			assert.ErrorContains(t, err, c.want)
		})
	}
	t.Run("aliases", func(t *testing.T) {
		_, err := read(strings.NewReader("a: &a " + mebibyte + "\nb: [" + strings.Repeat("*a,", 500) + "]"))
		assert.ErrorContains(t, err, "expands to more than 128 MiB")
	})
}

// Each shift puts the end of the buffer at another byte of the object.
func TestValuesAcrossTheEndOfTheBuffer(t *testing.T) {
	const object = `{"kind" : "Pod", "apiVersion":"v1", "metadata": {"name": "a\\\"}  b",
	        "generation": 1234 }, "spec": null }`
	for shift := range len(object) {
		head := `{"kind": "List", "items": [`
		objects, err := read(strings.NewReader(head + strings.Repeat(" ", 4096-len(head)-shift) + object + "]}"))
		require.NoError(t, err)
		require.Equal(t, `Pod/a\"}  b`, names(objects))
		require.EqualValues(t, 1234, objects[0].(*corev1.Pod).Generation)
	}
}

func TestAYAMLLineLongerThanTheBufferIsReadWhole(t *testing.T) {
	// Were the line cut anywhere, what follows the cut would pass for a marker.
	for shift := range len("--- ") {
		long := "x" + strings.Repeat("x", shift) + strings.Repeat("--- ", 100_000) + "x"
		objects, err := read(strings.NewReader(yamlNode + "  annotations:\n    a: " + long + "\n---\n" + yamlPod + "spec: 1"))
		require.ErrorContains(t, err, `f:8: Pod "b"`, "it counts as one line")
		require.Len(t, objects, 1)
		require.True(t, objects[0].(*corev1.Node).Annotations["a"] == long)
	}
}
