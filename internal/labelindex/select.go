package labelindex

import (
	"iter"
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// wordsPerProbe is how many words of a bitset can be combined in the time of
// one test of membership (BenchmarkSelect).
const wordsPerProbe = 4

// A Selection is a query over Objects, its answer, and the memory for both.
// Call Reset, Require and then Run or Narrow. The zero value is ready, for one
// goroutine.
type Selection struct {
	// The answer of Run is in one of these; the other is empty.
	List []int32
	Bits bitset.Set

	index   *Objects
	clauses []clause
	sets    []*cow.Set
	union   bitset.Set
}

// A clause passes the objects in sets[from:to], or with negate the others.
type clause struct {
	from, to, size int
	negate         bool
}

// Reset starts a query that every object of x passes.
func (s *Selection) Reset(x *Objects) {
	clear(s.sets)
	s.index, s.clauses, s.sets = x, s.clauses[:0], s.sets[:0]
	s.List, s.Bits = s.List[:0], s.Bits[:0]
}

// Require restricts the query to what the selector matches.
func (s *Selection) Require(selector match.Selector) {
	if selector.IsNothing() {
		s.close(len(s.sets), false)
	}
	requirements := selector.Requirements()
	for i := range requirements {
		switch r, from := &requirements[i], len(s.sets); {
		case r.Mode >= match.Above:
			for value, objects := range s.index.Key(r.Key).Values() {
				if r.Accepts(value, true) {
					s.sets = append(s.sets, objects)
				}
			}
			s.close(from, false)
		case len(r.Values) == 0:
			s.sets = append(s.sets, s.index.Key(r.Key).Objects())
			s.close(from, r.Absent)
		default:
			s.requireValues(r.Key, r.Values, r.Absent)
		}
	}
}

// RequireNamespace restricts the query to some distinct namespaces.
func (s *Selection) RequireNamespace(names []string) {
	s.requireValues(NamespaceKey, names, false)
}

// RequireSet restricts the query to some objects.
func (s *Selection) RequireSet(objects *cow.Set) {
	s.sets = append(s.sets, objects)
	s.close(len(s.sets)-1, false)
}

func (s *Selection) requireValues(name string, values []string, negate bool) {
	from, key := len(s.sets), s.index.Key(name)
	for _, value := range values {
		if objects := key.With(value); objects.Len() > 0 {
			s.sets = append(s.sets, objects)
		}
	}
	s.close(from, negate)
}

func (s *Selection) close(from int, negate bool) {
	c := clause{from: from, to: len(s.sets), negate: negate}
	for _, set := range s.sets[from:] {
		c.size += set.Len()
	}
	s.clauses = append(s.clauses, c)
}

// Narrow removes from objects those that fail the query. It must have room for
// every object of the index.
func (s *Selection) Narrow(objects bitset.Set) {
	for _, c := range s.clauses {
		switch sets := s.sets[c.from:c.to]; {
		case c.negate:
			for _, set := range sets {
				set.RemoveFrom(objects)
			}
		case len(sets) == 1:
			sets[0].Narrow(objects)
		default:
			s.union = s.union.Zero(len(objects))
			for _, set := range sets {
				set.AddTo(s.union)
			}
			objects.And(s.union)
		}
	}
}

// Run answers the query: from its rarest requirement if that has few objects,
// and otherwise with whole bitsets.
func (s *Selection) Run() {
	rarest := s.rarest()
	all := s.index.All()
	if rarest < 0 || s.probes(s.clauses[rarest])*wordsPerProbe > len(all)*len(s.clauses) {
		s.Bits = append(s.Bits, all...)
		s.Narrow(s.Bits)
		return
	}
	for _, set := range s.sets[s.clauses[rarest].from:s.clauses[rarest].to] {
		s.List = set.AppendTo(s.List)
	}
	for i, c := range s.clauses {
		switch sets := s.sets[c.from:c.to]; {
		case i == rarest:
		case c.negate || len(sets) == 1:
			for _, set := range sets {
				s.List = set.Sift(s.List, !c.negate)
			}
		default:
			s.List = slices.DeleteFunc(s.List, func(id int32) bool {
				return !slices.ContainsFunc(sets, func(set *cow.Set) bool { return set.Has(int(id)) })
			})
		}
	}
}

// rarest returns the clause that passes the fewest objects, or -1 if all negate.
func (s *Selection) rarest() int {
	rarest := -1
	for i, c := range s.clauses {
		if !c.negate && (rarest < 0 || c.size < s.clauses[rarest].size) {
			rarest = i
		}
	}
	return rarest
}

// AtMost bounds the size of the answer. Like Has and Any it needs no Run.
func (s *Selection) AtMost() int {
	if rarest := s.rarest(); rarest >= 0 {
		return s.clauses[rarest].size
	}
	return len(s.index.All()) * cow.PageSize
}

// Has reports whether one object passes the query.
func (s *Selection) Has(id int) bool {
	for _, c := range s.clauses {
		if slices.ContainsFunc(s.sets[c.from:c.to], func(set *cow.Set) bool { return set.Has(id) }) == c.negate {
			return false
		}
	}
	return true
}

// Any reports whether an object passes both a test and the query. It stops at the first.
func (s *Selection) Any(test func(id int) bool) bool {
	rarest := s.rarest()
	if rarest < 0 {
		for id := range s.index.All().All() {
			if test(id) && s.Has(id) {
				return true
			}
		}
		return false
	}
	for _, set := range s.sets[s.clauses[rarest].from:s.clauses[rarest].to] {
		for id := range set.All() {
			if test(id) && s.Has(id) {
				return true
			}
		}
	}
	return false
}

// probes is the work of testing each object of c against the other clauses,
// capped so that it cannot overflow.
func (s *Selection) probes(c clause) int {
	return int(min(int64(c.size)*int64(max(1, len(s.sets)-(c.to-c.from))), 1<<28))
}

// Remove removes one object from the answer.
func (s *Selection) Remove(id int) {
	s.Bits.Remove(id)
	if at := slices.Index(s.List, int32(id)); at >= 0 {
		s.List = slices.Delete(s.List, at, at+1)
	}
}

// Subtract removes a set of objects from the answer.
func (s *Selection) Subtract(set *cow.Set) {
	if set.Len() > 0 {
		set.RemoveFrom(s.Bits)
		s.List = set.Sift(s.List, false)
	}
}

// Listed moves the whole answer into List, and returns it.
func (s *Selection) Listed() []int32 {
	list := s.List
	for id := range s.Bits.All() {
		list = append(list, int32(id))
	}
	s.List, s.Bits = list, s.Bits[:0]
	return list
}

// All yields the answer, in no order.
func (s *Selection) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, id := range s.List {
			if !yield(int(id)) {
				return
			}
		}
		s.Bits.All()(yield)
	}
}
