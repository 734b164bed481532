package resources

import (
	"math"
	"math/bits"

	"github.com/podfit/podfit/internal/cow"
)

// scoreNodesGo is the two resource scores of package score, weighted and summed,
// for the masked slots. kernel_amd64.s has its vector form.
func scoreNodesGo(totals *[cow.PageSize]int64, s *scorePage, a *scoreInput, mask uint64) {
	percentage := func(free, allocatable float64) float64 {
		return math.Trunc((max(free, 0)*a.perFree[0] + allocatable*a.perAllocatable[0]) / allocatable)
	}
	for ; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros64(mask) & 63
		cpu, memory := percentage(s.spareCPU[i]-a.paddedCPU[0], s.cpu[i]), percentage(s.spareMemory[i]-a.paddedMemory[0], s.memory[i])
		fit := math.Trunc(cpu*a.cpuPart[0] + memory*a.memoryPart[0] + a.nudge[0])
		after := balance((s.usedCPU[i]+a.cpu[0])/s.cpu[i], (s.usedMemory[i]+a.memory[0])/s.memory[i])
		balanced := math.Trunc(after*a.perAfter[0] - s.balance[i]*a.perBefore[0] + a.offset[0])
		totals[i] = int64(fit*a.fitWeight[0] + balanced*a.balanceWeight[0])
	}
}
