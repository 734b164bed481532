package rule

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/text"
)

// maxHintedValues bounds the search for near misses in one long list of values.
const maxHintedValues = 8

// Hint notes a likely mistake. nearMiss is what was probably meant, or "".
func (s *Survey) Hint(kind HintKind, field, nearMiss, format string, args ...any) {
	h := Hint{kind, field, fmt.Sprintf(format, args...), nearMiss}
	if nearMiss != "" {
		h.Text += "; did you mean " + nearMiss + "?"
	}
	s.Hints = append(s.Hints, h)
}

// HintMalformed notes the fault of a field, unless err is nil.
func (s *Survey) HintMalformed(field string, err error) {
	if err != nil {
		s.Hint(MalformedTerm, field, "", "%s", strings.ReplaceAll(strings.ReplaceAll(err.Error(), "\n", "; "), field+".", ""))
	}
}

// HintNodeName notes a name that no node has.
func (s *Survey) HintNodeName(field, name string) {
	if s.FindNode(name) < 0 {
		s.Hint(UnknownNodeName, field, nearest(name, func(yield func(string) bool) {
			for slot := range s.Nodes().All() {
				if !yield(s.Roster().Name(slot)) {
					return
				}
			}
		}), "no node is named %s", name)
	}
}

// HintContradiction notes a selector that nothing can match, and reports whether it did.
func (s *Survey) HintContradiction(field string, selector match.Selector) bool {
	if len(selector.Requirements()) < 2 {
		return false
	}
	_, possible := match.Witness(selector)
	if !possible {
		s.Hint(ContradictoryTerm, field, "", "nothing can satisfy all of %s; use separate terms for alternatives", selector)
	}
	return !possible
}

// HintNodeLabel notes a key or value that no node has. It passes over one that is
// only ruled out, or is one of several alternatives, unless it has a near miss.
func (s *Survey) HintNodeLabel(field string, r match.Requirement) {
	labels := s.NodeLabels()
	key := labels.Key(r.Key)
	if key.Len() == 0 {
		if near := nearestKey(labels, r.Key); near != "" || !r.Absent {
			s.Hint(UnknownLabelKey, field, near, "no node has the label %s", r.Key)
		}
		return
	}
	unknown := slices.DeleteFunc(slices.Clone(r.Values), func(v string) bool { return key.With(v).Len() > 0 })
	before := len(s.Hints)
	for _, value := range unknown[:min(len(unknown), maxHintedValues)] {
		if near := nearestLabel(labels, r.Key, value); near != "" {
			s.Hint(UnknownLabelValue, field, near, "no node has %s=%s", r.Key, value)
		}
	}
	if len(s.Hints) == before && !r.Absent && len(unknown) > 0 && len(unknown) == len(r.Values) {
		s.Hint(UnknownLabelValue, field, "", "no node has %s", Wanted(r))
	}
}

// HintPodTerm notes an unknown topology key, and a term that selects no pod.
func (s *Survey) HintPodTerm(path string, t *match.Term) {
	if s.Key(t.TopologyKey).Len() == 0 {
		s.Hint(UnknownTopologyKey, path, nearestKey(s.NodeLabels(), t.TopologyKey), "no node has the topology key %s", t.TopologyKey)
	}
	if t.Selector.IsNothing() {
		s.Hint(SelectsNoPod, path, "", "with no labelSelector it selects no pod")
		return
	}
	// The first replica rightly finds none of its kind.
	if s.HintContradiction(path, t.Selector) || s.SelectsSelf(t) || s.selectsAny(t) {
		return
	}
	anywhere := match.Term{Selector: t.Selector, NamespaceSelector: match.All(nil)}
	if s.selectsAny(&anywhere) {
		s.Hint(SelectsNoPod, path, "", "there is no %s, but there are some in other namespaces", PodsOf(t))
		return
	}
	var near string
	for _, r := range t.Selector.Requirements() {
		switch labels := s.PodLabels(); {
		case near != "" || r.Absent:
		case labels.Key(r.Key).Len() == 0:
			near = nearestKey(labels, r.Key)
		case len(r.Values) == 1 && labels.Key(r.Key).With(r.Values[0]).Len() == 0:
			near = nearestLabel(labels, r.Key, r.Values[0])
		}
	}
	s.Hint(SelectsNoPod, path, near, "there is no %s", PodsOf(t))
}

func (s *Survey) selectsAny(t *match.Term) bool {
	s.SelectPods(*t)
	return s.SelectedAny()
}

// nearest returns the smallest of the words that are one slip from word, or "".
func nearest(word string, words iter.Seq[string]) (best string) {
	for w := range words {
		if text.Near(word, w) && (best == "" || w < best) {
			best = w
		}
	}
	return best
}

func nearestLabel(labels *labelindex.Objects, key, value string) string {
	near := nearest(value, func(yield func(string) bool) {
		labels.Key(key).Values()(func(v string, _ *cow.Set) bool { return yield(v) })
	})
	if near == "" {
		return ""
	}
	return key + "=" + near
}

// nearestKey also takes a key that differs only in its prefix, such as "zone".
func nearestKey(labels *labelindex.Objects, key string) string {
	name := func(key string) string { return key[strings.IndexByte(key, '/')+1:] }
	best := nearest(key, labels.Keys())
	if best != "" {
		return best
	}
	for other := range labels.Keys() {
		if other != labelindex.NamespaceKey && strings.EqualFold(name(key), name(other)) && other > best {
			best = other // the greatest, so topology.kubernetes.io beats the beta keys
		}
	}
	return best
}
