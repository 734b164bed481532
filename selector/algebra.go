package selector

import (
	"slices"

	"github.com/podfit/podfit/internal/match"
)

// Satisfiable reports whether any labels match s. Here and in the other
// comparisons a value may be any string, as in Matches: "n<0" is satisfiable,
// though the API server stores no negative number.
func (s Selector) Satisfiable() bool {
	_, ok := match.Witness(s.compiled())
	return ok
}

// Overlap reports whether one object can match both selectors, and if so
// returns labels that show it.
func (s Selector) Overlap(other Selector) (labels map[string]string, ok bool) {
	return match.Witness(s.compiled(), other.compiled())
}

// Covers reports whether s matches every object that other matches.
func (s Selector) Covers(other Selector) bool { return s.compiled().Covers(other.compiled()) }

// Equal reports whether the selectors match the same objects, however they are
// written.
func (s Selector) Equal(other Selector) bool { return s.Covers(other) && other.Covers(s) }

// Partial is labels of which only some keys are known, such as those of a node
// group that has no node yet. The zero value knows nothing. It is plain data,
// which matching only reads.
type Partial struct {
	Labels map[string]string // known to be present
	Absent []string          // keys known to be absent, unless Labels has them
}

// Knows reports whether a key is known to be present or absent.
func (p Partial) Knows(key string) bool {
	_, present := p.Labels[key]
	return present || slices.Contains(p.Absent, key)
}

// An Answer is the outcome of matching Partial labels. It is a plain value, and
// the zero value is No.
type Answer uint8

// The answers.
const (
	No    Answer = iota // whatever the unknown keys hold
	Maybe               // it depends on them
	Yes                 // whatever they hold
)

// String returns "no", "maybe" or "yes".
func (a Answer) String() string { return [...]string{"no", "maybe", "yes"}[min(a, Yes)] }

// MatchesPartial is Matches for labels that are known in part. Like the
// comparisons, it allocates.
func (s Selector) MatchesPartial(p Partial) Answer {
	switch open := s.compiled().Given(p.Labels, p.Knows); {
	case !wrap(open).Satisfiable():
		return No
	case open.IsEverything():
		return Yes
	}
	return Maybe
}
