//go:build !amd64 || purego

package resources

import "github.com/podfit/podfit/internal/cow"

func scoreSheet(totals *[cow.PageSize]int64, s *sheet, a *ask, mask uint64) {
	scoreSheetGo(totals, s, a, mask)
}
