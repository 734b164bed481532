package selector

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/podfit/podfit/internal/match"
)

var operators = map[selection.Operator]corev1.NodeSelectorOperator{
	selection.In:           corev1.NodeSelectorOpIn,
	selection.Equals:       corev1.NodeSelectorOpIn,
	selection.DoubleEquals: corev1.NodeSelectorOpIn,
	selection.NotIn:        corev1.NodeSelectorOpNotIn,
	selection.NotEquals:    corev1.NodeSelectorOpNotIn,
	selection.Exists:       corev1.NodeSelectorOpExists,
	selection.DoesNotExist: corev1.NodeSelectorOpDoesNotExist,
	selection.GreaterThan:  corev1.NodeSelectorOpGt,
	selection.LessThan:     corev1.NodeSelectorOpLt,
}

// Convert compiles one of apimachinery's selectors. Nil matches nothing. It
// fails only for a requirement that labels.NewRequirement has refused.
func Convert(upstream labels.Selector) (Selector, error) {
	if upstream == nil {
		return Selector{}, nil
	}
	requirements, selects := upstream.Requirements()
	if !selects {
		return Selector{}, nil
	}
	b := match.NewBuilder(len(requirements), len(requirements))
	for i := range requirements {
		source := &requirements[i]
		r, ok := match.Interpret(source.Key(), operators[source.Operator()], source.ValuesUnsorted())
		if !ok {
			return Selector{}, fmt.Errorf("requirement on %q: operator %q with values %q is malformed",
				source.Key(), source.Operator(), source.ValuesUnsorted())
		}
		b.Add(r)
	}
	return wrap(b.Selector().Pack()), nil
}

// AsSelector returns the selector as listers and clients take it. The zero
// Selector becomes a contradiction, because a client sends labels.Nothing as ""
// and lists everything.
func (s Selector) AsSelector() labels.Selector {
	var requirements []labels.Requirement
	for _, r := range s.compiled().Printable().Requirements() {
		op, values := r.Operator()
		spelling := match.Selection(op)
		if op == corev1.NodeSelectorOpIn && len(values) == 1 {
			spelling = selection.Equals
		}
		// The error is for what FromMap lets through, which still matches.
		converted, _ := labels.NewRequirement(r.Key, spelling, values)
		requirements = append(requirements, *converted)
	}
	return labels.NewSelector().Add(requirements...)
}

// AsLabelSelector returns the selector as API objects hold it: nil for the zero
// Selector. It fails for > and <, which only the string syntax has.
func (s Selector) AsLabelSelector() (*metav1.LabelSelector, error) {
	if s.compiled().IsNothing() {
		return nil, nil
	}
	ls := &metav1.LabelSelector{}
	for _, r := range s.compiled().Requirements() {
		op, values := r.Operator()
		_, taken := ls.MatchLabels[r.Key]
		switch {
		case r.Mode >= match.Above:
			return nil, fmt.Errorf("requirement %q: a LabelSelector has no operator %s", r.String(), op)
		case op == corev1.NodeSelectorOpIn && len(values) == 1 && !taken:
			metav1.AddLabelToSelector(ls, r.Key, values[0])
		default:
			ls.MatchExpressions = append(ls.MatchExpressions, metav1.LabelSelectorRequirement{
				Key: r.Key, Operator: metav1.LabelSelectorOperator(op), Values: values,
			})
		}
	}
	return ls, nil
}
