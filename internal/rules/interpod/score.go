package interpod

import (
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
)

// Score adds the raw scores to q.Raw: the pod's preferences for
// bound pods, and theirs for it. Their required affinity counts as hardWeight.
func (t *Terms) Score(q *index.Query, hardWeight int64) {
	// Both lists are ordered by key, so each key's domains are summed once.
	own, theirs := t.Preferred, q.Preferring()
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
		addDomainSums(q, q.Key(key))
	}
}

// addDomainSums adds to each node's raw score the sum of q.Counts over its domain.
func addDomainSums(q *index.Query, key labelindex.Key) {
	if key.Unique() {
		defer q.Release(q.Mark())
		counted := q.Borrow(q.Counts.Nodes)
		key.Objects().Narrow(counted)
		q.Raw.AddCounts(counted, &q.Counts, 1, 0)
		return
	}
	for _, d := range q.Domains(&q.Counts, key, q.Nodes()) {
		q.Raw.AddDomain(d, float64(d.Sum))
	}
}
