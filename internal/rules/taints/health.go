package taints

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// Draining is a condition that a simulated drain gives its nodes, so that nobody
// is told to uncordon them.
const Draining corev1.NodeConditionType = "podfit/Draining"

// An ailment is a state that Kubernetes marks with a taint.
type ailment struct {
	condition     corev1.NodeConditionType
	state, action string
}

var ailments = map[string]ailment{
	corev1.TaintNodeNotReady:           {corev1.NodeReady, "not ready", "make %s ready again"},
	corev1.TaintNodeUnreachable:        {corev1.NodeReady, "unreachable", "bring %s back"},
	corev1.TaintNodeMemoryPressure:     {corev1.NodeMemoryPressure, "short of memory", "relieve the memory pressure on %s"},
	corev1.TaintNodeDiskPressure:       {corev1.NodeDiskPressure, "short of disk space", "relieve the disk pressure on %s"},
	corev1.TaintNodePIDPressure:        {corev1.NodePIDPressure, "short of process IDs", "relieve the PID pressure on %s"},
	corev1.TaintNodeNetworkUnavailable: {corev1.NodeNetworkUnavailable, "without a network", "restore the network of %s"},
}

// unwell has, by slot, the conditions that show an ailment or a drain. Most nodes have none.
var unwell = store.NewTable((*cow.Vec[[]corev1.NodeCondition]).Fork)

func readConditions(node *corev1.Node) (func(*store.Store, int), error) {
	var kept []corev1.NodeCondition
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; (c.Type == corev1.NodeReady) != (c.Status == corev1.ConditionTrue) {
			kept = append(kept, corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
		}
	}
	return func(s *store.Store, slot int) {
		if kept != nil {
			*unwell.Edit(s).Edit(slot) = kept
		} else if unwell.In(s).Used().Has(slot) {
			unwell.Edit(s).Delete(slot)
		}
	}, nil
}

func writeConditions(s *store.Store, slot int, node *corev1.Node) {
	if t := unwell.In(s); t.Used().Has(slot) {
		node.Status.Conditions = slices.Clone(*t.At(slot))
	}
}

// conditionsOf copies one type of condition, by slot, from those of some nodes that have it.
func conditionsOf(s *store.Store, nodes bitset.Set, kind corev1.NodeConditionType) map[int]corev1.NodeCondition {
	found, t := map[int]corev1.NodeCondition{}, unwell.In(s)
	for slot := range t.Used().All() {
		for _, c := range *t.At(slot) {
			if c.Type == kind && nodes.Has(slot) {
				found[slot] = c
			}
		}
	}
	return found
}

func (a ailment) describe(f *rule.Finding, key string, conditions map[int]corev1.NodeCondition) {
	why := func(slot int) string {
		c := conditions[slot]
		if text := strings.Trim(c.Reason+": "+c.Message, ": ."); text != "" {
			return " (" + text + ")"
		}
		return ""
	}
	taint := f.Detail
	f.Needs, f.Distance, f.Alike = "a node that is in service", rule.Ailing, nil
	f.Detail = func(slot int, f *rule.Failure) {
		taint(slot, f)
		f.Found = "it " + a.state + why(slot)
	}
	f.Cause = func(n rule.Subject) string { return n.Verb("is ", "are ") + a.state + why(n.Slot) }
	f.Remedy = func(_ int, node *corev1.Node) string {
		untaint(node, key)
		return fmt.Sprintf(a.action, node.Name)
	}
}

func untaint(node *corev1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func adviseOnCordon(draining map[int]corev1.NodeCondition) rule.Advice {
	isDraining := func(slot int) bool { return draining[slot].Type != "" }
	return rule.Advice{
		Distance: rule.Ailing,
		Gap: func(slot int) rule.Distance {
			if isDraining(slot) { // the question is why no other node will do
				return rule.Unsuited
			}
			return 0
		},
		Cause: func(n rule.Subject) string {
			if isDraining(n.Slot) {
				return "only " + n.Node + ", which is being drained, would do"
			}
			return n.Verb("is", "are") + " cordoned"
		},
		Remedy: func(slot int, node *corev1.Node) string {
			if isDraining(slot) {
				return ""
			}
			node.Spec.Unschedulable = false
			untaint(node, corev1.TaintNodeUnschedulable)
			return "uncordon " + node.Name
		},
	}
}
