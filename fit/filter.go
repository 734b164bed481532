package fit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/taint"
)

// A query evaluates one pod against one state, and owns the memory for that.
type query struct {
	index.Query
	state   *state
	profile *profile
	pod     *Pod

	rules       Rules
	own         resources.Own
	tolerations taint.Tolerations
	included    spread.Inclusion // nil sets until they are needed

	defaults   spread.Constraints
	ownerSpace owners.Scratch
	demandList []volumes.Demand
}

func (q *query) reset(s *state, p *Pod) {
	q.Reset(&s.index, &p.self.Pod)
	q.state, q.profile, q.pod = s, s.profile, p
	if q.profile == nil {
		q.profile = &defaultProfile
	}
	q.rules, q.own, q.included = q.profile.rules, s.own(q.Self), spread.Inclusion{}
	if p.pinned != "" {
		q.rules &= kubeletRules
	}
	q.tolerations = p.tolerations
	if q.profile.comparisons {
		q.tolerations = p.comparing
	}
}

// filter removes the nodes that fail any rule. Resources come last, being the
// only rule whose cost follows the number of nodes left.
func (q *query) filter(nodes bitset.Set) {
	for _, rules := range [...]Rules{evaluatedRules &^ Resources, Resources} {
		for rule := range (q.rules & rules).All() {
			if nodes.Empty() {
				return
			}
			q.apply(rule, nodes)
		}
	}
}

// check returns the rules that one node fails.
func (q *query) check(slot int) (failed Rules) {
	node := q.Borrow(nil)
	for rule := range (q.rules & evaluatedRules).All() {
		node.Add(slot)
		if q.apply(rule, node); !node.Has(slot) {
			failed |= rule
		}
		if failed == NodeName {
			break // no other node is considered
		}
	}
	return failed
}

// apply removes the nodes that fail one rule.
func (q *query) apply(rule Rules, nodes bitset.Set) {
	switch p := q.pod; rule {
	case NodeName:
		if p.pinned != "" {
			q.KeepNamed(nodes, p.pinned)
		}
	case Cordon:
		if len(q.Cordoned()) > 0 && !q.tolerations.ToleratesCordon() && !q.pod.waived.ToleratesCordon() {
			nodes.AndNot(q.Cordoned())
		}
	case Taints:
		q.KeepAdmitted(nodes, q.admits)
	case AddedAffinity:
		q.profile.addedRequired.Filter(&q.Query, nodes)
	case NodeAffinity:
		p.required.Filter(&q.Query, nodes)
	case HostPorts:
		if held := p.self.ports; len(held) > 0 {
			q.state.ports.Filter(&q.Query, held, nodes)
		}
	case Resources:
		for amount := range p.request.Wanted.Amounts {
			q.filterResource(q.enforced(amount), nodes)
		}
	case VolumeRestrictions, VolumeBinding, VolumeZone:
		for _, d := range q.demands(rule) {
			d.Filter(&q.Query, nodes)
		}
	case Spread:
		if hard := q.constraints(&p.hard, &q.profile.defaultHard); len(hard.List) > 0 {
			hard.Filter(&q.Query, q.inclusion(), nodes)
		}
	case PodAffinity:
		p.terms.FilterAffinity(&q.Query, nodes)
	case PodAntiAffinity:
		p.terms.FilterAntiAffinity(&q.Query, nodes)
	case ExistingAntiAffinity:
		interpod.FilterExisting(&q.Query, nodes)
	}
}

func (q *query) admits(taints []corev1.Taint) bool {
	for i := range taints {
		if one := taints[i : i+1]; !q.tolerations.Admits(one) && !q.pod.waived.Admits(one) {
			return false
		}
	}
	return true
}

// enforced returns how much of a request a node must have free.
func (q *query) enforced(amount resources.Amount) resources.Amount {
	if q.pod.pinned == "" {
		if q.profile.ignores(amount.Name) {
			amount.Value = 0
		}
	} else if slot := q.FindNode(q.pod.pinned); slot >= 0 && resources.IsExtended(amount.Name) &&
		!q.state.resources.Stock(slot, amount.Name, &q.own).Offered {
		// A kubelet waives a resource that it does not list, but only for containers.
		amount.Value = 0
		for _, a := range q.pod.overhead {
			if a.Name == amount.Name {
				return a
			}
		}
	}
	return amount
}

func (q *query) filterResource(amount resources.Amount, nodes bitset.Set) {
	if amount.Value > 0 {
		q.state.resources.Filter(nodes, amount, &q.own)
	}
}

// demands returns what the pod's claims ask under one rule, until the next call.
func (q *query) demands(rule Rules) []volumes.Demand {
	mounts, table := q.pod.self.mounts, &q.state.volumes
	switch {
	case len(mounts) == 0:
		return nil
	case rule == VolumeRestrictions:
		q.demandList = table.Restrictions(q.demandList[:0], &q.Query, mounts)
	case rule == VolumeBinding:
		q.demandList = table.Binding(q.demandList[:0], &q.Query, mounts)
	default:
		q.demandList = table.Zones(q.demandList[:0], &q.Query, mounts)
	}
	return q.demandList
}

// constraints returns the pod's own spread constraints of one kind, or else the
// defaults of that kind, until the next call.
func (q *query) constraints(own, defaults *spread.Constraints) *spread.Constraints {
	if q.pod.spreads > 0 || len(defaults.List) == 0 {
		return own
	}
	selector := q.state.owners.Selector(&q.ownerSpace, q.Pod.Namespace, q.Pod.Labels, q.pod.controller)
	if selector.IsEverything() {
		return own
	}
	q.defaults = defaults.Selecting(selector, q.defaults.List)
	return &q.defaults
}

// inclusion borrows its sets for the rest of the query.
func (q *query) inclusion() spread.Inclusion {
	if q.included.Affinity == nil {
		q.included = spread.Inclusion{Affinity: q.Borrow(q.Nodes()), Taints: q.Borrow(q.Nodes())}
		q.apply(NodeAffinity, q.included.Affinity)
		q.apply(Taints, q.included.Taints)
	}
	return q.included
}

func (q *query) unchecked() Rules {
	rules := q.pod.unchecked
	if cmp.Or(q.pod.schedulerName, corev1.DefaultSchedulerName) != q.profile.schedulerName {
		rules |= SchedulerName
	}
	if q.state.volumes.Waiting(&q.Query, q.pod.self.mounts) {
		rules |= VolumeBinding
	}
	return rules & q.rules
}
