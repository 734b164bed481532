package taints

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

const field = "spec.tolerations"

func explainCordon(s *rule.Survey) {
	defer s.Release(s.Mark())
	cordoned := s.Rejected(s.Candidates, func(nodes bitset.Set) { filterCordon(s.Query, nodes) })
	if !cordoned.Empty() {
		s.Record(cordoned, rule.Finding{
			Reason: "node(s) were unschedulable", Needs: "a schedulable node", Found: "a cordon",
			Advice: adviseOnCordon(conditionsOf(s.Store, cordoned, Draining)),
		})
	}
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
		if !failing.Empty() {
			s.Record(failing, describe(s, kind, values, failing))
		}
	}
}

func describe(s *rule.Survey, kind corev1.Taint, values map[int]string, nodes bitset.Set) rule.Finding {
	on := func(slot int) *corev1.Taint {
		return &corev1.Taint{Key: kind.Key, Value: values[slot], Effect: kind.Effect}
	}
	f := rule.Finding{
		Field: field, Reason: "node(s) had untolerated taint(s)", Needs: "a toleration for " + kind.Key + " that matches in value and effect",
		Detail: func(slot int, f *rule.Failure) {
			f.Taint = on(slot)
			f.Found = "the taint " + f.Taint.ToString()
		},
		Alike: func(a, b int) bool { return values[a] == values[b] },
	}
	f.Distance = rule.Reserved
	f.Cause = func(n rule.Subject) string {
		return fmt.Sprintf("%s the taint %s, which it does not tolerate", n.Verb("has", "have"), on(n.Slot).ToString())
	}
	a, ailing := ailments[kind.Key]
	switch {
	case kind.Key == corev1.TaintNodeUnschedulable:
		f.Needs, f.Advice = "a schedulable node", adviseOnCordon(conditionsOf(s.Store, nodes, Draining))
	case ailing:
		a.describe(&f, kind.Key, conditionsOf(s.Store, nodes, a.condition))
	case isLeaving(kind.Key):
		f.Needs, f.Distance = "a node that is not on its way out", rule.Unsuited
		f.Cause = func(n rule.Subject) string {
			return n.Verb("is", "are") + " on the way out, with the taint " + kind.Key
		}
	case isStarting(kind.Key):
		ailment{state: "still starting, with the taint " + kind.Key, action: "let %s finish starting"}.describe(&f, kind.Key, nil)
	case isControlPlane(kind.Key) && wantsOthers(s, nodes):
		f.Distance = rule.Unsuited
	default:
		f.Cure = s.Offer(rule.Change{
			Kind: rule.Tolerate, Field: field,
			Action: fmt.Sprintf("add the toleration {key: %s, operator: Exists, effect: %s}", kind.Key, kind.Effect),
			Apply: func(p *rule.Pod) {
				edited := parts.Edit(&p.Parts, tolerations{})
				edited.assumed = append(slices.Clip(edited.assumed), kind)
			},
		})
	}
	return f
}

// Tolerating a taint that says a node is unwell, coming or going would put the pod
// where it cannot run, so that is never suggested.

// IsPassing reports whether a taint marks a state of one node, and so would not stay
// on a new node of its kind.
func IsPassing(key string) bool {
	return strings.HasPrefix(key, "node.kubernetes.io/") || isLeaving(key) || isStarting(key)
}

func isLeaving(key string) bool {
	return slices.Contains([]string{
		corev1.TaintNodeOutOfService, "node.cloudprovider.kubernetes.io/shutdown", "ToBeDeletedByClusterAutoscaler",
		"karpenter.sh/disrupted", "karpenter.sh/disruption", "cloud.google.com/impending-node-termination",
	}, key) || strings.HasPrefix(key, "aws-node-termination-handler/")
}

func isStarting(key string) bool {
	return key == "node.cloudprovider.kubernetes.io/uninitialized" || key == "karpenter.sh/unregistered" || strings.HasSuffix(key, "not-ready")
}

func isControlPlane(key string) bool {
	return key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master"
}

// wantsOthers reports whether the pod's node affinity allows any node but these.
func wantsOthers(s *rule.Survey, nodes bitset.Set) bool {
	defer s.Release(s.Mark())
	others := s.Borrow(s.Nodes())
	others.AndNot(nodes)
	nodeaffinity.Filter(s.Query, others)
	return !others.Empty()
}
