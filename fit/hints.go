package fit

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/text"
)

// maxHintedValues bounds the search for near misses in one long list of values.
const maxHintedValues = 8

func (x *explainer) hint(kind HintKind, field, nearMiss, format string, args ...any) {
	h := Hint{kind, field, fmt.Sprintf(format, args...), nearMiss}
	if nearMiss != "" {
		h.Text += "; did you mean " + nearMiss + "?"
	}
	x.e.hints = append(x.e.hints, h)
}

func (x *explainer) findHints() {
	p := x.pod
	if x.Nodes().Empty() {
		return // every label would be unknown
	}
	if p.pinned != "" {
		x.hintNodeName("spec.nodeName", p.pinned)
	}
	for _, r := range p.required.NodeSelector {
		x.hintNodeLabel("spec.nodeSelector["+r.Key+"]", r)
	}
	for i := range p.required.Terms {
		x.hintNodeTerm(fmt.Sprintf("%s.nodeSelectorTerms[%d]", requiredPath, i), &p.required.Terms[i], p.required.NodeSelector)
	}
	const preferredPath = nodeaffinity.PodPath + "." + nodeaffinity.PreferredField
	for i := range p.preferred {
		x.hintNodeTerm(fmt.Sprintf("%s[%d].preference", preferredPath, p.preferred[i].Position), &p.preferred[i], nil)
	}
	x.hintMalformed(preferredPath, p.preferredErr)

	for _, fault := range p.terms.Faults {
		x.hintMalformed(interpod.Path(fault.Kind, fault.Position), fault.Err)
	}
	for i := range p.terms.All {
		t := &p.terms.All[i]
		x.hintPodTerm(interpod.Path(t.Kind, t.Position), t)
	}
	for _, cs := range [...]*spread.Constraints{&p.hard, &p.soft} {
		x.hintMalformed("spec.topologySpreadConstraints", cs.Err)
		for _, c := range cs.List {
			if c.Selector.IsEverything() {
				x.hint(SelectsNoPod, spread.Path(c.Position), "", "an empty labelSelector counts no pods in a spread constraint")
			}
			x.hintPodTerm(spread.Path(c.Position), &match.Term{Selector: c.Selector, Namespaces: []string{p.self.Namespace}, TopologyKey: c.Key})
		}
	}
}

func (x *explainer) hintMalformed(field string, err error) {
	if err != nil {
		x.hint(MalformedTerm, field, "", "%s", strings.ReplaceAll(oneLine(err), field+".", ""))
	}
}

func (x *explainer) hintNodeName(field, name string) {
	if x.FindNode(name) < 0 {
		x.hint(UnknownNodeName, field, nearest(name, func(yield func(string) bool) {
			for slot := range x.Nodes().All() {
				if !yield(x.Roster().Name(slot)) {
					return
				}
			}
		}), "no node is named %s", name)
	}
}

func (x *explainer) hintNodeTerm(path string, t *nodeaffinity.Term, nodeSelector []match.Requirement) {
	if x.hintMalformed(path, t.Err); t.Labels.IsNothing() {
		if t.Err == nil {
			x.hint(MalformedTerm, path, "", "an empty term matches no node")
		}
		return
	}
	if !x.hintContradiction(path, t.Labels) && !x.hintContradiction(path, match.All(t.Fields)) && len(nodeSelector) > 0 {
		if _, ok := match.Witness(t.Labels, match.All(nodeSelector)); !ok {
			x.hint(ContradictoryTerm, path, "", "no node can have both %s and the nodeSelector's %s", t.Labels, match.All(nodeSelector))
		}
	}
	for i, r := range t.Labels.Requirements() {
		x.hintNodeLabel(fmt.Sprintf("%s.matchExpressions[%d]", path, i), r)
	}
	for i, r := range t.Fields {
		if r.Key == metav1.ObjectNameField && !r.Absent {
			x.hintNodeName(fmt.Sprintf("%s.matchFields[%d]", path, i), r.Values[0])
		}
	}
}

func (x *explainer) hintContradiction(field string, s match.Selector) bool {
	if len(s.Requirements()) < 2 {
		return false
	}
	_, possible := match.Witness(s)
	if !possible {
		x.hint(ContradictoryTerm, field, "", "nothing can satisfy all of %s; use separate terms for alternatives", s)
	}
	return !possible
}

// hintNodeLabel passes over an unknown key or value that is only ruled out, or
// is one of several alternatives, unless it has a near miss.
func (x *explainer) hintNodeLabel(field string, r match.Requirement) {
	labels := x.NodeLabels()
	key := labels.Key(r.Key)
	if key.Len() == 0 {
		if near := nearestKey(labels, r.Key); near != "" || !r.Absent {
			x.hint(UnknownLabelKey, field, near, "no node has the label %s", r.Key)
		}
		return
	}
	unknown := slices.DeleteFunc(slices.Clone(r.Values), func(v string) bool { return key.With(v).Len() > 0 })
	before := len(x.e.hints)
	for _, value := range unknown[:min(len(unknown), maxHintedValues)] {
		if near := nearestLabel(labels, r.Key, value); near != "" {
			x.hint(UnknownLabelValue, field, near, "no node has %s=%s", r.Key, value)
		}
	}
	if len(x.e.hints) == before && !r.Absent && len(unknown) > 0 && len(unknown) == len(r.Values) {
		x.hint(UnknownLabelValue, field, "", "no node has %s", wanted(r))
	}
}

func (x *explainer) hintPodTerm(path string, t *match.Term) {
	if x.Key(t.TopologyKey).Len() == 0 {
		x.hint(UnknownTopologyKey, path, nearestKey(x.NodeLabels(), t.TopologyKey), "no node has the topology key %s", t.TopologyKey)
	}
	if t.Selector.IsNothing() {
		x.hint(SelectsNoPod, path, "", "with no labelSelector it selects no pod")
		return
	}
	// The first replica rightly finds none of its kind.
	if x.hintContradiction(path, t.Selector) || x.SelectsSelf(t) || x.selectsAny(t) {
		return
	}
	anywhere := match.Term{Selector: t.Selector, NamespaceSelector: match.All(nil)}
	if x.selectsAny(&anywhere) {
		x.hint(SelectsNoPod, path, "", "there is no %s, but there are some in other namespaces", podsOf(t))
		return
	}
	var near string
	for _, r := range t.Selector.Requirements() {
		switch labels := x.PodLabels(); {
		case near != "" || r.Absent:
		case labels.Key(r.Key).Len() == 0:
			near = nearestKey(labels, r.Key)
		case len(r.Values) == 1 && labels.Key(r.Key).With(r.Values[0]).Len() == 0:
			near = nearestLabel(labels, r.Key, r.Values[0])
		}
	}
	x.hint(SelectsNoPod, path, near, "there is no %s", podsOf(t))
}

func (x *explainer) selectsAny(t *match.Term) bool {
	x.SelectPods(*t)
	return x.SelectedAny()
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
