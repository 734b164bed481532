package resources

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/store"
)

// coarse is the share of a node from which a pod leaves awkward gaps.
const coarse = 1.0 / 8

// Pack returns the one of some nodes, all with room for a pod's needs, that wastes least
// if many more pods follow; or -1. A small pod takes the node that is left with the most of
// its scarcest resource, so that none runs out of one while it has the others. Failing that,
// a large pod takes the tightest gap.
func Pack(s *store.Store, needs []Amount, nodes bitset.Set) (best int) {
	columns := make([]column, len(needs))
	for i, need := range needs {
		columns[i] = table.In(s).column(need.Name)
	}
	best, highest := -1, -1.0
	for slot := range nodes.All() {
		left, large := 1.0, false
		for i := 0; i < len(needs) && left >= highest; i++ {
			allocatable, used, _ := columns[i].get(slot)
			if share := float64(allocatable-used-needs[i].Value) / float64(allocatable); share < left {
				left = share
			}
			large = large || float64(needs[i].Value) > coarse*float64(allocatable)
		}
		if large {
			left = -left
		}
		if best < 0 || left > highest || left == highest && s.Roster().Compare(slot, best) < 0 {
			best, highest = slot, left
		}
	}
	return best
}
