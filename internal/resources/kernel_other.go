//go:build !amd64 || purego

package resources

import "github.com/podfit/podfit/internal/cow"

func atLeast(values *[cow.PageSize]int64, amount int64) uint64 { return atLeastGo(values, amount) }

func scoreSheet(totals *[cow.PageSize]int64, s *sheet, a *ask, mask uint64) {
	scoreSheetGo(totals, s, a, mask)
}
