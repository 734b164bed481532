package explain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/rule"
)

// How many groups of nodes are tried, and how many of them may give a remedy.
const maxRemedyTrials, maxRemedies = 6, 3

// A Lab tries changes to the cluster, each on its own, and leaves it as it was.
type Lab interface {
	// Node returns a new object for a node, or nil.
	Node(name string) *corev1.Node
	// Edit reports whether a pod fits a node once that is so.
	Edit(node *corev1.Node, p *rule.Pod) bool
	// Add reports whether a pod fits a new node, beside the pods that come with such a node.
	Add(like *corev1.Node, p *rule.Pod) bool
}

// A Remedy is fit.Remedy. It is a plain value.
type Remedy struct {
	Actions []string
	Node    string
	NewNode bool
}

type remedy struct {
	Remedy
	slot int
}

// Remedies yields the verified changes to the cluster.
func (e *Explanation) Remedies(yield func(Remedy) bool) {
	for _, r := range e.remedies {
		if r.Actions = slices.Clone(r.Actions); !yield(r.Remedy) {
			return
		}
	}
}

// FindRemedies looks for changes to the cluster with which a pod that fits nowhere
// would fit. Call it before the Explanation is shared.
func (e *Explanation) FindRemedies(lab Lab, p *rule.Pod) {
	near, added := e.near(), false
	for _, g := range near.groups[:min(len(near.groups), maxRemedyTrials)] {
		if !near.beside(g.closest) && len(e.remedies) > 0 {
			break
		}
		name, findings := e.roster.Name(g.closest), e.findingsOf(g.class)
		if node := lab.Node(name); node != nil && len(e.remedies) < maxRemedies {
			if edited, actions := mend(node, g.closest, findings, p); actions != nil && lab.Edit(node, edited) {
				e.remedies = append(e.remedies, remedy{Remedy{actions, name, false}, g.closest})
			}
		}
		if node := lab.Node(name); node != nil && !added && near.beside(g.closest) {
			action := equip(node, g.closest, findings)
			if added = lab.Add(node, p); added {
				e.remedies = append(e.remedies, remedy{Remedy{[]string{action}, name, true}, g.closest})
			}
		}
	}
}

// mend edits a node to cure its findings, and a copy of the pod where that cannot
// be done. It returns no actions if some finding has no cure, or if the node is
// left as it was.
func mend(node *corev1.Node, slot int, findings []*rule.Finding, p *rule.Pod) (_ *rule.Pod, actions []string) {
	var changes []*rule.Change
	for _, f := range findings {
		var action string
		if f.Remedy != nil {
			action = f.Remedy(slot, node)
		}
		switch {
		case action != "" && !slices.Contains(actions, action):
			actions = append(actions, action)
		case action != "" || f.Kind == rule.Joint: // the trial will tell
		case f.Cure == nil || f.Cure.Only != nil && !f.Cure.Only.Has(slot):
			return nil, nil
		case !slices.Contains(changes, f.Cure):
			changes = append(changes, f.Cure)
		}
	}
	if actions == nil {
		return nil, nil
	}
	slices.SortFunc(changes, func(a, b *rule.Change) int { return a.Order - b.Order })
	return applied(p, changes), append(actions, actionsOn(changes, slot)...)
}

// equip turns a copy of a node into the model of a new one, and returns the action.
func equip(node *corev1.Node, slot int, findings []*rule.Finding) string {
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	var features []string
	for _, f := range findings {
		if f.Equip == nil || f.Alternative > 1 {
			continue
		}
		if feature := f.Equip(slot, node); feature != "" && !slices.Contains(features, feature) {
			features = append(features, feature)
		}
	}
	action := "add a node like " + node.Name
	if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
		action += " in zone " + zone
	}
	if features != nil {
		action += " with " + strings.Join(features, " and ")
	}
	return action
}

// applied returns a copy of a pod with some changes, which are in the order of their offer.
func applied(original *rule.Pod, changes []*rule.Change) *rule.Pod {
	p := *original
	for _, c := range slices.Backward(changes) {
		c.Apply(&p)
	}
	return &p
}

// actionsOn puts changes in words, for one of the nodes that they open.
func actionsOn(changes []*rule.Change, slot int) (actions []string) {
	for _, c := range changes {
		if c.On != nil {
			actions = append(actions, c.On(slot))
		} else {
			actions = append(actions, c.Action)
		}
	}
	return actions
}
