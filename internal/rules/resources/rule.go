package resources

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// Rule keeps a pod off nodes that lack room for its requests.
var Rule = rule.Rule{
	Name: "Resources", Plugin: "NodeResourcesFit", Mirrors: "noderesources.Fits", Data: &data,
	Kinds:   []*store.Kind{&DeviceClasses.Kind},
	Kubelet: true, Costly: true, ReportsAll: true,
	Filter: filter, Explain: explain, Reach: rule.Reaches(rule.SameNode), Trial: newTrial,
	Without: func(q *rule.Query, kind string) rule.Loss {
		return max(rule.LossIf(kind == "Pod", rule.Doubtful), withoutClasses(q, kind))
	},
}

// Score is both resource scores, which read the same numbers of each node.
var Score = rule.Score{
	Plugins: []score.Plugin{score.NodeResourcesFit, score.NodeResourcesBalancedAllocation},
	Mirrors: "noderesources.resourceAllocationScorer.score", Data: &data,
	Totals: totals,
}

var table = store.NewTable((*Table).Clone)

var data = rule.Data{
	Compile: compile,
	CanHold: func(s *store.Store, slot int, spec *store.Spec, old int) error {
		own := ownOf(s, old)
		return table.In(s).CanCharge(slot, demandOf(spec).BoundIn(&s.Gates), &own)
	},
	Hold: func(s *store.Store, id int, spec *store.Spec, holds bool) {
		sign := int64(-1)
		if holds {
			sign = 1
		}
		table.Edit(s).Charge(s.Host(id), demandOf(spec).BoundIn(&s.Gates), sign)
	},
	ReadNode: func(node *corev1.Node) (func(*store.Store, int), error) {
		offers, err := Allocatable(node.Status.Allocatable)
		return func(s *store.Store, slot int) { table.Edit(s).SetOffers(slot, offers) }, err
	},
	WriteNode: func(s *store.Store, slot int, node *corev1.Node) {
		offers := table.In(s).offers[slot]
		node.Status.Allocatable = make(corev1.ResourceList, len(offers))
		for _, a := range offers {
			node.Status.Allocatable[a.Name] = a.Quantity()
		}
	},
	Resize: func(s *store.Store) { table.Edit(s).Resize(s.Words()) },
}

// Args are the arguments of NodeResourcesFit. The zero value is the default. It is
// immutable.
type Args struct {
	Ignored, IgnoredGroups []string // extended resources that the rule passes over
}

func (a *Args) ignores(name corev1.ResourceName) bool {
	if a == nil || !IsExtended(name) {
		return false
	}
	group, _, _ := strings.Cut(string(name), "/")
	return slices.Contains(a.Ignored, string(name)) || slices.Contains(a.IgnoredGroups, group)
}

// A demand is what is compiled of a pod.
type demand struct {
	Request
	overhead []Amount // of a pod that names its node, besides cpu and memory
}

var noDemand demand

func demandOf(spec *store.Spec) *demand { return parts.Or(spec.Parts, &noDemand) }

func compile(p *rule.Pod, pod *corev1.Pod) (err error) {
	d := new(demand)
	if d.Request, err = RequestOf(pod); p.Pinned != "" {
		overhead, _ := RequestOf(&corev1.Pod{Spec: corev1.PodSpec{Overhead: pod.Spec.Overhead}}) // in range if the whole is
		d.overhead = overhead.Bound.Others
	}
	parts.Add(&p.Parts, d)
	return err
}

// Charged returns what a pod takes of its node in the newest release, for reading.
func Charged(spec *store.Spec) *Usage { return &demandOf(spec).Bound }

// ownOf returns what the bound pod of the given number, or -1, uses and where.
func ownOf(s *store.Store, id int) Own {
	if id < 0 {
		return Own{Slot: -1}
	}
	return Own{Slot: s.Host(id), Usage: *demandOf(s.Spec(id)).BoundIn(&s.Gates)}
}

// enforced returns how much of a request a node must have free.
func enforced(q *rule.Query, amount Amount) int64 {
	if q.Pod.Pinned == "" {
		if parts.Get[Args](q.Profile.Args).ignores(amount.Name) {
			return 0
		}
		return amount.Value
	}
	slot := q.FindNode(q.Pod.Pinned)
	if slot < 0 || !IsExtended(amount.Name) || table.In(q.Store).Stock(slot, amount.Name, &Own{Slot: -1}).Offered {
		return amount.Value
	}
	// A kubelet waives a resource that it does not list, but only for containers.
	for _, a := range demandOf(&q.Pod.Spec).overhead {
		if a.Name == amount.Name {
			return a.Value
		}
	}
	return 0
}

// Needs returns what a node must have free for the pod. It leaves out what the plugin
// for devices may supply, as only a query can tell whether a node has that.
func Needs(q *rule.Query) []Amount {
	needs := make([]Amount, 0, 3) // enough for most
	devices := parts.Or(q.Profile.Args, &defaultScoring).Devices != nil && q.Pod.Object != nil
	for amount := range demandOf(&q.Pod.Spec).Wanted.Amounts {
		if amount.Value = enforced(q, amount); amount.Value > 0 && (!devices || !provided(q, amount.Name)) {
			needs = append(needs, amount)
		}
	}
	return needs
}

// Free returns how much of a resource a node has left.
func Free(s *store.Store, slot int, name corev1.ResourceName) int64 {
	return table.In(s).Stock(slot, name, &Own{Slot: -1}).Free()
}

func filter(q *rule.Query, nodes bitset.Set) {
	if slot, ok := q.Single(nodes); ok {
		t := newTrial(q)
		if t.Start(slot); !t.Passes(nil) {
			nodes.Remove(slot)
		}
		return
	}
	own := ownOf(q.Store, q.Self)
	for amount := range demandOf(&q.Pod.Spec).Wanted.Amounts {
		if amount.Value = enforced(q, amount); amount.Value > 0 {
			filterAmount(q, nodes, amount, &own)
		}
	}
}

func totals(q *rule.Query, set *index.NodeSet, weights *score.Weights) error {
	fit, balance := weights[score.NodeResourcesFit], weights[score.NodeResourcesBalancedAllocation]
	if fit == 0 && balance == 0 {
		return nil
	}
	s, request := rule.Scratch[scorer](q), &demandOf(&q.Pod.Spec).Request
	s.Scoring, s.table, s.own = parts.Or(q.Profile.Args, &defaultScoring), table.In(q.Store), ownOf(q.Store, q.Self)
	s.query, s.after = q, q.Profile.Gates.BalanceAfter
	s.reset(request, request.BoundIn(&q.Profile.Gates), int64(fit), int64(balance))
	return s.score(set.RawTotals(), set.Bits(q.Index))
}

// Names reports whether a pod requests an extended resource, even 0 of it.
func Names(p *rule.Pod, name corev1.ResourceName) bool {
	return slices.ContainsFunc(demandOf(&p.Spec).Wanted.Others, func(a Amount) bool { return a.Name == name })
}

// Stocks returns each resource that a node offers or that its pods request.
func Stocks(s *store.Store, slot int) map[corev1.ResourceName]Stock {
	t, stocks := table.In(s), map[corev1.ResourceName]Stock{}
	note := func(name corev1.ResourceName) {
		if stock := t.Stock(slot, name, &Own{Slot: -1}); stock != (Stock{}) {
			stocks[name] = stock
		}
	}
	note(corev1.ResourceCPU)
	note(corev1.ResourceMemory)
	note(corev1.ResourcePods)
	for name := range t.others {
		note(name)
	}
	return stocks
}
