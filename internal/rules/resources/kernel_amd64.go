//go:build !purego

package resources

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/podfit/podfit/internal/cow"
)

// minVectorScores is the fewest nodes of a scorePage for which scoring all 64 in
// vectors beats scoring them one by one (BenchmarkScorePage).
const minVectorScores = 12

func scoreNodes(totals *[cow.PageSize]int64, s *scorePage, a *scoreInput, mask uint64) {
	if cpu.X86.HasAVX2 && bits.OnesCount64(mask) >= minVectorScores {
		scoreNodesAVX2(totals, s, a)
	} else {
		scoreNodesGo(totals, s, a, mask)
	}
}

//go:noescape
func scoreNodesAVX2(totals *[cow.PageSize]int64, s *scorePage, a *scoreInput)
