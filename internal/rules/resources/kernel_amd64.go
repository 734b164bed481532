//go:build !purego

package resources

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/podfit/podfit/internal/cow"
)

// minVectorScores is the fewest nodes of a sheet for which scoring all 64 in
// vectors beats scoring them one by one (BenchmarkScoreSheet).
const minVectorScores = 12

func scoreSheet(totals *[cow.PageSize]int64, s *sheet, a *ask, mask uint64) {
	if cpu.X86.HasAVX2 && bits.OnesCount64(mask) >= minVectorScores {
		scoreSheetAVX2(totals, s, a)
	} else {
		scoreSheetGo(totals, s, a, mask)
	}
}

//go:noescape
func scoreSheetAVX2(totals *[cow.PageSize]int64, s *sheet, a *ask)
