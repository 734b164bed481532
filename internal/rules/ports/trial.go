package ports

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A trial follows which ports are taken on a node, of those that clash with the
// pod's. As upstream that is a set, so a victim frees a port that two pods hold.
type trial struct {
	q      *rule.Query
	wanted []port
	taken  []port
}

func newTrial(q *rule.Query) rule.Trial {
	wanted := heldBy(&q.Pod.Spec)
	if len(wanted) == 0 {
		return nil
	}
	t := rule.Scratch[trial](q)
	t.q, t.wanted = q, wanted
	return t
}

func (t *trial) clashes(p port) bool {
	for _, w := range t.wanted {
		if p.protocol == w.protocol && p.number == w.number && (p.ip == w.ip || p.ip == wildcard || w.ip == wildcard) {
			return true
		}
	}
	return false
}

func (t *trial) Heeds(n *store.Nominee) bool { return slices.ContainsFunc(heldBy(&n.Spec), t.clashes) }

func (t *trial) AddSwayed(nodes bitset.Set) { addTaken(t.q, t.wanted, t.q.Nodes(), nodes) }

func (t *trial) Start(slot int) {
	t.taken = t.taken[:0]
	for id := range t.q.PodsOn(slot).All() {
		if id != t.q.Self {
			t.Shift(id, 1)
		}
	}
}

func (t *trial) Shift(id int, sign int64) {
	for _, p := range heldBy(t.q.Store.Spec(id)) {
		if at := slices.Index(t.taken, p); at >= 0 && sign < 0 {
			t.taken = slices.Delete(t.taken, at, at+1)
		} else if at < 0 && sign > 0 && t.clashes(p) {
			t.taken = append(t.taken, p)
		}
	}
}

func (t *trial) Passes(added []*store.Nominee) bool {
	return len(t.taken) == 0 && !slices.ContainsFunc(added, t.Heeds)
}

func (*trial) Status() rule.Status { return rule.Status{Reasons: []string{reason}, Resolvable: true} }
