package spread

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/text"
)

const (
	reason        = "node(s) didn't match pod topology spread constraints"
	keylessReason = reason + " (missing required label)"
)

// explain has joint findings, since a constraint counts only the nodes that have
// every key and pass the pod's node affinity and taints.
func explain(s *rule.Survey) {
	q, hard := &s.Query.Query, hardOf(s.Query)
	if len(hard.List) == 0 {
		return
	}
	s.Entangled |= s.Rule.ID | nodeaffinity.Rule.ID
	if hard.honorTaints() {
		s.Entangled |= taints.Rule.ID
	}
	countable := hard.keyed(q)
	for i, c := range hard.List {
		mark := s.Mark()
		f := rule.Finding{Kind: rule.Joint, Field: fmt.Sprintf("defaultConstraints[%d]", c.Position), Reason: keylessReason}
		if ownOf(s.Query).count > 0 {
			f.Field = path(c.Position)
			f.Cure = offer(s, f.Field, c, i)
		}
		keyed := s.RecordKeyless(c.Key, f)

		eligible := c.count(q, countable, inclusion(s.Query))
		var measure skew
		s.RecordRejected(keyed, func(nodes bitset.Set) { measure = c.keepWithinSkew(q, eligible, nodes) }, func() rule.Finding {
			f.Reason, f.Resolvable, f.Detail = reason, true, skewDetail(s, c, measure, eligible)
			f.Needs = fmt.Sprintf("a skew of at most %d over %s among pods with %s", c.MaxSkew, c.Key, c.Selector)
			f.Alike = s.LabelValues(c.Key).Alike
			skewed := f
			f.Cause = func(n rule.Subject) string {
				return fmt.Sprintf("it may spread with a skew of %d, but would make %s", c.MaxSkew, skewed.On(n.Slot).Found)
			}
			if f.Cure != nil && !c.honorTaints {
				s.Offer(rule.Change{Kind: rule.Correct, Field: f.Field + ".nodeTaintsPolicy", Action: "set nodeTaintsPolicy: Honor on the spread constraint", Apply: func(p *rule.Pod) {
					o := parts.Edit(&p.Parts, own{})
					o.hard.List = slices.Clone(o.hard.List)
					o.hard.List[i].honorTaints = true
				}})
			}
			return f
		})
		s.Release(mark)
	}
}

func offer(s *rule.Survey, field string, c Constraint, i int) *rule.Change {
	if key, ok := s.CorrectTopologyKey(c.Key); ok {
		return s.Offer(rule.Change{Kind: rule.Correct, Joint: true, Field: field, Action: "change the topologyKey " + c.Key + " to " + key, Apply: func(p *rule.Pod) {
			o := parts.Edit(&p.Parts, own{})
			o.hard.List = slices.Clone(o.hard.List)
			o.hard.List[i].Key = key
		}})
	}
	return s.Offer(rule.Change{Joint: true, Field: field, Action: "remove the spread constraint over " + c.Key + ", or make it ScheduleAnyway", Apply: func(p *rule.Pod) {
		o := parts.Edit(&p.Parts, own{})
		o.hard.List, o.count = rule.Without(o.hard.List, i), o.count-1
	}})
}

func skewDetail(s *rule.Survey, c Constraint, measure skew, eligible bitset.Set) func(int, *rule.Failure) {
	values := s.LabelValues(c.Key)
	counts := make([]int64, len(values.Values)+1)
	for slot := range eligible.Common(s.Counts.Nodes) {
		counts[values.Of[slot]] += s.Counts.At(slot)
	}
	least := fmt.Sprintf("0, as there are fewer domains than minDomains (%d)", c.MinDomains)
	if !measure.tooFewDomains {
		isLeast := func(domain int32) bool { return counts[domain] == measure.minimum }
		least = fmt.Sprint(measure.minimum, " in ", emptiest(values, eligible, inclusion(s.Query), isLeast))
	}
	return func(slot int, f *rule.Failure) {
		count := counts[values.Of[slot]]
		f.Skew = &rule.Skew{Count: count, Minimum: measure.minimum, Skew: count + measure.self - measure.minimum, MaxSkew: int64(c.MaxSkew)}
		f.Found = fmt.Sprintf("a skew of %d: %s in %s, against %s", f.Skew.Skew, text.Count(int(count), "pod"), f.SetDomain(values, slot), least)
	}
}

// emptiest names a domain that holds the minimum down, and says so if the pod
// could never go there.
func emptiest(values rule.LabelValues, eligible bitset.Set, in Inclusion, isLeast func(domain int32) bool) string {
	var domain int32
	var matches, tolerated bool
	for slot := range eligible.All() {
		d := values.Of[slot]
		if d != domain && isLeast(d) && (domain == 0 || values.Values[d-1] < values.Values[domain-1]) {
			domain, matches, tolerated = d, false, false
		}
		if d == domain {
			matches, tolerated = matches || in.Affinity.Has(slot), tolerated || in.Taints.Has(slot)
		}
	}
	if domain == 0 {
		return "the emptiest domain"
	}
	name := cmp.Or(values.Values[domain-1], `""`)
	switch {
	case !matches:
		return name + " (the pod cannot go there, but nodeAffinityPolicy is Ignore)"
	case !tolerated:
		return name + " (tainted, but it counts unless nodeTaintsPolicy is Honor)"
	}
	return name
}

func hint(s *rule.Survey) {
	o := ownOf(s.Query)
	for _, cs := range [...]*Constraints{&o.hard, &o.soft} {
		s.HintMalformed("spec.topologySpreadConstraints", cs.Err)
		for _, c := range cs.List {
			if c.Selector.IsEverything() {
				s.Hint(rule.SelectsNoPod, path(c.Position), "", "an empty labelSelector counts no pods in a spread constraint")
			}
			s.HintPodTerm(path(c.Position), &match.Term{Selector: c.Selector, Namespaces: []string{s.Pod.Namespace}, TopologyKey: c.Key})
		}
	}
}
