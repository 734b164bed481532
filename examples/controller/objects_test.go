package main

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// Waits end as soon as their condition holds, so patience only bounds a failure.
const patience, poll = 2 * time.Minute, 20 * time.Millisecond

func decode[T any](t *testing.T, manifest string) *T {
	t.Helper()
	object := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), object), manifest)
	return object
}

// newNode takes labels and a spec as the insides of YAML flow mappings.
func newNode(t *testing.T, name, labels, spec string) *corev1.Node {
	t.Helper()
	return decode[corev1.Node](t, `{
		metadata: {name: `+name+`, labels: {host: `+name+`, `+labels+`}}, spec: {`+spec+`},
		status: {capacity: {cpu: 4, memory: 8Gi, pods: 200}, allocatable: {cpu: 4, memory: 8Gi, pods: 200}}}`)
}

// newPod is like newNode, and adds a container if the spec has none.
func newPod(t *testing.T, name, labels, spec string) *corev1.Pod {
	t.Helper()
	pod := decode[corev1.Pod](t, `{metadata: {namespace: default, name: `+name+`, labels: {`+labels+`}}, spec: {`+spec+`}}`)
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "app"}}
	}
	return pod
}

// storedPod is a pod as the API server would return it.
func storedPod(t *testing.T, name, spec string) *corev1.Pod {
	t.Helper()
	pod := newPod(t, name, "", spec)
	pod.UID, pod.Status.Phase = types.UID(name), corev1.PodPending
	return pod
}

// output is a buffer that a test may read while the controller writes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(o.String(), text) }, patience, poll, "no %q in:\n%s", text, o)
}

// background runs a controller until the test's context ends, and requires it
// to stop cleanly then.
func background(t *testing.T, run func() error) {
	done := make(chan error, 1)
	go func() { done <- run() }()
	t.Cleanup(func() { require.NoError(t, <-done) })
}
