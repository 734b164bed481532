package admit_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/admit"
)

func parse[T any](tb testing.TB, text string) *T {
	tb.Helper()
	object := new(T)
	require.NoError(tb, yaml.UnmarshalStrict([]byte(text), object))
	return object
}

// admitPod also requires that the manifest is left as it was.
func admitPod(t *testing.T, text string) (*corev1.Pod, error) {
	t.Helper()
	manifest := parse[corev1.Pod](t, text)
	pod, err := admit.Pod(manifest)
	require.Equal(t, parse[corev1.Pod](t, text), manifest)
	return pod, err
}

const (
	notReady    = "{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}"
	unreachable = "{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}"
	hard        = "requiredDuringSchedulingIgnoredDuringExecution"
	soft        = "preferredDuringSchedulingIgnoredDuringExecution"
)

func TestEmptyPod(t *testing.T) {
	pod, err := admitPod(t, "status: {phase: Failed, nominatedNodeName: n1}")
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(parse[corev1.Pod](t, `
metadata: {namespace: default}
spec: {schedulerName: default-scheduler, tolerations: [`+notReady+`, `+unreachable+`]}
status: {phase: Pending}`), pod))
}

func TestDefaultTolerations(t *testing.T) {
	for given, added := range map[string]string{
		"{key: a}":                               notReady + "," + unreachable,
		"{operator: Exists, effect: NoSchedule}": notReady + "," + unreachable,
		"{operator: Exists}":                     "",
		"{key: node.kubernetes.io/not-ready, value: never}":        unreachable,
		"{key: node.kubernetes.io/unreachable, effect: NoExecute}": notReady,
	} {
		pod, err := admitPod(t, "spec: {tolerations: ["+given+"]}")
		require.NoError(t, err)
		assert.Equal(t, *parse[[]corev1.Toleration](t, "["+given+","+added+"]"), pod.Spec.Tolerations, given)
	}
}

func TestSpecDefaults(t *testing.T) {
	for name, c := range map[string]struct{ given, want string }{
		"requests from limits": {
			"containers: [{}, {resources: {requests: {cpu: 0}, limits: {cpu: 1, a.io/gpu: 2}}}], initContainers: [{resources: {limits: {memory: 1Gi}}}]",
			`containers: [{}, {resources: {requests: {cpu: 0, a.io/gpu: 2}, limits: {cpu: 1, a.io/gpu: 2}}}],
			initContainers: [{resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}}]`,
		},
		"rounding before comparing": {
			"containers: [{resources: {requests: {cpu: 900u}, limits: {cpu: 100u}}}], overhead: {cpu: 1001u}",
			"containers: [{resources: {requests: {cpu: 1m}, limits: {cpu: 1m}}}], overhead: {cpu: 2m}",
		},
		"host network": {
			"hostNetwork: true, containers: [{ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]",
			"hostNetwork: true, containers: [{ports: [{containerPort: 53, hostPort: 53, protocol: TCP}, {containerPort: 53, hostPort: 53, protocol: UDP}]}]",
		},
		"pod requests from containers, then from limits": {
			"resources: {limits: {cpu: 4, memory: 1Gi}}, containers: [{resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 2}}}]",
			"resources: {limits: {cpu: 4, memory: 1Gi}, requests: {cpu: 3, memory: 1Gi}}, containers: [{resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 2}}}]",
		},
		"pod limits from containers": {
			"resources: {requests: {cpu: 2}}, containers: [{resources: {limits: {cpu: 1, hugepages-2Mi: 4Mi}}}]",
			`resources: {requests: {cpu: 2, hugepages-2Mi: 4Mi}, limits: {cpu: 2, hugepages-2Mi: 4Mi}},
			containers: [{resources: {requests: {cpu: 1, hugepages-2Mi: 4Mi}, limits: {cpu: 1, hugepages-2Mi: 4Mi}}}]`,
		},
		"no pod limit unless every container has one": {
			"resources: {requests: {memory: 1Gi}}, containers: [{resources: {limits: {cpu: 1}}}, {}]",
			"resources: {requests: {cpu: 1, memory: 1Gi}}, containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 1}}}, {}]",
		},
		"spread keys": {
			"topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [absent, app], labelSelector: {}}]",
			`topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [absent, app],
			labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}]`,
		},
		"affinity keys": {
			`affinity: {podAffinity: {` + hard + `: [{topologyKey: z, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [app]}]},
			podAntiAffinity: {` + soft + `: [{weight: 1, podAffinityTerm: {topologyKey: z, labelSelector: {}, mismatchLabelKeys: [app]}}]}}`,
			`affinity: {podAffinity: {` + hard + `: [{topologyKey: z, matchLabelKeys: [app],
			labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: app, operator: In, values: [web]}]}}]},
			podAntiAffinity: {` + soft + `: [{weight: 1, podAffinityTerm: {topologyKey: z, mismatchLabelKeys: [app],
			labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}}]}}`,
		},
	} {
		t.Run(name, func(t *testing.T) { requireSpec(t, c.given, c.want) })
	}
}

func requireSpec(t *testing.T, given, want string) {
	t.Helper()
	pod, err := admitPod(t, "{metadata: {labels: {app: web}}, spec: {"+given+"}}")
	require.NoError(t, err)
	pod.Spec.Tolerations, pod.Spec.SchedulerName = nil, ""
	assert.Empty(t, cmp.Diff(parse[corev1.PodSpec](t, "{"+want+"}"), &pod.Spec))
}

func TestAcceptedAsItIs(t *testing.T) {
	for _, spec := range []string{
		"containers: [{resources: {requests: {a.io/gpu: 1, kubernetes.io/x: 500m}}}]",
		"containers: [{ports: [{containerPort: 80}, {containerPort: 80}]}]",
		"containers: [{ports: [{hostPort: 80, protocol: TCP}]}], initContainers: [{restartPolicy: Always, ports: [{hostPort: 80, protocol: TCP}]}]",
		"resources: {}, containers: [{resources: {requests: {cpu: 1}}}]",
		"nodeName: ip-10-0-0-1.eu-west-1.compute.internal",
		"schedulingGates: [{name: a}, {name: b}]",
		"affinity: {nodeAffinity: {" + hard + ": {nodeSelectorTerms: [{}, {matchExpressions: [{key: a, operator: Gt, values: [x]}]}]}}}",
		"affinity: {nodeAffinity: {" + soft + ": [{weight: 100, preference: {matchExpressions: [{key: a, operator: In, values: [a b]}]}}]}}",
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: a b, whenUnsatisfiable: DoNotSchedule, minDomains: 1, nodeTaintsPolicy: Honor}]",
	} {
		requireSpec(t, spec, spec)
	}
	_, err := admitPod(t, "spec: {tolerations: [{key: a, operator: Lt, value: '-5'}]}")
	assert.NoError(t, err)
}

const usualPod = `
metadata: {name: web-0, namespace: shop, labels: {app.kubernetes.io/name: web, tier: front, pod-template-hash: 5d9c7b6f4}}
spec:
  nodeSelector: {kubernetes.io/os: linux}
  containers:
  - name: web
    ports: [{containerPort: 8080}]
    resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 512Mi}}
  affinity:
    podAntiAffinity:
      ` + hard + `:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: web}}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {tier: front}}}
`

func TestUnchangedPartsAreShared(t *testing.T) {
	manifest := parse[corev1.Pod](t, usualPod)
	var pod *corev1.Pod
	var err error
	assert.InDelta(t, 1, testing.AllocsPerRun(10, func() { pod, err = admit.Pod(manifest) }), 0)
	require.NoError(t, err)
	assert.Same(t, manifest.Spec.Affinity, pod.Spec.Affinity)
	assert.Same(t, &manifest.Spec.Containers[0], &pod.Spec.Containers[0])
	assert.Same(t, &manifest.Spec.TopologySpreadConstraints[0], &pod.Spec.TopologySpreadConstraints[0])
}

func TestSpareCapacityIsNotWrittenTo(t *testing.T) {
	manifest := parse[corev1.Pod](t, usualPod)
	tolerations, expressions := []corev1.Toleration{{Key: "a"}, {}, {}}, make([]metav1.LabelSelectorRequirement, 1)
	constraint := &manifest.Spec.TopologySpreadConstraints[0]
	constraint.MatchLabelKeys = []string{"pod-template-hash"}
	manifest.Spec.Tolerations, constraint.LabelSelector.MatchExpressions = tolerations[:1], expressions[:0]

	pod, err := admit.Pod(manifest)
	require.NoError(t, err)
	assert.Len(t, pod.Spec.Tolerations, 3)
	assert.Len(t, pod.Spec.TopologySpreadConstraints[0].LabelSelector.MatchExpressions, 1)
	assert.Zero(t, tolerations[1])
	assert.Zero(t, expressions[0])
}

func TestNodeDefaults(t *testing.T) {
	for given, want := range map[string]string{
		"{}":                                    "{}",
		"{capacity: {cpu: 1500u}}":              "{capacity: {cpu: 2m}, allocatable: {cpu: 2m}}",
		"{capacity: {cpu: 2}, allocatable: {}}": "{capacity: {cpu: 2}, allocatable: {}}",
		"{allocatable: {cpu: 1u, pods: 110}}":   "{allocatable: {cpu: 1m, pods: 110}}",
	} {
		manifest := parse[corev1.Node](t, "status: "+given)
		node, err := admit.Node(manifest)
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(parse[corev1.Node](t, "status: "+want), node), given)
		assert.Equal(t, parse[corev1.Node](t, "status: "+given), manifest)
	}
}

func TestNamespace(t *testing.T) {
	for given, want := range map[string]map[string]string{
		"{}":        nil,
		"{name: a}": {corev1.LabelMetadataName: "a"},
		"{name: a, labels: {kubernetes.io/metadata.name: b, c: d}}": {corev1.LabelMetadataName: "a", "c": "d"},
	} {
		manifest := parse[corev1.Namespace](t, "metadata: "+given)
		assert.Equal(t, want, admit.Namespace(manifest).Labels)
		assert.Equal(t, parse[corev1.Namespace](t, "metadata: "+given), manifest)
	}
}

func BenchmarkPod(b *testing.B) {
	rules := parse[corev1.Pod](b, usualPod)
	plain := &corev1.Pod{ObjectMeta: rules.ObjectMeta, Spec: corev1.PodSpec{Containers: rules.Spec.Containers}}
	for name, manifest := range map[string]*corev1.Pod{"plain": plain, "rules": rules} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := admit.Pod(manifest); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
