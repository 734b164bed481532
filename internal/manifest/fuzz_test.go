package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/testing/gen"
)

func FuzzRead(f *testing.F) {
	for _, cases := range []map[string]struct{ text, want string }{accepted, refused} {
		for _, c := range cases {
			if len(c.text) < 1000 {
				f.Add(c.text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(strings.NewReader(text)); err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "f:"), err.Error())
			require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), err.Error())
		}
		// Nothing that is accepted may swallow what follows.
		objects, err := read(strings.NewReader(text + "\n"))
		if err != nil || strings.Contains(text, "\xff\xfe") || strings.Contains(text, "\xfe\xff") {
			return // UTF-8 cannot be appended to UTF-16
		}
		more, err := read(strings.NewReader(text + "\n---\n" + yamlPod))
		require.NoError(t, err)
		require.Len(t, more, len(objects)+1)
		require.Equal(t, "Pod/b", names(more[len(objects):]))
	})
}

// FuzzList holds the splitter to encoding/json: it must not repair broken syntax,
// and white space must make no difference.
func FuzzList(f *testing.F) {
	for _, seed := range []string{jsonNode, jsonNode + ",\n" + jsonPod, `{"kind": "Secret", "a": [1, 2.5 , true, "\"\\"]}`, `{"kind": "Secret", "a": tr ue}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, items string) {
		text := []byte(`{"items": [` + items + `], "kind": "List"}`)
		objects, err := read(bytes.NewReader(text))
		var first json.RawMessage // more documents may follow it
		if json.NewDecoder(bytes.NewReader(text)).Decode(&first) != nil {
			require.Error(t, err)
		}
		var indented bytes.Buffer
		if json.Indent(&indented, text, "", "\t") == nil {
			again, againErr := read(&indented)
			require.Equal(t, err == nil, againErr == nil, "%v, but indented: %v", err, againErr)
			require.Equal(t, names(objects), names(again))
		}
	})
}

// FuzzRoundTrip writes a cluster in any mix of formats, and expects it back.
func FuzzRoundTrip(f *testing.F) {
	scheme := runtime.NewScheme()
	require.NoError(f, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme),
		storagev1.AddToScheme(scheme), policyv1.AddToScheme(scheme)))
	gen.Fuzz(f, func(t *rapid.T) {
		want := gen.Cluster().Draw(t, "cluster")
		var text bytes.Buffer
		var pending []runtime.Object
		for i, object := range want {
			kinds, _, err := scheme.ObjectKinds(object)
			require.NoError(t, err)
			object.GetObjectKind().SetGroupVersionKind(kinds[0])
			pending = append(pending, object)
			if i < len(want)-1 && rapid.Bool().Draw(t, "go on") {
				continue
			}
			var document any = object
			if len(pending) > 1 {
				document = map[string]any{"apiVersion": "v1", "kind": "List", "items": pending}
			}
			encode := json.Marshal
			if rapid.Bool().Draw(t, "YAML") {
				encode = yaml.Marshal
			}
			encoded, err := encode(document)
			require.NoError(t, err)
			text.WriteString(string(encoded) + "\n---\n")
			pending = nil
		}
		got, err := read(&text)
		require.NoError(t, err)
		if !equality.Semantic.DeepEqual(want, got) {
			t.Fatal(cmp.Diff(want, got))
		}
	})
}
