package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
)

func TestAFakeClientsPodsAreStored(t *testing.T) {
	running := pod("p", unstored, on("a"))
	c := loadWith(t, []fit.Option{fit.WithOrigin(fit.Stored)}, node("a"), node("b"), running)
	nodesOf := func(p *fit.Pod, err error) []string {
		require.NoError(t, err)
		var r fit.Result
		require.NoError(t, c.Filter(p, &r))
		return names(&r)
	}
	require.Equal(t, []string{"a", "b"}, nodesOf(c.Compile(running)))
	require.Equal(t, []string{"a", "b"}, nodesOf(c.Simulate().Compile(running)))
	require.Equal(t, []string{"a", "b"}, nodesOf(fit.CompileAs(running, fit.Stored)))
	require.Equal(t, []string{"a"}, nodesOf(c.CompileAs(running, fit.ByUID)))
	require.Equal(t, []string{"a"}, nodesOf(fit.Compile(running)))

	bare := &corev1.Node{Name: "c", Status: corev1.NodeStatus{Capacity: amounts("pods", "9")}}
	set(t, c, bare)
	require.Equal(t, []string{"a", "b"}, nodesOf(c.Compile(running)), "a stored node's capacity is not allocatable")
}

func TestBothWebhooksGetOneAnswer(t *testing.T) {
	mutating := pod("p", unstored, labelled("app", "web", "hash", "2"), spreads("zone", "app", "web"), avoids(podTerm("zone", "app", "web")),
		mounts(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}))
	mutating.Spec.TopologySpreadConstraints[0].MatchLabelKeys = []string{"hash"}
	mutating.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].MismatchLabelKeys = []string{"hash"}

	// Between the two, the API server gives the pod its UID and merges the keys.
	validating := with(mutating.DeepCopy(), withUID("new"))
	validating.Spec.TopologySpreadConstraints[0].LabelSelector.MatchExpressions = expression("hash", "In", "2").MatchExpressions
	validating.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchExpressions = expression("hash", "NotIn", "2").MatchExpressions
	before := validating.DeepCopy()

	sim := loadWith(t, []fit.Option{fit.WithOrigin(fit.Manifest)},
		node("a", "zone", "1"), node("b", "zone", "2"), pod("old", on("a"), labelled("app", "web", "hash", "1"))).Simulate()
	want := observe(t, sim, compileIn(t, sim, mutating))
	require.Equal(t, want, observe(t, sim, compileIn(t, sim, validating)))
	require.NotEqual(t, want, observe(t, sim, compile(t, validating)), "by its UID, its claim is missing")
	require.Equal(t, before, validating)
}

func TestUnknownOrigins(t *testing.T) {
	_, err := fit.NewCluster(fit.WithOrigin(3))
	require.EqualError(t, err, "WithOrigin: unknown origin 3")
	_, err = fit.CompileAs(pod("p"), 3)
	require.EqualError(t, err, `Pod "default/p": unknown origin 3`)
}
