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
	"k8s.io/client-go/tools/cache"

	"github.com/podfit/podfit/fit"
)

func TestRunWatchesEveryKindThatTheClusterTakes(t *testing.T) {
	client := fake.NewClientset(newNode(t, "a", "", ""), storedPod(t, "web", "nodeSelector: {disk: ssd}"))
	var out output
	background(t, func() error { return new(controller).run(t.Context(), client, poll, &out) })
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
	require.ErrorIs(t, new(controller).run(t.Context(), client, poll, io.Discard), refusal)
}

func TestRunStopsCleanlyBeforeItHasSynced(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, new(controller).run(ctx, fake.NewClientset(), poll, io.Discard))
}

func TestDeleteOpensTombstones(t *testing.T) {
	var c controller
	a, b := newNode(t, "a", "", ""), newNode(t, "b", "", "")
	c.set(a)
	c.set(b)
	c.delete(cache.DeletedFinalStateUnknown{Key: "empty"})
	require.Equal(t, []string{"a", "b"}, c.cluster.Nodes())
	c.delete(cache.DeletedFinalStateUnknown{Key: "a", Obj: a})
	require.Equal(t, []string{"b"}, c.cluster.Nodes())
	c.delete(b)
	require.Empty(t, c.cluster.Nodes())
}
