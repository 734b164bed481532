package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/testing/controlplane"
)

// install releases the plugin for this platform, and returns the directory that
// its archive is unpacked in.
func install(t testing.TB) string {
	for _, program := range []string{"goreleaser", "kubectl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH; .ci/tools installs it and prints its directory", program)
		}
	}
	text, err := os.ReadFile(".goreleaser.yaml")
	require.NoError(t, err)
	var config map[string]any
	require.NoError(t, yaml.Unmarshal(text, &config))
	dist, dir := t.TempDir(), t.TempDir()
	build := config["builds"].([]any)[0].(map[string]any)
	config["dist"], build["targets"] = dist, []string{runtime.GOOS + "_" + runtime.GOARCH}
	// With these, all of client-go would be compiled again.
	delete(build, "env")
	delete(build, "flags")
	text, err = yaml.Marshal(config)
	require.NoError(t, err)
	output, err := exec.Command("goreleaser", "release", "--snapshot", "--config", writeFile(t, string(text))).CombinedOutput()
	require.NoError(t, err, "%s", output)

	var krew struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	text, err = os.ReadFile(filepath.Join(dist, "krew", "podfit.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &krew))
	require.Len(t, krew.Spec.Platforms, 1)
	platform := krew.Spec.Platforms[0]
	archive := filepath.Join(dist, filepath.Base(platform.URI))
	text, err = os.ReadFile(archive)
	require.NoError(t, err)
	require.Equal(t, platform.SHA256, fmt.Sprintf("%x", sha256.Sum256(text)))
	require.NoError(t, exec.Command("tar", "-xf", archive, "-C", dir).Run())
	require.FileExists(t, filepath.Join(dir, platform.Bin))
	return dir
}

// A shell runs kubectl, with the plugin on PATH and a kubeconfig of the test's own.
type shell struct {
	t   testing.TB
	env []string
}

func newShell(t testing.TB, dir, kubeconfig string) shell {
	return shell{t, []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH"), "KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()}}
}

func (s shell) kubectl(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("kubectl", args...)
	cmd.Env, cmd.Stderr = s.env, &stderr
	stdout, err := cmd.Output()
	require.NoError(s.t, err, "kubectl %s: %s", args, &stderr)
	return string(stdout)
}

// The first line of each answer has the cause, and a way out.
var causes = map[string][]string{
	"misspelt":   {"no node has disk=SSD", "change disk=SSD to disk=ssd"},
	"large":      {"needs 3 of cpu, and east-1 has only 2 free", "add a node like east-1"},
	"intolerant": {"gpu-1 has the taint dedicated=gpu:NoSchedule", "add the toleration"},
	"cordoned":   {"old-1 is cordoned", "uncordon old-1"},
	"not-ready":  {"new-1 is not ready", "the network plugin is not initialised", "make new-1 ready again"},
	"gpu":        {"needs 1 of example.com/gpu, and gpu-1 has none free", "add a node like gpu-1"},
	"port":       {"host port 80/TCP is taken on east-1 by default/web-1", "add a node"},
	"no-claim":   {"claim gone", "no such claim"},
	"far-volume": {"zone=north for the volume of claim north", "add a node like east-1 in zone north"},
	"no-class":   {"device class link.example.com does not exist"},
	"gated":      {"until its gates are removed"},
	"apart":      {"anti-affinity keeps it from default/web-1", "add a node"},
	"lonely":     {"there is no pod with app=cache", "start such a pod"},
	"skewed":     {"would make a skew of 3", "set nodeTaintsPolicy: Honor"},
}

func TestEndToEnd(t *testing.T) {
	dir := install(t)
	audit := filepath.Join(t.TempDir(), "audit.log")
	p := controlplane.Start(t, "--authorization-mode=RBAC", "--audit-log-path="+audit, "--audit-policy-file="+writeFile(t,
		"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [admin], omitStages: [RequestReceived]}]"))
	sh := newShell(t, dir, p.Kubeconfig)
	sh.kubectl("create", "-f", filepath.Join(dir, "rbac.yaml"), "-f", "testdata/pending.yaml")
	sh.kubectl("create", "clusterrolebinding", "operator", "--clusterrole=podfit", "--user=operator")
	p.StartScheduler()
	p.Await("the scheduler has tried every pod", func() bool {
		return strings.Count(sh.kubectl("get", "pods", "-o", "jsonpath={..conditions[*].status}"), "False") == len(causes)
	})

	for pod, parts := range causes {
		answer := sh.kubectl("podfit", "explain", pod, "--as=operator")
		first, _, _ := strings.Cut(answer, "\n")
		for _, part := range parts {
			assert.Contains(t, first, part, answer)
		}
	}
	dump := writeFile(t, sh.kubectl("podfit", "dump", "--as=operator"))
	for _, question := range [][]string{{"explain", "-A"}, {"explain", "-A", "-o", "json", "--all"}, {"drain", "east-1"}, {"audit"}} {
		question = append([]string{"podfit"}, question...)
		require.Equal(t, sh.kubectl(append(question, "--as=operator")...), sh.kubectl(append(question, "-f", dump)...))
	}
	require.Contains(t, sh.kubectl("__complete", "podfit", "drain", "ea"), "east-1\n")
	require.NotContains(t, sh.kubectl("podfit", "--version"), "unreleased")

	log, err := os.ReadFile(audit)
	require.NoError(t, err)
	verbs := map[string]bool{}
	for line := range strings.Lines(string(log)) {
		var event struct {
			Verb, UserAgent string
			ResponseStatus  struct{ Code int }
		}
		if json.Unmarshal([]byte(line), &event) == nil && strings.HasPrefix(event.UserAgent, "kubectl-podfit/") {
			verbs[event.Verb] = true
			require.NotEqual(t, 403, event.ResponseStatus.Code, line)
		}
	}
	require.Equal(t, map[string]bool{"get": true, "list": true}, verbs)
}
