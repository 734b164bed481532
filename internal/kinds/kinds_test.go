package kinds_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kinds"
)

func TestKindsKnowTheirTypesAndResources(t *testing.T) {
	for _, k := range kinds.All {
		require.Same(t, k, kinds.Of(k.New()))
		guess, _ := meta.UnsafeGuessKindToResource(k.GroupVersionKind)
		require.Equal(t, guess.Resource, k.Resource)
	}
	require.Nil(t, kinds.Of(new(corev1.Secret)))
	require.Nil(t, kinds.Of(nil))
	require.Equal(t, "apps/v1", kinds.Define[corev1.Secret]("apps/v1", "", "").APIVersion())
}

func TestTrimKeepsRulesAndDropsSecrets(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
kind: Pod
metadata:
  name: p
  annotations: {token: SECRET, a/b: SECRET, volume.kubernetes.io/a: b}
  managedFields: [{manager: SECRET}]
spec:
  nodeSelector: {a: b}
  serviceAccountName: SECRET
  containers:
  - {name: c, args: [SECRET], env: [{name: A, value: SECRET}], ports: [{name: SECRET, containerPort: 1, hostPort: 2}]}
  volumes:
  - {name: a, secret: {secretName: SECRET}}
  - {name: b, csi: {driver: d, volumeAttributes: {a: SECRET}}}
  - {name: c, emptyDir: {medium: Memory}}
  - {name: d, ephemeral: {volumeClaimTemplate: {metadata: {annotations: {a: SECRET}}, spec: {volumeName: v}}}}
status: {phase: Running, podIP: SECRET}`), &pod))
	kinds.Of(&pod).Trim(&pod)
	got, err := json.Marshal(pod)
	require.NoError(t, err)
	require.JSONEq(t, `{
		"kind": "Pod",
		"metadata": {"name": "p", "annotations": {"volume.kubernetes.io/a": "b"}},
		"spec": {
			"nodeSelector": {"a": "b"},
			"containers": [{"name": "c", "resources": {}, "ports": [{"containerPort": 1, "hostPort": 2}]}],
			"volumes": [
				{"name": "a", "secret": {}},
				{"name": "b", "csi": {"driver": "d"}},
				{"name": "c", "emptyDir": {"medium": "Memory"}},
				{"name": "d", "ephemeral": {"volumeClaimTemplate": {"metadata": {}, "spec": {"volumeName": "v", "resources": {}}}}}
			]
		},
		"status": {"phase": "Running"}
	}`, string(got))
}
