package rule

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// A Series ranks the nodes for one replica after another. A replica changes one
// node and a few domains, so the ranking is kept and not made again.
//
// Each rule and score that replicas affect follows them in Counters. Nodes that no
// Counter tells apart form a Cohort: they pass the same rules and get the same
// normalised scores, so a heap by their own scores gives the best of them. A step
// then looks at each Cohort and not at each node.
//
// It comes from Query.Series, and is for one goroutine.
type Series struct {
	counters  []*Counter
	tests     []func(slot int) bool
	followers []weighted
	local     []*Rule // those to ask again about a node that got a replica
	totals    *Score
	fixed     []int64 // by slot, the weighted scores that nothing changes or scales

	roster index.Roster
	ranks  []int32 // by slot, its place by name

	cohorts     []*Cohort // those that have nodes, by ladder and then by rung
	byKey       map[string]*Cohort
	crowding    *Counter // may be nil
	ladders     []*ladder
	ladderByKey map[string]*ladder
	feasible    []*Cohort
	passing     []*Cohort // memory for feasible
	contenders  []*Cohort
	best        *Cohort
	steady      bool // whether the last node still has room
	one         index.NodeSet
	key         []byte
}

// A Counter is a sum for each domain, to which each replica adds Step.
type Counter struct {
	Sums    []int64
	Step    int64
	Only    bitset.Set       // the nodes on which a replica counts; nil for all
	Changed func(domain int) // is called after each step, unless it is nil

	domains []int32 // by slot, or -1
	perNode bool    // whether each node is a domain, so that its sum is all that tells it apart
}

// Domain returns the position in Sums of a node's domain, or -1.
func (c *Counter) Domain(slot int) int { return int(c.domains[slot]) }

// PerNode reports whether each node is a domain of its own.
func (c *Counter) PerNode() bool { return c.perNode }

// At returns the sum of a node's domain, or 0.
func (c *Counter) At(slot int) int64 {
	if d := c.domains[slot]; d >= 0 {
		return c.Sums[d]
	}
	return 0
}

// Join puts a node into a domain.
func (c *Counter) Join(slot, domain int) { c.domains[slot] = int32(domain) }

// A Follower gives a plugin's raw scores as the Counters change.
type Follower struct {
	// Prepare, which may be nil, is told the feasible nodes when they may have
	// changed. It reports whether Raw may now differ for the same sums.
	Prepare func(feasible []*Cohort) bool
	// Raw reports false for a node that the plugin ignores. It must tell nodes apart
	// only by Counters. If it is nil, the plugin ranks no node above another.
	Raw func(slot int) (int64, bool)
}

type weighted struct {
	Follower
	plugin          score.Plugin
	weight          int64
	lowest, highest int64 // of the raw scores of this step
}

// Count adds a Counter at 0 for the domains of a key. With perNode each node that
// has the key is a domain, whatever its value.
func (s *Series) Count(q *Query, topologyKey string, perNode bool) *Counter {
	key := q.Key(topologyKey)
	if perNode || key.Unique() {
		return s.CountOn(q, key.Objects().All())
	}
	c := s.newCounter(q)
	for _, nodes := range key.Values() {
		for slot := range nodes.All() {
			c.Join(slot, len(c.Sums))
		}
		c.Sums = append(c.Sums, 0)
	}
	return c
}

// CountOn adds a Counter at 0 for each of some nodes.
func (s *Series) CountOn(q *Query, nodes iter.Seq[int]) *Counter {
	c := s.newCounter(q)
	c.perNode, c.Sums = true, make([]int64, len(c.domains))
	for slot := range nodes {
		c.Join(slot, slot)
	}
	return c
}

func (s *Series) newCounter(q *Query) *Counter {
	c := &Counter{domains: slices.Repeat([]int32{-1}, q.Words()*cow.PageSize)}
	s.counters = append(s.counters, c)
	return c
}

// CountRaw adds a Counter that starts with the scores in q.Raw. If they are all
// the same it adds none, and returns nil.
func (s *Series) CountRaw(q *Query) *Counter {
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, raw := range q.Raw.All {
		lowest, highest = min(lowest, raw), max(highest, raw)
	}
	if lowest >= highest {
		return nil
	}
	c := s.CountOn(q, q.Nodes().All())
	for slot, raw := range q.Raw.All {
		c.Sums[slot] = raw
	}
	return c
}

// Crowds says of a Counter, one for each node, that a higher sum only ever lowers a score.
// Cohorts that differ in nothing else then form a ladder, of which few rungs need scoring.
func (s *Series) Crowds(c *Counter) { s.crowding = c }

// Require adds a test of nodes, which must tell them apart only by Counters.
func (s *Series) Require(test func(slot int) bool) { s.tests = append(s.tests, test) }

// SeesNode reports whether a selector reads a label that a pod gets from its
// node, so that it may select some replicas and not others.
func SeesNode(selector match.Selector) bool {
	return slices.ContainsFunc(selector.Requirements(), func(r match.Requirement) bool {
		return r.Key == corev1.LabelTopologyZone || r.Key == corev1.LabelTopologyRegion
	})
}

// Series starts a Series for a nameless pod of which a replica has just been
// placed, among the nodes that keep accepts; nil accepts all. It returns nil if
// some rule cannot follow the replicas, or if Rank would be as quick.
func (q *Query) Series(keep func(node string) bool) *Series {
	if q.Pod.Name != "" || q.Pod.Pinned != "" || q.Pod.Terminating || q.Pod.Nominated != "" {
		return nil
	}
	s := &Series{byKey: map[string]*Cohort{}, ladderByKey: map[string]*ladder{}, fixed: make([]int64, q.Words()*cow.PageSize)}
	s.one.Fill(q.Index)
	if keep != nil {
		s.one.Keep(keep)
	}
	nodes := slices.Clone(s.one.Bits(q.Index))
	if !s.followRules(q, nodes) || nodes.Empty() || !s.followScores(q, nodes) {
		return nil
	}
	s.roster, s.ranks = slices.Clone(q.Roster()), make([]int32, len(s.fixed))
	for rank, slot := range s.roster.Least(nodes, len(s.ranks), nil) {
		s.ranks[slot] = int32(rank)
	}
	if !s.enter(q, nodes) {
		return nil
	}
	const fewCohorts, nodesPerCohort = 64, 8 // a Cohort costs a step about as much as 8 nodes cost Rank
	if len(s.cohorts) > max(fewCohorts, q.Nodes().Len()/nodesPerCohort) {
		return nil
	}
	return s
}

// followRules removes the nodes that no replica can go to.
func (s *Series) followRules(q *Query, nodes bitset.Set) bool {
	for r := range q.Rules {
		switch reach := r.ReachOf(q); {
		case r.Follow != nil:
			if !r.Follow(q, s, nodes) {
				return false
			}
		case reach == Anywhere:
			return false
		case r.Filter != nil:
			if r.Filter(q, nodes); reach == SameNode {
				s.local = append(s.local, r)
			}
		}
	}
	// Nominated pods can be reckoned with node by node, unless a Counter would count them.
	ok := true
	q.Contested(nodes, func(slot int, nominees []*store.Nominee) {
		for _, t := range q.Trials() {
			ok = ok && (t.Rule.Follow == nil || !slices.ContainsFunc(nominees, t.Heeds))
		}
		if q.Displaced(slot, nominees) != 0 {
			nodes.Remove(slot)
		}
	})
	return ok
}

func (s *Series) followScores(q *Query, nodes bitset.Set) bool {
	for _, row := range q.Profile.Scores {
		w := weighted{plugin: row.Plugins[0], weight: int64(q.Profile.Weights[row.Plugins[0]])}
		if row.Totals != nil {
			s.totals = row
		}
		if row.Totals != nil || row.Raw == nil || w.weight == 0 {
			if row.PreScore != nil && row.PreScore(q) != nil {
				return false
			}
			continue
		}
		q.Raw.Reset(nodes)
		applies, err := row.Raw(q, nodes)
		ok := err == nil
		switch {
		case !applies || !ok:
		case row.Follow != nil:
			w.Follower, ok = row.Follow(q, s)
		case !row.Static:
			ok = false
		case w.plugin.Scale(1, 0, 1) == 1: // it leaves raw scores as they are
			for slot, raw := range q.Raw.All {
				s.fixed[slot] += raw * w.weight
			}
		default:
			if c := s.CountRaw(q); c != nil {
				w.Raw = func(slot int) (int64, bool) { return c.At(slot), true }
			}
		}
		if !ok {
			return false
		}
		if w.Raw != nil {
			s.followers = append(s.followers, w)
		}
	}
	return true
}

// enter scores some nodes, and adds each to its Cohort.
func (s *Series) enter(q *Query, nodes bitset.Set) bool {
	s.one.Bits(q.Index).Copy(nodes)
	if s.one.ClearTotals(); s.totals != nil && s.totals.Totals(q, &s.one, &q.Profile.Weights) != nil {
		return false
	}
	for slot := range nodes.All() {
		cohort := s.cohortOf(slot)
		if cohort.Len() == 0 {
			at, _ := slices.BinarySearchFunc(s.cohorts, cohort, byRung)
			s.cohorts = slices.Insert(s.cohorts, at, cohort)
		}
		cohort.push(member{s.one.Total(slot) + s.fixed[slot], s.ranks[slot], int32(slot)})
	}
	return true
}

func (s *Series) cohortOf(slot int) *Cohort {
	s.key = s.key[:0]
	var rung int64
	for _, c := range s.counters {
		switch d := c.Domain(slot); {
		case c == s.crowding && d >= 0:
			s.key, rung = append(s.key, 0), c.Sums[d]
		case c.perNode && d >= 0:
			s.key = binary.AppendVarint(s.key, 2*c.Sums[d]) // even, and so never -1
		default:
			s.key = binary.AppendVarint(s.key, int64(d))
		}
	}
	ladderKey := s.key
	s.key = binary.AppendVarint(s.key, rung)
	cohort := s.byKey[string(s.key)]
	if cohort == nil {
		l := s.ladderByKey[string(ladderKey)]
		if l == nil {
			l = &ladder{number: len(s.ladders), slot: slot, version: 1}
			s.ladders, s.ladderByKey[string(ladderKey)] = append(s.ladders, l), l
		}
		cohort = &Cohort{ladder: l, rung: rung, raws: make([]rawScore, len(s.followers))}
		s.byKey[string(s.key)] = cohort
	}
	return cohort
}

// Best returns the node that Rank would put first. It returns "" if there is none,
// or if a score is out of range; either way Rank has more to say.
func (s *Series) Best() string {
	s.feasible, s.best = s.cohorts, nil
	if len(s.tests) > 0 {
		s.passing = s.passing[:0]
		for _, c := range s.cohorts {
			if !slices.ContainsFunc(s.tests, func(test func(int) bool) bool { return !test(c.Slot()) }) {
				s.passing = append(s.passing, c)
			}
		}
		s.feasible = s.passing
	}
	s.contenders = appendContenders(s.contenders[:0], s.feasible)
	for i := range s.followers {
		if !s.measure(i) {
			return ""
		}
	}
	highest := int64(math.MinInt64)
	for _, c := range s.contenders {
		total := c.top.total
		for i := range s.followers {
			if w, raw := &s.followers[i], &c.raws[i]; raw.scored {
				total += w.plugin.Scale(raw.value, w.lowest, w.highest) * w.weight
			}
		}
		if total > highest || total == highest && c.top.rank < s.best.top.rank {
			s.best, highest = c, total
		}
	}
	if s.best == nil {
		return ""
	}
	return s.roster.Name(s.best.Slot())
}

// measure brings a follower's raw scores up to date, and reports whether they
// scale to scores that are in range.
func (s *Series) measure(follower int) bool {
	w := &s.followers[follower]
	if w.Prepare != nil && (!s.steady || len(s.tests) > 0) && w.Prepare(s.feasible) {
		for _, l := range s.ladders {
			l.version++
		}
	}
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range s.contenders {
		raw := &c.raws[follower]
		if raw.version != c.ladder.version {
			raw.value, raw.scored = w.Raw(c.Slot())
			raw.version = c.ladder.version
		}
		if raw.scored {
			lowest, highest = min(lowest, raw.value), max(highest, raw.value)
		}
	}
	w.lowest, w.highest = lowest, highest
	inRange := func(raw int64) bool { return w.plugin.Check(w.plugin.Scale(raw, lowest, highest)) == nil }
	return lowest > highest || inRange(lowest) && inRange(highest) // the rest lie between
}

// Placed takes note that the node of the last Best has got a replica, which must be
// the only change since. It reports whether the Series can go on.
func (s *Series) Placed(q *Query) bool {
	slot := s.best.Slot()
	if s.best.pop(); s.best.Len() == 0 {
		at, _ := slices.BinarySearchFunc(s.cohorts, s.best, byRung)
		s.cohorts = slices.Delete(s.cohorts, at, at+1)
	}
	for _, c := range s.counters {
		if d := c.Domain(slot); d >= 0 && c.Step != 0 && (c.Only == nil || c.Only.Has(slot)) {
			if c.Sums[d] += c.Step; c.Changed != nil {
				c.Changed(d)
			}
			for i := 0; i < len(s.ladders) && !c.perNode; i++ {
				if l := s.ladders[i]; c.Domain(l.slot) == d {
					l.version++
				}
			}
		}
	}
	node := q.BorrowSingle(slot)
	node.Add(slot)
	for _, r := range s.local {
		r.Filter(q, node)
	}
	s.steady = node.Has(slot) && q.Displaced(slot, q.NomineesOn(slot)) == 0
	return !s.steady || s.enter(q, node)
}
