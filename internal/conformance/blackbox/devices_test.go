package blackbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/dra"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/gen"
)

var withDevices = fit.WithPlugins(dra.Plugin())

func TestDevicesAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireAgreement(t, "comparisons with devices", encode(t, drawDevices(t, podsPerCluster)), withDevices)
	})
}

// packsDevices has both resource scores count the devices that provide a resource.
const packsDevices = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {type: MostAllocated, resources: [{name: cpu}, {name: example.com/gpu, weight: 5}]}
  - name: NodeResourcesBalancedAllocation
    args:
      resources: [{name: cpu}, {name: memory}, {name: deviceclass.resource.kubernetes.io/any}]
`

// drawDevices takes most other rules off the pods, so that they get to the devices.
func drawDevices(t *rapid.T, pods int) trial {
	c := drawCase(t, pods)
	c.place = rapid.Bool().Draw(t, "place") && underTest.Minor() >= 36 // older ones try pools in no order
	if rapid.Bool().Draw(t, "packs") {
		c.config = packsDevices
	}
	for i, object := range c.objects {
		switch o := object.(type) {
		case *corev1.Node:
			if i%4 != 0 {
				delete(o.Status.Allocatable, "example.com/gpu")
			}
		case *corev1.Pod:
			o.Spec.Affinity = nil
		}
	}
	c.objects = append(c.objects, draw(t, gen.Devices())...)
	for i, pod := range c.pods {
		// Placing a pod does more to volumes and labels than the black box does.
		if rename(pod, fmt.Sprint("q", i)); c.place || i%4 != 0 {
			pod.Spec.Volumes, pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints, pod.Spec.NodeSelector = nil, nil, nil, nil
		}
		if c.place && len(pod.Labels) == 0 { // budgets pass over such a pod, until binding gives it its node's zone
			pod.Labels = map[string]string{"placed": "yes"}
		}
		pod.Status.StartTime = new(metav1.Unix(int64(i+1), 0)) // so that no two victims tie
		c.objects = append(c.objects, draw(t, rapid.Custom(func(t *rapid.T) []runtime.Object { return gen.ClaimDevices(t, pod) }))...)
	}
	if c.config != "" {
		unifyNamesakes(c.objects)
	}
	c.objects = slices.DeleteFunc(c.objects, func(object runtime.Object) bool {
		keepTo(underTest, object)
		// Given several slices, the score of 1.35 depends on that order too.
		slice, ok := object.(*resourcev1.ResourceSlice)
		return ok && underTest.Minor() == 35 && !strings.HasSuffix(slice.Name, "-a")
	})
	return c
}

// unifyNamesakes makes a pool's devices of one name alike. The resource scores remember
// by name that a device matched, so otherwise they depend on what they have seen before.
func unifyNamesakes(objects []runtime.Object) {
	first := map[[3]string]resourcev1.Device{}
	for _, object := range objects {
		s, ok := object.(*resourcev1.ResourceSlice)
		for i := 0; ok && i < len(s.Spec.Devices); i++ {
			d := &s.Spec.Devices[i]
			id := [3]string{s.Spec.Driver, s.Spec.Pool.Name, d.Name}
			if earlier, seen := first[id]; seen {
				d.Attributes, d.Capacity = earlier.Attributes, earlier.Capacity
			} else {
				first[id] = *d
			}
		}
	}
}

// keepTo drops the fields that an older API server would, and what
// podfit leaves unchecked there.
func keepTo(gates release.Gates, object runtime.Object) {
	before36 := gates.Minor() < 36
	switch o := object.(type) {
	case *resourcev1.ResourceSlice:
		if before36 {
			o.Spec.SharedCounters, o.Spec.PerDeviceNodeSelection = nil, nil
		}
		if gates.Minor() < 35 { // each slice is then a whole pool
			o.Spec.Pool = resourcev1.ResourcePool{Name: strings.TrimSuffix(o.Name, "-a"), ResourceSliceCount: 1}
		}
		for i := 0; i < len(o.Spec.Devices) && before36; i++ {
			d := o.Spec.Devices[i]
			o.Spec.Devices[i] = resourcev1.Device{Name: d.Name, Attributes: d.Attributes, Capacity: d.Capacity}
		}
	case *resourcev1.ResourceClaim:
		if gates.Minor() < release.Newest {
			o.Spec.Devices.Constraints = slices.DeleteFunc(o.Spec.Devices.Constraints, func(c resourcev1.DeviceConstraint) bool { return c.DistinctAttribute != nil })
		}
		keep := func(mode *resourcev1.DeviceAllocationMode, count *int64, capacity **resourcev1.CapacityRequirements) {
			if *mode, *count = resourcev1.DeviceAllocationModeExactCount, max(*count, 1); before36 {
				*capacity = nil
			}
		}
		for i := 0; i < len(o.Spec.Devices.Requests) && gates.Minor() < release.Newest; i++ {
			r := o.Spec.Devices.Requests[i]
			if e := r.Exactly; e != nil {
				e.AdminAccess = nil
				keep(&e.AllocationMode, &e.Count, &e.Capacity)
			}
			for j := range r.FirstAvailable {
				keep(&r.FirstAvailable[j].AllocationMode, &r.FirstAvailable[j].Count, &r.FirstAvailable[j].Capacity)
			}
		}
	}
}
