package resources

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/text"
)

// A lack is a request that some nodes have no room for, and what each node has.
type lack struct {
	Amount
	stocks Snapshot
}

// size spells an amount shortly, which may round it down.
func (l *lack) size(n int64) string { return text.Size(Amount{l.Name, n}.Quantity()) }

// of spells an amount exactly: "500m of cpu".
func (l *lack) of(n int64) string {
	quantity := Amount{l.Name, n}.Quantity()
	return quantity.String() + " of " + string(l.Name)
}

func (l *lack) advice(s *rule.Survey) rule.Advice {
	return rule.Advice{
		Distance: rule.Busy, Gap: l.gap, Cause: l.cause, Remedy: l.free, Equip: l.equip,
		Notes: func(slot int, busy bitset.Set) []string { return l.notes(s, slot, busy) },
	}
}

// gap puts the node with the most room first.
func (l *lack) gap(slot int) rule.Distance {
	stock := l.stocks.Stock(slot)
	short := 1 - rule.Distance(stock.Free())/rule.Distance(l.Value)
	switch {
	case stock.Allocatable == 0:
		return rule.Unsuited
	case stock.Allocatable < l.Value:
		return rule.TooSmall + short
	}
	return short / 2 // so that one shortage is always less than two
}

func (l *lack) cause(n rule.Subject) string {
	switch stock := l.stocks.Stock(n.Slot); {
	case l.Name == corev1.ResourcePods:
		return fmt.Sprintf("%s is at its limit of %s%s", n.Node, text.Count(int(stock.Allocatable), "pod"), n.Likewise())
	case stock.Allocatable == 0:
		return fmt.Sprintf("it needs %s, which %s not offer", l.of(l.Value), n.Verb("does", "do"))
	case stock.Allocatable < l.Value:
		return fmt.Sprintf("it needs %s, and %s has only %s in all", l.of(l.Value), n.Node, l.size(stock.Allocatable))
	case stock.Free() == 0:
		return fmt.Sprintf("it needs %s, and %s has none free", l.of(l.Value), n.Node)
	default:
		return fmt.Sprintf("it needs %s, and %s has only %s free", l.of(l.Value), n.Node, l.size(stock.Free()))
	}
}

// grow is how a trial frees room, or gives a new node more.
func (l *lack) grow(node *corev1.Node, by int64) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = corev1.ResourceList{}
	}
	total := node.Status.Allocatable[l.Name]
	total.Add(Amount{l.Name, by}.Quantity())
	node.Status.Allocatable[l.Name] = total
}

func (l *lack) free(slot int, node *corev1.Node) string {
	stock := l.stocks.Stock(slot)
	if stock.Allocatable < l.Value {
		return ""
	}
	short := l.Value - (stock.Allocatable - stock.Used)
	if l.grow(node, short); l.Name == corev1.ResourcePods {
		return fmt.Sprintf("move %s off %s, or raise its kubelet's maxPods", text.Count(int(short), "pod"), node.Name)
	}
	return fmt.Sprintf("free %s on %s", l.of(short), node.Name)
}

func (l *lack) equip(slot int, node *corev1.Node) string {
	if l.stocks.Stock(slot).Allocatable >= l.Value {
		return ""
	}
	l.grow(node, l.Value)
	return "room for " + l.of(l.Value)
}

// offerLess suggests a smaller request only where at least half of it is free, or
// half of a node that it exceeds. So nobody is told to do without their one GPU.
func (l *lack) offerLess(s *rule.Survey, field string) *rule.Change {
	only := slices.Clone(s.Nodes())
	for slot := range s.Nodes().All() {
		if stock := l.stocks.Stock(slot); stock.Free() == 0 || stock.Free() < min(l.Value, stock.Allocatable)-stock.Free() {
			only.Remove(slot)
		}
	}
	if only.Empty() {
		return nil
	}
	return s.Offer(rule.Change{
		Kind: rule.RequestLess, Field: field, Action: "request less than " + l.of(l.Value), Only: only,
		On: func(slot int) string {
			return fmt.Sprintf("request at most %s of %s", l.size(min(l.Value, l.stocks.Stock(slot).Free())), l.Name)
		},
		Apply: func(p *rule.Pod) {
			d := parts.Edit(&p.Parts, demand{})
			d.Wanted = d.Wanted.Without(l.Name)
		},
	})
}

// notes name the node with the most room and the pods that hold the rest of it,
// and say if the room is there but scattered.
func (l *lack) notes(s *rule.Survey, closest int, busy bitset.Set) (notes []string) {
	roomiest, total := closest, 0.0
	for slot := range busy.All() {
		free := l.stocks.Stock(slot).Free()
		if total += float64(free); free > l.stocks.Stock(roomiest).Free() {
			roomiest = slot
		}
	}
	if l.stocks.Stock(roomiest).Free() >= l.Value { // that one lacks something else
		roomiest, total = closest, 0
	}
	if stock := l.stocks.Stock(roomiest); stock.Used > 0 && stock.Allocatable >= l.Value {
		notes = append(notes, fmt.Sprintf("%s has %s of %s %s free; the rest is held by %s",
			s.Roster().Name(roomiest), l.size(stock.Free()), l.size(stock.Allocatable), l.Name, l.holders(s, roomiest)))
	}
	if total >= float64(l.Value) && total < math.MaxInt64 {
		notes = append(notes, fmt.Sprintf("The %d nodes that it could use have %s of %s free in all, but not in one place", busy.Len(), l.size(int64(total)), l.Name))
	}
	return notes
}

// holders lists the pods of a node that request the most.
func (l *lack) holders(s *rule.Survey, slot int) string {
	type holder struct {
		name   string
		amount int64
	}
	var list []holder
	for id := range s.PodsOn(slot).All() {
		for a := range demandOf(s.Store.Spec(id)).Bound.Amounts {
			if namespace, name := s.PodName(id); a.Name == l.Name && id != s.Self {
				list = append(list, holder{namespace + "/" + name, a.Value})
			}
		}
	}
	slices.SortFunc(list, func(a, b holder) int { return cmp.Or(cmp.Compare(b.amount, a.amount), strings.Compare(a.name, b.name)) })
	names := make([]string, len(list))
	for i, h := range list {
		if names[i] = h.name; l.Name != corev1.ResourcePods {
			names[i] += " (" + l.size(h.amount) + ")"
		}
	}
	return text.And(names)
}
