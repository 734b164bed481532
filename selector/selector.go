// Package selector compiles, matches, compares and indexes Kubernetes label
// selectors. It accepts, rejects and matches exactly what apimachinery does.
// Matching whole labels never allocates.
package selector

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
)

// A Selector is a compiled label selector. The zero value matches nothing, like
// a nil selector in the API. It is immutable and safe for concurrent use, and
// shares no memory with what it was made from.
type Selector struct {
	selectorBox
}

type selectorBox = opaque.Box[match.Selector]

func wrap(s match.Selector) Selector { return Selector{opaque.Wrap(s)} }

func (s Selector) compiled() match.Selector { return *opaque.In(&s.selectorBox) }

// Compile is metav1.LabelSelectorAsSelector, with the same errors. A nil
// selector matches nothing, and an empty one everything.
func Compile(ls *metav1.LabelSelector) (Selector, error) {
	s, err := match.Compile(ls)
	return wrap(s.Pack()), err
}

// Parse reads the syntax of kubectl's -l flag, such as "app=web,tier notin (db)".
// The empty string matches everything.
func Parse(text string) (Selector, error) {
	parsed, err := labels.Parse(text)
	if err != nil {
		return Selector{}, err
	}
	return Convert(parsed)
}

// FromMap returns the selector that demands each label of m, as a Service or a
// nodeSelector does. Like upstream it validates nothing. An empty map matches
// everything, although a Service without a selector has no pods.
func FromMap(m map[string]string) Selector { return wrap(match.FromMap(m).Pack()) }

// Match is Compile and Matches in one, for a selector that is used once. It
// allocates only for an error.
func Match(ls *metav1.LabelSelector, labels map[string]string) (bool, error) {
	return match.Match(ls, labels)
}

// Matches reports whether the labels meet every requirement.
func (s Selector) Matches(labels map[string]string) bool { return s.compiled().Matches(labels) }

// MatchesLabels is Matches for prepared labels.
func (s Selector) MatchesLabels(labels Labels) bool {
	return s.compiled().MatchesLabels(labels.prepared)
}

// String returns text that Parse reads back, provided that the keys and values
// are valid. The zero Selector prints as a contradiction, where upstream's
// prints as "" and comes back matching everything.
func (s Selector) String() string { return s.compiled().String() }

// Labels is a set of labels, prepared for matching against many selectors. The
// zero value is empty. It is immutable and safe for concurrent use.
type Labels struct {
	prepared match.Labels
}

// NewLabels prepares a copy of m.
func NewLabels(m map[string]string) Labels { return Labels{match.NewLabels(m).Pack()} }
