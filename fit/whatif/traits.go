package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/ports"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/store"
)

// Traits are the ways in which a pod's place depends on other pods, under the
// rules that the profile has.
type traits struct {
	namespace               string
	labels, namespaceLabels match.Labels

	attracts, repels []match.Term // required affinity and anti-affinity
	spreads          []spreadTerm // DoNotSchedule
	ports            []string
	reach            rule.Reach // of the other rules, apart from that of resources
}

type spreadTerm struct {
	match.Term
	maxSkew, minDomains int
	limit               int // its position in a family's limits, if it is by hostname
}

func traitsOf(sim *fit.Simulation, c *candidate) (t traits, err error) {
	err = ask(sim, c, func(q *rule.Query) {
		t.namespace, t.labels = q.Pod.Namespace, q.Pod.Labels
		if known := q.Namespace(t.namespace); known != nil {
			t.namespaceLabels = *known
		}
		for r := range q.Rules {
			switch id := fit.Rules(r.ID); {
			case r.Filter == nil || id == fit.Resources:
			case id == fit.HostPorts:
				t.ports = ports.Names(q)
			case r.Follow == nil:
				t.reach = max(t.reach, r.ReachOf(q))
			case id == fit.PodAffinity:
				t.attracts, _ = interpod.Required(q)
			case id == fit.PodAntiAffinity || id == fit.ExistingAntiAffinity:
				_, t.repels = interpod.Required(q)
			case id == fit.Spread:
				for _, c := range spread.Hard(q) {
					peers := match.Term{Selector: match.All(slices.Clone(c.Selector.Requirements())), Namespaces: []string{t.namespace}, TopologyKey: c.Key}
					if len(c.Selector.Requirements()) == 0 { // the scheduler counts no pod for an empty selector
						peers.Namespaces = nil
					}
					t.spreads = append(t.spreads, spreadTerm{Term: peers, maxSkew: int(c.MaxSkew), minDomains: int(c.MinDomains)})
				}
			default:
				t.reach = rule.Anywhere
			}
		}
	})
	return t, err
}

// scoringFault returns the error with which the scheduler gives up on a pod once it
// has a choice of nodes. It spares most pods the scoring.
func scoringFault(sim *fit.Simulation, c *candidate) error {
	return opaque.Open(sim).Ask(opaque.Open(c.pod), func(q *rule.Query) error {
		suspect := func(s *rule.Score) bool { return s.PreScore != nil && s.PreScore(q) != nil }
		if !slices.ContainsFunc(engine.Scores, suspect) && !slices.ContainsFunc(q.Profile.Scores, suspect) {
			return nil
		}
		var all index.NodeSet
		all.Fill(q.Index)
		return q.ScoreWith(&all, &q.Profile.Weights)
	})
}

// opaque reports whether the pod has a rule that only the engine can judge.
func (t *traits) opaque() bool { return t.reach != rule.Nowhere }

func (t *traits) isSelectedBy(term *match.Term) bool {
	return term.Matches(t.labels, t.namespace, t.namespaceLabels)
}

// onlyAttracts reports whether a replica takes nothing but room from the next, and
// opens no domain for it.
func (t *traits) onlyAttracts() bool {
	return len(t.repels)+len(t.spreads)+len(t.ports) == 0 && !t.opaque() &&
		!slices.ContainsFunc(t.attracts, func(term match.Term) bool { return rule.SeesNode(term.Selector) })
}

// huddles reports whether replicas must share a node.
func (t *traits) huddles() bool {
	return slices.ContainsFunc(t.attracts, func(term match.Term) bool {
		return term.TopologyKey == corev1.LabelHostname && t.isSelectedBy(&term)
	})
}

// needsOf returns what a node must have free for a pod.
func needsOf(sim *fit.Simulation, c *candidate) (needs []resources.Amount, err error) {
	err = ask(sim, c, func(q *rule.Query) {
		if slices.ContainsFunc(q.Profile.Rules, func(r *rule.Rule) bool { return r.ID == resources.Rule.ID && r.Filter != nil }) {
			needs = resources.Needs(q)
		}
	})
	return needs, err
}

func roomOn(sim *fit.Simulation, node string, names []corev1.ResourceName) []int64 {
	room := make([]int64, len(names))
	opaque.Open[engine.State](sim).Read(func(s *store.Store) {
		for i, name := range names {
			room[i] = resources.Free(s, s.FindNode(node), name)
		}
	})
	return room
}

func ask(sim *fit.Simulation, c *candidate, run func(*rule.Query)) error {
	return opaque.Open[engine.State](sim).Ask(opaque.Open[rule.Pod](c.pod), func(q *rule.Query) error {
		run(q)
		return nil
	})
}

// storeOf returns what a Simulation holds. It needs no lock, as a Simulation is for
// one goroutine.
func storeOf(sim *fit.Simulation) (held *store.Store) {
	opaque.Open[engine.State](sim).Read(func(s *store.Store) { held = s })
	return held
}

// feasible returns the slots of the nodes in s.result, until the next query.
func (s *scheduler) feasible() bitset.Set {
	return opaque.Open[engine.Result](&s.result).Nodes.Bits(&storeOf(s.sim).Index)
}
