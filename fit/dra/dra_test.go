package dra_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/dra"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/testkit"
)

// .ci/releases makes the recordings. The other tests are of what the scheduler
// alone cannot say: manifests, simulations and what-if questions.
func TestRecordedReleases(t *testing.T) {
	answer.ReplayReleases(t, "testdata", fit.WithPlugins(dra.Plugin()))
}

const driver, gpu = "gpu.example.com", "example.com/gpu"

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name)}
}

func node(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: meta("", name), Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"pods": resource.MustParse("110")}}}
}

func slice(node string, gpus int) *resourcev1.ResourceSlice {
	s := &resourcev1.ResourceSlice{ObjectMeta: meta("", node+"-gpus"), Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
	}}
	for i := range gpus {
		s.Spec.Devices = append(s.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return s
}

func class(name string) *resourcev1.DeviceClass {
	return &resourcev1.DeviceClass{ObjectMeta: meta("", name), Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new(gpu)}}
}

func wants(count int64) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{
		{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: driver, Count: count}},
	}}}
}

// template is a manifest, which gets its namespace and its count by default.
func template(name string, count int64) *resourcev1.ResourceClaimTemplate {
	return &resourcev1.ResourceClaimTemplate{Name: name, Spec: resourcev1.ResourceClaimTemplateSpec{Spec: wants(count)}}
}

func podSpec(claims ...corev1.PodResourceClaim) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "model"}}, ResourceClaims: claims}
}

func from(template string) corev1.PodSpec {
	return podSpec(corev1.PodResourceClaim{Name: "gpu", ResourceClaimTemplateName: &template})
}

func sharing(claim string) corev1.PodSpec {
	return podSpec(corev1.PodResourceClaim{Name: "gpu", ResourceClaimName: &claim})
}

func extended(count string) corev1.PodSpec {
	spec := podSpec()
	spec.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse(count)}
	return spec
}

func manifest(spec corev1.PodSpec) *corev1.Pod {
	return &corev1.Pod{GenerateName: "new-", Spec: spec}
}

func deployment(replicas int32, spec corev1.PodSpec) *appsv1.Deployment {
	labels := map[string]string{"app": "model"}
	return &appsv1.Deployment{Name: "model", Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
	}}
}

// running returns a pod and the claim that was made for it, which has the first GPU of its node.
func running(name, node string) []runtime.Object {
	pod := &corev1.Pod{ObjectMeta: meta("default", name), Spec: from("one")}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "model", Controller: new(true)}}
	pod.Spec.NodeName, pod.Status.ResourceClaimStatuses = node, []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: new(name + "-gpu")}}
	claim := &resourcev1.ResourceClaim{ObjectMeta: meta("default", name+"-gpu"), Spec: wants(1)}
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: name, UID: pod.UID, Controller: new(true)}}
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: name, UID: pod.UID}}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: driver, Pool: node, Device: "gpu-0"}}},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{node}}},
		}}},
	}
	return []runtime.Object{pod, claim}
}

// gpus returns nodes a, b and so on with so many GPUs, their class, and two templates.
func gpus(counts ...int) []runtime.Object {
	objects := []runtime.Object{class(driver), template("one", 0), template("two", 2)}
	for i, count := range counts {
		objects = append(objects, node(string(rune('a'+i))), slice(string(rune('a'+i)), count))
	}
	return objects
}

func load(t *testing.T, objects []runtime.Object, options ...fit.Option) *fit.Cluster {
	c, err := fit.NewCluster(append(options, fit.WithPlugins(dra.Plugin()))...)
	require.NoError(t, err)
	for _, object := range objects {
		object = object.DeepCopyObject()
		require.NoError(t, c.Set(object))
		testkit.Scribble(object)
	}
	return c
}

func explain(t *testing.T, sim *fit.Simulation, pod *corev1.Pod) *fit.Explanation {
	p, err := sim.Compile(pod)
	require.NoError(t, err)
	e, err := sim.Explain(p)
	require.NoError(t, err)
	return e
}

func feasible(t *testing.T, sim *fit.Simulation, pod *corev1.Pod) []string {
	p, err := sim.Compile(pod)
	require.NoError(t, err)
	var r fit.Result
	require.NoError(t, sim.Rank(p, &r))
	require.Zero(t, r.Unchecked())
	return slices.Sorted(maps.Keys(maps.Collect(r.All())))
}

func TestAMissingClassIsNamed(t *testing.T) {
	claim := &resourcev1.ResourceClaim{ObjectMeta: meta("default", "infer"), Spec: wants(1)}
	sim := load(t, []runtime.Object{node("a"), node("b"), class("link.example.com"), claim}).Simulate()
	e := explain(t, sim, manifest(sharing("infer")))
	require.Equal(t, "0/2 nodes are available: request gpu: device class gpu.example.com does not exist.", e.Message())
	require.Zero(t, e.Unchecked())
	require.Contains(t, e.String(), "device class gpu.example.com does not exist")
}

func TestReplicasHoldTheirDevices(t *testing.T) {
	for name, c := range map[string]struct {
		spec   corev1.PodSpec
		placed int
	}{
		"one each":             {from("one"), 5},
		"two each":             {from("two"), 2},
		"an extended resource": {extended("2"), 2},
		"one claim for all":    {sharing("shared"), 9},
	} {
		cluster := load(t, append(gpus(3, 2), &resourcev1.ResourceClaim{ObjectMeta: meta("default", "shared"), Spec: wants(3)}))
		sim := cluster.Simulate()
		before := sim.Checkpoint()
		for range 2 {
			plan, err := whatif.Place(sim, deployment(9, c.spec))
			require.NoError(t, err, name)
			require.Equal(t, 9-c.placed, plan.Pending, name)
			require.Zero(t, plan.Unchecked(), name)
			require.NoError(t, sim.Rollback(before))
		}
		require.Equal(t, []string{"a", "b"}, feasible(t, cluster.Simulate(), manifest(from("two"))), name)
	}
}

func TestASharedClaimIsFreedWithItsLastPod(t *testing.T) {
	sim := load(t, append(gpus(1, 1), &resourcev1.ResourceClaim{ObjectMeta: meta("default", "shared"), Spec: wants(1)})).Simulate()
	pods := []*corev1.Pod{{ObjectMeta: meta("default", "p"), Spec: sharing("shared")}, {ObjectMeta: meta("default", "q"), Spec: sharing("shared")}}
	for _, pod := range pods {
		p, err := sim.Compile(pod)
		require.NoError(t, err)
		require.NoError(t, sim.Place(p, "b"))
	}
	for _, pod := range pods {
		require.Equal(t, []string{"b"}, feasible(t, sim, manifest(sharing("shared"))))
		require.Equal(t, []string{"a"}, feasible(t, sim, manifest(from("one"))))
		require.NoError(t, sim.Delete(pod))
	}
	require.Equal(t, []string{"a", "b"}, feasible(t, sim, manifest(sharing("shared"))))
}

func TestARunningPodDoesNotCountAgainstItself(t *testing.T) {
	objects := slices.Concat(gpus(1, 1, 1), running("p", "a"), running("q", "b"))
	sim := load(t, objects).Simulate()
	require.Equal(t, []string{"a", "c"}, feasible(t, sim, running("p", "a")[0].(*corev1.Pod)))
	require.Equal(t, []string{"c"}, feasible(t, sim, manifest(from("one"))))
}

func TestOnlyASimulationFreesTheClaimOfADeletedPod(t *testing.T) {
	p := running("p", "a")
	cluster := load(t, append(gpus(1), p...))
	sim := cluster.Simulate()
	require.NoError(t, sim.Delete(p[0]))
	require.Equal(t, []string{"a"}, feasible(t, sim, manifest(from("one"))))

	require.NoError(t, cluster.Delete(p[0]))
	require.Empty(t, feasible(t, cluster.Simulate(), manifest(from("one"))))
	require.NoError(t, cluster.Delete(p[1]))
	require.Equal(t, []string{"a"}, feasible(t, cluster.Simulate(), manifest(from("one"))))
}

func TestADrainNeedsFreeDevicesElsewhere(t *testing.T) {
	sim := load(t, slices.Concat(gpus(1, 1, 1), running("p", "a"), running("q", "b"))).Simulate()
	plan, err := whatif.Drain(sim, nil, "a")
	require.NoError(t, err)
	require.True(t, plan.Fits())
	require.Len(t, sim.Pods("c"), 1)

	plan, err = whatif.Drain(sim, nil, "b")
	require.NoError(t, err)
	require.Equal(t, 1, plan.Pending)
	require.Contains(t, plan.Why.Message(), "cannot allocate all claims")
}

func TestAScaleUpGivesNewNodesTheTemplatesDevices(t *testing.T) {
	for name, spec := range map[string]corev1.PodSpec{"claims": from("one"), "an extended resource": extended("1")} {
		sim := load(t, append(gpus(4), running("p", "a")...)).Simulate()
		pods := make([]*corev1.Pod, 12)
		for i := range pods {
			pods[i] = manifest(spec)
		}
		growth, err := whatif.ScaleUp(sim, whatif.NodeGroup{Template: node("a")}, pods)
		require.NoError(t, err, name)
		require.True(t, growth.Fits(), "%s: %+v", name, growth)
		require.Len(t, growth.Nodes, 3, "%s: 3 fit on the old node, and 4 on each new one", name)

		require.NoError(t, sim.Delete(node(growth.Nodes[0])))
		bare := node(growth.Nodes[0])
		require.NoError(t, sim.Set(bare))
		require.NotContains(t, feasible(t, sim, manifest(spec)), bare.Name)
	}
}

func TestAKindThatWasNeverSuppliedIsUnchecked(t *testing.T) {
	implicit := podSpec()
	implicit.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix + driver): resource.MustParse("1")}
	for _, c := range []struct {
		kind    string
		spec    corev1.PodSpec
		objects []runtime.Object
	}{
		{"ResourceClaim", sharing("x"), gpus(1)},
		{"ResourceClaimTemplate", from("one"), []runtime.Object{class(driver), slice("a", 1)}},
		{"DeviceClass", from("one"), []runtime.Object{template("one", 1), slice("a", 1)}},
		{"DeviceClass", implicit, nil},
		{"ResourceSlice", from("one"), gpus()},
		{"ResourceSlice", extended("1"), gpus()},
	} {
		e := explain(t, load(t, append(c.objects, node("a"))).Simulate(), manifest(c.spec))
		require.Equal(t, fit.ResourceClaims, e.Unchecked(), c.kind)
		require.Regexp(t, `has no\s+`+c.kind+`\b`, e.String())
	}
	e := explain(t, load(t, gpus(1)).Simulate(), manifest(from("three")))
	require.Contains(t, e.Message(), "ResourceClaim not created yet")
}

func TestAWithheldKindLeavesPodsWithDevicesUnchecked(t *testing.T) {
	for _, kind := range []string{"ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "DeviceClass", "DeviceTaintRule"} {
		for _, release := range []string{"1.36", "1.37"} {
			c := load(t, gpus(1), fit.WithRelease(release))
			c.Withhold(kind, true)
			rules := kind == "DeviceTaintRule" // which only take devices away, and only since 1.37
			require.Equal(t, rules && release == "1.36", explain(t, c.Simulate(), manifest(from("one"))).Fits(), kind)
			require.Equal(t, rules, explain(t, c.Simulate(), manifest(from("two"))).Message() != "", kind)
			require.True(t, explain(t, c.Simulate(), manifest(podSpec())).Fits(), kind)
		}
	}
}

func TestTheSummaryLeadsWithTheNodesThatHaveDevices(t *testing.T) {
	summary := func(objects []runtime.Object) string {
		cordoned := node("cordoned")
		cordoned.Spec.Unschedulable = true
		return explain(t, load(t, append(objects, cordoned)).Simulate(), manifest(from("two"))).Summary()
	}
	require.Contains(t, summary(append(gpus(0, 2), running("p", "b")...)),
		"it cannot get its devices on b: 1 unused of 2 of the class gpu.example.com, where it needs 2; add a node like b")
	require.Contains(t, summary(gpus(0)), "it cannot get its devices on a: no device of the class gpu.example.com")
	picky := template("two", 2)
	picky.Spec.Spec.Devices.Requests[0].Exactly.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: "false"}}}
	require.Contains(t, summary(append(gpus(2), picky)), "on a: no device of the class gpu.example.com that the request gpu selects")

	tainted := node("b")
	tainted.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	require.Contains(t, summary(append(gpus(0, 2), tainted)), "b has the taint gpu:NoSchedule")
}

func TestWhatAnOlderAllocatorDoesDifferentlyIsUnchecked(t *testing.T) {
	all, incomplete := template("all", 0), slice("b", 1)
	all.Spec.Spec.Devices.Requests[0].Exactly.AllocationMode, incomplete.Spec.Pool.ResourceSliceCount = "All", 2
	for release, want := range map[string][2]fit.Rules{"1.34": {fit.ResourceClaims, fit.ResourceClaims}, "1.36": {fit.ResourceClaims, 0}, "1.37": {}} {
		sim := load(t, append(gpus(1), all, incomplete), fit.WithRelease(release)).Simulate()
		require.Equal(t, want, [2]fit.Rules{explain(t, sim, manifest(from("all"))).Unchecked(), explain(t, sim, manifest(from("one"))).Unchecked()}, release)
	}
}

func TestATimeoutIsReportedAsTheReleaseDoes(t *testing.T) {
	hasty := fit.WithConfig([]byte(`{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
		"profiles": [{"pluginConfig": [{"name": "DynamicResources", "args": {"filterTimeout": "1ns"}}]}]}`))
	sim := load(t, gpus(1), hasty).Simulate()
	p, err := sim.Compile(manifest(from("one")))
	require.NoError(t, err)
	require.ErrorContains(t, sim.Filter(p, new(fit.Result)), "node a: timed out trying to allocate devices")
	require.ErrorContains(t, sim.Place(p, "a"), "timed out")
	require.Empty(t, sim.Pods("a"))

	e := explain(t, load(t, gpus(1), hasty, fit.WithRelease("1.35")).Simulate(), manifest(from("one")))
	require.Equal(t, "0/1 nodes are available: 1 timed out trying to allocate devices.", e.Message())
}

func TestTheAllocatorSeesOnlyNodesThatPassTheOtherRules(t *testing.T) {
	broken := template("broken", 1)
	broken.Spec.Spec.Devices.Requests[0].Exactly.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: "device."}}}
	sim := load(t, append(gpus(1), broken)).Simulate()
	p, err := sim.Compile(manifest(from("broken")))
	require.NoError(t, err)
	require.ErrorContains(t, sim.Filter(p, new(fit.Result)), "CEL compile error")

	cordoned := node("a")
	cordoned.Spec.Unschedulable = true
	require.NoError(t, sim.Set(cordoned))
	require.Empty(t, feasible(t, sim, manifest(from("broken"))))
}

func TestObjectsGoUnlessTheyHaveAnotherUID(t *testing.T) {
	tainted := &resourcev1.DeviceTaintRule{ObjectMeta: meta("", "broken"), Spec: resourcev1.DeviceTaintRuleSpec{
		DeviceSelector: &resourcev1.DeviceTaintSelector{Pool: new("b")}, Taint: resourcev1.DeviceTaint{Key: "broken", Effect: "NoSchedule"},
	}}
	stored := template("one", 1)
	stored.UID = "uid"
	for _, c := range []struct {
		object runtime.Object
		after  []string
	}{{tainted, []string{"a", "b"}}, {slice("a", 1), nil}, {class(driver), nil}, {stored, nil}} {
		sim := load(t, append(gpus(1, 1), tainted, stored, class("other"))).Simulate()
		newer := c.object.DeepCopyObject()
		newer.(metav1.Object).SetUID("another")
		require.NoError(t, sim.Delete(newer))
		require.Equal(t, []string{"a"}, feasible(t, sim, manifest(from("one"))), "%T", c.object)
		require.NoError(t, sim.Delete(c.object))
		require.Equal(t, c.after, feasible(t, sim, manifest(from("one"))), "%T", c.object)
	}
}

func TestBadRequestsNameTheirField(t *testing.T) {
	cluster := load(t, nil)
	for want, edit := range map[string]func(*resourcev1.DeviceClaim){
		"requests: 33 are more than 32":              func(d *resourcev1.DeviceClaim) { d.Requests = slices.Repeat(d.Requests, 33) },
		"requests[0]: needs either exactly":          func(d *resourcev1.DeviceClaim) { d.Requests[0].Exactly = nil },
		"requests[0].exactly.deviceClassName":        func(d *resourcev1.DeviceClaim) { d.Requests[0].Exactly.DeviceClassName = "" },
		"requests[0].exactly.count: -1":              func(d *resourcev1.DeviceClaim) { d.Requests[0].Exactly.Count = -1 },
		`requests[0].exactly.allocationMode: "Some"`: func(d *resourcev1.DeviceClaim) { d.Requests[0].Exactly.AllocationMode = "Some" },
		"requests[0].exactly.selectors[0].cel": func(d *resourcev1.DeviceClaim) {
			d.Requests[0].Exactly.Selectors = make([]resourcev1.DeviceSelector, 1)
		},
	} {
		bad := template("bad", 1)
		edit(&bad.Spec.Spec.Devices)
		require.ErrorContains(t, cluster.Set(bad), `ResourceClaimTemplate "bad": plugin DynamicResources: spec.spec.devices.`+want)
		require.ErrorContains(t, cluster.Set(&resourcev1.ResourceClaim{ObjectMeta: meta("default", "bad"), Spec: bad.Spec.Spec}), "spec.devices."+want)
	}
	bad := class("bad")
	bad.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: string(make([]byte, 1<<20))}}}
	require.ErrorContains(t, cluster.Set(bad), "spec.selectors[0].cel.expression")
}

func TestAPodWithoutDevicesCostsNoAllocation(t *testing.T) {
	cluster := load(t, gpus(1, 1))
	p, err := cluster.Compile(manifest(podSpec()))
	require.NoError(t, err)
	var r fit.Result
	testkit.NoAllocs(t, "Rank", func() bool { return cluster.Rank(p, &r) == nil && r.Len() == 2 })
}

func TestConcurrentQueriesAndWrites(t *testing.T) {
	cluster := load(t, gpus(2, 2))
	p, err := cluster.Compile(manifest(from("two")))
	require.NoError(t, err)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			var r fit.Result
			for i := range 50 {
				if cluster.Set(slice("b", i%2)) != nil || cluster.Simulate().Place(p, "a") != nil || cluster.Rank(p, &r) != nil || r.Len() > 2 || r.Len() == 0 {
					t.Error("node a should always fit")
				}
			}
		})
	}
	wg.Wait()
}
