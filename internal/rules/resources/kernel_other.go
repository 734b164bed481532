//go:build !amd64 || purego

package resources

import "github.com/podfit/podfit/internal/cow"

func scoreNodes(totals *[cow.PageSize]int64, s *scorePage, a *scoreInput, mask uint64) {
	scoreNodesGo(totals, s, a, mask)
}
