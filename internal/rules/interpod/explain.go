package interpod

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

func offer(s *rule.Survey, field, action string, edit func(*Terms)) *rule.Change {
	return s.Offer(rule.Change{Field: field, Action: action, Apply: func(p *rule.Pod) { edit(parts.Edit(&p.Parts, Terms{})) }})
}

func offerForAffinity(s *rule.Survey, field string, t *match.Term, i int) *rule.Change {
	c := rule.Change{Joint: true, Field: field, Action: "remove the affinity for a " + rule.PodsOf(t)}
	edit := func(terms []match.Term) []match.Term { return rule.Without(terms, i) }
	if meant, change := s.CorrectPodTerm(*t); change != "" {
		c.Kind, c.Action = rule.Correct, change+" in the pod affinity"
		edit = func(terms []match.Term) []match.Term { return slices.Replace(slices.Clone(terms), i, i+1, meant) }
	}
	c.Apply = func(p *rule.Pod) {
		terms := parts.Edit(&p.Parts, Terms{})
		terms.Affinity = edit(terms.Affinity)
	}
	return s.Offer(c)
}

func explainFaults(s *rule.Survey, anti bool, kind rule.FindingKind) {
	t := termsOf(s.Query)
	for _, fault := range t.Faults {
		if fault.anti() == anti && !s.Candidates.Empty() {
			s.Record(s.Candidates, rule.Finding{
				Kind:  kind,
				Field: path(fault.Kind, fault.Position), Reason: t.reason(),
				Needs: "a well-formed pod affinity term", Found: "a malformed one, which rules out every node",
			})
		}
	}
}

// explainAffinity has joint findings, since one pod must match all the terms.
func explainAffinity(s *rule.Survey) {
	explainFaults(s, false, rule.Joint)
	q, terms := &s.Query.Query, termsOf(s.Query).Affinity
	if len(terms) == 0 {
		return
	}
	s.Entangled |= s.Rule.ID
	partners := termsOf(s.Query).partners(q)
	for i := range terms {
		mark, t := s.Mark(), &terms[i]
		f := rule.Finding{Kind: rule.Joint, Field: path(t.Kind, t.Position), Reason: affinityReason}
		f.Cure = offerForAffinity(s, f.Field, t, i)
		s.RecordRejected(s.RecordKeyless(t.TopologyKey, f), func(nodes bitset.Set) { join(q, t, partners, nodes) }, func() rule.Finding {
			none, values := "none in ", s.LabelValues(t.TopologyKey)
			if len(terms) > 1 {
				none = "no one pod that matches all the affinity terms in "
			}
			f.Lead = "start such a pod, or drop the affinity"
			f.Needs = fmt.Sprintf("a %s in the same %s", rule.PodsOf(t), t.TopologyKey)
			f.Alike = values.Alike
			f.Detail = func(slot int, f *rule.Failure) { f.Found = none + f.SetDomain(values, slot) }
			return f
		})
		s.Release(mark)
	}
}

func explainAntiAffinity(s *rule.Survey) {
	explainFaults(s, true, rule.Mutual)
	for i, t := range termsOf(s.Query).AntiAffinity {
		s.SelectPods(t)
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { avoid(&s.Query.Query, t.TopologyKey, nodes) }, func() rule.Finding {
			var pods rule.Blockers
			pods.AddSelected(s.Query, "")
			field, detail := path(t.Kind, t.Position), inDomain(s, pods, t.TopologyKey)
			return rule.Finding{
				Kind: rule.Mutual, Advice: keptFrom("its anti-affinity keeps it from ", detail),
				Field: field, Reason: antiReason, Resolvable: true,
				Needs: fmt.Sprintf("no %s in the same %s", rule.PodsOf(&t), t.TopologyKey),
				Cure: offer(s, field, "make the anti-affinity to "+cmp.Or(t.Selector.String(), "all pods")+" preferred", func(t *Terms) {
					t.AntiAffinity = rule.Without(t.AntiAffinity, i)
				}),
				Detail: detail, Alike: s.LabelValues(t.TopologyKey).Alike,
			}
		})
	}
}

// explainExisting has a finding for each topology key, however many terms use it.
func explainExisting(s *rule.Survey) {
	passing := s.Borrow(nil)
	for links := s.Repelling(); len(links) > 0; {
		key := links[0].TopologyKey
		var pods rule.Blockers
		passing.Copy(s.Candidates)
		for ; len(links) > 0 && links[0].TopologyKey == key; links = links[1:] {
			repel(&s.Query.Query, links[0], passing)
			pods.AddSelected(s.Query, path(links[0].Kind, links[0].Position))
		}
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { nodes.And(passing) }, func() rule.Finding {
			detail := inDomain(s, pods, key)
			return rule.Finding{
				Kind: rule.Mutual, Advice: keptFrom("it is kept out by the anti-affinity of ", detail),
				Field: "metadata.labels", Reason: existingReason, Resolvable: true,
				Needs:  "no pod in the same " + key + " whose anti-affinity selects this pod's labels",
				Detail: detail, Alike: s.LabelValues(key).Alike,
			}
		})
	}
}

func keptFrom(opening string, detail func(int, *rule.Failure)) rule.Advice {
	return rule.Advice{Cause: func(n rule.Subject) string {
		var f rule.Failure
		detail(n.Slot, &f)
		first := f.Pods[0].Namespace + "/" + f.Pods[0].Name
		if more := len(f.Pods) - 1 + f.MorePods; more > 0 {
			first, n.Count = fmt.Sprintf("%s and %d more", first, more), 1 // one "more" will do
		}
		return fmt.Sprintf("%s%s in %s=%s%s", opening, first, f.Domain.Key, f.Domain.Value, n.Likewise())
	}}
}

// inDomain returns the Detail that names the pods in each node's domain.
func inDomain(s *rule.Survey, pods rule.Blockers, key string) func(int, *rule.Failure) {
	values := s.LabelValues(key)
	near := pods.By(func(slot int) int { return int(values.Of[slot]) })
	return func(slot int, f *rule.Failure) { f.Found = f.SetPods(near(slot)) + " in " + f.SetDomain(values, slot) }
}

func hint(s *rule.Survey) {
	t := termsOf(s.Query)
	for _, fault := range t.Faults {
		s.HintMalformed(path(fault.Kind, fault.Position), fault.Err)
	}
	for i := range t.All {
		s.HintPodTerm(path(t.All[i].Kind, t.All[i].Position), &t.All[i])
	}
}
