package dra

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/podfit/podfit/fit"
)

// A cycle is the plugin's work for one pod. It is for one goroutine.
type cycle struct {
	fit.Question
	key      types.NamespacedName // the pod's
	release  release
	timeouts timeouts
	freed    sets.Set[claimKey] // the claims that a pod which is stored already would give up

	allocated, wanted []*resourcev1.ResourceClaim
	extended          []extendedRequest
	// stale is set if the claim for its extended resources is left from an earlier try.
	stale bool

	devices  *inventory
	likeness likeness
	buffer   []byte
	searches map[string]*search // by the key of the nodes
	members  map[string]bool    // by kind of device and selectors
	filtered map[*corev1.Node]*search

	unavailable []*resourcev1.ResourceClaim // allocated, and out of some node's reach
}

// A search is the allocator's result on one node, which holds for all like it.
type search struct {
	reason  string
	err     error
	claims  []*resourcev1.ResourceClaim
	results []resourcev1.AllocationResult
	score   int64
}

// start mirrors PreFilter.
func start(q fit.Question) (fit.Cycle, error) {
	r := releaseOf(q.Minor)
	var extended []extendedRequest
	if r.extendedResources {
		extended = extendedRequests(q.State, q.Pod)
	}
	if classes.Len(q.State) == 0 && slices.ContainsFunc(extended, extendedRequest.namesClass) {
		return fit.Cycle{Unchecked: unknown("DeviceClass").Error()}, nil
	}
	if !slices.ContainsFunc(extended, extendedRequest.provided) {
		if extended = nil; len(q.Pod.Spec.ResourceClaims) == 0 {
			return fit.Cycle{}, nil
		}
	}
	c := &cycle{Question: q, key: keyOf(q.Pod), release: r, extended: extended}
	c.readOwnClaims()
	if err := c.readClaims(); isUnknown(err) {
		return fit.Cycle{Unchecked: err.Error()}, nil
	} else if err != nil {
		return fit.Cycle{Rejection: err.Error()}, nil
	}
	if len(c.allocated)+len(c.wanted)+len(c.extended) == 0 {
		return fit.Cycle{}, nil
	}
	for _, claim := range c.allocated {
		if selector := claim.Status.Allocation.NodeSelector; selector != nil {
			if _, err := nodeaffinity.NewNodeSelector(selector); err != nil {
				return fit.Cycle{}, fmt.Errorf("ResourceClaim %s: status.allocation.nodeSelector: %w", keyOf(claim), err)
			}
		}
	}
	for _, r := range c.extended {
		if r.class == nil {
			continue
		}
		if c.likeness.addSelectors(r.class.Spec.Selectors); allSlices.Len(q.State) == 0 {
			return fit.Cycle{Unchecked: unknown("ResourceSlice").Error()}, nil
		}
	}
	c.timeouts, c.devices = timeoutsOf(q.Args), newInventory(q.State, c.release, c.freed)
	c.searches, c.members, c.filtered = map[string]*search{}, map[string]bool{}, map[*corev1.Node]*search{}
	return fit.Cycle{
		Unchecked: c.olderWays(), Filter: c.filter, Score: c.score, Stock: c.stock, Reserve: c.reserve,
		Describe: c.describe, PostFilter: c.postFilter,
	}, nil
}

// readOwnClaims sees to it that a pod which is stored already does not count against itself.
func (c *cycle) readOwnClaims() {
	keys, _ := claimsOfPod.Get(c.State, c.key)
	bound := c.NodeOf(c.key.Namespace, c.key.Name) != ""
	c.freed = sets.New[claimKey]()
	for _, key := range keys {
		switch claim, _ := claims.Get(c.State, key); {
		case bound && released(claim, c.key.Name).Status.Allocation == nil:
			c.freed.Insert(key)
		case isExtended(claim) && ownerOf(claim) == c.key.Name && claim.OwnerReferences[0].UID == c.Pod.UID:
			c.stale = len(c.extended) > 0
		}
	}
}

// filter mirrors Filter.
func (c *cycle) filter(node *corev1.Node) (string, error) {
	if c.stale {
		return "cannot schedule extended resource claim", nil
	}
	if slices.ContainsFunc(c.extended, func(r extendedRequest) bool { return r.unoffered(node) }) {
		return "cannot fit resource", nil
	}
	s := c.searchLike(node)
	if c.filtered[node] = s; s.reason != "" || s.err != nil {
		return s.reason, s.err
	}
	var reason string
	for _, claim := range c.allocated {
		selector := claim.Status.Allocation.NodeSelector
		if !c.devices.selects(node, nil, new(selector == nil), selector) ||
			c.release.features.DeviceBindingAndStatus && bindingFailed(claim, c.timeouts.binding) {
			if reason = "resourceclaim not available on the node"; !slices.Contains(c.unavailable, claim) {
				c.unavailable = append(c.unavailable, claim)
			}
		}
	}
	return reason, nil
}

// searchLike returns the search of a node, or of an earlier one that is like it.
func (c *cycle) searchLike(node *corev1.Node) *search {
	key := c.buffer[:0]
	for _, r := range c.extended {
		key = append(key, bit(r.onDevices(node)))
	}
	if len(c.wanted) > 0 || slices.Contains(key, 1) {
		key = c.devices.appendKey(key, node, &c.likeness)
	}
	s := c.searches[string(key)]
	if c.buffer = key; s == nil {
		s = c.search(node)
		c.searches[string(key)] = s
	}
	return s
}

// claimsOn returns the claims that a node would have to find devices for.
func (c *cycle) claimsOn(node *corev1.Node) []*resourcev1.ResourceClaim {
	if claim := c.extendedClaim(node); claim != nil {
		return append(slices.Clip(c.wanted), claim)
	}
	return c.wanted
}

const noAllocation = "cannot allocate all claims"

func (c *cycle) search(node *corev1.Node) *search {
	s := &search{claims: c.claimsOn(node)}
	if len(s.claims) == 0 {
		return s
	}
	var err error
	switch s.results, err = c.allocate(node, s.claims); {
	case errors.Is(err, context.DeadlineExceeded) && c.release.timeoutAborts:
		s.err = fmt.Errorf("node %s: timed out trying to allocate devices", node.Name)
	case errors.Is(err, context.DeadlineExceeded):
		s.reason = "timed out trying to allocate devices"
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		s.reason = err.Error()
	case err != nil:
		s.err = err
	case len(s.results) != len(s.claims):
		s.reason = noAllocation
	default:
		for i, claim := range s.claims {
			s.score += preference(claim, &s.results[i])
		}
	}
	return s
}

func (c *cycle) allocate(node *corev1.Node, wanted []*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	ctx := logr.NewContext(context.Background(), logr.Discard())
	if c.timeouts.filter > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeouts.filter)
		defer cancel()
	}
	list, inUse := c.devices.input(node)
	allocator, err := structured.NewAllocator(ctx, c.release.features, inUse, classLister{c.State}, list, c.release.compiled())
	if err != nil {
		return nil, err
	}
	return allocator.Allocate(ctx, node, wanted)
}

type classLister struct{ fit.State }

func (l classLister) List() ([]*resourcev1.DeviceClass, error) {
	return slices.Collect(maps.Values(maps.Collect(classes.All(l.State)))), nil
}

// Get finds every class that it is asked for, as start has seen to that.
func (l classLister) Get(name string) (*resourcev1.DeviceClass, error) {
	class, _ := classes.Get(l.State, name)
	return class, nil
}

// preference is higher the earlier the alternatives that a claim got. It mirrors computeScore.
func preference(claim *resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult) (sum int64) {
	for a := range alternatives(&claim.Spec) {
		if a.rank >= 0 && slices.ContainsFunc(allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == a.name }) {
			sum += int64(resourcev1.FirstAvailableDeviceRequestMaxSize - a.rank)
		}
	}
	return sum
}

// score is 0, as upstream's is, on a node where nothing has to be allocated.
func (c *cycle) score(node *corev1.Node) int64 {
	if len(c.wanted)+len(c.extended) == 0 {
		return 0
	}
	s := c.filtered[node]
	if s == nil {
		s = c.searchLike(node)
	}
	sum := s.score
	for _, claim := range c.allocated {
		sum += preference(claim, claim.Status.Allocation)
	}
	return sum
}

// reserve does the work of Reserve and PreBind. A pod that is placed where its
// devices cannot be found holds none.
func (c *cycle) reserve(node *corev1.Node) error {
	s := c.search(node)
	if s.err != nil {
		return s.err
	}
	releaseClaims(c.State, c.key)
	consumer := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: c.key.Name, UID: c.Pod.UID}
	hold := func(claim resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult) {
		claim.Status.ReservedFor = released(&claim, c.key.Name).Status.ReservedFor
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer)
		claim.Status.Allocation = allocation
		putClaim(c.State, keyOf(&claim), &claim)
	}
	for _, claim := range c.allocated {
		hold(*claim, claim.Status.Allocation)
	}
	for i := range s.results {
		hold(*s.claims[i], &s.results[i])
	}
	return nil
}

// postFilter returns the words of PostFilter, which takes back an allocation that
// stands in the pod's way if no other pod uses it.
func (c *cycle) postFilter() string {
	for _, claim := range c.unavailable {
		if others := claim.Status.ReservedFor; len(others) == 0 || len(others) == 1 && others[0].UID == c.Pod.UID {
			return "deallocation of ResourceClaim completed"
		}
	}
	switch {
	case c.stale:
		return "deletion of ResourceClaim completed"
	case c.release.saysStill:
		return "still not schedulable"
	}
	return ""
}
