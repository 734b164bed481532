package score

import "math"

// A Resource is cpu or memory on one node, in any one unit. It is a plain
// value. One with nothing allocatable, like the zero value, is left out of scores.
type Resource struct {
	Allocatable int64
	Used        int64 // by the node's pods
	Request     int64 // of the pod being placed
}

// LeastAllocated returns the score of NodeResourcesFit under its default
// strategy: the mean share left free. For this score the scheduler counts a
// container with no request as 100m of cpu and 200 MiB of memory.
func LeastAllocated(cpu, memory Resource) int64 {
	var sum, n int64
	for _, r := range [...]Resource{cpu, memory} {
		if r.Allocatable == 0 {
			continue
		}
		n++
		if requested := r.Used + r.Request; requested <= r.Allocatable {
			sum += (r.Allocatable - requested) * Max / r.Allocatable
		}
	}
	return sum / max(n, 1)
}

// BalancedAllocation returns the score of NodeResourcesBalancedAllocation: 75
// if the pod leaves cpu and memory as evenly used as they were, and more if it
// evens them out. A pod that requests neither gets 0.
func BalancedAllocation(cpu, memory Resource) int64 {
	if cpu.Request == 0 && memory.Request == 0 {
		return 0
	}
	balance := func(usedCPU, usedMemory int64) int64 {
		if cpu.Allocatable == 0 || memory.Allocatable == 0 {
			return Max
		}
		gap := min(1, float64(usedCPU)/float64(cpu.Allocatable)) - min(1, float64(usedMemory)/float64(memory.Allocatable))
		return int64((1 - math.Abs(gap/2)) * Max)
	}
	gain := balance(cpu.Used+cpu.Request, memory.Used+memory.Request) - balance(cpu.Used, memory.Used)
	return Max/2 + (Max/2+gain)/2
}
