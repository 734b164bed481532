package resources

import (
	"math"
	"math/bits"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/score"
)

// scoreNodesGo is score.LeastAllocated and score.BalancedAllocation, weighted
// and summed, for the masked slots. kernel_amd64.s has its vector form.
func scoreNodesGo(totals *[cow.PageSize]int64, s *scorePage, a *scoreInput, mask uint64) {
	for ; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros64(mask) & 63
		cpu := math.Trunc(max(s.spareCPU[i]-a.paddedCPU, 0) * score.Max / s.cpu[i])
		memory := math.Trunc(max(s.spareMemory[i]-a.paddedMemory, 0) * score.Max / s.memory[i])
		gain := balance((s.usedCPU[i]+a.cpu)/s.cpu[i], (s.usedMemory[i]+a.memory)/s.memory[i]) - s.balance[i]
		totals[i] = int64(math.Trunc((cpu+memory)/2)*a.fitWeight + math.Trunc((gain+1.5*score.Max)/2)*a.balanceWeight)
	}
}
