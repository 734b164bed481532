package match

import (
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Selector is a conjunction of requirements. The zero value matches nothing.
// It is immutable.
type Selector struct {
	requirements []Requirement   // nil only in the zero value
	packed       *packedSelector // see Pack
}

// All returns the selector that demands every requirement. It borrows them.
func All(requirements []Requirement) Selector {
	if requirements == nil {
		requirements = []Requirement{}
	}
	return Selector{requirements: requirements}
}

// FromMap returns the selector of a plain map, which nothing validates.
func FromMap(m map[string]string) Selector {
	b := NewBuilder(len(m), len(m))
	b.AddMap(m)
	return b.Selector()
}

// Compile accepts what metav1.LabelSelectorAsSelector accepts, and otherwise
// returns its error.
func Compile(ls *metav1.LabelSelector) (Selector, error) {
	if ls == nil {
		return Selector{}, nil
	}
	values := len(ls.MatchLabels)
	for i := range ls.MatchExpressions {
		values += len(ls.MatchExpressions[i].Values)
	}
	b := NewBuilder(len(ls.MatchLabels)+len(ls.MatchExpressions), values)
	b.AddMap(ls.MatchLabels)
	for i := range b.requirements {
		if r := &b.requirements[i]; !ValidKey(r.Key) || !ValidValue(r.Values[0]) {
			return Selector{}, whyInvalid(&metav1.LabelSelector{MatchLabels: map[string]string{r.Key: r.Values[0]}})
		}
	}
	for i := range ls.MatchExpressions {
		r, ok := expression(&ls.MatchExpressions[i])
		if !ok {
			return Selector{}, whyInvalid(ls)
		}
		b.Add(r)
	}
	return b.Selector(), nil
}

// Match is Compile and Matches in one, without allocating.
func Match(ls *metav1.LabelSelector, labels map[string]string) (bool, error) {
	if ls == nil {
		return false, nil
	}
	valid, matches := true, true
	for key, want := range ls.MatchLabels {
		valid = valid && ValidKey(key) && ValidValue(want)
		if matches {
			value, present := labels[key]
			matches = present && value == want
		}
	}
	for i := range ls.MatchExpressions {
		r, ok := expression(&ls.MatchExpressions[i])
		valid = valid && ok
		if matches {
			value, present := labels[r.Key]
			matches = r.Accepts(value, present)
		}
	}
	if !valid {
		_, err := Compile(ls)
		return false, err
	}
	return matches, nil
}

func expression(e *metav1.LabelSelectorRequirement) (Requirement, bool) {
	r, ok := validated(e.Key, corev1.NodeSelectorOperator(e.Operator), e.Values)
	return r, ok && r.Mode < Above
}

// whyInvalid asks upstream for its words, which the scheduler's message quotes.
func whyInvalid(ls *metav1.LabelSelector) error {
	_, err := metav1.LabelSelectorAsSelector(ls)
	return err
}

// Interned makes a selector that has just been compiled share the text of its keys with
// other interned ones, so that keeping many costs less.
func (s Selector) Interned() Selector {
	for i := range s.requirements {
		s.requirements[i].Key = unique.Make(s.requirements[i].Key).Value()
	}
	return s
}

// Requirements returns the requirements, which the caller must not change.
func (s Selector) Requirements() []Requirement { return s.requirements }

// IsNothing reports whether s is the zero value.
func (s Selector) IsNothing() bool { return s.requirements == nil }

// IsEverything reports whether s demands nothing.
func (s Selector) IsEverything() bool { return !s.IsNothing() && len(s.requirements) == 0 }

// Matches reports whether the labels pass every requirement.
func (s Selector) Matches(labels map[string]string) bool {
	for i := range s.requirements {
		r := &s.requirements[i]
		value, present := labels[r.Key]
		if r.IsEquality() { // most are, and this spares a call
			if !present || value != r.Values[0] {
				return false
			}
		} else if !r.Accepts(value, present) {
			return false
		}
	}
	return !s.IsNothing()
}

// MatchesLabels is Matches for prepared labels.
func (s Selector) MatchesLabels(labels Labels) bool {
	if wanted := s.packed; wanted != nil && labels.packed != nil {
		if wanted.sieve&^labels.packed.sieve != 0 {
			return false
		}
		for i := range wanted.equalities {
			if !labels.has(&wanted.equalities[i]) {
				return false
			}
		}
		if len(wanted.equalities) == len(s.requirements) {
			return true
		}
	}
	for i := range s.requirements {
		r := &s.requirements[i]
		if !r.Accepts(labels.find(r.Key, r.hash)) {
			return false
		}
	}
	return !s.IsNothing()
}

// Printable returns s in a form that kubectl's syntax can express, which for the
// zero value is a contradiction.
func (s Selector) Printable() Selector {
	if !s.IsNothing() {
		return s
	}
	return All([]Requirement{{Key: "nothing", Mode: AllBut}, {Key: "nothing", Absent: true}})
}

// String returns the selector in kubectl's syntax.
func (s Selector) String() string {
	s = s.Printable()
	parts := make([]string, len(s.requirements))
	for i := range s.requirements {
		parts[i] = s.requirements[i].String()
	}
	return strings.Join(parts, ",")
}
