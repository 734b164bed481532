package trim

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
)

func TestAmountsComeBack(t *testing.T) {
	names := rapid.SampledFrom(append(usual[:], "example.com/gpu"))
	amounts := rapid.SampledFrom([]string{"0", "0Mi", "1", "-1", "100m", "1500u", "1n", "512", "0.5Ki", "1.5Gi", "2G", "4Pi", "5Pi", "1e3", "8Ei", "1000E"})
	lists := rapid.MapOfN(names, rapid.Map(amounts, resource.MustParse), 0, 3)
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		want := corev1.PodSpec{InitContainers: make([]corev1.Container, rapid.IntRange(0, 1).Draw(t, "init")), Containers: make([]corev1.Container, 1)}
		eachList(&want, func(list *corev1.ResourceList) { *list = lists.Draw(t, "list") })
		got := want.DeepCopy()
		first, all := TakeAmounts(nil, got)
		left := 0
		eachList(got, func(list *corev1.ResourceList) { left += len(*list) })
		require.Equal(t, left == 0, all)
		if all {
			taken++
		}

		RestoreAmounts(first, got)
		var restored []corev1.ResourceList
		eachList(got, func(list *corev1.ResourceList) { restored = append(restored, *list) })
		eachList(&want, func(list *corev1.ResourceList) {
			require.Len(t, restored[0], len(*list))
			for name, q := range *list {
				require.Zero(t, q.Cmp(restored[0][name]), name)
			}
			restored = restored[1:]
		})
		again, _ := TakeAmounts(nil, got)
		require.Equal(t, first, again, "a pod that is read back has the same source")
	})
	require.Positive(t, taken)
}

func TestAmountsKeepTheirSuffix(t *testing.T) {
	for _, text := range []string{"1536Mi", "2G", "250m"} {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse(text)}}}}}
		b, all := TakeAmounts(nil, &spec)
		require.True(t, all)
		RestoreAmounts(b, &spec)
		require.Equal(t, text, spec.Containers[0].Resources.Limits.Memory().String())
	}
}
