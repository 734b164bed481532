package admission

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/testing/gen"
)

// placement keeps the parts of a pod that placement reads.
func placement(pod *corev1.Pod) *corev1.Pod {
	containers := func(list []corev1.Container) (out []corev1.Container) {
		for _, c := range list {
			ports := slices.DeleteFunc(slices.Clone(c.Ports), func(p corev1.ContainerPort) bool { return p.HostPort == 0 })
			out = append(out, corev1.Container{Name: c.Name, Resources: c.Resources, Ports: ports, RestartPolicy: c.RestartPolicy})
		}
		return out
	}
	s := &pod.Spec
	out := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: containers(s.Containers), InitContainers: containers(s.InitContainers), Resources: s.Resources, Overhead: s.Overhead,
		NodeName: s.NodeName, NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations,
		TopologySpreadConstraints: s.TopologySpreadConstraints, SchedulerName: s.SchedulerName, SchedulingGates: s.SchedulingGates,
	}}
	out.Namespace, out.Name, out.Labels = pod.Namespace, pod.Name, pod.Labels
	out.Status = pod.Status
	out.Status.QOSClass = ""
	out.Status.Conditions = slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool {
		return c.Reason == corev1.PodReasonSchedulingGated
	})
	return out
}

func requireSame(t require.TestingT, want, got any, what string) {
	if !equality.Semantic.DeepEqual(want, got) {
		require.Fail(t, what, cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}

// section is the first two steps of a path, such as spec.affinity.
func section(path string) string {
	steps := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })
	return steps[0] + "." + steps[1]
}

// requireSameVerdict returns the section that admit objects to, or "".
func requireSameVerdict(t require.TestingT, faults field.ErrorList, err error) string {
	if len(faults) == 0 {
		require.NoError(t, err)
		return ""
	}
	var fault *field.Error
	require.ErrorAs(t, err, &fault, "the server says %v", faults)
	named := slices.ContainsFunc(faults, func(f *field.Error) bool {
		return section(serverPaths.Replace(f.Field)) == section(fault.Field)
	})
	require.True(t, named, "admit says %v, the server says %v", err, faults)
	return section(fault.Field)
}

// The server gives these faults a path that does not exist.
var serverPaths = strings.NewReplacer("spec.resources.containers", "spec.containers", "metadata.taints", "spec.taints")

func comparePod(t require.TestingT, manifest *corev1.Pod) string {
	before := manifest.DeepCopy()
	got, err := admit.Pod(manifest)
	require.Equal(t, before, manifest, "the manifest was modified")
	want, faults := createPod(t, manifest)
	verdict := requireSameVerdict(t, faults, err)
	if err == nil {
		requireSame(t, placement(want), placement(got), "defaults differ")
	}
	return verdict
}

func compareNode(t require.TestingT, manifest *corev1.Node) string {
	before := manifest.DeepCopy()
	got, err := admit.Node(manifest)
	require.Equal(t, before, manifest, "the manifest was modified")
	want, faults := createNode(t, manifest)
	verdict := requireSameVerdict(t, faults, err)
	if err == nil {
		requireSame(t, want, got, "defaults differ")
	}
	return verdict
}

// requireVariety compares n seeded examples, among which acceptance must be
// common and each of the sections must be refused.
func requireVariety[T any](t *testing.T, n int, draw func(*rapid.T) T, compare func(require.TestingT, T) string, sections string) {
	verdicts, examples := map[string]int{}, rapid.Custom(draw)
	for seed := range n {
		verdicts[compare(t, examples.Example(seed))]++
	}
	t.Log(verdicts)
	require.Greater(t, verdicts[""], n/5)
	for name := range strings.FieldsSeq(sections) {
		require.Positive(t, verdicts[name], name)
	}
}

func TestPodsAgreeWithTheServer(t *testing.T) {
	allowComparisons(t)
	requireVariety(t, 10000, manifestPod, comparePod, `metadata.namespace metadata.labels spec.nodeName spec.nodeSelector
		spec.schedulingGates spec.tolerations spec.affinity spec.topologySpreadConstraints spec.containers spec.initContainers
		spec.overhead spec.resources`)
}

func TestNodesAgreeWithTheServer(t *testing.T) {
	requireVariety(t, 2000, manifestNode, compareNode, "metadata.labels spec.taints status.capacity status.allocatable")
}

func FuzzPod(f *testing.F) {
	allowComparisons(f)
	gen.Fuzz(f, func(t *rapid.T) { comparePod(t, manifestPod(t)) })
}

func FuzzNode(f *testing.F) {
	gen.Fuzz(f, func(t *rapid.T) { compareNode(t, manifestNode(t)) })
}

func TestNamespacesAgreeWithTheServer(t *testing.T) {
	for _, name := range []string{"", "prod"} {
		for _, labels := range []map[string]string{nil, {"a": "b"}, {corev1.LabelMetadataName: "prod"}, {corev1.LabelMetadataName: "other"}} {
			manifest := &corev1.Namespace{Name: name, Labels: labels}
			var want core.Namespace
			decode(t, manifest, &want)
			require.Equal(t, want.Labels, admit.Namespace(manifest).Labels)
		}
	}
}
