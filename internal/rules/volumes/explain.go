package volumes

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/text"
)

// The findings of Binding. The scheduler gives a node one reason for its bound claims
// and one for its waiting claims, each of the first that fails. Findings about the
// others are Unreported.

func explainBinding(s *rule.Survey) {
	defer s.Release(s.Mark())
	check(usable).explain(s)
	uses := usesOf(s.Query)
	reported := s.Borrow(nil)
	for i := range uses {
		if u := &uses[i]; u.bound && usable(u) == sound {
			u.explainBound(s, reported)
		}
	}
	if b := startBinder(s.Query, uses); b != nil {
		b.explain(s)
	}
}

// record records a finding for some nodes, as Unreported for those that have their reason.
func record(s *rule.Survey, nodes, reported bitset.Set, describe func() rule.Finding) {
	if nodes.Empty() {
		return
	}
	defer s.Release(s.Mark())
	f, first, later := describe(), s.Borrow(nodes), s.Borrow(nodes)
	if first.AndNot(reported); !first.Empty() {
		s.Record(first, f)
	}
	if later.And(reported); !later.Empty() {
		f.Unreported = true
		s.Record(later, f)
	}
}

func (u *use) explainBound(s *rule.Survey, reported bitset.Set) {
	defer s.Release(s.Mark())
	failing := s.Rejected(s.Candidates, func(nodes bitset.Set) { u.filterBound(s.Query, nodes) })
	defer reported.Or(s.Borrow(failing))
	if u.volume == nil {
		record(s, failing, reported, func() rule.Finding {
			f := u.finding("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
			f.Found = u.describe(noVolume)
			return f
		})
		return
	}
	mismatch := func(nodes bitset.Set, affinity *nodeaffinity.Required) {
		record(s, nodes, reported, func() rule.Finding {
			f := u.finding("node(s) didn't match PersistentVolume's node affinity")
			f.Needs = wanted(affinity) + " for the volume of claim " + u.claim
			setFound(s, &f, affinity, "no match for the volume's node affinity")
			return f
		})
	}
	if m := u.volume.migrated; m != nil {
		migrated := s.Borrow(failing)
		attached.In(s.Store).migrated.Get(m.plugin).Narrow(migrated)
		failing.AndNot(migrated)
		mismatch(migrated, &m.affinity)
	}
	mismatch(failing, &u.volume.affinity)
}

// wanted puts a node affinity in words.
func wanted(r *nodeaffinity.Required) string {
	if len(r.Terms) == 1 && len(r.Terms[0].Labels.Requirements()) == 1 {
		return rule.Wanted(r.Terms[0].Labels.Requirements()[0])
	}
	var terms []string
	for _, t := range r.Terms {
		terms = append(terms, t.Labels.String())
	}
	return fmt.Sprintf("one of %q", terms)
}

// setFound gives the node's label if the affinity asks for just one.
func setFound(s *rule.Survey, f *rule.Finding, r *nodeaffinity.Required, otherwise string) {
	if len(r.Terms) == 1 && len(r.Terms[0].Labels.Requirements()) == 1 {
		label := r.Terms[0].Labels.Requirements()[0]
		s.DetailLabel(f, label)
		f.Equip = rule.EquipWithLabel(label)
	} else {
		f.Found = otherwise
	}
}

func (b *binder) explain(s *rule.Survey) {
	failing := make([][outcomes]bitset.Set, len(b.requests))
	for i := range failing {
		for o := range outcomes {
			failing[i][o] = s.Borrow(nil)
		}
	}
	b.each(s.Query, s.Candidates, func(slot int, alike bitset.Set) {
		b.try(slot)
		for i, r := range b.requests {
			failing[i][r.outcome].Add(slot)
			failing[i][r.outcome].Or(alike)
		}
	})
	reported := s.Borrow(nil)
	for _, pass := range [...][]outcome{{otherNode}, {noMatch, notAllowed, noRoom}} {
		for i := range b.requests {
			for _, o := range pass {
				record(s, failing[i][o], reported, func() rule.Finding { return b.finding(s, &b.requests[i], o, failing[i][o]) })
				reported.Or(failing[i][o])
			}
		}
	}
}

func (b *binder) finding(s *rule.Survey, r *request, o outcome, nodes bitset.Set) rule.Finding {
	f := r.finding("node(s) didn't find available persistent volumes to bind")
	f.Class = r.className
	class := "class " + r.className
	if r.className == "" {
		class = "no class"
	}
	switch {
	case o == otherNode:
		f.Found = "that its volume is being made on " + *r.found.node
	case o == notAllowed:
		f.Needs = fmt.Sprintf("%s, where %s makes volumes, for claim %s", wanted(&r.class.topologies), class, r.claim)
		setFound(s, &f, &r.class.topologies, "no match for the class's allowedTopologies")
	case o == noRoom:
		f.Reason = "node(s) did not have enough free storage"
		f.Needs = fmt.Sprintf("%s of storage of %s for claim %s", size(r.found.size), class, r.claim)
		tally := b.tally(stock{r.className, true}, nodes)
		f.Detail = func(slot int, f *rule.Failure) {
			if f.Found = "no capacity reported"; tally[slot].offers > 0 {
				f.Found = "room for " + size(tally[slot].largest)
			}
		}
	case r.to > r.from:
		f.Volume = b.reserved[r.from].key.Name
		f.Found = "that the volume " + f.Volume + ", which is reserved for it, is elsewhere"
	default:
		f.Needs = fmt.Sprintf("a free volume of %s, with %s, for claim %s", class, r.found.wishes(), r.claim)
		tally := b.tally(stock{class: r.className}, nodes)
		f.Detail = func(slot int, f *rule.Failure) {
			if f.Found = "none"; tally[slot].offers > 0 {
				f.Found = fmt.Sprintf("%s of up to %s, and none left that matches", text.Count(tally[slot].offers, "free volume"), size(tally[slot].largest))
			}
		}
	}
	return f
}

func size(bytes int64) string { return text.Size(*resource.NewQuantity(bytes, resource.BinarySI)) }

// wishes puts what a claim asks of a volume in words.
func (c *claim) wishes() string {
	list := []string{"at least " + size(c.size)}
	for i, mode := range knownModes {
		if c.access&(onePod<<i) != 0 {
			list = append(list, string(mode))
		}
	}
	if c.block {
		list = append(list, "volumeMode Block")
	}
	if c.attributes != "" {
		list = append(list, "attributes class "+c.attributes)
	}
	if c.selector != nil && !c.selector.IsEverything() {
		list = append(list, "labels "+c.selector.String())
	}
	return strings.Join(list, ", ")
}

type offerTally struct {
	offers  int
	largest int64
}

// tally sums up what a stock has for each of some nodes, by slot.
func (b *binder) tally(k stock, nodes bitset.Set) []offerTally {
	tallies := make([]offerTally, len(nodes)*cow.PageSize)
	for id := range b.table.byStock.Get(k).All() {
		sh := b.table.shelves.At(id)
		var largest int64
		for _, o := range sh.offers {
			largest = max(largest, o.size)
		}
		for slot := range sh.nodes.Common(nodes) {
			tallies[slot] = offerTally{tallies[slot].offers + len(sh.offers), max(tallies[slot].largest, largest)}
		}
	}
	return tallies
}
