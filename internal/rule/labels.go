package rule

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/text"
)

// Findings about labels, which several rules share.

// LabelValues is every node's value of one label, as it was at one time. It is
// immutable.
type LabelValues struct {
	Key    string
	Values []string
	Of     []int32 // by slot: the position in Values plus 1, or 0; nil if no node has the key
}

// LabelValues copies the values of a label, once for each survey.
func (s *Survey) LabelValues(key string) LabelValues {
	v, ok := s.values[key]
	if ok {
		return v
	}
	v.Key = key
	if k := s.Key(key); k.Objects().Len() > 0 {
		v.Of, v.Values = make([]int32, s.Words()*cow.PageSize), make([]string, 0, k.Len())
		for value, nodes := range k.Values() {
			v.Values = append(v.Values, value)
			for slot := range nodes.All() {
				v.Of[slot] = int32(len(v.Values))
			}
		}
	}
	s.values[key] = v
	return v
}

// Alike reports whether two nodes have the same value, or neither has one.
func (v LabelValues) Alike(a, b int) bool { return v.Of == nil || v.Of[a] == v.Of[b] }

func (v LabelValues) get(slot int) *string {
	if v.Of == nil || v.Of[slot] == 0 {
		return nil
	}
	value := v.Values[v.Of[slot]-1]
	return &value
}

func (v LabelValues) describe(slot int) string {
	if value := v.get(slot); value != nil {
		return v.Key + "=" + *value
	}
	return "no label " + v.Key
}

// DetailLabel has a finding tell each node's value of the label that it fails on.
func (s *Survey) DetailLabel(finding *Finding, r match.Requirement) {
	values := s.LabelValues(r.Key)
	finding.Alike = values.Alike
	finding.Detail = func(slot int, f *Failure) {
		f.Label = &LabelMismatch{corev1.NodeSelectorRequirement{Key: r.Key}, values.get(slot)}
		f.Label.Wanted.Operator, f.Label.Wanted.Values = r.Operator()
		f.Found = values.describe(slot)
	}
}

// RecordLabel records f for those of among that fail a requirement. It calls
// cure only if there are any.
func (s *Survey) RecordLabel(among bitset.Set, r match.Requirement, f Finding, cure func() *Change) {
	s.RecordRejected(among, func(nodes bitset.Set) { s.KeepMatching(nodes, match.All([]match.Requirement{r})) }, func() Finding {
		if f.Needs == "" {
			f.Needs = Wanted(r)
		}
		f.Cure = cure()
		s.DetailLabel(&f, r)
		s.adviseOnLabel(&f.Advice, r)
		return f
	})
}

// RecordKeyless records f for the candidates that lack a topology key, and borrows
// the set of the others.
func (s *Survey) RecordKeyless(key string, f Finding) bitset.Set {
	f.Needs = "the topology key " + key
	s.RecordLabel(s.Candidates, match.Requirement{Key: key, Mode: match.AllBut}, f, func() *Change { return f.Cure })
	keyed := s.Borrow(s.Candidates)
	s.Key(key).Objects().Narrow(keyed)
	return keyed
}

// Wanted puts a requirement in words, with no more than a few of its values.
func Wanted(r match.Requirement) string {
	const few = 5
	switch more := len(r.Values) - few; {
	case more > 0:
		r.Values = append(r.Values[:few:few], fmt.Sprintf("... %d more", more))
	case r.Mode == match.AllBut && !r.Absent:
		return "the label " + r.Key
	case r.Mode == match.Listed && r.Absent:
		return "no label " + r.Key
	}
	return r.String()
}

// PodsOf puts the pods that a term selects in words.
func PodsOf(t *match.Term) string {
	var pods string
	switch {
	case t.Selector.IsNothing():
		return "pod selected by a missing labelSelector"
	case !t.Selector.IsEverything():
		pods = " with " + t.Selector.String()
	}
	var scopes []string
	if len(t.Namespaces) > 0 {
		scopes = append(scopes, "namespace "+text.Some(t.Namespaces, len(t.Namespaces)))
	}
	if t.NamespaceSelector.IsEverything() {
		scopes = []string{"any namespace"}
	} else if !t.NamespaceSelector.IsNothing() {
		scopes = append(scopes, "namespaces with "+t.NamespaceSelector.String())
	}
	return fmt.Sprintf("pod%s (%s)", pods, strings.Join(scopes, "; "))
}
