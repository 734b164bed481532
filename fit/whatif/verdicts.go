package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/store"
)

// The loss of most nodes needs no play. If each pod that leaves has more nodes to go
// to than the others could take, all of them find one, in any order and whatever the
// scores. If one has none, it is stuck.

// Options are the nodes that a replacement could go to.
type options struct {
	nodes     bitset.Set   // all that it might take, whatever the others do
	sure      int          // how many it has to choose from, unless others take them
	domains   []bitset.Set // it may be sent to any of these, and can take any of its nodes
	unchecked fit.Rules
}

// settle fills in the loss of a node, and reports whether it could.
func (c *census) settle(loss *Loss) (settled bool, err error) {
	if len(loss.Nodes) > 1 || len(c.sim.Withheld()) > 0 {
		return false, c.ctx.Err()
	}
	node := loss.Nodes[0]
	if c.how == removal && protection(c.sim, node) != "" {
		return false, c.ctx.Err()
	}
	slot := storeOf(c.sim).FindNode(node)
	list, err := c.lodgers(slot)
	if err = cmp.Or(err, c.ctx.Err()); err != nil {
		return false, err
	}
	if loss.Problems = objectionOf(list, node); loss.Problems != nil {
		return true, nil
	}
	found, ample, all := *loss, true, make([]mover, 0, len(list))
	for i, l := range list {
		if ample = ample && !l.doubtful; l.down {
			found.Lost = append(found.Lost, l.String())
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
		all, found.Unchecked = append(all, mover{l.tenant, o}), found.Unchecked|o.unchecked
	}
	if ample = ample && !slices.ContainsFunc(all, func(m mover) bool { return m.mayRunOut(all) && !c.hasHaven(m, all, slot) }); ample {
		slices.Sort(found.Lost)
		*loss = found
	}
	return ample, nil
}

// A mover is a pod that needs another node.
type mover struct {
	*tenant
	open *options
}

// mayRunOut reports whether the pods that leave together could take all of one's
// options. Each takes at most one, and the lost node may be another.
func (m mover) mayRunOut(all []mover) bool {
	left := m.open.sure
	for i := 0; i < len(all) && m.open.sure <= len(all); i++ {
		if all[i].open.nodes.Intersects(m.open.nodes) {
			left--
		}
	}
	return left <= 0
}

// hasHaven reports whether each domain has a node that would take a pod even after
// all the others.
func (c *census) hasHaven(m mover, all []mover, lost int) bool {
	if m.reach != rule.Nowhere || len(m.ports)+len(m.repels) > 0 || len(m.open.domains) == 0 {
		return false
	}
	held, total := storeOf(c.sim), map[corev1.ResourceName]float64{}
	for _, other := range all {
		if slices.ContainsFunc(other.repels, func(t match.Term) bool { return m.isSelectedBy(&t) }) {
			return false
		}
		for _, need := range other.needs {
			total[need.Name] += float64(need.Value)
		}
	}
	hasRoom := func(domain bitset.Set) bool {
		for slot := range domain.All() {
			short := func(need resources.Amount) bool {
				return float64(resources.Free(held, slot, need.Name)) <= total[need.Name]
			}
			if slot != lost && !slices.ContainsFunc(m.needs, short) && len(held.NomineesOf(held.Roster().Name(slot))) == 0 {
				return true
			}
		}
		return false
	}
	return !slices.ContainsFunc(m.open.domains, func(domain bitset.Set) bool { return !hasRoom(domain) })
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
		if err != nil || len(l.spreads) == 0 || l.options.sure > len(list) || c.entangled(list, i) {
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
		o.domains = []bitset.Set{o.nodes}
		return o, nil
	}
	const mostDomains = 64 // more are hosts or racks, some of which will be full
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
		if key := q.Key(spreads[0].TopologyKey); spreads[0].maxSkew > 0 && key.Len() <= mostDomains {
			eligible := spread.Eligible(q, 0)
			nodes.And(eligible)
			for members := range key.Groups(eligible) {
				domain := slices.Clone(nodes)
				members.Narrow(domain)
				if o.domains = append(o.domains, domain); len(o.domains) == 1 || domain.Len() < o.sure {
					o.sure = domain.Len()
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
	return !slices.ContainsFunc(list, func(l lodger) bool {
		if l.design == nil || c.lowest != nil && l.design.priority <= *c.lowest {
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
