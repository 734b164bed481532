package interpod

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// The scheduler's reasons.
const (
	affinityReason = "node(s) didn't match pod affinity rules"
	antiReason     = "node(s) didn't match pod anti-affinity rules"
	existingReason = "node(s) didn't satisfy existing pods anti-affinity rules"
)

// onNode is what the three trials have in common.
type onNode struct {
	q       *rule.Query
	counted bool // whether the cluster as it stands has been counted
	slot    int
	delta   int64
}

func (t *onNode) reset(q *rule.Query) { t.q, t.counted = q, false }

// start reports whether the caller has yet to count.
func (t *onNode) start(slot int) (first bool) {
	first, t.counted, t.slot, t.delta = !t.counted, true, slot, 0
	return first
}

func (t *onNode) hasKey(term *match.Term) bool {
	return t.q.Key(term.TopologyKey).Objects().Has(t.slot)
}

// addSelected adds to each node's count the selected pods in its domain, and returns
// how many are in any.
func addSelected(q *index.Query, key string, counts []int64) (total int64) {
	q.Counts.Reset(q.Words())
	q.Count(&q.Counts, 1)
	for _, d := range q.Domains(&q.Counts, q.Key(key), q.Nodes()) {
		d.AddTo(counts)
		total += d.Sum
	}
	return total
}

// An affinityTrial follows the partners: the pods that match all the terms.
type affinityTrial struct {
	onNode
	terms    []match.Term
	partners rule.PodSet
	near     [][]int64 // by term and slot, the partners in the node's domain
	total    int64     // over all terms and domains
	first    bool      // whether the pod may be the first of a series
}

func newAffinityTrial(q *rule.Query) rule.Trial {
	terms := termsOf(q)
	if len(terms.Affinity) == 0 || terms.Faults != nil {
		return nil
	}
	t := rule.Scratch[affinityTrial](q)
	t.reset(q)
	t.terms = terms.Affinity
	return t
}

func (t *affinityTrial) isPartner(pod *index.Meta) bool {
	for i := range t.terms {
		if !t.q.Selects(&t.terms[i], pod) {
			return false
		}
	}
	return true
}

func (t *affinityTrial) Heeds(n *store.Nominee) bool { return t.isPartner(&n.Meta) }

func (t *affinityTrial) AddSwayed(nodes bitset.Set) {
	t.q.SelectPods(t.terms...)
	t.q.AddHosts(nodes)
}

func (t *affinityTrial) Start(slot int) {
	if !t.start(slot) {
		return
	}
	t.near, t.total, t.first = slices.Grow(t.near[:0], len(t.terms))[:len(t.terms)], 0, t.isPartner(&t.q.Pod.Meta)
	t.q.SelectPods(t.terms...)
	for i := range t.terms {
		t.near[i] = t.q.PerSlot(t.near[i])
		t.total += addSelected(&t.q.Query, t.terms[i].TopologyKey, t.near[i])
	}
}

func (t *affinityTrial) Shift(id int, sign int64) {
	if t.partners.Has(t.q, id, t.terms...) {
		t.delta += sign
	}
}

func (t *affinityTrial) Passes(added []*store.Nominee) bool {
	delta, joined := t.delta, true
	for _, n := range added {
		if t.Heeds(n) {
			delta++
		}
	}
	for i := range t.terms {
		if !t.hasKey(&t.terms[i]) {
			return false
		}
		joined = joined && t.near[i][t.slot]+delta > 0
	}
	return joined || t.first && t.total+delta*int64(len(t.terms)) == 0
}

func (*affinityTrial) Status() rule.Status { return rule.Status{Reasons: []string{affinityReason}} }

// An antiTrial follows how often the pod's anti-affinity terms match in a node's domains.
type antiTrial struct {
	onNode
	terms   []match.Term
	pods    []rule.PodSet // by term
	matches []int64       // by slot
}

func newAntiTrial(q *rule.Query) rule.Trial {
	terms := termsOf(q)
	if len(terms.AntiAffinity) == 0 || terms.Faults != nil {
		return nil
	}
	t := rule.Scratch[antiTrial](q)
	t.reset(q)
	t.terms = terms.AntiAffinity
	t.pods = slices.Grow(t.pods[:0], len(t.terms))[:len(t.terms)]
	return t
}

func (t *antiTrial) Heeds(n *store.Nominee) bool {
	for i := range t.terms {
		if t.q.Selects(&t.terms[i], &n.Meta) {
			return true
		}
	}
	return false
}

func (t *antiTrial) AddSwayed(nodes bitset.Set) {
	for i := range t.terms {
		t.q.SelectPods(t.terms[i])
		t.q.AddHosts(nodes)
	}
}

func (t *antiTrial) Start(slot int) {
	if !t.start(slot) {
		return
	}
	t.matches = t.q.PerSlot(t.matches)
	for i := range t.terms {
		t.q.SelectPods(t.terms[i])
		addSelected(&t.q.Query, t.terms[i].TopologyKey, t.matches)
	}
}

func (t *antiTrial) Shift(id int, sign int64) {
	for i := range t.terms {
		if t.pods[i].Has(t.q, id, t.terms[i]) && t.hasKey(&t.terms[i]) {
			t.delta += sign
		}
	}
}

func (t *antiTrial) Passes(added []*store.Nominee) bool {
	for _, n := range added {
		for i := range t.terms {
			if t.q.Selects(&t.terms[i], &n.Meta) && t.hasKey(&t.terms[i]) {
				return false
			}
		}
	}
	return t.matches[t.slot]+t.delta == 0
}

func (*antiTrial) Status() rule.Status {
	return rule.Status{Reasons: []string{antiReason}, Resolvable: true}
}

// An existingTrial follows how many terms of other pods repel the pod from a node.
type existingTrial struct {
	onNode
	repelling []int64 // by slot
	// The scheduler skips the whole plugin for a pod that has no required terms and
	// that no bound pod repels. It then overlooks a nominated pod's anti-affinity.
	skipped bool
}

func newExistingTrial(q *rule.Query) rule.Trial {
	t := rule.Scratch[existingTrial](q)
	t.reset(q)
	return t
}

func (t *existingTrial) Heeds(n *store.Nominee) bool {
	for i := range n.Terms {
		if t.q.RepelledBy(&n.Terms[i]) {
			return true
		}
	}
	return false
}

func (t *existingTrial) AddSwayed(nodes bitset.Set) {
	for _, link := range t.q.Repelling() {
		t.q.SelectSet(link.Owners)
		t.q.AddHosts(nodes)
	}
}

func (t *existingTrial) Start(slot int) {
	if !t.start(slot) {
		return
	}
	var total int64
	t.repelling = t.q.PerSlot(t.repelling)
	for _, link := range t.q.Repelling() {
		t.q.SelectSet(link.Owners)
		total += addSelected(&t.q.Query, link.TopologyKey, t.repelling)
	}
	terms := termsOf(t.q)
	t.skipped = total == 0 && len(terms.Affinity)+len(terms.AntiAffinity) == 0
}

// count returns how many of a pod's terms repel the pod from the node.
func (t *existingTrial) count(spec *store.Spec) (n int64) {
	for i := range spec.Terms {
		if t.q.RepelledBy(&spec.Terms[i]) && t.hasKey(&spec.Terms[i]) {
			n++
		}
	}
	return n
}

func (t *existingTrial) Shift(id int, sign int64) {
	if t.repelling[t.slot] > 0 {
		t.delta += sign * t.count(t.q.Store.Spec(id))
	}
}

func (t *existingTrial) Passes(added []*store.Nominee) bool {
	terms := t.repelling[t.slot] + t.delta
	for _, n := range added {
		terms += t.count(&n.Spec)
	}
	return terms == 0 || t.skipped
}

func (*existingTrial) Status() rule.Status {
	return rule.Status{Reasons: []string{existingReason}, Resolvable: true}
}
