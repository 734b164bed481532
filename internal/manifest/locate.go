package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// A suspect is a value inside an object. Between before and after, it makes an
// object with nothing else in it.
type suspect struct {
	path, before, after string
	value               []byte
}

// locate names the field and value behind a decoding error. The decoder names
// no map key, and nothing at all for a bad quantity or time, so this narrows
// the object down to the smallest part that still fails.
func locate(text []byte, err error, decode func([]byte) error) error {
	try := func(s suspect) error { return decode([]byte(s.before + string(s.value) + s.after)) }
	culprit := suspect{value: text}
	for narrowed := true; narrowed; {
		narrowed = false
		empty, parts := culprit.split()
		if len(parts) == 0 || try(empty) != nil {
			break
		}
		for _, part := range parts {
			if e := try(part); e != nil {
				culprit, err, narrowed = part, e, true
				break
			}
		}
	}
	if culprit.path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", strings.TrimPrefix(culprit.path, "."), reword(err, culprit.value))
}

// split returns an array or object emptied, and its parts.
func (s suspect) split() (empty suspect, parts []suspect) {
	empty = s
	var members map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(s.value, &members) == nil {
		empty.value = []byte("{}")
		for _, key := range slices.Sorted(maps.Keys(members)) {
			quoted, _ := json.Marshal(key) // a string always encodes
			parts = append(parts, suspect{s.path + "." + key, s.before + "{" + string(quoted) + ":", "}" + s.after, members[key]})
		}
	} else if json.Unmarshal(s.value, &items) == nil {
		empty.value = []byte("[]")
		for i, item := range items {
			parts = append(parts, suspect{fmt.Sprintf("%s[%d]", s.path, i), s.before + "[", "]" + s.after, item})
		}
	}
	return empty, parts
}

// reword speaks of the input where the decoder speaks of Go types.
func reword(err error, value []byte) error {
	found := excerpt(value)
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) || errors.Is(err, resource.ErrNumeric) {
		return fmt.Errorf("%s is not a quantity such as 2, 500m or 4Gi", found)
	}
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return fmt.Errorf("%s: %w", found, err)
	}
	var want string
	switch kind := mismatch.Type.Kind(); kind {
	case reflect.String:
		if classes[value[0]] == literal {
			return fmt.Errorf("expected a string, found %s; put it in quotes", found)
		}
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a map"
	default:
		want = "a number (" + kind.String() + ")"
	}
	return fmt.Errorf("expected %s, found %s", want, found)
}
