package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/dra"
	"github.com/podfit/podfit/internal/conformance/blackbox"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/cycle"
)

const (
	gpuDriver   = "gpu.example.com"
	gpuResource = "example.com/gpu"
	gpusPerNode = 8

	everyNode = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{percentageOfNodesToScore: 100}]"
)

// gpuCases are ways to ask for GPUs. The one with no request asks for the extended resource.
var gpuCases = []struct {
	name  string
	claim resourcev1.DeviceClaim
}{
	{"one", exactly(1, nil)},
	{"selected", exactly(4, ofModel("large"))},
	{"aligned", resourcev1.DeviceClaim{
		Requests:    exactly(2, nil).Requests,
		Constraints: []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(gpuDriver + "/numa"))}},
	}},
	{"ranked", resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "gpu", FirstAvailable: []resourcev1.DeviceSubRequest{
		{Name: "large", DeviceClassName: gpuDriver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1, Selectors: ofModel("large")},
		{Name: "any", DeviceClassName: gpuDriver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 2},
	}}}}},
	{"extended", resourcev1.DeviceClaim{}},
}

func selecting(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

func ofModel(model string) []resourcev1.DeviceSelector {
	return selecting(fmt.Sprintf("device.attributes[%q].model == %q", gpuDriver, model))
}

func exactly(count int64, selectors []resourcev1.DeviceSelector) resourcev1.DeviceClaim {
	return resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: gpuDriver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count, Selectors: selectors,
	}}}}
}

func storedAs(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}
}

func claiming(name string, devices resourcev1.DeviceClaim) (*corev1.Pod, *resourcev1.ResourceClaim) {
	pod := &corev1.Pod{ObjectMeta: storedAs("default", name)}
	requests := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("32Gi")}
	pod.Spec.Containers = []corev1.Container{{Name: "model", Image: "model", Resources: corev1.ResourceRequirements{Requests: requests}}}
	if devices.Requests == nil {
		requests[gpuResource] = resource.MustParse("2")
	} else {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &name}}
	}
	return pod, &resourcev1.ResourceClaim{ObjectMeta: pod.ObjectMeta, Spec: resourcev1.ResourceClaimSpec{Devices: devices}}
}

// gpuCluster has nodes of three models, each GPU with a UUID of its own. A random half
// of the GPUs are held by a pod each. It also returns a pending pod for each case.
func gpuCluster(nodes int) (objects []runtime.Object, pending []*corev1.Pod) {
	random := rand.New(rand.NewPCG(*seed, 0))
	objects = append(objects, &resourcev1.DeviceClass{ObjectMeta: storedAs("", gpuDriver), Spec: resourcev1.DeviceClassSpec{
		Selectors: selecting(fmt.Sprintf("device.driver == %q", gpuDriver)), ExtendedResourceName: new(gpuResource),
	}})
	for i := range nodes {
		name := fmt.Sprintf("gpu-%04d", i)
		node := &corev1.Node{ObjectMeta: storedAs("", name)}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("96"), "memory": resource.MustParse("768Gi"), "pods": resource.MustParse("110")}
		slice := &resourcev1.ResourceSlice{ObjectMeta: storedAs("", name), Spec: resourcev1.ResourceSliceSpec{
			Driver: gpuDriver, NodeName: &name, Pool: resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1},
		}}
		objects = append(objects, node, slice)
		for j := range gpusPerNode {
			device := fmt.Sprint("gpu-", j)
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
				Name: device,
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
					"model": {StringValue: new([]string{"small", "medium", "large"}[i%3])},
					"uuid":  {StringValue: new(fmt.Sprintf("GPU-%016x", random.Uint64()))},
					"index": {IntValue: new(int64(j))}, "numa": {IntValue: new(int64(2 * j / gpusPerNode))},
				},
				Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: *resource.NewQuantity(20<<30<<(i%3), resource.BinarySI)}},
			})
			if random.IntN(2) == 0 {
				continue
			}
			pod, claim := claiming(name+"-"+device, exactly(1, nil))
			pod.Spec.NodeName = name
			claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
			claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
				Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: gpuDriver, Pool: name, Device: device}},
			}}
			objects = append(objects, pod, claim)
		}
	}
	for _, c := range gpuCases {
		pod, claim := claiming(c.name, c.claim)
		objects, pending = append(objects, claim), append(pending, pod)
	}
	return objects, pending
}

// gpuRanker loads one side. Its function ranks a pod, and returns how many nodes it found.
func gpuRanker(b *testing.B, i impl, objects []runtime.Object) func(*corev1.Pod) (int, error) {
	if i != ours {
		s, err := blackbox.Start(map[impl]string{theirs: everyNode}[i])
		must(b, err)
		b.Cleanup(s.Close)
		must(b, s.Load(objects...))
		return func(pod *corev1.Pod) (int, error) {
			result, err := s.Schedule(pod)
			return result.FeasibleNodes, err
		}
	}
	cluster, err := fit.NewCluster(fit.WithPlugins(dra.Plugin()))
	must(b, err)
	for _, object := range objects {
		must(b, cluster.Set(object))
	}
	var result fit.Result
	return func(pod *corev1.Pod) (int, error) {
		compiled, err := cluster.Compile(pod)
		if err == nil {
			err = cluster.Rank(compiled, &result)
		}
		if _, found := result.Best(); err == nil && (!found || result.Unchecked() != 0) {
			err = errors.New("no node is sure to fit")
		}
		return result.Len(), err
	}
}

// BenchmarkDevices times Compile, Rank and Best against SchedulePod for pods that claim GPUs.
func BenchmarkDevices(b *testing.B) {
	evict()
	for _, i := range []impl{ours, theirs, sampling} {
		var rank func(*corev1.Pod) (int, error)
		objects, pending := gpuCluster(*nodes / 5)
		for _, pod := range pending {
			b.Run(fmt.Sprintf("nodes=%d/case=%s/impl=%s", *nodes/5, pod.Name, i.name), func(run *testing.B) {
				if rank == nil {
					rank = gpuRanker(b, i, objects)
				}
				feasible, err := rank(pod) // which compiles the CEL, on either side
				if must(run, err); i != sampling {
					defer agree(run, func() string { return fmt.Sprint(feasible) })()
				}
				for run.Loop() {
					_, err := rank(pod)
					must(run, err)
				}
			})
		}
	}
}

func TestTheGPUClusterGetsTheSchedulersAnswers(t *testing.T) {
	objects, pending := gpuCluster(40)
	encoded, err := answer.Encode(objects)
	require.NoError(t, err)
	pods, err := answer.Encode(pending)
	require.NoError(t, err)
	request := cycle.Request{Objects: encoded, Pods: pods}
	response, err := blackbox.Run(request)
	require.NoError(t, err)
	for _, o := range response.Outcomes {
		require.NotEmpty(t, o.Best)
	}
	require.NoError(t, answer.VerifyCycles(cycle.Recording{Request: request, Response: response}, fit.WithPlugins(dra.Plugin())))
}
