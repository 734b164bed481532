package taints

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/taint"
)

const field = "spec.tolerations"

func offerToleration(s *rule.Survey, t corev1.Taint) *rule.Change {
	c := rule.Change{
		Kind: rule.Tolerate, Field: field,
		Action: fmt.Sprintf("add the toleration {key: %s, operator: Exists, effect: %s}", t.Key, t.Effect),
		Apply: func(p *rule.Pod) {
			edited := parts.Edit(&p.Parts, tolerations{})
			edited.assumed = append(slices.Clip(edited.assumed), t)
		},
	}
	if t.Key == corev1.TaintNodeUnschedulable {
		c.Advice = func(bitset.Set, func(int) string) string { return ", or rather uncordon the node" }
	}
	return s.Offer(c)
}

func explainCordon(s *rule.Survey) {
	s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filterCordon(s.Query, nodes) }, func() rule.Finding {
		return rule.Finding{
			Failure: rule.Failure{Reason: "node(s) were unschedulable", Needs: "a schedulable node", Found: "a cordon (kubectl uncordon lifts it)"},
			Cure:    offerToleration(s, taint.Cordon()),
		}
	})
}

// carriers are the nodes that have one value of a taint.
type carriers struct {
	value string
	nodes *cow.Set
}

// explainTaints has a finding for each key and effect, since values may be timestamps.
func explainTaints(s *rule.Survey) {
	j, untolerated := judgeOf(s.Query), map[corev1.Taint][]carriers{}
	for taints, nodes := range s.TaintGroups {
		for i, t := range taints {
			if !j.admits(taints[i : i+1]) {
				kind := corev1.Taint{Key: t.Key, Effect: t.Effect}
				untolerated[kind] = append(untolerated[kind], carriers{t.Value, nodes})
			}
		}
	}
	failing := s.Borrow(nil)
	for _, kind := range slices.SortedFunc(maps.Keys(untolerated), func(a, b corev1.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	}) {
		clear(failing)
		values := map[int]string{} // by slot, where not empty
		for _, c := range untolerated[kind] {
			for slot := range c.nodes.Common(s.Candidates) {
				if !failing.Has(slot) && c.value != "" {
					values[slot] = c.value
				}
				failing.Add(slot)
			}
		}
		if failing.Empty() {
			continue
		}
		s.Record(failing, rule.Finding{
			Failure: rule.Failure{
				Field: field, Reason: "node(s) had untolerated taint(s)",
				Needs: "a toleration for " + kind.Key + " that matches in value and effect",
			},
			Cure: offerToleration(s, kind),
			Detail: func(slot int, f *rule.Failure) {
				f.Taint = &corev1.Taint{Key: kind.Key, Value: values[slot], Effect: kind.Effect}
				f.Found = "the taint " + f.Taint.ToString()
			},
		})
	}
}
