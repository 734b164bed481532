package dra

import (
	"cmp"
	"fmt"
	"iter"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// An alternative is a request for devices, or one of those that it lists in
// order of preference. It points into its claim.
type alternative struct {
	name, path string // as allocations name it, and as a field of the claim's spec
	rank       int    // in its request's list, or -1 if it stands alone
	admin      bool
	class      string
	selectors  []resourcev1.DeviceSelector
	mode       *resourcev1.DeviceAllocationMode
	count      *int64
	tolerates  []resourcev1.DeviceToleration
}

func alternatives(spec *resourcev1.ResourceClaimSpec) iter.Seq[alternative] {
	return func(yield func(alternative) bool) {
		for i, r := range spec.Devices.Requests {
			path := fmt.Sprintf("devices.requests[%d]", i)
			if e := r.Exactly; e != nil && !yield(alternative{
				r.Name, path + ".exactly", -1, ptr.Deref(e.AdminAccess, false), e.DeviceClassName, e.Selectors, &e.AllocationMode, &e.Count, e.Tolerations,
			}) {
				return
			}
			for j := range r.FirstAvailable {
				if s := &r.FirstAvailable[j]; !yield(alternative{
					r.Name + "/" + s.Name, fmt.Sprintf("%s.firstAvailable[%d]", path, j), j, false, s.DeviceClassName, s.Selectors, &s.AllocationMode, &s.Count, s.Tolerations,
				}) {
					return
				}
			}
		}
	}
}

// specOf returns a copy with the API server's defaults.
func specOf(given *resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	spec := resourcev1.ResourceClaimSpec{Devices: *given.Devices.DeepCopy()}
	spec.Devices.Config = nil // it is for the driver
	for a := range alternatives(&spec) {
		if *a.mode = cmp.Or(*a.mode, resourcev1.DeviceAllocationModeExactCount); *a.mode == resourcev1.DeviceAllocationModeExactCount {
			*a.count = cmp.Or(*a.count, 1)
		}
		for i, t := range a.tolerates {
			a.tolerates[i].Operator = cmp.Or(t.Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	return spec
}

// checkRequests refuses what the API server does and the allocator assumes it has.
func checkRequests(path string, spec *resourcev1.ResourceClaimSpec) error {
	if n := len(spec.Devices.Requests); n > resourcev1.DeviceRequestsMaxSize {
		return fmt.Errorf("%s.devices.requests: %d are more than %d", path, n, resourcev1.DeviceRequestsMaxSize)
	}
	for i, r := range spec.Devices.Requests {
		if n := len(r.FirstAvailable); (r.Exactly == nil) == (n == 0) || n > resourcev1.FirstAvailableDeviceRequestMaxSize {
			return fmt.Errorf("%s.devices.requests[%d]: needs either exactly, or 1 to %d of firstAvailable", path, i, resourcev1.FirstAvailableDeviceRequestMaxSize)
		}
	}
	for a := range alternatives(spec) {
		switch path := path + "." + a.path; {
		case a.class == "":
			return fmt.Errorf("%s.deviceClassName: is required", path)
		case *a.count < 0:
			return fmt.Errorf("%s.count: %d is negative", path, *a.count)
		case *a.mode != resourcev1.DeviceAllocationModeExactCount && *a.mode != resourcev1.DeviceAllocationModeAll:
			return fmt.Errorf("%s.allocationMode: %q is neither ExactCount nor All", path, *a.mode)
		default:
			if err := checkSelectors(path, a.selectors); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkSelectors(path string, selectors []resourcev1.DeviceSelector) error {
	for i, s := range selectors {
		if s.CEL == nil {
			return fmt.Errorf("%s.selectors[%d].cel: is required", path, i)
		}
		if n := len(s.CEL.Expression); n > resourcev1.CELSelectorExpressionMaxLength {
			return fmt.Errorf("%s.selectors[%d].cel.expression: %d bytes are more than %d", path, i, n, resourcev1.CELSelectorExpressionMaxLength)
		}
	}
	return nil
}
