package dra

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

// An unknown is a kind of which the cluster has been given no object at all,
// although the pod needs one.
type unknown string

func (u unknown) Error() string { return "the pod claims devices, and the cluster has no " + string(u) }

// missing returns the scheduler's reason, unless nothing of the kind is stored.
func missing(stored int, kind unknown, format string, args ...any) error {
	if stored == 0 {
		return kind
	}
	return fmt.Errorf(format, args...)
}

// claimOf returns the claim behind an entry of the pod's spec, or nil if it needs
// none. An error is the scheduler's reason for turning the pod away, or an
// unknown. It mirrors foreachPodResourceClaim.
func (c *cycle) claimOf(entry corev1.PodResourceClaim) (*resourcev1.ResourceClaim, error) {
	name, owned, err := resourceclaim.Name(c.Pod, &entry)
	if entry.ResourceClaimName == nil && entry.ResourceClaimTemplateName != nil && (err != nil || c.Pod.UID == "") {
		return c.fromTemplate(entry)
	}
	if err != nil || name == nil {
		return nil, err
	}
	key := claimKey{Namespace: c.key.Namespace, Name: *name}
	claim, ok := claims.Get(c.State, key)
	switch {
	case !ok:
		return nil, missing(claims.Len(c.State), "ResourceClaim", "could not find ResourceClaim %q", key)
	case claim.DeletionTimestamp != nil:
		return nil, fmt.Errorf("resourceclaim %q is being deleted", claim.Name)
	case owned:
		err = resourceclaim.IsForPod(c.Pod, claim, false)
		if err != nil && c.Minor < 36 {
			err = errors.New(strings.NewReplacer("for Pod ", "for pod ", "(Pod ", "(pod ").Replace(err.Error()))
		}
	}
	if c.freed.Has(key) {
		claim = released(claim, c.key.Name)
	}
	return claim, err
}

// fromTemplate does the work of the controller that makes a pod's claims.
func (c *cycle) fromTemplate(entry corev1.PodResourceClaim) (*resourcev1.ResourceClaim, error) {
	template, ok := templates.Get(c.State, types.NamespacedName{Namespace: c.key.Namespace, Name: *entry.ResourceClaimTemplateName})
	if !ok {
		return nil, missing(templates.Len(c.State), "ResourceClaimTemplate", "pod %q: %w", c.key, resourceclaim.ErrClaimNotFound)
	}
	return c.makeUp(entry.Name, template.Spec.Spec), nil
}

// makeUp returns a claim of the pod's own, under a name that no object can have.
func (c *cycle) makeUp(name string, spec resourcev1.ResourceClaimSpec) *resourcev1.ResourceClaim {
	return &resourcev1.ResourceClaim{
		Spec:      spec,
		Namespace: c.key.Namespace, Name: c.key.Name + ":" + name,
		OwnerReferences: []metav1.OwnerReference{{Kind: "Pod", Name: c.key.Name, UID: c.Pod.UID, Controller: new(true)}},
	}
}

func isMadeUp(claim *resourcev1.ResourceClaim) bool { return strings.Contains(claim.Name, ":") }

// readClaims sorts the pod's claims into those that have their devices and those
// that want them. Its errors are those of claimOf.
func (c *cycle) readClaims() error {
	for _, entry := range c.Pod.Spec.ResourceClaims {
		switch claim, err := c.claimOf(entry); {
		case err != nil:
			return err
		case claim == nil:
		case claim.Status.Allocation != nil:
			c.allocated = append(c.allocated, claim)
		default:
			c.wanted = append(c.wanted, claim)
		}
	}
	for _, claim := range c.wanted {
		c.likeness.addConstraints(claim.Spec.Devices.Constraints)
		for a := range alternatives(&claim.Spec) {
			class, ok := classes.Get(c.State, a.class)
			if !ok {
				return missing(classes.Len(c.State), "DeviceClass", "request %s: device class %s does not exist", a.name, a.class)
			}
			c.likeness.addSelectors(slices.Concat(class.Spec.Selectors, a.selectors))
			c.likeness.seesUsed = c.likeness.seesUsed || a.admin || *a.mode == resourcev1.DeviceAllocationModeAll
		}
	}
	if len(c.wanted) > 0 && allSlices.Len(c.State) == 0 {
		return unknown("ResourceSlice")
	}
	return nil
}

func isUnknown(err error) bool {
	_, ok := errors.AsType[unknown](err)
	return ok
}

// bindingFailed reports whether a device of an allocated claim has failed to get
// ready, or has taken too long. It mirrors isClaimReadyForBinding and isClaimTimeout.
func bindingFailed(claim *resourcev1.ResourceClaim, timeout time.Duration) bool {
	allocation := claim.Status.Allocation
	for _, r := range allocation.Devices.Results {
		if len(r.BindingConditions) == 0 {
			continue
		}
		var conditions []metav1.Condition
		for _, d := range slices.Backward(claim.Status.Devices) {
			if d.Driver == r.Driver && d.Pool == r.Pool && d.Device == r.Device {
				conditions = d.Conditions
			}
		}
		holds := func(condition string) bool { return meta.IsStatusConditionTrue(conditions, condition) }
		if slices.ContainsFunc(r.BindingFailureConditions, holds) {
			return true
		}
		if slices.ContainsFunc(r.BindingConditions, func(condition string) bool { return !holds(condition) }) {
			return time.Since(cmp.Or(allocation.AllocationTimestamp, new(metav1.Now())).Time) > timeout
		}
	}
	return false
}
