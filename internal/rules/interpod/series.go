package interpod

import (
	"maps"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

// What a series of replicas adds to the rules and the score. A replica meets each
// of its terms twice: as its own, and as a term of the replicas before it. A
// property test holds this to Filter and Score.

// Required returns the pod's required affinity and anti-affinity.
func Required(q *rule.Query) (affinity, antiAffinity []match.Term) {
	return termsOf(q).Affinity, termsOf(q).AntiAffinity
}

func (t *Terms) seeNodes() bool {
	return slices.ContainsFunc(t.All, func(t match.Term) bool { return rule.SeesNode(t.Selector) })
}

// selectsNext reports whether a term of a bound replica selects the pod.
func selectsNext(q *rule.Query, t *match.Term) bool {
	var labels match.Labels // here an unknown namespace counts as unlabelled
	if known := q.Namespace(q.Pod.Namespace); known != nil {
		labels = *known
	}
	return t.Matches(q.Pod.Labels, q.Pod.Namespace, labels)
}

// A replica only goes to domains that have a partner, so it opens no new one.
func followAffinity(q *rule.Query, _ *rule.Series, nodes bitset.Set) bool {
	termsOf(q).FilterAffinity(&q.Query, nodes)
	return !termsOf(q).seeNodes()
}

func followAntiAffinity(q *rule.Query, s *rule.Series, nodes bitset.Set) bool {
	termsOf(q).FilterAntiAffinity(&q.Query, nodes)
	keepApart(q, s, q.SelectsSelf)
	return !termsOf(q).seeNodes()
}

func followExisting(q *rule.Query, s *rule.Series, nodes bitset.Set) bool {
	FilterExisting(&q.Query, nodes)
	keepApart(q, s, func(t *match.Term) bool { return selectsNext(q, t) })
	return true
}

func keepApart(q *rule.Query, s *rule.Series, selects func(*match.Term) bool) {
	for _, t := range termsOf(q).AntiAffinity {
		if selects(&t) {
			c := s.Count(q, t.TopologyKey, false)
			c.Step = 1
			s.Require(func(slot int) bool { return c.At(slot) == 0 })
		}
	}
}

func followScore(q *rule.Query, s *rule.Series) (f rule.Follower, ok bool) {
	steps := map[string]int64{} // by topology key
	for _, t := range termsOf(q).All {
		weight := int64(t.Weight)
		if q.SelectsSelf(&t) {
			steps[t.TopologyKey] += weight
		}
		if t.Kind == match.RequiredAffinity {
			weight = parts.Or(q.Profile.Args, &DefaultArgs).HardWeight
		}
		if selectsNext(q, &t) {
			steps[t.TopologyKey] += weight
		}
	}
	var counters []*rule.Counter
	start := s.CountRaw(q) // a score that all nodes share is lost in the scaling
	if start != nil {
		counters = append(counters, start)
	}
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		switch key := q.Key(name); {
		case steps[name] == 0:
		case start != nil && key.Unique() && key.Len() == q.Nodes().Len(): // one sum makes fewer cohorts than two
			start.Step += steps[name]
		default:
			c := s.Count(q, name, false)
			c.Step, counters = steps[name], append(counters, c)
		}
	}
	if len(counters) > 0 {
		f.Raw = func(slot int) (sum int64, _ bool) {
			for _, c := range counters {
				sum += c.At(slot)
			}
			return sum, true
		}
	}
	return f, !termsOf(q).seeNodes()
}
