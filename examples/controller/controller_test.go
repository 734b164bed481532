package main

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podfit/podfit/fit"
)

func TestRunWatchesEveryKindThatTheClusterTakes(t *testing.T) {
	client := fake.NewClientset(newNode(t, "a", "", ""), storedPod(t, "web", "nodeSelector: {disk: ssd}"))
	var out output
	background(t, func() error { return control(t.Context(), new(fit.Cluster), client, poll, &out) })
	out.await(t, "default/web fits 0 of 1 node")

	want, listed := map[string]bool{}, map[string]bool{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, err := scheme.Scheme.New(kind)
		require.NoError(t, err)
		if !errors.Is(new(fit.Cluster).Set(object), fit.ErrUnsupportedKind) {
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			want[resource.String()] = true
		}
	}
	for _, action := range client.Actions() {
		require.Contains(t, []string{"list", "watch"}, action.GetVerb())
		listed[action.GetResource().String()] = true
	}
	require.Equal(t, want, listed)
}

func TestRunFailsIfItCannotList(t *testing.T) {
	client, refusal := fake.NewClientset(), errors.New("forbidden")
	client.PrependReactor("list", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, refusal })
	require.ErrorIs(t, control(t.Context(), new(fit.Cluster), client, poll, io.Discard), refusal)
}

func TestRunStopsCleanlyBeforeItHasSynced(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, control(ctx, new(fit.Cluster), fake.NewClientset(), poll, io.Discard))
}
