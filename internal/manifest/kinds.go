package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/text"
)

var (
	wellFormedKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	// An API group with a dot in its name may have a Node or a Service of its own.
	otherGroup    = regexp.MustCompile(`^[^/]*\.[^/]*/`)
	inventedGroup = regexp.MustCompile(`^(core|apps|batch|policy)\.k8s\.io/`)
)

// lookUp returns the kind of an object or of a list's items. It returns nil for a
// plain List and for a kind that is not read, and an error for a likely mistake.
func lookUp(name, apiVersion string) (k *kinds.Kind, isList bool, err error) {
	single, isList := strings.CutSuffix(name, "List")
	if i := slices.IndexFunc(kinds.All, func(k *kinds.Kind) bool { return k.Kind == single }); i >= 0 {
		if k = kinds.All[i]; apiVersion == k.APIVersion() {
			return k, isList, nil
		}
	}
	foreign := otherGroup.MatchString(apiVersion) && !inventedGroup.MatchString(apiVersion)
	inGroup := func(k *kinds.Kind) bool { return !foreign || strings.HasPrefix(apiVersion, k.Group+"/") }
	switch {
	case name == "":
		return nil, false, errors.New("kind is missing")
	case k != nil && apiVersion == "":
		return nil, false, fmt.Errorf("apiVersion is missing; a %s has %q", name, k.APIVersion())
	case k != nil && inGroup(k):
		return nil, false, fmt.Errorf("wrong apiVersion %q; a %s has %q", apiVersion, name, k.APIVersion())
	case name == "List":
		return nil, !foreign, nil
	}
	for _, k := range kinds.All {
		for _, known := range []string{k.Kind, k.Kind + "List", "List"} {
			if inGroup(k) && (text.Near(name, known) || text.Near(strings.ToLower(name), strings.ToLower(known))) {
				return nil, false, fmt.Errorf("unknown kind %q; did you mean %q?", name, known)
			}
		}
	}
	if !foreign && !wellFormedKind.MatchString(name) {
		return nil, false, fmt.Errorf("unknown kind %q; a kind is an ASCII word that begins with a capital", name)
	}
	return nil, false, nil
}

// ruleWord matches what the name of a field about placement is made of.
var ruleWord = regexp.MustCompile(`(?i)node|af+init|toler|taint|select|label|topolog|spread|request|limit|resource|cpu|memory|gpu|replica|priorit|schedul|claim|host_?(port|net)`)

// mayBeRule reports whether a field that the API types lack could be meant for
// placement: it is inside a rule, speaks of one, or is a slip away from one.
func mayBeRule(fields kinds.Fields, path string) bool {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	if len(names) < 2 {
		return true // no release adds a field beside spec
	}
	name := names[len(names)-1]
	fields, read := follow(fields, names[:len(names)-1])
	if !read || fields == nil {
		return read
	}
	for known := range fields {
		if strings.EqualFold(name, known) || text.Near(strings.ToLower(name), strings.ToLower(known)) {
			return true
		}
	}
	return ruleWord.MatchString(name)
}

// follow reports whether podfit reads anything at a path, and what.
func follow(fields kinds.Fields, path []string) (_ kinds.Fields, read bool) {
	for _, name := range path {
		if isIndex(name) {
			continue
		} else if fields, read = fields.Member(name); !read {
			return nil, false
		}
	}
	return fields, true
}

func isIndex(name string) bool { return strings.Trim(name, "0123456789") == "" }
