// Package parts lets each rule keep a value of its own type inside a structure
// that knows no rule, such as a compiled pod or a profile.
package parts

import "slices"

// A List holds at most one value of each type. Lists are short, so a search
// takes a few nanoseconds. Nil is empty. It is safe for concurrent reads.
type List []any

// Get returns the value of type T, or nil.
func Get[T any](l List) *T {
	for _, part := range l {
		if v, ok := part.(*T); ok {
			return v
		}
	}
	return nil
}

// Or returns the value of type T, or fallback if there is none.
func Or[T any](l List, fallback *T) *T {
	if v := Get[T](l); v != nil {
		return v
	}
	return fallback
}

// Add adds a value of a type that the list does not have yet.
func Add[T any](l *List, v *T) { *l = append(*l, v) }

// Edit replaces the value of type T with a shallow copy, or adds a copy of
// fallback, and returns it for writing. Other copies of the list do not change.
func Edit[T any](l *List, fallback T) *T {
	old := Get[T](*l)
	if old != nil {
		fallback = *old
	}
	*l = append(slices.DeleteFunc(slices.Clone(*l), func(part any) bool { return part == any(old) }), &fallback)
	return &fallback
}
