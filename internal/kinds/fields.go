package kinds

import (
	"reflect"
	"strings"
	"sync"
)

// Fields is a tree of JSON names. The nil Fields stands for a whole value.
//
// In its notation, "a b { c }" is all of a, and c within b or within each item of
// b. "*" is every name that is not listed, and "-a" leaves a out. A name that
// ends in a slash is every key with that prefix.
type Fields map[string]Fields

// parse takes words up to a closing brace.
func parse(words *[]string) Fields {
	f, last := Fields{}, ""
	for len(*words) > 0 {
		word := (*words)[0]
		switch *words = (*words)[1:]; word {
		case "}":
			return f
		case "{":
			f[last] = parse(words)
		default:
			f[word], last = nil, word
		}
	}
	return f
}

// Member reports whether a member is read, and which parts of it.
func (f Fields) Member(name string) (parts Fields, read bool) {
	if parts, read = f[name]; read || f == nil {
		return parts, true
	}
	if _, others := f["*"]; others {
		_, excepted := f["-"+name]
		return nil, !excepted
	}
	_, read = f[name[:strings.IndexByte(name, '/')+1]]
	return nil, read
}

func (f Fields) trim(v reflect.Value) {
	if f == nil {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		f.trim(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			f.trim(v.Index(i))
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			if _, read := f.Member(key.String()); !read {
				v.SetMapIndex(key, reflect.Value{})
			}
		}
		if v.Len() == 0 {
			v.SetZero()
		}
	case reflect.Struct:
		for i, name := range jsonNames(v.Type()) {
			if name == "" { // embedded
				f.trim(v.Field(i))
			} else if parts, read := f.Member(name); read {
				parts.trim(v.Field(i))
			} else {
				v.Field(i).SetZero()
			}
		}
	}
}

var namesByType sync.Map

// jsonNames returns the name of each field of a struct.
func jsonNames(t reflect.Type) []string {
	if names, ok := namesByType.Load(t); ok {
		return names.([]string)
	}
	names := make([]string, t.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	namesByType.Store(t, names)
	return names
}
