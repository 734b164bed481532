package score

import (
	"math"
	"slices"
)

// A Resource is one resource on one node, in any one unit. It is a plain value.
// One with nothing allocatable, like the zero value, is left out of scores. The
// scheduler also leaves out huge pages and extended resources that the pod does
// not request.
type Resource struct {
	Allocatable int64
	Used        int64 // by the node's pods
	Request     int64 // of the pod being placed
}

// utilization returns the whole percentage in use once the pod is placed.
func (r Resource) utilization() int64 {
	return min(r.Used+r.Request, r.Allocatable) * Max / r.Allocatable
}

// free returns the whole percentage left once the pod is placed.
func (r Resource) free() int64 {
	if r.Used+r.Request > r.Allocatable {
		return 0
	}
	return (r.Allocatable - r.Used - r.Request) * Max / r.Allocatable
}

// A Weighted is a Resource with its weight in a scoring strategy of
// NodeResourcesFit: 1 to 100. It is a plain value, and the zero value is left
// out of scores. For these strategies the scheduler counts a container with no
// request as 100m of cpu and 200 MiB of memory.
type Weighted struct {
	Resource
	Weight int64
}

// LeastAllocated returns the score of NodeResourcesFit in the default profile:
// WeightedLeastAllocated of cpu and memory, with equal weights.
func LeastAllocated(cpu, memory Resource) int64 {
	return WeightedLeastAllocated(Weighted{cpu, 1}, Weighted{memory, 1})
}

// WeightedLeastAllocated returns the score of the strategy that spreads pods
// out: the mean share left free.
func WeightedLeastAllocated(resources ...Weighted) int64 { return mean(resources, Resource.free) }

// MostAllocated returns the score of the strategy that packs pods together: the
// mean share in use.
func MostAllocated(resources ...Weighted) int64 { return mean(resources, Resource.utilization) }

func mean(resources []Weighted, score func(Resource) int64) int64 {
	var sum, weights int64
	for _, r := range resources {
		if r.Allocatable != 0 {
			sum, weights = sum+score(r.Resource)*r.Weight, weights+r.Weight
		}
	}
	return sum / max(weights, 1)
}

// RequestedToCapacityRatio returns the score of the strategy that maps each
// share in use through a shape. Unlike the other strategies it rounds the mean,
// and leaves out of it the resources that score 0.
func RequestedToCapacityRatio(shape Shape, resources ...Weighted) int64 {
	var sum, weights int64
	for _, r := range resources {
		if r.Allocatable == 0 {
			continue
		}
		if score := shape.At(r.utilization()); score > 0 {
			sum, weights = sum+score*r.Weight, weights+r.Weight
		}
	}
	return (sum + weights/2) / max(weights, 1)
}

// BalancedAllocation returns the score of NodeResourcesBalancedAllocation in the
// default profile: BalanceChange of cpu and memory.
func BalancedAllocation(cpu, memory Resource) int64 { return BalanceChange(cpu, memory) }

// BalanceChange returns the score of NodeResourcesBalancedAllocation since
// Kubernetes 1.36: 75 if the pod leaves the resources as evenly used as they
// were, and more if it evens them out. A pod that requests none of them gets 0.
func BalanceChange(resources ...Resource) int64 {
	if !slices.ContainsFunc(resources, Resource.requested) {
		return 0
	}
	return Max/2 + (Max/2+evenness(resources, 1)-evenness(resources, 0))/2
}

// Balance returns the score of NodeResourcesBalancedAllocation up to Kubernetes
// 1.35: Max if the pod leaves the same share of each resource in use, and less
// as the shares deviate. A pod that requests none of them gets 0.
func Balance(resources ...Resource) int64 {
	if !slices.ContainsFunc(resources, Resource.requested) {
		return 0
	}
	return evenness(resources, 1)
}

func (r Resource) requested() bool { return r.Request != 0 }

// evenness is one less the standard deviation of the shares in use, as a
// percentage, with no such pod on the node or with one. Its order of operations
// is upstream's, since the result is truncated.
func evenness(resources []Resource, pods int64) int64 {
	share := func(r Resource) float64 { return min(float64(r.Used+pods*r.Request)/float64(r.Allocatable), 1) }
	var n, sum, previous, last, deviation float64
	for _, r := range resources {
		if r.Allocatable != 0 {
			previous, last = last, share(r)
			n, sum = n+1, sum+last
		}
	}
	switch {
	case n == 2:
		deviation = math.Abs((previous - last) / 2)
	case n > 2:
		var squares float64
		for _, r := range resources {
			if r.Allocatable != 0 {
				gap := share(r) - sum/n
				squares += gap * gap
			}
		}
		deviation = math.Sqrt(squares / n)
	}
	return int64((1 - deviation) * Max)
}
