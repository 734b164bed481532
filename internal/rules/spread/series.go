package spread

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rule"
)

// The rule and the score again, for a series of replicas. A property test holds
// them to Filter and Score.

// Hard returns a copy of the pod's DoNotSchedule constraints, or of the defaults.
func Hard(q *rule.Query) []Constraint { return slices.Clone(hardOf(q).List) }

// Eligible borrows the set of nodes that count for one of Hard.
func Eligible(q *rule.Query, constraint int) bitset.Set {
	hard := hardOf(q)
	return hard.List[constraint].count(&q.Query, hard.keyed(&q.Query), inclusion(q))
}

// Vacant is Eligible less the nodes that have any of the constraint's pods.
func Vacant(q *rule.Query, constraint int) bitset.Set {
	eligible := Eligible(q, constraint)
	for slot := range q.Counts.Nodes.All() {
		if q.Counts.At(slot) > 0 {
			eligible.Remove(slot)
		}
	}
	return eligible
}

func (cs *Constraints) seeNodes() bool {
	return slices.ContainsFunc(cs.List, func(c Constraint) bool { return rule.SeesNode(c.Selector) })
}

// follow fills a Counter with the pods of some nodes, after count.
func (c *Constraint) follow(q *rule.Query, counter *rule.Counter, counted bitset.Set) {
	counter.Only = slices.Clone(counted)
	for slot := range q.Counts.Nodes.Common(counted) {
		if d := counter.Domain(slot); d >= 0 {
			counter.Sums[d] += q.Counts.At(slot)
		}
	}
	if !c.Selector.IsEverything() && c.Selector.MatchesLabels(q.Pod.Labels) {
		counter.Step = 1
	}
}

func followRule(q *rule.Query, s *rule.Series, nodes bitset.Set) bool {
	hard := hardOf(q)
	if len(hard.List) == 0 {
		return true
	}
	keyed := hard.keyed(&q.Query)
	nodes.And(keyed)
	for i := range hard.List {
		c := &hard.List[i]
		eligible, counter := c.count(&q.Query, keyed, inclusion(q)), s.Count(q, c.Key, false)
		c.follow(q, counter, eligible)
		least := &minimum{counter: counter}
		seen := make([]bool, len(counter.Sums))
		for slot := range eligible.All() {
			if d := counter.Domain(slot); !seen[d] {
				least.domains, seen[d] = append(least.domains, d), true
			}
		}
		if len(least.domains) >= int(c.MinDomains) {
			least.find()
			counter.Changed = least.changed
		}
		allowed := int64(c.MaxSkew)
		if c.Selector.MatchesLabels(q.Pod.Labels) {
			allowed--
		}
		s.Require(func(slot int) bool { return counter.At(slot)-least.sum <= allowed })
	}
	return !hard.seeNodes()
}

// A minimum follows the least sum of some domains.
type minimum struct {
	counter *rule.Counter
	domains []int
	sum     int64
	ties    int // how many domains have it
}

func (m *minimum) find() {
	m.sum = math.MaxInt32
	for _, d := range m.domains {
		if sum := m.counter.Sums[d]; sum < m.sum {
			m.sum, m.ties = sum, 1
		} else if sum == m.sum {
			m.ties++
		}
	}
}

func (m *minimum) changed(domain int) {
	if m.counter.Sums[domain] == m.sum+1 {
		if m.ties--; m.ties == 0 {
			m.find()
		}
	}
}

// A preference follows one soft constraint.
type preference struct {
	counter        *rule.Counter
	byHostname     bool
	weight, offset float64
	domains        int     // for which weight is
	seen           []int32 // by domain, the last step that saw it
}

func followScore(q *rule.Query, s *rule.Series) (rule.Follower, bool) {
	soft := softOf(q)
	keyed := slices.Clone(soft.keyed(&q.Query))
	list := make([]preference, len(soft.List))
	for i := range soft.List {
		c := &soft.List[i]
		counted, key := c.count(&q.Query, keyed, inclusion(q)), q.Key(c.Key)
		p := preference{byHostname: c.Key == corev1.LabelHostname, offset: float64(c.MaxSkew - 1), domains: -1}
		if p.byHostname {
			counted = q.Nodes()
		} else if key.With("").Len() > 0 {
			return rule.Follower{}, false // nodes without the key would join the empty value, which is rare
		}
		if p.counter = s.Count(q, c.Key, p.byHostname); p.byHostname {
			s.Crowds(p.counter)
		}
		c.follow(q, p.counter, counted)
		p.seen = make([]int32, len(p.counter.Sums)+1)
		list[i] = p
	}
	var step int32
	return rule.Follower{
		Prepare: func(feasible []*rule.Cohort) (changed bool) {
			step++
			for i := range list {
				changed = list[i].weigh(feasible, keyed, step) || changed
			}
			return changed
		},
		Raw: func(slot int) (int64, bool) {
			sum := 0.0
			for i := range list {
				if p := &list[i]; p.counter.Domain(slot) >= 0 {
					sum += index.Weigh(p.counter.At(slot), p.weight, p.offset)
				}
			}
			return int64(math.Round(sum)), keyed.Has(slot)
		},
	}, !soft.seeNodes()
}

// weigh counts the domains that the feasible nodes lie in. Those without the key
// make one.
func (p *preference) weigh(feasible []*rule.Cohort, keyed bitset.Set, step int32) (changed bool) {
	domains := 0
	for _, c := range feasible {
		switch d := p.counter.Domain(c.Slot()); {
		case !keyed.Has(c.Slot()):
		case p.byHostname || d >= 0 && p.counter.PerNode():
			domains += c.Len()
		case p.seen[d+1] != step:
			p.seen[d+1] = step
			domains++
		}
	}
	if changed = domains != p.domains; changed {
		p.domains, p.weight = domains, weightOf(domains)
	}
	return changed
}
