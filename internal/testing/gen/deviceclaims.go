package gen

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

// ClaimDevices makes a pod ask for the Devices, and returns its ResourceClaims.
// Their names start with the pod's.
func ClaimDevices(t *rapid.T, pod *corev1.Pod) []runtime.Object {
	var objects []runtime.Object
	for i := range pick(t, 0, 0, 1, 1, 1, 1, 1, 2) {
		claim := deviceClaim(t, pod, fmt.Sprint(pod.Name, "-claim-", i))
		entry := corev1.PodResourceClaim{Name: fmt.Sprint("e", i), ResourceClaimName: &claim.Name}
		if chance(t, 50) {
			entry.ResourceClaimName, entry.ResourceClaimTemplateName = nil, new("template")
			setOwner(t, claim, pod)
			status := corev1.PodResourceClaimStatus{Name: entry.Name, ResourceClaimName: &claim.Name}
			if chance(t, 3) {
				status.ResourceClaimName = nil // it needs none
			}
			if chance(t, 97) {
				pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, status)
			}
		}
		if pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, entry); chance(t, 98) {
			objects = append(objects, claim)
		}
	}
	if len(pod.Spec.ResourceClaims) > 0 && chance(t, 85) {
		return objects
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, name := range some(t, 60, 2, oneOf[corev1.ResourceName](gpu, gpu, gpu, fpga, corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix+"any"))) {
				if containers[i].Resources.Requests == nil {
					containers[i].Resources.Requests = corev1.ResourceList{}
				}
				containers[i].Resources.Requests[name] = quantity(name, pick[int64](t, 1, 1, 1, 2, 3))
			}
		}
	}
	if chance(t, 4) { // left from an earlier try
		stale := &resourcev1.ResourceClaim{ObjectMeta: stored(pod.Namespace, pod.Name+"-extended")}
		stale.Annotations = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"}
		stale.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "r0", Exactly: exactRequest(t)}}
		setOwner(t, stale, pod)
		objects = append(objects, stale)
	}
	return objects
}

func setOwner(t *rapid.T, claim *resourcev1.ResourceClaim, pod *corev1.Pod) {
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
	if chance(t, 3) {
		claim.OwnerReferences[0].UID += "'"
	}
}

func deviceClaim(t *rapid.T, pod *corev1.Pod, name string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: stored(pod.Namespace, name)}
	for i := range pick(t, 1, 1, 1, 2) {
		r := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}
		if chance(t, 65) {
			r.Exactly = exactRequest(t)
		}
		for j := 0; r.Exactly == nil && j < 3 && (j < 2 || chance(t, 50)); j++ {
			e := exactRequest(t)
			r.FirstAvailable = append(r.FirstAvailable, resourcev1.DeviceSubRequest{
				Name: fmt.Sprint("s", j), DeviceClassName: e.DeviceClassName, Selectors: e.Selectors,
				AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations, Capacity: e.Capacity,
			})
		}
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, r)
	}
	attribute := new(pick[resourcev1.FullyQualifiedName](t, "example.com/numa", gpuDriver+"/model"))
	switch n := below(t, 16); {
	case n < 3:
		claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: attribute}}
	case n == 3:
		claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{DistinctAttribute: attribute}}
	}
	if chance(t, 2) {
		claim.DeletionTimestamp = deleted()
	}
	if chance(t, 15) {
		setAllocated(t, claim, pod)
	}
	return claim
}

func exactRequest(t *rapid.T) *resourcev1.ExactDeviceRequest {
	r := &resourcev1.ExactDeviceRequest{
		DeviceClassName: pick(t, "any", "gpu", "gpu", "big"), AllocationMode: resourcev1.DeviceAllocationModeExactCount,
		Count: pick[int64](t, 1, 1, 1, 1, 1, 2, 2, 3),
	}
	if chance(t, 1.5) {
		r.DeviceClassName = "missing"
	}
	if chance(t, 7) {
		r.AllocationMode, r.Count = resourcev1.DeviceAllocationModeAll, 0
	}
	if chance(t, 5) {
		r.AdminAccess = new(true)
	}
	if chance(t, 35) {
		r.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: deviceExpression(t)}}}
	}
	if chance(t, 20) {
		r.Tolerations = []resourcev1.DeviceToleration{{Key: pick(t, "example.com/hot", ""), Operator: resourcev1.DeviceTolerationOpExists}}
	}
	if chance(t, 12) {
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"memory": gibibytes(pick(t, 4, 8, 12))}}
	}
	return r
}

// deviceExpression also gets at the attribute that tells nodes apart, in roundabout ways.
func deviceExpression(t *rapid.T) string {
	uuid := fmt.Sprintf("%q", nodeName(t)+"-0")
	if chance(t, 3) {
		return pick(t, attributes+".absent", "device.")
	}
	return fmt.Sprintf(`device.driver != %q || `, gpuDriver) + pick(t,
		attributes+`.model == "small"`,
		`device.attributes["example.com"]["numa"] == 1`,
		`device.capacity["`+gpuDriver+`"].memory.compareTo(quantity("12Gi")) > 0`,
		attributes+`.?uuid.orValue("") != `+uuid,
		`has(`+attributes+`.uuid) && `+attributes+`["uu" + "id"] != `+uuid,
		attributes+`.all(k, `+attributes+`[k] != `+uuid+`)`,
		`cel.bind(d, device, d.attributes["`+gpuDriver+`"].?uuid.orValue("") != `+uuid+`)`,
	)
}

// setAllocated gives a claim a device that no slice lists, so that it takes none from others.
func setAllocated(t *rapid.T, claim *resourcev1.ResourceClaim, pod *corev1.Pod) {
	result := resourcev1.DeviceRequestAllocationResult{Request: "r0", Driver: gpuDriver, Pool: "elsewhere", Device: claim.Name}
	if claim.Spec.Devices.Requests[0].Exactly == nil {
		result.Request += pick(t, "/s0", "/s1")
	}
	a := &resourcev1.AllocationResult{NodeSelector: pick(t, nil, inZone(t))}
	if chance(t, 30) {
		result.BindingConditions, result.BindingFailureConditions = []string{"Ready"}, []string{"Failed"}
		a.AllocationTimestamp = pick(t, nil, deleted(), new(metav1.NewTime(time.Unix(1<<33, 0))))
		for _, condition := range some(t, 70, 1, oneOf("Ready", "Failed", "Other")) {
			claim.Status.Devices = []resourcev1.AllocatedDeviceStatus{{
				Driver: result.Driver, Pool: result.Pool, Device: result.Device,
				Conditions: []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue}},
			}}
		}
	}
	a.Devices.Results, claim.Status.Allocation = []resourcev1.DeviceRequestAllocationResult{result}, a
	claim.Status.ReservedFor = pick(t, nil,
		[]resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}},
		[]resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: "other", UID: "other"}})
}
