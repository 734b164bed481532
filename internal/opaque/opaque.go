// Package opaque lets a public type hold an internal value that the module's
// other packages can reach, while importers and go doc see nothing of it.
package opaque

// A Box holds a value. Embed it under an unexported alias. The zero value holds
// T's, and it is as safe for concurrent use as T is.
type Box[T any] struct{ value T }

func (b *Box[T]) open() *T { return &b.value } //nolint:unused // Open calls it, through its constraint
func (b Box[T]) copy() T   { return b.value }

// Wrap boxes a value.
func Wrap[T any](value T) Box[T] { return Box[T]{value} }

// In returns the value in a box. It is for the package that embeds the box, and
// costs nothing.
func In[T any](b *Box[T]) *T { return &b.value }

// Open returns the value inside a pointer to another package's type, or nil for nil.
func Open[T, H any, P interface {
	*H
	open() *T
}](holder P) *T {
	if holder == nil {
		return nil
	}
	return holder.open()
}

// Copy returns the value inside a value of another package's type, and does not
// move it to the heap as Open would.
func Copy[T any, H interface{ copy() T }](holder H) T { return holder.copy() }
