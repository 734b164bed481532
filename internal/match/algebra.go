package match

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Requirements on different keys are independent, so every question here is
// answered key by key. Values are arbitrary strings, as in matching.

// Witness returns labels that pass all the selectors, if any do.
func Witness(selectors ...Selector) (map[string]string, bool) {
	if slices.ContainsFunc(selectors, Selector.IsNothing) {
		return nil, false
	}
	labels := map[string]string{}
	for key, group := range merged(selectors...) {
		if acceptAll(group, "", false) {
			continue
		}
		value, ok := findValue(group, nil)
		if !ok {
			return nil, false
		}
		labels[key] = value
	}
	return labels, true
}

// Covers reports whether s matches all the labels that other matches.
func (s Selector) Covers(other Selector) bool {
	if _, ok := Witness(other); !ok {
		return true
	}
	groups := merged(other)
	for key, demands := range merged(s) {
		for _, r := range demands {
			if !r.Absent && acceptAll(groups[key], "", false) {
				return false
			}
			if _, escapes := findValue(groups[key], r); escapes {
				return false
			}
		}
	}
	return !s.IsNothing()
}

// Given returns what is left of s once some keys are settled: those in labels,
// and those for which known reports true, which are absent. known may be nil.
func (s Selector) Given(labels map[string]string, known func(key string) bool) Selector {
	if s.IsNothing() {
		return s
	}
	var open []Requirement
	for _, r := range s.requirements {
		value, present := labels[r.Key]
		switch {
		case !present && (known == nil || !known(r.Key)):
			open = append(open, r)
		case !r.Accepts(value, present):
			return Selector{}
		}
	}
	return All(open)
}

// Exhaustive reports whether all labels match at least one of the selectors.
// That is as hard as satisfiability, so after budget steps it says false.
func Exhaustive(selectors []Selector, budget *int) bool {
	selectors = slices.DeleteFunc(slices.Clone(selectors), Selector.IsNothing)
	if slices.ContainsFunc(selectors, Selector.IsEverything) {
		return true
	}
	if *budget -= len(selectors); len(selectors) == 0 || *budget < 0 {
		return false
	}
	key := selectors[0].requirements[0].Key
	holds := func(labels map[string]string) bool {
		rest := make([]Selector, len(selectors))
		for i, s := range selectors {
			rest[i] = s.Given(labels, func(k string) bool { return k == key })
		}
		return Exhaustive(rest, budget)
	}
	for value := range candidates(byKey(selectors...)[key]) {
		if !holds(map[string]string{key: value}) {
			return false
		}
	}
	return holds(nil)
}

func byKey(selectors ...Selector) map[string][]*Requirement {
	groups := map[string][]*Requirement{}
	for _, s := range selectors {
		for i := range s.requirements {
			r := &s.requirements[i]
			groups[r.Key] = append(groups[r.Key], r)
		}
	}
	return groups
}

// merged is byKey with each key's exclusions made one, or hundreds of "!=" would each
// be tried against all the others.
func merged(selectors ...Selector) map[string][]*Requirement {
	groups := byKey(selectors...)
	for key, group := range groups {
		all, excluding := Requirement{Key: key, Mode: AllBut, Absent: true}, 0
		rest := slices.DeleteFunc(slices.Clone(group), func(r *Requirement) bool {
			if r.Mode == AllBut {
				all.Values, all.Absent, excluding = append(all.Values, r.Values...), all.Absent && r.Absent, excluding+1
			}
			return r.Mode == AllBut
		})
		if excluding > 1 {
			var b Builder
			b.Add(all)
			groups[key] = append(rest, &b.requirements[0])
		}
	}
	return groups
}

func acceptAll(group []*Requirement, value string, present bool) bool {
	return !slices.ContainsFunc(group, func(r *Requirement) bool { return !r.Accepts(value, present) })
}

// findValue returns a value that passes the group and, if given, fails unless.
func findValue(group []*Requirement, unless *Requirement) (string, bool) {
	all := group
	if unless != nil {
		all = append(slices.Clip(group), unless)
	}
	for value := range candidates(all) {
		if acceptAll(group, value, true) && (unless == nil || !unless.Accepts(value, true)) {
			return value, true
		}
	}
	return "", false
}

// candidates yields at least one value of each kind that the requirements can
// tell apart: the listed ones, an unlisted word, and unlisted integers at and
// beside each bound. Those that are valid label values come first.
func candidates(group []*Requirement) iter.Seq[string] {
	listed := map[string]bool{}
	var values []string
	for _, r := range group {
		for _, v := range r.Values {
			listed[v] = true
		}
		values = append(values, r.Values...)
	}
	unlisted := func(sign, digits string) string {
		for listed[sign+digits] {
			digits = "0" + digits
		}
		return sign + digits
	}
	values = append(values, unlisted("", "x"))
	var negative []string
	for _, r := range group {
		if r.Mode < Above {
			continue
		}
		for _, n := range []int64{min(r.Bound, math.MaxInt64-1) + 1, max(r.Bound, math.MinInt64+1) - 1, r.Bound} {
			if digits, cut := strings.CutPrefix(strconv.FormatInt(n, 10), "-"); cut {
				negative = append(negative, unlisted("-", digits))
			} else {
				values = append(values, unlisted("", digits))
			}
		}
	}
	return slices.Values(append(values, negative...))
}
