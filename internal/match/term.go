package match

import (
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Kind is the list that a pod affinity term stands in.
type Kind uint8

// The kinds, in the order in which upstream parses them.
const (
	RequiredAffinity Kind = iota
	RequiredAntiAffinity
	PreferredAffinity
	PreferredAntiAffinity
)

// A Term selects pods by namespace and label. The zero value selects none. It
// is immutable once compiled.
type Term struct {
	Selector          Selector
	Namespaces        []string // sorted
	NamespaceSelector Selector
	TopologyKey       string

	Kind     Kind
	Position int32 // in its list
	Weight   int32 // of a preferred term; negative for anti-affinity
}

// CompileTerm compiles a term of a pod in the given namespace.
func CompileTerm(term *corev1.PodAffinityTerm, namespace string) (Term, error) {
	t := Term{TopologyKey: term.TopologyKey}
	var err error
	if t.Selector, err = Compile(term.LabelSelector); err != nil {
		return Term{}, err
	}
	if t.NamespaceSelector, err = Compile(term.NamespaceSelector); err != nil {
		return Term{}, err
	}
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		t.Namespaces = []string{namespace}
	} else {
		t.Namespaces = Distinct(term.Namespaces)
	}
	return t, nil
}

// Distinct returns a sorted copy of names without repeats.
func Distinct(names []string) []string {
	names = slices.Clone(names)
	slices.Sort(names)
	return slices.Compact(names)
}

// Lists reports whether the term names the namespace.
func (t *Term) Lists(namespace string) bool {
	_, found := slices.BinarySearch(t.Namespaces, namespace)
	return found
}

// Matches reports whether the term selects a pod.
func (t *Term) Matches(labels Labels, namespace string, namespaceLabels Labels) bool {
	return t.Selector.MatchesLabels(labels) &&
		(t.Lists(namespace) || t.NamespaceSelector.MatchesLabels(namespaceLabels))
}

// AppendIdentity appends bytes that two terms share only if they are the same.
func (t *Term) AppendIdentity(b []byte) []byte {
	b = binary.AppendVarint(append(b, byte(t.Kind)), int64(t.Position))
	b = binary.AppendVarint(b, int64(t.Weight))
	b = AppendStrings(AppendStrings(b, t.TopologyKey), t.Namespaces...)
	return t.NamespaceSelector.appendIdentity(t.Selector.appendIdentity(b))
}

func (s Selector) appendIdentity(b []byte) []byte {
	b = binary.AppendUvarint(append(b, flag(!s.IsNothing())), uint64(len(s.requirements)))
	for i := range s.requirements {
		r := &s.requirements[i]
		b = binary.AppendVarint(append(b, byte(r.Mode), flag(r.Absent)), r.Bound)
		b = AppendStrings(AppendStrings(b, r.Key), r.Values...)
	}
	return b
}

// AppendStrings appends an encoding of list that no other list has.
func AppendStrings(b []byte, list ...string) []byte {
	b = binary.AppendUvarint(b, uint64(len(list)))
	for _, s := range list {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}

func flag(b bool) byte {
	if b {
		return 1
	}
	return 0
}
