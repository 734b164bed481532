// Package nodeaffinity holds the rules and the score of node selectors and node
// affinity, for one node and over the index.
package nodeaffinity

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// A Term is a node selector term. The zero value matches no node, as do empty
// and malformed terms. It is immutable.
type Term struct {
	Labels match.Selector      // the expressions, in order
	Fields []match.Requirement // kept for a malformed term too, which still narrows
	Err    error               // why it is malformed

	Weight, Position int32 // of a preferred term
}

// size adds up the room that a term needs in a match.Builder.
func size(t *corev1.NodeSelectorTerm, requirements, values *int) {
	for _, list := range [...][]corev1.NodeSelectorRequirement{t.MatchExpressions, t.MatchFields} {
		*requirements += len(list)
		for i := range list {
			*values += len(list[i].Values)
		}
	}
}

func isEmpty(t *corev1.NodeSelectorTerm) bool {
	return len(t.MatchExpressions)+len(t.MatchFields) == 0
}

// compileTerm reports whether the term is well formed, and leaves Err to whyMalformed.
func compileTerm(b *match.Builder, t *corev1.NodeSelectorTerm) (term Term, ok bool) {
	ok = true
	for i := range t.MatchExpressions {
		e := &t.MatchExpressions[i]
		ok = b.AddExpression(e.Key, e.Operator, e.Values) && ok
	}
	selector := b.Selector()
	for i := range t.MatchFields {
		f := &t.MatchFields[i]
		ok = ok && isFieldOperator(f.Operator) && len(f.Values) == 1
		if r, _ := match.Interpret(f.Key, f.Operator, f.Values); isFieldOperator(f.Operator) {
			b.Add(r)
		}
	}
	term.Fields = b.Selector().Requirements()
	if ok && !isEmpty(t) {
		term.Labels = selector
	}
	return term, ok
}

var (
	fieldOperators = []corev1.NodeSelectorOperator{corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn}
	labelOperators = append(fieldOperators[:2:2],
		corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
)

func isFieldOperator(op corev1.NodeSelectorOperator) bool { return slices.Contains(fieldOperators, op) }

func whyMalformed(t *corev1.NodeSelectorTerm, path *field.Path) error {
	var errs []error
	for i, e := range t.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		if !slices.Contains(labelOperators, e.Operator) {
			errs = append(errs, field.NotSupported(at.Child("operator"), e.Operator, labelOperators))
		} else if _, err := labels.NewRequirement(e.Key, match.Selection(e.Operator), slices.Clone(e.Values), field.WithPath(at)); err != nil {
			errs = append(errs, err)
		}
	}
	for i, f := range t.MatchFields {
		at := path.Child("matchFields").Index(i)
		if !isFieldOperator(f.Operator) {
			errs = append(errs, field.NotSupported(at.Child("operator"), f.Operator, fieldOperators))
		} else if len(f.Values) != 1 {
			errs = append(errs, field.Invalid(at.Child("values"), slices.Clone(f.Values), "a field takes exactly one value"))
		}
	}
	return errors.Join(errs...)
}

// Matches reports whether a node matches. A nameless node has no fields to fail.
func (t *Term) Matches(name string, labels map[string]string) bool {
	for i := range t.Fields {
		if name != "" && !acceptsField(&t.Fields[i], name) {
			return false
		}
	}
	return t.Labels.Matches(labels)
}

// acceptsField reads any field but the name as empty.
func acceptsField(f *match.Requirement, name string) bool {
	if f.Key != metav1.ObjectNameField {
		name = ""
	}
	return f.Accepts(name, true)
}

// Filter removes from nodes those that do not match.
func (t *Term) Filter(q *index.Query, nodes bitset.Set) {
	q.KeepMatching(nodes, t.Labels)
	if t.Err != nil {
		return
	}
	for i := range t.Fields {
		switch f := &t.Fields[i]; {
		case f.Key != metav1.ObjectNameField:
			if !acceptsField(f, "") {
				clear(nodes)
			}
		case f.Mode == match.Listed:
			q.KeepNamed(nodes, f.Values[0])
		default:
			nodes.Remove(q.FindNode(f.Values[0]))
		}
	}
}
