package fit_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
)

func TestSituationsOfClustersInUse(t *testing.T) {
	for file, want := range map[string]struct{ pod, message, found string }{
		"max-volume-count":     {"shard-4", "0/2 nodes are available: 2 node(s) exceed max volume count.", "2 attached, of a limit of 2"},
		"allowed-topologies":   {"queue-0", "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind.", zoneKey + "=a"},
		"nominated-holds-room": {"small-1", "0/1 nodes are available: 1 Insufficient cpu.", "default/urgent-1"},
	} {
		t.Run(file, func(t *testing.T) {
			cluster, asked := load(t), (*corev1.Pod)(nil)
			require.NoError(t, manifest.Reader{}.ReadPaths([]string{filepath.Join("testdata", "situations", file+".yaml")}, func(o runtime.Object) error {
				if p, ok := o.(*corev1.Pod); ok && p.Name == want.pod {
					asked = p
				}
				return cluster.Set(o)
			}))
			e := explain(t, cluster, asked)
			require.Equal(t, want.message, e.Message())
			require.Contains(t, e.Groups()[0].Failures[0].Found, want.found)
			require.Zero(t, e.Unchecked()&^fit.VolumeLimits) // one file has no CSINode
		})
	}
}

func TestPlaceCopiesTheZoneAndRegion(t *testing.T) {
	nodes := []runtime.Object{node("a", zoneKey, "z1", corev1.LabelTopologyRegion, "r"), node("bare")}
	p := compile(t, pod("p", labelled("app", "web", zoneKey, "old")))
	for _, c := range []struct {
		release, node string
		want          map[string]string
	}{
		{"1.37", "a", pairs("app", "web", zoneKey, "z1", corev1.LabelTopologyRegion, "r")},
		{"1.37", "bare", pairs("app", "web", zoneKey, "old")},
		{"1.34", "a", pairs("app", "web", zoneKey, "old")},
	} {
		sim := loadWith(t, []fit.Option{fit.WithRelease(c.release)}, nodes...).Simulate()
		require.NoError(t, sim.Place(p, c.node))
		placed, _ := sim.Pod("default", "p")
		require.Equal(t, c.want, placed.Labels)
		require.Equal(t, c.want[zoneKey] == "z1", check(t, sim, pod("q", joins(podTerm(hostKey, zoneKey, "z1"))), c.node).Fits())
	}
}

func TestAResourceThatDevicesProvideIsUnchecked(t *testing.T) {
	const gpu, implicit = "example.com/gpu", resourcev1.ResourceDeviceClassPrefix + "gpus"
	class := &resourcev1.DeviceClass{ObjectMeta: stored("", "gpus"), Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new(gpu)}}
	other := &resourcev1.DeviceClass{ObjectMeta: stored("", "other")}
	plain, plugin := node("plain"), with(node("plugin"), offering(gpu, "1"))
	for name, c := range map[string]struct {
		resource string
		objects  []runtime.Object
		want     fit.Verdict
	}{
		"by its name":                {gpu, []runtime.Object{plain, class}, fit.Verdict{Unchecked: fit.ResourceClaims}},
		"by the class's name":        {implicit, []runtime.Object{plain, class}, fit.Verdict{Unchecked: fit.ResourceClaims}},
		"with no class supplied":     {implicit, []runtime.Object{plain}, fit.Verdict{Unchecked: fit.ResourceClaims}},
		"with no such class":         {implicit, []runtime.Object{plain, other}, fit.Verdict{Failed: fit.Resources}},
		"with no class for it":       {gpu, []runtime.Object{plain, other}, fit.Verdict{Failed: fit.Resources}},
		"where every node offers it": {gpu, []runtime.Object{plugin, class}, fit.Verdict{Failed: fit.Resources}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, c.objects...)
			p := pod("p", requests(c.resource, "2"))
			require.Equal(t, c.want, check(t, cluster, p, cluster.Nodes()[0]))
			requireQueriesAgree(t, cluster, compile(t, p), new(fit.Result))
		})
	}

	// Evictions for its other requests must not stumble over it.
	full := load(t, class, with(node("full"), offering("cpu", "1")), pod("low", on("full"), requests("cpu", "1")))
	got, err := full.Preempt(compile(t, pod("p", requests("cpu", "1", gpu, "1"), func(p *corev1.Pod) { p.Spec.Priority = new(int32(1)) })))
	require.NoError(t, err)
	require.Equal(t, "full", got.Node)
	require.Equal(t, fit.ResourceClaims, got.Unchecked)
}
