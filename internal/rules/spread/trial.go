package spread

import (
	"math"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A trial follows the count of one node's domain under each hard constraint.
//
// Upstream moves a count for any matching pod of the namespace, even a terminating
// one or under an empty selector, which it never counted to begin with.
type trial struct {
	q           *rule.Query
	namespace   [1]string
	constraints []followed
	counted     bool
	slot        int
	keyless     bool // why Passes last failed
}

type followed struct {
	Constraint
	pods  rule.PodSet
	delta int64

	// As the cluster stands.
	eligible       bitset.Set
	counts         []int64 // by slot, of its domain
	lowest, second int64
	tooFewDomains  bool
}

func newTrial(q *rule.Query) rule.Trial {
	hard := hardOf(q)
	if len(hard.List) == 0 {
		return nil
	}
	t := rule.Scratch[trial](q)
	t.q, t.namespace[0], t.counted = q, q.Pod.Namespace, false
	t.constraints = slices.Grow(t.constraints[:0], len(hard.List))[:len(hard.List)]
	for i, c := range hard.List {
		t.constraints[i].Constraint = c
	}
	return t
}

func (t *trial) matches(c *followed, n *store.Nominee) bool {
	return n.Namespace == t.namespace[0] && c.Selector.MatchesLabels(n.Labels)
}

func (t *trial) Heeds(n *store.Nominee) bool {
	for i := range t.constraints {
		if t.matches(&t.constraints[i], n) {
			return true
		}
	}
	return false
}

func (t *trial) term(c *followed) match.Term {
	return match.Term{Selector: c.Selector, Namespaces: t.namespace[:]}
}

func (t *trial) AddSwayed(nodes bitset.Set) {
	for i := range t.constraints {
		t.q.SelectPods(t.term(&t.constraints[i]))
		t.q.AddHosts(nodes)
	}
}

func (t *trial) Start(slot int) {
	if !t.counted {
		t.count()
	}
	t.slot = slot
	for i := range t.constraints {
		t.constraints[i].delta = 0
	}
}

func (t *trial) count() {
	q := &t.q.Query
	defer q.Release(q.Mark())
	keyed := hardOf(t.q).keyed(q)
	for i := range t.constraints {
		c, key := &t.constraints[i], q.Key(t.constraints[i].Key)
		c.eligible = append(c.eligible[:0], c.count(q, keyed, inclusion(t.q))...)
		c.counts, c.lowest, c.second = q.PerSlot(c.counts), math.MaxInt32, math.MaxInt32
		all, domains := countDomains(q, key, c.eligible), q.Domains(&q.Counts, key, c.eligible)
		for _, d := range domains {
			d.AddTo(c.counts)
			c.include(d.Sum)
		}
		for range min(2, all-len(domains)) {
			c.include(0)
		}
		c.tooFewDomains = all < int(c.MinDomains)
	}
	t.counted = true
}

func (c *followed) include(count int64) {
	c.lowest, c.second = min(c.lowest, count), min(c.second, max(c.lowest, count))
}

func (t *trial) Shift(id int, sign int64) {
	for i := range t.constraints {
		if c := &t.constraints[i]; c.pods.Has(t.q, id, t.term(c)) {
			c.delta += sign
		}
	}
}

func (t *trial) Passes(added []*store.Nominee) bool {
	for i := range t.constraints {
		c := &t.constraints[i]
		count, lowest := c.counts[t.slot], c.lowest
		if c.eligible.Has(t.slot) {
			if count == lowest {
				lowest = c.second // of the other domains
			}
			count += c.delta
			for _, n := range added {
				if t.matches(c, n) {
					count++
				}
			}
			lowest = min(lowest, count)
		} else if t.keyless = !t.q.Key(c.Key).Objects().Has(t.slot); t.keyless {
			return false
		}
		if c.tooFewDomains {
			lowest = 0
		}
		if count+c.self(&t.q.Query)-lowest > int64(c.MaxSkew) {
			t.keyless = false
			return false
		}
	}
	return true
}

func (t *trial) Status() rule.Status {
	if t.keyless {
		return rule.Status{Reasons: []string{keylessReason}}
	}
	return rule.Status{Reasons: []string{reason}, Resolvable: true}
}
