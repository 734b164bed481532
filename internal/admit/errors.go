package admit

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Paths are built from the inside out as an error returns, so that a valid
// object pays nothing for them.

// under puts name in front of the error's path. A nil error stays nil.
func under(err *field.Error, name string) *field.Error {
	if err != nil {
		err.Field = join(name, err.Field)
	}
	return err
}

func join(parent, child string) string {
	if child == "" || child[0] == '[' {
		return parent + child
	}
	return parent + "." + child
}

// at puts list[i] in front of the error's path.
func at(err *field.Error, list string, i int) *field.Error {
	return under(err, list+"["+strconv.Itoa(i)+"]")
}

// each returns the first error among the items of the list called name.
func each[T any](name string, list []T, check func(*T) *field.Error) *field.Error {
	for i := range list {
		if err := check(&list[i]); err != nil {
			return at(err, name, i)
		}
	}
	return nil
}

// eachEntry returns the error of the smallest key that has one, so that the
// message does not depend on the order of iteration.
func eachEntry[K ~string, V any](m map[K]V, check func(K, V) *field.Error) *field.Error {
	if len(m) == 0 {
		return nil
	}
	var first *field.Error
	var firstKey K
	for k, v := range m {
		if err := check(k, v); err != nil && (first == nil || k < firstKey) {
			first, firstKey = err, k
		}
	}
	if first == nil {
		return nil
	}
	quoted := strconv.Quote(string(firstKey)) // the key may be the fault, and hold anything
	return under(first, "["+quoted[1:len(quoted)-1]+"]")
}

// repeated returns the index of the first item with the identity of an earlier
// one, or -1.
func repeated[T any, K comparable](list []T, identity func(*T) K) int {
	if len(list) < 2 {
		return -1
	}
	seen := map[K]bool{}
	for i := range list {
		id := identity(&list[i])
		if seen[id] {
			return i
		}
		seen[id] = true
	}
	return -1
}

func invalid[V string | int32](path string, value V, why string) *field.Error {
	return &field.Error{Type: field.ErrorTypeInvalid, Field: path, BadValue: value, Detail: why}
}

func required(path, why string) *field.Error {
	return &field.Error{Type: field.ErrorTypeRequired, Field: path, BadValue: "", Detail: why}
}

func forbidden(path, why string) *field.Error {
	return &field.Error{Type: field.ErrorTypeForbidden, Field: path, BadValue: "", Detail: why}
}

func duplicate(path, value string) *field.Error {
	return &field.Error{Type: field.ErrorTypeDuplicate, Field: path, BadValue: value}
}

// oneOf refuses a word that is not among the allowed ones, and lists those.
func oneOf[S ~string](path string, word S, allowed ...S) *field.Error {
	if slices.Contains(allowed, word) {
		return nil
	}
	return unsupported(path, word, allowed...)
}

func unsupported[S ~string](path string, word S, allowed ...S) *field.Error {
	err := field.NotSupported(nil, string(word), allowed)
	err.Field = path
	return err
}
