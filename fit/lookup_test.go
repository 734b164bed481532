package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
)

func TestHasAndSelect(t *testing.T) {
	var cluster fit.Cluster
	bound := func(namespace, name, app string) *corev1.Pod {
		pod := &corev1.Pod{Namespace: namespace, Name: name, Labels: map[string]string{"app": app}}
		pod.Spec.NodeName = "n"
		require.False(t, cluster.Has(pod))
		require.NoError(t, cluster.Set(pod))
		require.True(t, cluster.Has(pod))
		return pod
	}
	b, a, _, _ := bound("shop", "b", "web"), bound("shop", "a", "web"), bound("shop", "c", "db"), bound("lab", "d", "web")
	node := &corev1.Node{Name: "n"}
	require.False(t, cluster.Has(node), "a pod's node is not thereby known")
	require.NoError(t, cluster.Set(node))
	require.True(t, cluster.Has(node))
	require.False(t, cluster.Has(nil))

	pods, err := cluster.SelectPods("shop", &metav1.LabelSelector{MatchLabels: a.Labels})
	require.NoError(t, err)
	require.Len(t, pods, 2)
	for i, want := range []*corev1.Pod{a, b} {
		stored, _ := cluster.Pod("shop", want.Name)
		require.Equal(t, stored, pods[i])
		require.Equal(t, []any{"shop", want.Name, want.Labels, "n"}, []any{stored.Namespace, stored.Name, stored.Labels, stored.Spec.NodeName})
	}
	pods, err = cluster.SelectPods("shop", nil)
	require.NoError(t, err)
	require.Empty(t, pods)
	_, err = cluster.SelectPods("shop", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "?"}})
	require.Error(t, err)
	require.False(t, cluster.Tolerations(nil).ToleratesCordon())
}
