package resources

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/score"
)

// Below maxExact, hundredfold amounts are whole in a float64, and a quotient of
// them never rounds up to a whole number, so floats give the integer result.
const maxExact = 1 << 46

// A scorePage has all that the two scores read for the 64 slots of one word, as
// floats. The assembly relies on its layout.
type scorePage struct {
	cpu, memory           [cow.PageSize]float64 // allocatable
	usedCPU, usedMemory   [cow.PageSize]float64
	spareCPU, spareMemory [cow.PageSize]float64 // allocatable less the padded requests
	balance               [cow.PageSize]float64 // before the pod
	exact                 uint64                // the slots for which the floats will do
}

// A scoreInput is a pod's requests, and the constants that make one formula of
// every score over cpu and memory alone. The zero value scores 0. The assembly
// relies on its layout.
type scoreInput struct {
	paddedCPU, paddedMemory lanes
	// A resource's percentage is (free*perFree + allocatable*perAllocatable) / allocatable.
	perFree, perAllocatable lanes
	// The mean is cpu*cpuPart + memory*memoryPart + nudge, where the nudge keeps
	// rounding errors from taking it below a whole number.
	cpuPart, memoryPart, nudge, fitWeight lanes

	cpu, memory lanes
	// The balance score is after*perAfter - before*perBefore + offset.
	perAfter, perBefore, offset, balanceWeight lanes
}

// lanes is one number, as wide as a vector.
type lanes [4]float64

func wide(x float64) lanes { return lanes{x, x, x, x} }

// basic sums the weights of cpu and of memory, and returns their requests. It
// reports false if the kernel cannot stand in for a score of these resources.
func basic(list []counted, weight int64) (weights, requests Pair, ok bool) {
	for _, c := range list {
		switch c.name {
		case corev1.ResourceCPU:
			weights.CPU, requests.CPU = weights.CPU+c.weight, c.request
		case corev1.ResourceMemory:
			weights.Memory, requests.Memory = weights.Memory+c.weight, c.request
		default:
			return weights, requests, false
		}
	}
	return weights, requests, len(list) > 0 && weight > 0 && max(requests.CPU, requests.Memory) < maxExact
}

// setFit takes over NodeResourcesFit if it can, or else returns its weight.
func (a *scoreInput) setFit(s *scorer) (left int64) {
	weights, requests, ok := basic(s.fit, s.fitWeight)
	if !ok || s.Shape != nil {
		return s.fitWeight
	}
	a.paddedCPU, a.paddedMemory = wide(float64(requests.CPU)), wide(float64(requests.Memory))
	if a.perFree = wide(score.Max); s.Most {
		a.perFree, a.perAllocatable = wide(-score.Max), wide(score.Max)
	}
	sum := float64(weights.CPU + weights.Memory)
	a.cpuPart, a.memoryPart, a.nudge = wide(float64(weights.CPU)/sum), wide(float64(weights.Memory)/sum), wide(0.5/sum)
	a.fitWeight = wide(float64(s.fitWeight))
	return 0
}

// setBalance takes over BalancedAllocation if it can, or else returns its weight.
func (a *scoreInput) setBalance(s *scorer) (left int64) {
	weights, requests, ok := basic(s.balanced, s.balanceWeight)
	if !ok || weights != (Pair{1, 1}) {
		return s.balanceWeight
	}
	a.cpu, a.memory = wide(float64(requests.CPU)), wide(float64(requests.Memory))
	if a.perAfter = wide(1); !s.after {
		a.perAfter, a.perBefore, a.offset = wide(0.5), wide(0.5), wide(0.75*score.Max)
	}
	a.balanceWeight = wide(float64(s.balanceWeight))
	return 0
}

func (t *Table) refreshPage(slot int) {
	s, i := &t.pages[slot>>6], slot&63
	cpu, usedCPU, _ := t.cpu.get(slot)
	memory, usedMemory, _ := t.memory.get(slot)
	padded := t.padded[slot]
	s.exact &^= 1 << i
	if min(cpu, memory) > 0 && max(cpu, memory, padded.CPU, padded.Memory) < maxExact {
		s.exact |= 1 << i
	} else {
		cpu, memory, usedCPU, usedMemory, padded = 1, 1, 0, 0, Pair{}
	}
	s.cpu[i], s.memory[i] = float64(cpu), float64(memory)
	s.usedCPU[i], s.usedMemory[i] = float64(usedCPU), float64(usedMemory)
	s.spareCPU[i], s.spareMemory[i] = float64(cpu-padded.CPU), float64(memory-padded.Memory)
	s.balance[i] = balance(s.usedCPU[i]/s.cpu[i], s.usedMemory[i]/s.memory[i])
}

func balance(cpuShare, memoryShare float64) float64 {
	return math.Trunc((1 - math.Abs((min(cpuShare, 1)-min(memoryShare, 1))/2)) * score.Max)
}
