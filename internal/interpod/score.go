package interpod

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// DefaultHardWeight is the scheduler's default hardPodAffinityWeight.
const DefaultHardWeight = 1

// Score adds the raw score of each of nodes to q.Raw: the pod's preferences for
// bound pods, and theirs for it. Their required affinity counts as hardWeight.
func (t *Terms) Score(q *index.Query, nodes bitset.Set, hardWeight int64) {
	// Both lists are ordered by key, so each key's domains are summed once.
	own, theirs := t.Preferred, q.Selecting()
	for len(own)+len(theirs) > 0 {
		var key string
		if len(theirs) == 0 || len(own) > 0 && own[0].TopologyKey < theirs[0].TopologyKey {
			key = own[0].TopologyKey
		} else {
			key = theirs[0].TopologyKey
		}
		q.Counts.Reset(q.Words())
		for ; len(own) > 0 && own[0].TopologyKey == key; own = own[1:] {
			q.SelectPods(own[0])
			q.Count(&q.Counts, int64(own[0].Weight))
		}
		for ; len(theirs) > 0 && theirs[0].TopologyKey == key; theirs = theirs[1:] {
			weight := int64(theirs[0].Weight)
			if theirs[0].Kind == match.RequiredAffinity {
				weight = hardWeight
			}
			if weight != 0 {
				q.SelectSet(theirs[0].Owners)
				q.Count(&q.Counts, weight)
			}
		}
		q.Pool(&q.Raw, &q.Counts, q.Key(key), q.Nodes(), nodes)
	}
}
