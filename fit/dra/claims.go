package dra

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
)

type claimKey = types.NamespacedName

var (
	claims fit.Table[claimKey, *resourcev1.ResourceClaim]
	// claimsOfPod lists the claims that are reserved for a pod, or that it owns.
	claimsOfPod fit.Table[types.NamespacedName, []claimKey]
	// uses lists the allocations of each device.
	uses fit.Table[deviceID, []use]
)

type deviceID struct {
	poolID
	name string
}

// A use is one claim's hold on a device, or on a share of it.
type use struct {
	claim  claimKey
	result *resourcev1.DeviceRequestAllocationResult
	amount digest // of the capacity that a share consumes
}

// putClaim stores a claim, or with nil removes it.
func putClaim(s fit.State, key claimKey, claim *resourcev1.ResourceClaim) {
	if old, ok := claims.Get(s, key); ok {
		for _, u := range usesBy(key, old) {
			edit(s, &uses, deviceOf(u.result), func(v use) bool { return v.claim == key })
			renewPool(s, deviceOf(u.result).poolID)
		}
		for _, pod := range podsOf(old) {
			edit(s, &claimsOfPod, pod, func(k claimKey) bool { return k == key })
		}
	}
	if claim == nil {
		claims.Delete(s, key)
		return
	}
	claims.Put(s, key, claim)
	for _, u := range usesBy(key, claim) {
		edit(s, &uses, deviceOf(u.result), func(use) bool { return false }, u)
		renewPool(s, deviceOf(u.result).poolID)
	}
	for _, pod := range podsOf(claim) {
		edit(s, &claimsOfPod, pod, func(k claimKey) bool { return k == key }, key)
	}
}

// edit replaces a list in a table with a copy that lacks some items and has others.
func edit[K comparable, V any](s fit.State, table *fit.Table[K, []V], key K, drop func(V) bool, add ...V) {
	list, _ := table.Get(s, key)
	if list = append(slices.DeleteFunc(slices.Clone(list), drop), add...); len(list) > 0 {
		table.Put(s, key, list)
	} else {
		table.Delete(s, key)
	}
}

func deviceOf(r *resourcev1.DeviceRequestAllocationResult) deviceID {
	return deviceID{poolID{r.Driver, r.Pool}, r.Device}
}

// usesBy leaves out administrative access, which keeps nobody from a device.
func usesBy(key claimKey, claim *resourcev1.ResourceClaim) (list []use) {
	if claim.Status.Allocation == nil {
		return nil
	}
	for i := range claim.Status.Allocation.Devices.Results {
		if r := &claim.Status.Allocation.Devices.Results[i]; !ptr.Deref(r.AdminAccess, false) {
			list = append(list, use{key, r, digestOf(&resourcev1.DeviceRequestAllocationResult{ConsumedCapacity: r.ConsumedCapacity})})
		}
	}
	return list
}

func podsOf(claim *resourcev1.ResourceClaim) (pods []types.NamespacedName) {
	for _, c := range claim.Status.ReservedFor {
		if isPod(c, c.Name) {
			pods = append(pods, types.NamespacedName{Namespace: claim.Namespace, Name: c.Name})
		}
	}
	if owner := ownerOf(claim); owner != "" {
		pods = append(pods, types.NamespacedName{Namespace: claim.Namespace, Name: owner})
	}
	return pods
}

func isPod(c resourcev1.ResourceClaimConsumerReference, name string) bool {
	return c.APIGroup == "" && c.Resource == "pods" && c.Name == name
}

// ownerOf returns the name of the pod that a claim was made for, or "".
func ownerOf(claim *resourcev1.ResourceClaim) string {
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && owner.Kind == "Pod" {
		return owner.Name
	}
	return ""
}

// released returns a claim as the controller leaves it once a pod has gone: not
// reserved for the pod, and not allocated if the pod was its last consumer.
func released(claim *resourcev1.ResourceClaim, pod string) *resourcev1.ResourceClaim {
	after := *claim
	after.Status.ReservedFor = slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor),
		func(c resourcev1.ResourceClaimConsumerReference) bool { return isPod(c, pod) })
	if len(after.Status.ReservedFor) == 0 {
		after.Status = resourcev1.ResourceClaimStatus{}
	}
	return &after
}

// releaseClaims gives back a pod's devices. A claim that was stored for the pod
// stays, unallocated, in case the same pod is placed again.
func releaseClaims(s fit.State, pod types.NamespacedName) {
	keys, _ := claimsOfPod.Get(s, pod)
	for _, key := range keys {
		if claim, _ := claims.Get(s, key); ownerOf(claim) == pod.Name && (isMadeUp(claim) || isExtended(claim)) {
			putClaim(s, key, nil)
		} else {
			putClaim(s, key, released(claim, pod.Name))
		}
	}
}
