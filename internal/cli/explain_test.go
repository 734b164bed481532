package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	samplePath = "cluster.yaml"
	node       = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {cpu: '2', pods: '9'}}}\n---\n"
)

func pod(metadata, spec string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {" + metadata + "}\nspec: {containers: [{name: c, image: i}], " + spec + "}\n---\n"
}

func pipe(input string, args ...string) outcome {
	return run(ExplainMain, input, append([]string{"-f", "-"}, args...)...)
}

func TestSampleCluster(t *testing.T) {
	got := run(ExplainMain, "")
	require.Equal(t, Answered, got.Code)
	require.Contains(t, got.Stderr, "built-in sample cluster")
	golden(t, "sample", got.Stdout)
	golden(t, "sample-running-pod", run(ExplainMain, "", "-pod", "shop/web-1", "-all").Stdout)
}

func TestEveryPendingCaseHasItsText(t *testing.T) {
	paths, err := filepath.Glob("../../fit/testdata/cases/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		base := strings.TrimSuffix(path, ".yaml")
		t.Run(filepath.Base(base), func(t *testing.T) {
			recorded, err := os.ReadFile(base + ".json")
			require.NoError(t, err)
			got := run(ExplainMain, "", "-f", path, "-fail")
			require.Empty(t, got.Stderr)
			if !strings.Contains(string(recorded), "nodes are available") {
				require.Equal(t, Answered, got.Code)
				return
			}
			require.Equal(t, No, got.Code)
			golden(t, filepath.Base(base), got.Stdout)
		})
	}
}

func TestJSONHasOneAnswerALine(t *testing.T) {
	verdicts := map[string]string{}
	for line := range strings.Lines(run(ExplainMain, "", "-o", "json").Stdout) {
		var a struct {
			Kind, Name, Verdict string
			Explanation, Plan   map[string]json.RawMessage
		}
		require.NoError(t, json.Unmarshal([]byte(line), &a))
		require.Equal(t, a.Kind == "Pod", a.Explanation != nil)
		require.Equal(t, a.Kind != "Pod", a.Plan != nil)
		verdicts[a.Name] = a.Verdict
	}
	require.Equal(t, map[string]string{"shop/web-2": fits, "shop/cache": pending, "shop/report": pending, "shop/checkout": pending}, verdicts)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean, err := os.ReadFile(samplePath)
	require.NoError(t, err)
	crlf := strings.ReplaceAll(strings.ReplaceAll(string(clean), "\r\n", "\n"), "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	want := run(ExplainMain, "", "-f", samplePath)
	require.NotEmpty(t, want.Stdout)
	for _, input := range []string{crlf, "\uFEFF" + string(clean), powerShell} {
		require.Equal(t, want, pipe(input))
	}
}

func TestEveryKindOfWorkloadIsAnswered(t *testing.T) {
	const (
		selector = "selector: {matchLabels: {a: b}}, "
		template = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: '1'}}}]}}"
	)
	for kind, c := range map[string]struct{ group, spec, want string }{
		"Deployment":  {"apps", "replicas: 3, " + selector, "room for 2 of 3 replicas"},
		"StatefulSet": {"apps", "replicas: 2, " + selector, "room for 2 of 2 replicas"},
		"DaemonSet":   {"apps", selector, "room for 1 of 1 replica"},
		"Job":         {"batch", "parallelism: 5, ", "room for 2 of 5 replicas"},
	} {
		got := pipe(node + "{apiVersion: " + c.group + "/v1, kind: " + kind + ", metadata: {name: w}, spec: {" + c.spec + template + "}}")
		require.Contains(t, got.Stdout, kind+" default/w: "+c.want, got.Stderr)
	}
}

func TestRemarks(t *testing.T) {
	require.Contains(t, pipe(pod("name: p", "")).Stderr, "the input has no nodes")
	require.Contains(t, pipe(node).Stderr, "nothing to explain")

	gated := pipe(node+pod("name: p", "schedulingGates: [{name: g}]"), "-fail")
	require.Equal(t, No, gated.Code)
	require.Contains(t, gated.Stdout, "may fit 1 of 1 node, but the scheduler leaves the pod alone")

	malformed := "topologySpreadConstraints: [{maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {'a b': c}}}]"
	require.Contains(t, pipe(node+pod("name: p, namespace: n, uid: u", malformed)).Stderr, "namespace", "n is YAML for false")
	require.Contains(t, pipe(node+pod("name: p, namespace: ns, uid: u", malformed)).Stdout, "the scheduler gives up on it")

	twice := pipe(node + pod("name: p", "nodeSelector: {a: b}") + pod("name: p", ""))
	require.Equal(t, 1, strings.Count(twice.Stdout, "default/p"))
	require.Contains(t, twice.Stdout, "fits 1 of 1")
}

func TestMistakesNameTheFileTheObjectAndTheWord(t *testing.T) {
	required := func(field, operator string) string {
		return "affinity: {nodeAffinity: {" + field + ": {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: " + operator + ", values: [b]}]}]}}}"
	}
	for word, spec := range map[string]string{
		"nodeAffinit":           "affinity: {nodeAffinit: {}}",
		"nodeSlector":           "nodeSlector: {a: b}",
		"IgnoreDuringExecution": required("requiredDuringSchedulingIgnoreDuringExecution", "In"),
		`"in"`:                  required("requiredDuringSchedulingIgnoredDuringExecution", "in"),
		"PreferNoschedule":      "tolerations: [{key: a, effect: PreferNoschedule}]",
		"gpu":                   "nodeSelector: {gpu: true}",
	} {
		path := filepath.Join(t.TempDir(), "web.yaml")
		require.NoError(t, os.WriteFile(path, []byte(pod("name: web-7", spec)), 0o644))
		got := run(ExplainMain, node, "-f", "-", "-f", path)
		require.Equal(t, BadInput, got.Code, word)
		require.Empty(t, got.Stdout)
		for _, part := range []string{"web.yaml", "web-7", word} {
			require.Contains(t, got.Stderr, part)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for want, args := range map[string][]string{
		"a file goes after -f":      {"cluster.json"},
		"text and json":             {"-o", "yaml"},
		"see -h":                    {"-node", "x"},
		`has no pod "default/gone"`: {"-pod", "gone"},
		"missing.yaml":              {"-f", "missing.yaml"},
	} {
		got := run(ExplainMain, "", args...)
		require.Equal(t, BadInput, got.Code, args)
		require.Contains(t, got.Stderr, want)
	}
	help := run(ExplainMain, "", "-h")
	require.Equal(t, Answered, help.Code)
	require.Contains(t, help.Stdout, "-pod namespace/name")
}

func TestControlCharactersAreEscaped(t *testing.T) {
	input := node + pod(`name: "p\e[2J\u009b", namespace: ns, uid: u`, `nodeSelector: {"a\n": "\e"}`)
	for _, args := range [][]string{nil, {"-o", "json"}, {"-pod", "\x1b"}} {
		got := pipe(input, args...)
		require.NotEmpty(t, got.Stdout+got.Stderr)
		require.False(t, strings.ContainsAny(got.Stdout+got.Stderr, "\x1b\u009b"), "%q", got)
	}
}
