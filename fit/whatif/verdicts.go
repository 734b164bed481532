package whatif

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/store"
)

// The loss of most nodes needs no play. If each pod that leaves has more nodes to go
// to than the others could take, all of them find one, in any order and whatever the
// scores. If one has none, it is stuck.

// Options are the nodes that a replacement could go to.
type options struct {
	nodes     bitset.Set // all that it might take, whatever the others do
	sure      int        // how many it has to choose from, unless others take them
	unchecked fit.Rules
}

// settle fills in the loss of a node, and reports whether it could.
func (c *census) settle(loss *Loss) (settled bool, err error) {
	if len(loss.Nodes) > 1 || len(c.sim.Withheld()) > 0 {
		return false, c.ctx.Err()
	}
	node := loss.Nodes[0]
	slot := storeOf(c.sim).FindNode(node)
	list, err := c.lodgers(slot)
	if err = cmp.Or(err, c.ctx.Err()); err != nil {
		return false, err
	}
	if loss.Problems = objectionOf(list, node); loss.Problems != nil {
		return true, nil
	}
	found, ample, all := *loss, true, make([]*options, 0, len(list))
	for i, l := range list {
		if ample = ample && !l.doubtful; l.down {
			found.Down = append(found.Down, l.String())
		}
		if l.design == nil || l.doubtful || !ample && (c.how == outage || !l.isLocal()) {
			continue
		}
		o, err := c.optionsOf(list, i, slot)
		if err != nil { // a play says whose fault it is
			return false, c.ctx.Err()
		}
		if ample = ample && o != nil; o == nil {
			continue
		}
		if c.how == removal && l.isLocal() && (o.sure == 0 || o.sure == 1 && o.nodes.Has(slot)) && c.cannotPreempt(list) {
			loss.Problems = []Problem{l.problem(node, Unschedulable, noOtherNode)}
			return true, nil
		}
		all, found.Unchecked = append(all, o), found.Unchecked|o.unchecked
	}
	if ample = ample && !slices.ContainsFunc(all, func(o *options) bool { return o.mayRunOut(all) }); ample {
		slices.Sort(found.Down)
		*loss = found
	}
	return ample, nil
}

// mayRunOut reports whether the pods that leave together could take all of one's
// options. Each takes at most one, and the lost node may be another.
func (o *options) mayRunOut(all []*options) bool {
	if o.sure > len(all) {
		return false
	}
	left := o.sure
	for _, other := range all {
		if other.nodes.Intersects(o.nodes) {
			left--
		}
	}
	return left <= 0
}

// optionsOf returns the options of one pod of a node, or nil if they depend on what
// becomes of the others.
func (c *census) optionsOf(list []lodger, i, slot int) (o *options, err error) {
	l := list[i]
	if len(l.repels) > 0 && !storeOf(c.sim).NodeLabels().Key(corev1.LabelHostname).Unique() {
		return nil, nil
	}
	// These options hold however the pods that a spread counts are dealt.
	if l.reach == rule.Nowhere && len(l.spreads) <= 1 && !l.repelsWidely() && c.keepsPartners(l, slot) {
		if l.options == nil {
			if l.options, err = c.survey(l.design.renamed(""), l.spreads); err == nil && len(l.attracts) > 0 {
				l.options.nodes = storeOf(c.sim).Nodes() // as its partners may move anywhere
			}
		}
		if err != nil || len(l.spreads) == 0 || l.options.sure > len(list) {
			return l.options, err
		}
	}
	if c.entangled(list, i) {
		return nil, nil
	}
	// By its name a query leaves the old pod out.
	name := l.Name
	if c.how == outage && len(l.spreads) == 0 {
		name = ""
	}
	return c.survey(l.design.renamed(name), nil)
}

// survey finds a pod's options. Given a spread, it reckons only with the nodes of
// the domain that has the fewest, as the skew always allows some domain.
func (c *census) survey(pod *candidate, spreads []spreadTerm) (*options, error) {
	if err := c.filter(pod); err != nil {
		return nil, err
	}
	o := &options{nodes: slices.Clone(c.feasible()), sure: c.result.Len(), unchecked: c.unchecked(pod)}
	if len(spreads) == 0 {
		return o, nil
	}
	return o, ask(c.sim, pod, func(q *rule.Query) {
		set := &opaque.Open(&c.result).Nodes
		set.Fill(q.Index)
		nodes := set.Bits(q.Index)
		for r := range q.Rules {
			if r.Filter != nil && r.ID != spread.Rule.ID {
				r.Filter(q, nodes)
			}
		}
		if c.Destinations != nil {
			set.Keep(c.Destinations)
		}
		o.nodes, o.sure = append(o.nodes[:0], nodes...), 0
		q.Contested(nodes, func(slot int, _ []*store.Nominee) { nodes.Remove(slot) })
		if key := q.Key(spreads[0].TopologyKey); spreads[0].maxSkew > 0 && !key.Unique() {
			eligible, first := spread.Eligible(q, 0), true
			nodes.And(eligible)
			for domain := range key.Groups(eligible) {
				n := 0
				for range domain.Common(nodes) {
					n++
				}
				if first || n < o.sure {
					o.sure, first = n, false
				}
			}
		}
	})
}

// keepsPartners reports whether the pod's affinity opens the same domains once the
// pods of a node have gone.
func (c *census) keepsPartners(l lodger, slot int) (keeps bool) {
	if len(l.attracts) != 1 {
		return len(l.attracts) == 0
	}
	_ = ask(c.sim, l.design.candidate, func(q *rule.Query) { // with an error it keeps none
		domain := q.Borrow(nil)
		domain.Add(slot)
		q.Widen(domain, q.Key(l.attracts[0].TopologyKey))
		domain.Remove(slot)
		q.SelectPods(l.attracts...)
		for id := range q.Selected() {
			if keeps = domain.Has(q.Host(id)); keeps {
				break
			}
		}
	})
	return keeps
}

func (t *traits) repelsWidely() bool {
	return slices.ContainsFunc(t.repels, func(term match.Term) bool { return term.TopologyKey != corev1.LabelHostname })
}

// isLocal reports whether only the pods of a node itself can keep the pod off it.
func (t *traits) isLocal() bool {
	return len(t.spreads)+len(t.attracts) == 0 && !t.repelsWidely() && t.reach != rule.Anywhere
}

// entangled reports whether a rule of one pod about whole domains selects another
// that leaves with it.
func (c *census) entangled(list []lodger, i int) bool {
	t := list[i].tenant
	// In an outage the old pod stops counting for a spread, but not for the other rules.
	if c.how == outage && len(t.spreads) > 0 && (len(t.attracts) > 0 || t.repelsWidely()) {
		return true
	}
	selectsOther := func(term match.Term) bool {
		for j, other := range list {
			if j != i && (term.Matches(other.oldLabels, other.namespace, other.namespaceLabels) || other.design != nil && other.isSelectedBy(&term)) {
				return true
			}
		}
		return rule.SeesNode(term.Selector)
	}
	return slices.ContainsFunc(t.attracts, selectsOther) ||
		slices.ContainsFunc(t.spreads, func(s spreadTerm) bool { return selectsOther(s.Term) }) ||
		slices.ContainsFunc(t.repels, func(term match.Term) bool { return term.TopologyKey != corev1.LabelHostname && selectsOther(term) })
}

// cannotPreempt reports whether no replacement gets room by evicting another pod.
func (c *census) cannotPreempt(list []lodger) bool {
	if c.lowest == nil {
		held, lowest := storeOf(c.sim), int32(math.MaxInt32)
		for id := range held.Pods().All() {
			lowest = min(lowest, held.Spec(id).Priority)
		}
		c.lowest = &lowest
	}
	return !slices.ContainsFunc(list, func(l lodger) bool {
		if l.design == nil || l.design.priority <= *c.lowest {
			return false
		}
		found, err := c.sim.Preempt(l.design.renamed("").pod)
		return err != nil || found.Node != ""
	})
}

const noOtherNode = "no other node takes it"

func (l lodger) problem(node string, cause Cause, message string) Problem {
	return Problem{Pod: l.String(), Count: 1, Node: node, Cause: cause, Message: message}
}

// objectionOf returns the first pod that may not be evicted, if there is one.
func objectionOf(list []lodger, node string) []Problem {
	for _, l := range list {
		if l.objection.Cause != "" {
			return []Problem{l.problem(node, l.objection.Cause, l.objection.Message)}
		}
	}
	return nil
}
