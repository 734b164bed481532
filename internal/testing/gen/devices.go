package gen

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
)

const (
	gpuDriver  = "gpu.example.com"
	linkDriver = "link.example.com"
	attributes = `device.attributes["` + gpuDriver + `"]`
)

// Devices draws the DeviceClasses, ResourceSlices and DeviceTaintRules of a
// cluster of the nodes that NodeName names, and claims that hold some devices.
// Most nodes are built alike, and then differ in one small way.
func Devices() *rapid.Generator[[]runtime.Object] { return rapid.Custom(devices) }

func devices(t *rapid.T) []runtime.Object {
	models := several(t, 50, 2, func(t *rapid.T) []resourcev1.Device { return several(t, 80, 5, device) })
	var all []*resourcev1.ResourceSlice
	for i := range maxNodes {
		if i == 0 || chance(t, 90) {
			all = append(all, nodeSlices(t, fmt.Sprint("n", i), pick(t, models...))...)
		}
	}
	for i := 0; i < 2 && chance(t, 30); i++ {
		all = append(all, sharedSlice(t, i))
	}
	objects := deviceClasses(t)
	holder := &resourcev1.ResourceClaim{ObjectMeta: stored("lab", "holder")}
	holder.Status.Allocation = &resourcev1.AllocationResult{}
	for _, s := range all {
		objects = append(objects, s)
		for i := range s.Spec.Devices {
			if chance(t, 25) {
				holder.Status.Allocation.Devices.Results = append(holder.Status.Allocation.Devices.Results, deviceUse(t, s, i))
			}
		}
	}
	for i := 0; i < 3 && chance(t, 30); i++ {
		objects = append(objects, taintRule(t, i))
	}
	// With this one, a template that is missing is known to be so.
	return append(objects, holder, &resourcev1.ResourceClaimTemplate{ObjectMeta: stored("lab", "unused")})
}

func deviceClasses(t *rapid.T) []runtime.Object {
	class := func(name, selector string, provides *string) runtime.Object {
		c := &resourcev1.DeviceClass{ObjectMeta: stored("", name)}
		c.CreationTimestamp = metav1.NewTime(time.Unix(pick[int64](t, 1, 2), 0))
		if c.Spec.ExtendedResourceName = provides; selector != "" {
			c.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: selector}}}
		}
		return c
	}
	const isGPU = `device.driver == "` + gpuDriver + `"`
	return []runtime.Object{
		class("any", "", nil),
		class("gpu", isGPU, pick(t, new(gpu), new(gpu), nil)),
		class("big", isGPU+" && "+attributes+`.model == "big"`, pick(t, new(gpu), new(fpga), nil)),
	}
}

func device(t *rapid.T) resourcev1.Device {
	d := resourcev1.Device{
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
			"model":            {StringValue: new(pick(t, "big", "small"))},
			"example.com/numa": {IntValue: new(pick[int64](t, 0, 0, 1))},
		},
		Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: gibibytes(pick(t, 8, 16))}},
	}
	switch n := below(t, 32); {
	case n < 2:
		d.Taints = []resourcev1.DeviceTaint{deviceTaint(t)}
	case n < 6:
		d.AllowMultipleAllocations = new(true)
	case n < 10:
		// Through JSON, as the Go type of a counter differs between releases of k8s.io/api.
		text := fmt.Appendf(nil, `[{"counterSet": "card", "counters": {"memory": {"value": "%dGi"}}}]`, pick(t, 4, 8))
		if err := json.Unmarshal(text, &d.ConsumesCounters); err != nil {
			t.Fatal(err)
		}
	case n == 10:
		d.BindingConditions, d.BindingFailureConditions = []string{"Ready"}, []string{"Failed"}
	}
	return d
}

func gibibytes(n int) resource.Quantity {
	return *resource.NewQuantity(int64(n)<<30, resource.BinarySI)
}

func deviceTaint(t *rapid.T) resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{Key: "example.com/" + pick(t, "broken", "hot"), Effect: pick[resourcev1.DeviceTaintEffect](t, "NoSchedule", "NoExecute", "None")}
}

func newSlice(name, driver, pool string) *resourcev1.ResourceSlice {
	return &resourcev1.ResourceSlice{ObjectMeta: stored("", name), Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, Pool: resourcev1.ResourcePool{Name: pool, Generation: 2, ResourceSliceCount: 1},
	}}
}

// nodeSlices draws a node's pool, which may be incomplete, invalid, in the middle
// of an update, or shared with another node.
func nodeSlices(t *rapid.T, node string, model []resourcev1.Device) []*resourcev1.ResourceSlice {
	first := newSlice(node+"-a", gpuDriver, node)
	first.Spec.NodeName = &node
	for i, d := range model {
		if d = *d.DeepCopy(); chance(t, 6) {
			d = device(t)
		}
		d.Name, d.Attributes["uuid"] = fmt.Sprint("d", i), resourcev1.DeviceAttribute{StringValue: new(fmt.Sprint(node, "-", i))}
		first.Spec.Devices = append(first.Spec.Devices, d)
	}
	list := []*resourcev1.ResourceSlice{first}
	another := func(suffix string) *resourcev1.ResourceSliceSpec {
		s := newSlice(node+suffix, gpuDriver, node)
		s.Spec.NodeName, list = &node, append(list, s)
		return &s.Spec
	}
	if slices.ContainsFunc(first.Spec.Devices, func(d resourcev1.Device) bool { return d.ConsumesCounters != nil }) && chance(t, 97) {
		another("-counters").SharedCounters = []resourcev1.CounterSet{
			{Name: "card", Counters: map[string]resourcev1.Counter{"memory": {Value: gibibytes(pick(t, 8, 8, 8, 16))}}},
		}
	}
	if chance(t, 10) {
		extra, d := another("-b"), device(t)
		d.Name, d.ConsumesCounters = pick(t, "e0", "e0", "e0", "d0"), nil
		if extra.Devices = []resourcev1.Device{d}; chance(t, 25) {
			extra.NodeName = new(nodeName(t))
		}
	}
	count := int64(len(list))
	if chance(t, 3) {
		count++
	}
	if chance(t, 4) {
		old := another("-old")
		old.Devices, old.Pool.Generation = first.Spec.Devices, pick[int64](t, 1, 1, 3)
	}
	for _, s := range list {
		s.Spec.Pool.ResourceSliceCount = count
	}
	return list
}

func inZone(t *rapid.T) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(t, "z1", "z2")}},
	}}}}
}

// sharedSlice draws devices that several nodes reach. Its pool may sort among theirs.
func sharedSlice(t *rapid.T, i int) *resourcev1.ResourceSlice {
	s := newSlice(fmt.Sprint("shared-", i), pick(t, linkDriver, gpuDriver), fmt.Sprint("n", 3+i, "-shared"))
	switch below(t, 3) {
	case 0:
		s.Spec.AllNodes = new(true)
	case 1:
		s.Spec.NodeSelector = inZone(t)
	default:
		s.Spec.PerDeviceNodeSelection = new(true)
	}
	for i, d := range several(t, 60, 3, device) {
		d.Name, d.ConsumesCounters = fmt.Sprint("d", i), nil
		d.Attributes["uuid"] = resourcev1.DeviceAttribute{StringValue: new("shared")}
		switch {
		case s.Spec.PerDeviceNodeSelection == nil:
		case chance(t, 50):
			d.NodeName = new(nodeName(t))
		default:
			d.NodeSelector = inZone(t)
		}
		s.Spec.Devices = append(s.Spec.Devices, d)
	}
	return s
}

func deviceUse(t *rapid.T, s *resourcev1.ResourceSlice, i int) resourcev1.DeviceRequestAllocationResult {
	d := &s.Spec.Devices[i]
	r := resourcev1.DeviceRequestAllocationResult{Request: "r0", Driver: s.Spec.Driver, Pool: s.Spec.Pool.Name, Device: d.Name}
	if d.AllowMultipleAllocations != nil {
		r.ShareID = new(types.UID(s.Name + d.Name))
		r.ConsumedCapacity = map[resourcev1.QualifiedName]resource.Quantity{"memory": gibibytes(pick(t, 4, 8))}
	}
	if chance(t, 8) {
		r.AdminAccess = new(true)
	}
	return r
}

// taintRule is unstructured, as the oldest k8s.io/api that podfit builds with lacks the kind.
func taintRule(t *rapid.T, i int) runtime.Object {
	selector, taint := fields{}, deviceTaint(t)
	maybe(t, selector, 50, "driver", oneOf(gpuDriver, linkDriver))
	maybe(t, selector, 70, "pool", nodeName)
	maybe(t, selector, 70, "device", oneOf("d0", "d1"))
	spec := fields{"taint": fields{"key": taint.Key, "effect": string(taint.Effect)}}
	maybe(t, spec, 90, "deviceSelector", oneOf(selector))
	name := fmt.Sprint("rule-", i)
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": "resource.k8s.io/v1", "kind": "DeviceTaintRule", "metadata": fields{"name": name, "uid": name}, "spec": spec,
	}}
}
