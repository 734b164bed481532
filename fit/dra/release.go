package dra

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
)

// A release is how one version of Kubernetes allocates, with its default gates.
type release struct {
	features          structured.Features
	compiled          func() *cel.Cache
	extendedResources bool // a DeviceClass may provide one
	taintRules        bool
	timeoutAborts     bool // and does not just reject the node
	saysStill         bool // PostFilter has words even when it does nothing
}

var basicCEL, capacityCEL = celCache(cel.Features{}), celCache(cel.Features{EnableConsumableCapacity: true})

func celCache(features cel.Features) func() *cel.Cache {
	return sync.OnceValue(func() *cel.Cache { return cel.NewCache(cachedExpressions, features) })
}

func releaseOf(minor int) release {
	since36, since37 := minor >= 36, minor >= 37
	r := release{
		features: structured.Features{
			AdminAccess: true, PrioritizedList: true,
			PartitionableDevices: since36, DeviceTaints: since36, DeviceBindingAndStatus: since36, ConsumableCapacity: since36,
			// Without ConsumableCapacity this does nothing but pick the allocator that
			// tries pools in order, and so always gives the same answer.
			FractionalCapacityRange: since37 || !since36,
		},
		compiled: basicCEL, extendedResources: since36, timeoutAborts: since36, taintRules: since37,
		saysStill: !since37,
	}
	if since36 {
		r.compiled = capacityCEL
	}
	return r
}

// olderWays says what of a search the cluster's release does differently from the
// allocator that this module has, or returns "".
func (c *cycle) olderWays() string {
	distinct := func(claim *resourcev1.ResourceClaim) bool {
		return slices.ContainsFunc(claim.Spec.Devices.Constraints, func(d resourcev1.DeviceConstraint) bool { return d.DistinctAttribute != nil })
	}
	switch {
	case c.Minor < 37 && (c.likeness.seesUsed || slices.ContainsFunc(c.wanted, distinct)):
		return "a claim has adminAccess, allocationMode All or a distinctAttribute, which releases before 1.37 treat differently"
	case c.Minor < 35 && len(c.wanted) > 0 && unsettled.Len(c.State) > 0:
		return "a pool of devices is incomplete or being updated, which 1.34 treats differently"
	}
	return ""
}

// timeouts are the plugin's arguments.
type timeouts struct{ filter, binding time.Duration }

// timeoutsOf reads arguments that fit.WithConfig has checked.
func timeoutsOf(args []byte) timeouts {
	t := timeouts{filter: 10 * time.Second, binding: 10 * time.Minute}
	var given struct{ FilterTimeout, BindingTimeout *metav1.Duration }
	if len(args) == 0 || json.Unmarshal(args, &given) != nil {
		return t
	}
	if given.FilterTimeout != nil {
		t.filter = given.FilterTimeout.Duration
	}
	if given.BindingTimeout != nil {
		t.binding = given.BindingTimeout.Duration
	}
	return t
}
