package match

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Builder compiles selectors into shared backing arrays, so that a whole
// rule costs two allocations. The zero value is ready, for one goroutine.
type Builder struct {
	requirements []Requirement
	values       []string
}

// NewBuilder returns a Builder with room for so many requirements and values.
func NewBuilder(requirements, values int) Builder {
	return Builder{make([]Requirement, 0, requirements), make([]string, 0, values)}
}

// Add appends a copy of r to the selector being built.
func (b *Builder) Add(r Requirement) {
	start := len(b.values)
	b.values = append(b.values, r.Values...)
	r.Values = slices.Clip(b.values[start:])
	if len(r.Values) > 1 {
		slices.Sort(r.Values)
		r.Values = slices.Compact(r.Values)
	}
	r.sorted, r.hash = true, Hash(r.Key)
	b.requirements = append(b.requirements, r)
}

// AddExpression appends a requirement, and reports whether it is well formed.
func (b *Builder) AddExpression(key string, op corev1.NodeSelectorOperator, values []string) bool {
	r, ok := validated(key, op, values)
	b.Add(r)
	return ok
}

// AddMap appends an equality for each entry, in order of key and unvalidated.
func (b *Builder) AddMap(m map[string]string) {
	start := len(b.requirements)
	for key, value := range m {
		b.values = append(b.values, value)
		b.requirements = append(b.requirements, Requirement{
			Key: key, Values: slices.Clip(b.values[len(b.values)-1:]), hash: Hash(key),
		})
	}
	if len(m) > 1 {
		slices.SortFunc(b.requirements[start:], func(x, y Requirement) int { return strings.Compare(x.Key, y.Key) })
	}
}

// Selector returns what has been added since the last call.
func (b *Builder) Selector() Selector {
	s := All(slices.Clip(b.requirements))
	b.requirements = b.requirements[len(b.requirements):]
	return s
}
