// Package interpod holds the rules and the score of inter-pod affinity and
// anti-affinity, in both directions.
package interpod

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/podfit/podfit/internal/match"
)

// Terms are the four lists of terms of one pod. The zero value has none. It is
// immutable.
type Terms struct {
	Affinity, AntiAffinity []match.Term // required
	Preferred              []match.Term // of both kinds, ordered by topology key
	All                    []match.Term

	// A list with a malformed term is left out. That is all that happens to a
	// bound pod; an incoming pod fits nowhere.
	Faults []Fault
}

// A Fault is the first malformed term of a list.
type Fault struct {
	Kind     match.Kind
	Position int32
	Err      error
}

var lists = [...]struct{ path, upstream string }{
	match.RequiredAffinity:      {"podAffinity.requiredDuringSchedulingIgnoredDuringExecution", "requiredAffinityTerms"},
	match.RequiredAntiAffinity:  {"podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", "requiredAntiAffinityTerms"},
	match.PreferredAffinity:     {"podAffinity.preferredDuringSchedulingIgnoredDuringExecution", "preferredAffinityTerms"},
	match.PreferredAntiAffinity: {"podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution", "preferredAntiAffinityTerms"},
}

// path returns the field path of a term.
func path(kind match.Kind, position int32) string {
	return fmt.Sprintf("spec.affinity.%s[%d]", lists[kind].path, position)
}

// Compile compiles the terms of a pod in the given namespace. a may be nil.
func Compile(a *corev1.Affinity, namespace string) (t Terms) {
	if a == nil {
		return t
	}
	var required [2][]corev1.PodAffinityTerm
	var preferred [2][]corev1.WeightedPodAffinityTerm
	if p := a.PodAffinity; p != nil {
		required[0], preferred[0] = p.RequiredDuringSchedulingIgnoredDuringExecution, p.PreferredDuringSchedulingIgnoredDuringExecution
	}
	if p := a.PodAntiAffinity; p != nil {
		required[1], preferred[1] = p.RequiredDuringSchedulingIgnoredDuringExecution, p.PreferredDuringSchedulingIgnoredDuringExecution
	}
	t.All = make([]match.Term, 0, len(required[0])+len(required[1])+len(preferred[0])+len(preferred[1]))

	// add reports whether to go on with the list.
	add := func(kind match.Kind, position int, weight int32, source *corev1.PodAffinityTerm) bool {
		term, err := match.CompileTerm(source, namespace)
		if err != nil {
			t.All = t.All[:len(t.All)-position]
			t.Faults = append(t.Faults, Fault{kind, int32(position), err})
			return false
		}
		term.Kind, term.Position, term.Weight = kind, int32(position), weight
		t.All = append(t.All, term)
		return true
	}
	var ends [2]int
	for side, list := range required {
		for i := 0; i < len(list) && add(match.RequiredAffinity+match.Kind(side), i, 0, &list[i]); {
			i++
		}
		ends[side] = len(t.All)
	}
	for side, list := range preferred {
		sign := int32(1 - 2*side)
		for i := 0; i < len(list) && add(match.PreferredAffinity+match.Kind(side), i, sign*list[i].Weight, &list[i].PodAffinityTerm); {
			i++
		}
	}
	t.Affinity, t.AntiAffinity, t.Preferred = t.All[:ends[0]], t.All[ends[0]:ends[1]], t.All[ends[1]:]
	slices.SortStableFunc(t.Preferred, func(a, b match.Term) int { return strings.Compare(a.TopologyKey, b.TopologyKey) })
	return t
}

// Err returns the faults with their field paths.
func (t *Terms) Err() error {
	return t.aggregate(func(f Fault) string { return path(f.Kind, f.Position) })
}

// reason returns the scheduler's words for the faults.
func (t *Terms) reason() string {
	return fmt.Sprint("parsing pod: ", t.aggregate(func(f Fault) string { return lists[f.Kind].upstream }))
}

func (t *Terms) aggregate(name func(Fault) string) error {
	if t.Faults == nil {
		return nil
	}
	errs := make([]error, len(t.Faults))
	for i, f := range t.Faults {
		errs[i] = fmt.Errorf("%s: %w", name(f), f.Err)
	}
	return utilerrors.NewAggregate(errs)
}

// anti reports whether the fault is in a list of anti-affinity.
func (f Fault) anti() bool {
	return f.Kind == match.RequiredAntiAffinity || f.Kind == match.PreferredAntiAffinity
}

func (t *Terms) faulty(anti bool) bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.anti() == anti })
}

// hasPreferred reports whether the pod has preferred terms, well formed or not.
func (t *Terms) hasPreferred() bool {
	return len(t.Preferred) > 0 || slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Kind >= match.PreferredAffinity })
}
