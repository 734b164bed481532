package fit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/gen"
)

func readBack(t require.TestingT, sim *fit.Simulation, namespace, name string) *corev1.Pod {
	pod, ok := sim.Pod(namespace, name)
	require.True(t, ok, name)
	return pod
}

func compileIn(t require.TestingT, sim *fit.Simulation, pod *corev1.Pod) *fit.Pod {
	p, err := sim.Compile(pod)
	require.NoError(t, err)
	return p
}

// If a rule comes to read a field that is trimmed off, this fails.
func TestAPodThatIsReadBackStandsForTheOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects := gen.Cluster().Draw(t, "cluster")
		sim, probe := load(t, objects...).Simulate(), compile(t, gen.Pod().Draw(t, "probe"))
		nodes := sim.Nodes()
		if len(nodes) == 0 {
			return
		}
		original := gen.Pod().Draw(t, "pod")
		original.Spec.NodeName, original.Status.NominatedNodeName = rapid.SampledFrom(nodes).Draw(t, "node"), ""
		set(t, sim, original)
		if !sim.Has(original) {
			return // finished
		}
		want := observe(t, sim, compile(t, original), probe)

		kept := readBack(t, sim, original.Namespace, original.Name)
		require.Equal(t, want, observe(t, sim, compile(t, kept), probe))
		set(t, sim, kept)
		require.Equal(t, want, observe(t, sim, compile(t, original), probe))
		require.Equal(t, kept, readBack(t, sim, original.Namespace, original.Name))
	})
}

func TestWhatIsKeptOfAPod(t *testing.T) {
	priority, controls, started := int32(7), true, metav1.NewTime(time.Unix(1700000000, 0))
	kept := pod("p", on("a"), labelled("app", "web"), requests("cpu", "2"), requiresNode(nameTerm("In", "a")), withUID("0f8fad5b-d9cb-469f-a165-70867728950e"))
	kept.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "d", UID: "u", Controller: &controls}}
	kept.Annotations, kept.Spec.Priority = map[string]string{"karpenter.sh/do-not-disrupt": "true"}, &priority
	kept.Spec.Volumes = []corev1.Volume{{}, {Name: "tmp", EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	kept.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &started, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}

	whole, secret := kept.DeepCopy(), corev1.Volume{Name: "token", Secret: &corev1.SecretVolumeSource{SecretName: "s"}}
	whole.Annotations["note"], whole.Spec.Containers[0].Env = "x", []corev1.EnvVar{{Name: "PASSWORD", Value: "x"}}
	whole.Spec.Volumes = []corev1.Volume{secret, kept.Spec.Volumes[1], secret}

	sim := load(t, whole).Simulate()
	require.Equal(t, encode(t, kept), encode(t, readBack(t, sim, "default", "p")))
	_, ok := sim.Pod("default", "q")
	require.False(t, ok)

	for _, uid := range []types.UID{"0F8FAD5B-D9CB-469F-A165-70867728950E", "0f8fad5b+d9cb-469f-a165-70867728950e", "zf8fad5b-d9cb-469f-a165-70867728950e", "0f8fad5b", "00000000-0000-0000-0000-000000000000", kept.UID + "0"} {
		kept.UID, kept.OwnerReferences[0].UID = uid, uid
		set(t, sim, kept)
		require.Equal(t, encode(t, kept), encode(t, readBack(t, sim, "default", "p")))
	}
}

func TestReplicasShareTheirSpec(t *testing.T) {
	const replicas = 5000
	grown := heapMeter()
	c := load(t)
	for i := range replicas {
		node := fmt.Sprint("n", i%50)
		p := pod(fmt.Sprint("p", i), on(node), requests("cpu", "1"), requiresNode(nameTerm("In", node)), func(p *corev1.Pod) {
			p.Spec.Containers[0].Image = fmt.Sprintf("%01000d", 0)
			p.Spec.Volumes = []corev1.Volume{{Name: fmt.Sprint("token-", i), Projected: &corev1.ProjectedVolumeSource{}}}
		})
		set(t, c, p)
	}
	require.Less(t, grown()/replicas, 300, "bytes a pod")
	require.Len(t, c.Pods("n7"), replicas/50)
}

// The API writes the quantity 1000E as "1".
func TestAPodThatLooksLikeAReplicaIsStillChecked(t *testing.T) {
	c := load(t, pod("p", on("a"), requests("memory", "1")))
	require.ErrorContains(t, c.Set(pod("q", on("a"), requests("memory", "1000E"))), "beyond the range")
}

func TestAManifestIsNotAdmittedTwice(t *testing.T) {
	manifest := pod("p", unstored, on("a"), labelled("app", "web", "hash", "1"), spreads("zone", "app", "web"))
	manifest.Spec.TopologySpreadConstraints[0].MatchLabelKeys = []string{"hash"}
	sim := load(t, node("a", "zone", "1"), node("b", "zone", "2"), manifest).Simulate()
	kept := readBack(t, sim, "default", "p")
	require.Equal(t, []string{"a", "b"}, feasible(t, sim, kept), "it is not pinned either")
	set(t, sim, kept)
	remove(t, sim, pod("p", withUID("any")))
	require.False(t, sim.Has(kept), "the stand-in UID is not stored")
}

func TestAPodPlacedWithoutItsSpecNeverLooksHollow(t *testing.T) {
	sim := load(t, with(node("big"), offering("cpu", "4")), with(node("small"), offering("cpu", "1"))).Simulate()
	require.NoError(t, sim.Place(compile(t, pod("p", unstored, requests("cpu", "4"), mounts(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))), "big"))
	hollow := readBack(t, sim, "default", "p")
	require.NotNil(t, hollow.Spec.Volumes[0].EmptyDir)

	verdict, err := sim.Check(compileIn(t, sim, hollow), "small")
	require.NoError(t, err)
	require.Equal(t, fit.Resources, verdict.Failed)

	hollow.Labels = pairs("moved", "no")
	set(t, sim, hollow)
	require.Equal(t, hollow.Labels, readBack(t, sim, "default", "p").Labels)
	require.Equal(t, []string{"small"}, feasible(t, sim, pod("q", requests("cpu", "1"))), "Set kept its requests")

	const fault = `Pod "default/p": it was placed from fit.Compile`
	_, err = fit.Compile(hollow)
	require.ErrorContains(t, err, fault)
	require.ErrorContains(t, sim.Set(with(hollow.DeepCopy(), selectsNode("a", "b"))), fault)
	remove(t, sim, hollow)
	_, err = sim.Compile(hollow)
	require.ErrorContains(t, err, fault)

	require.NoError(t, sim.Place(compileIn(t, sim, pod("p", unstored, requests("cpu", "4"))), "big"))
	require.Equal(t, "4", readBack(t, sim, "default", "p").Spec.Containers[0].Resources.Requests.Cpu().String())
}

func TestUsage(t *testing.T) {
	n := node("a")
	n.Status.Allocatable = amounts("cpu", "2", "memory", "1Gi", "pods", "10")
	c := load(t, n, pod("p", on("a"), requests("cpu", "1500m", "memory", "2Gi")), pod("q", on("a"), requests("example.com/gpu", "1")))
	usage, err := c.Usage("a")
	require.NoError(t, err)
	require.JSONEq(t, `{
		"allocatable": {"cpu": "2", "memory": "1Gi", "pods": "10", "example.com/gpu": "0"},
		"requested": {"cpu": "1500m", "memory": "2Gi", "pods": "2", "example.com/gpu": "1"},
		"free": {"cpu": "500m", "memory": "0", "pods": "8", "example.com/gpu": "0"}
	}`, encode(t, usage))
	_, err = c.Usage("b")
	require.ErrorIs(t, err, fit.ErrUnknownNode)
}
