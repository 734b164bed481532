package resources

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// Scoring is the arguments of the two resource scores. It is immutable.
type Scoring struct {
	// The strategy of NodeResourcesFit is LeastAllocated unless one of these is set.
	Most  bool
	Shape score.Shape
	// The resources that each score counts, with weights for values.
	Fit, Balanced []Amount
	// Devices may be nil. It counts what devices supply of a resource that a node lacks.
	Devices func(q *rule.Query, slot int, name corev1.ResourceName) (allocatable, used int64)
}

var defaultScoring = Scoring{Fit: cpuAndMemory, Balanced: cpuAndMemory}

var cpuAndMemory = []Amount{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}

// A scorer works out both scores for one pod. It keeps its memory from one pod to
// the next, and is for one goroutine.
type scorer struct {
	*Scoring
	query *rule.Query
	table *Table
	own   Own
	// after is set if BalancedAllocation scores the balance, and not its change.
	after bool

	fitWeight, balanceWeight int64
	fit, balanced            []counted

	weighted []score.Weighted
	plain    []score.Resource
}

// A counted is a resource that has a part in a score for this pod.
type counted struct {
	name            corev1.ResourceName
	column          column
	weight, request int64
}

// count leaves out what upstream does: a resource that it does not keep, and one
// besides cpu, memory and ephemeral storage that the pod does not request.
func (t *Table) count(list []counted, listed []Amount, basic Pair, others []Amount) []counted {
	for _, r := range listed {
		c := counted{name: r.Name, weight: r.Value}
		switch r.Name {
		case corev1.ResourceCPU:
			c.request = basic.CPU
		case corev1.ResourceMemory:
			c.request = basic.Memory
		default:
			if c.request = valueOf(others, r.Name); c.request == 0 && r.Name != corev1.ResourceEphemeralStorage {
				continue
			}
		}
		c.column = t.column(r.Name)
		list = append(list, c)
	}
	return list
}

func valueOf(amounts []Amount, name corev1.ResourceName) int64 {
	for _, a := range amounts {
		if a.Name == name {
			return a.Value
		}
	}
	return 0
}

// reset starts on a pod. The caller sets the fields above the weights.
func (s *scorer) reset(r *Request, bound *Usage, fitWeight, balanceWeight int64) {
	s.fit = s.table.count(s.fit[:0], s.Fit, r.Wanted.Padded, r.OfContainers)
	s.balanced = s.table.count(s.balanced[:0], s.Balanced, bound.Plain, bound.Others)
	s.fitWeight, s.balanceWeight = fitWeight, 0
	for _, c := range s.balanced {
		if c.request != 0 {
			s.balanceWeight = balanceWeight
		}
	}
}

// score sets the total of each of nodes to its two weighted scores. It may
// overwrite the totals of other slots.
func (s *scorer) score(totals []int64, nodes bitset.Set) (err error) {
	var input scoreInput
	fitLeft, balanceLeft := input.setFit(s), input.setBalance(s)
	for w, word := range nodes {
		if word == 0 {
			continue
		}
		page := &s.table.pages[w]
		fast := word & page.exact
		if w == s.own.Slot>>6 {
			fast &^= 1 << (s.own.Slot & 63)
		}
		if fast != 0 {
			scoreNodes((*[64]int64)(totals[w<<6:]), page, &input, fast)
		}
		for i := range (bitset.Set{word &^ fast}).All() {
			totals[w<<6|i] = 0
			err = cmp.Or(err, s.addOne(totals, w<<6|i, s.fitWeight, s.balanceWeight))
		}
		if fitLeft != 0 || balanceLeft != 0 {
			for i := range (bitset.Set{fast}).All() {
				err = cmp.Or(err, s.addOne(totals, w<<6|i, fitLeft, balanceLeft))
			}
		}
	}
	return err
}

// addOne adds to a node's total the scores that have a weight, in integers.
func (s *scorer) addOne(totals []int64, slot int, fitWeight, balanceWeight int64) error {
	if balanceWeight != 0 {
		s.plain = s.plain[:0]
		for i := range s.balanced {
			s.plain = append(s.plain, s.stock(slot, &s.balanced[i]))
		}
		if s.after {
			totals[slot] += balanceWeight * score.Balance(s.plain...)
		} else {
			totals[slot] += balanceWeight * score.BalanceChange(s.plain...)
		}
	}
	if fitWeight == 0 {
		return nil
	}
	s.weighted = s.weighted[:0]
	padded := s.own.less(slot, s.table.padded[slot], s.own.Padded)
	for i := range s.fit {
		r := score.Weighted{Resource: s.stock(slot, &s.fit[i]), Weight: s.fit[i].weight}
		switch s.fit[i].name {
		case corev1.ResourceCPU:
			r.Used = padded.CPU
		case corev1.ResourceMemory:
			r.Used = padded.Memory
		}
		s.weighted = append(s.weighted, r)
	}
	var fit int64
	switch {
	case s.Shape != nil:
		fit = score.RequestedToCapacityRatio(s.Shape, s.weighted...)
	case s.Most:
		fit = score.MostAllocated(s.weighted...)
	default:
		fit = score.WeightedLeastAllocated(s.weighted...)
	}
	totals[slot] += fitWeight * fit
	return score.NodeResourcesFit.Check(fit)
}

func (s *scorer) stock(slot int, c *counted) score.Resource {
	r := score.Resource{Request: c.request}
	r.Allocatable, r.Used, _ = c.column.get(slot)
	switch {
	case r.Allocatable == 0 && s.Devices != nil:
		r.Allocatable, r.Used = s.Devices(s.query, slot, c.name)
	case slot == s.own.Slot:
		r.Used = s.table.Stock(slot, c.name, &s.own).Used
	}
	return r
}
