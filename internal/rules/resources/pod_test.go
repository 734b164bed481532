package resources

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
)

func list(name corev1.ResourceName, quantity string) corev1.ResourceList {
	return corev1.ResourceList{name: resource.MustParse(quantity)}
}

func podOf(requests ...corev1.ResourceList) *corev1.Pod {
	pod := new(corev1.Pod)
	for _, r := range requests {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Resources: corev1.ResourceRequirements{Requests: r}})
	}
	return pod
}

// What a resize is charged differs between releases of the helper, so the
// conformance module compares that.
func requestsAsUpstream(t *rapid.T) {
	pod := gen.BoundPod().Draw(t, "pod")
	before := pod.DeepCopy()
	r, err := RequestOf(pod)
	require.NoError(t, err)
	require.Equal(t, before, pod, "the input was modified")

	want := helpers.PodRequests(pod, helpers.PodResourcesOptions{})
	require.Equal(t, Pair{want.Cpu().MilliValue(), want.Memory().Value()}, r.Wanted.Plain)
	var others []Amount
	for name, q := range want {
		if !slices.Contains([]corev1.ResourceName{"cpu", "memory", "storage"}, name) {
			others = append(others, Amount{name, q.Value()})
		}
	}
	require.ElementsMatch(t, others, r.Wanted.Others)
	standIns := corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("200Mi")}
	want = helpers.PodRequests(pod, helpers.PodResourcesOptions{SkipPodLevelResources: true, NonMissingContainerRequests: standIns})
	require.Equal(t, Pair{want.Cpu().MilliValue(), want.Memory().Value()}, r.Wanted.Padded)
}

func TestRequestsAgreeWithUpstream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			requestsAsUpstream(t)
		}
	})
}

func FuzzRequests(f *testing.F) { gen.Fuzz(f, requestsAsUpstream) }

func TestAResizeIsChargedTheMost(t *testing.T) {
	pod := podOf(list("cpu", "3"))
	charged := func() int64 {
		u, err := RequestOf(pod)
		require.NoError(t, err)
		return u.Bound.Plain.CPU
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{AllocatedResources: list("cpu", "1"), Resources: &corev1.ResourceRequirements{Requests: list("cpu", "2")}}}
	require.EqualValues(t, 3000, charged())
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	require.EqualValues(t, 2000, charged())
	pod.Status.ContainerStatuses[0].AllocatedResources = list("cpu", "4")
	require.EqualValues(t, 4000, charged())
}

func TestQuantitiesUpToAndBeyondInt64(t *testing.T) {
	for text, want := range map[string]int64{
		"0.0": 0, "1n": 1, "1.5": 2, "10000000000.5": 10_000_000_001, "1.5Pi": 3 << 49, "10000000000000000.5": 1e16 + 1,
		"9223372036854775807": math.MaxInt64, "9223372036854775808": -1, "1e19": -1, "1e400": -1, "-1": -1,
	} {
		offers, offerErr := Allocatable(list("memory", text))
		u, err := RequestOf(podOf(nil, list("memory", text)))
		if want < 0 {
			require.ErrorContains(t, offerErr, "status.allocatable[memory]", text)
			require.ErrorContains(t, err, "spec.containers[1].resources.requests[memory]", text)
			continue
		}
		require.Equal(t, []Amount{{"memory", want}}, offers, text)
		require.Equal(t, want, u.Bound.Plain.Memory, text)
	}
	huge := list("memory", "7Ei")
	for _, pod := range []*corev1.Pod{podOf(huge, huge), podOf(huge, huge, huge), podOf(list("cpu", "1e16")), podOf(list("cpu", "2e16"))} {
		_, err := RequestOf(pod)
		require.ErrorIs(t, err, errTooLarge)
	}
	pod := podOf()
	pod.Spec.Overhead = list("cpu", "-1")
	_, err := RequestOf(pod)
	require.EqualError(t, err, "spec.overhead[cpu]: -1 is negative")
}

func TestAmountsAndNames(t *testing.T) {
	for want, a := range map[string]Amount{"1500m": {"cpu", 1500}, "1Ki": {"memory", 1024}, "2Mi": {"hugepages-2Mi", 2 << 20}, "1024": {"a.io/gpu", 1024}} {
		q := a.Quantity()
		require.Equal(t, want, q.String())
	}
	for name, want := range map[corev1.ResourceName]bool{"a.io/gpu": true, "gpu": false, "kubernetes.io/x": false, "requests.a.io/x": false, "a.io/-": false} {
		require.Equal(t, want, IsExtended(name), name)
	}
	offers, err := Allocatable(list("storage", "1"))
	require.NoError(t, err)
	require.Empty(t, offers)

	u := Usage{Plain: Pair{1, 2}, Others: []Amount{{"a.io/gpu", 3}}}
	all := []Amount{{"pods", 1}, {"cpu", 1}, {"memory", 2}, {"a.io/gpu", 3}}
	for i := 1; i < len(all); i++ {
		less := u.Without(all[i].Name)
		require.Equal(t, slices.Delete(slices.Clone(all), i, i+1), slices.Collect(less.Amounts))
	}
	require.Equal(t, all, slices.Collect(u.Amounts))
}
