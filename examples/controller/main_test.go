package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Making a client connects to nothing.
func TestNewClientFollowsTheKubeconfigRules(t *testing.T) {
	kubeconfig := func(current string) string {
		return writeFile(t, `
current-context: `+current+`
contexts: [{name: one, context: {cluster: one}}, {name: two, context: {cluster: two}}]
clusters: [{name: one, cluster: {server: "http://127.0.0.1/one"}}, {name: two, cluster: {server: "http://127.0.0.1/two"}}]`)
	}
	server := func(file, contextName string) string {
		client, err := newClient(file, contextName)
		require.NoError(t, err)
		return client.CoreV1().RESTClient().Get().URL().Path
	}
	t.Setenv("KUBECONFIG", kubeconfig("one"))
	require.Equal(t, "/one/api/v1", server("", ""))
	require.Equal(t, "/two/api/v1", server("", "two"))
	require.Equal(t, "/two/api/v1", server(kubeconfig("two"), ""))
	_, err := newClient("", "three")
	require.ErrorContains(t, err, `"three"`)
}

func TestRunRefusesBadArguments(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, args := range map[string][]string{
		`unexpected argument "pods"`: {"pods"},
		"-interval is 0s":            {"-interval=0"},
		missing:                      nil,
	} {
		require.ErrorContains(t, run(t.Context(), append([]string{"-kubeconfig", missing}, args...), io.Discard), want)
	}
}
