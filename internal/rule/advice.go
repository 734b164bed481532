package rule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/text"
)

// A Distance says how far a finding puts a node from taking the pod. A node's
// distances add up, and an explanation leads with the node that comes closest.
type Distance float64

// The distances. A finding that has none is Busy if it is Resolvable, and else Unsuited.
const (
	Busy     Distance = 1    // other pods are in the way
	Ailing   Distance = 5    // the node is out of service for now
	Reserved Distance = 100  // it is kept for other pods
	TooSmall Distance = 300  // it would not do even if it were empty
	Unsuited Distance = 1000 // it is not where, or what, the pod needs
	Unwanted Distance = 3000 // the pod itself asks for other nodes
)

// Advice is how a finding is told to people, and what can be done about it in the
// cluster. Every field is optional. But for Notes, its functions run after the
// query, so they must not read the store.
type Advice struct {
	Distance Distance
	Gap      func(slot int) Distance // added to it, where the finding's nodes differ

	// Cause returns a clause for the first line, in place of one made of Needs and Found.
	Cause func(Subject) string
	// Notes returns sentences on the closest node. busy are the nodes that have only
	// Busy findings.
	Notes func(slot int, busy bitset.Set) []string
	// Lead is what to look into, if no way out can be verified.
	Lead string

	// Remedy edits a copy of a node so that it no longer fails, and returns what an
	// operator would do for that, or "" if there is nothing.
	Remedy func(slot int, node *corev1.Node) (action string)
	// Equip edits a new node, made like one that fails, so that it does not. It
	// returns what the node must then have, unless that is a zone.
	Equip func(slot int, node *corev1.Node) (feature string)
}

// A Subject is the closest node, standing for all that fail alike. It is a plain value.
type Subject struct {
	Slot  int
	Node  string
	Count int
}

// Verb returns "a is", or "a and 2 more are".
func (s Subject) Verb(singular, plural string) string {
	if s.Count == 1 {
		return s.Node + " " + singular
	}
	return fmt.Sprintf("%s and %d more %s", s.Node, s.Count-1, plural)
}

// Likewise returns what to add to a clause about the one node, if there are more.
func (s Subject) Likewise() string {
	if s.Count == 1 {
		return ""
	}
	return ", as on " + text.Count(s.Count-1, "more node")
}

// CorrectNodeLabel returns the requirement that was probably meant, if r asks for
// a key or for values that no node has.
func (s *Survey) CorrectNodeLabel(r match.Requirement) (match.Requirement, bool) {
	return correct(s.NodeLabels(), r)
}

// CorrectTopologyKey returns the key that was probably meant, if no node has this one.
func (s *Survey) CorrectTopologyKey(key string) (string, bool) {
	r, ok := correct(s.NodeLabels(), match.Requirement{Key: key, Mode: match.AllBut})
	return r.Key, ok
}

// CorrectPodTerm returns the term that was probably meant, and the change in words,
// or "" if it sees no slip.
func (s *Survey) CorrectPodTerm(t match.Term) (_ match.Term, change string) {
	if key, ok := s.CorrectTopologyKey(t.TopologyKey); ok {
		change, t.TopologyKey = fmt.Sprintf("change the topologyKey %s to %s", t.TopologyKey, key), key
		return t, change
	}
	list := slices.Clone(t.Selector.Requirements())
	for i, r := range list {
		if meant, ok := correct(s.PodLabels(), r); ok && !s.SelectsSelf(&t) {
			list[i] = meant
			t.Selector = match.All(list)
			return t, fmt.Sprintf("change %s to %s", Wanted(r), Wanted(meant))
		}
	}
	return t, ""
}

func correct(labels *labelindex.Objects, r match.Requirement) (_ match.Requirement, ok bool) {
	key := labels.Key(r.Key)
	switch {
	case r.Absent:
		return r, false
	case key.Len() == 0:
		r.Key = nearestKey(labels, r.Key)
		return r, r.Key != ""
	case r.Mode != match.Listed || slices.ContainsFunc(r.Values, func(v string) bool { return key.With(v).Len() > 0 }):
		return r, false
	}
	r.Values = slices.Clone(r.Values)
	for i, value := range r.Values[:min(len(r.Values), maxHintedValues)] {
		if near := nearestLabel(labels, r.Key, value); near != "" {
			r.Values[i], ok = near[len(r.Key+"="):], true
		}
	}
	slices.Sort(r.Values)
	r.Values = slices.Compact(r.Values)
	return r, ok
}

// adviseOnLabel fills in the advice for nodes that fail a requirement.
func (s *Survey) adviseOnLabel(a *Advice, r match.Requirement) {
	if meant, ok := s.CorrectNodeLabel(r); ok {
		nodes := slices.Clone(s.Candidates)
		s.KeepMatching(nodes, match.All([]match.Requirement{meant}))
		a.Gap = func(slot int) Distance {
			if nodes.Has(slot) {
				return 0
			}
			return Unsuited
		}
		return
	}
	a.Equip = EquipWithLabel(r)
}

// EquipWithLabel returns the Equip that meets a requirement, or nil if no new node could.
func EquipWithLabel(r match.Requirement) func(int, *corev1.Node) string {
	if r.Mode != match.Listed || r.Absent || len(r.Values) == 0 || r.Key == corev1.LabelHostname {
		return nil
	}
	return func(_ int, node *corev1.Node) string {
		isZone := func(key string) bool { return strings.HasSuffix(key, "/zone") }
		if node.Labels[r.Key] = r.Values[0]; isZone(r.Key) && r.Values[0] != "" {
			for key := range node.Labels { // a storage driver may have a key of its own for it
				if isZone(key) {
					node.Labels[key] = r.Values[0]
				}
			}
			if node.Labels[corev1.LabelTopologyZone] != "" {
				return ""
			}
		}
		return r.Key + "=" + r.Values[0]
	}
}
