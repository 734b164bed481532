package resources

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// What the LeastAllocated score counts for a container that requests nothing.
var (
	standInCPU    = exact{nanos: billion / 10, set: true}
	standInMemory = exact{whole: 200 << 20, set: true}
)

// sums is a resource list. Its operations never change others in place, so
// copies are independent.
type sums struct {
	cpu, memory             exact
	paddedCPU, paddedMemory exact // with the stand-ins
	others                  []other
}

type other struct {
	name corev1.ResourceName
	exact
}

// read reads a list. An error begins with the resource's name in brackets.
func (s *sums) read(list corev1.ResourceList) (err error) {
	*s = sums{}
	convert := func(name corev1.ResourceName, q *resource.Quantity) exact {
		value, fault := exactOf(q)
		if fault != nil && err == nil {
			err = fmt.Errorf("[%s]: %s %w", name, q.String(), fault)
		}
		return value
	}
	// Two look-ups cost less than starting to range over a map.
	left := len(list)
	if q, ok := list[corev1.ResourceCPU]; ok {
		s.cpu, left = convert(corev1.ResourceCPU, &q), left-1
	}
	if q, ok := list[corev1.ResourceMemory]; ok {
		s.memory, left = convert(corev1.ResourceMemory, &q), left-1
	}
	s.paddedCPU, s.paddedMemory = s.cpu, s.memory
	if left == 0 {
		return err
	}
	for name, q := range list {
		if isOther(name) {
			s.others = append(s.others, other{name, convert(name, &q)})
		}
	}
	slices.SortFunc(s.others, func(a, b other) int { return strings.Compare(string(a.name), string(b.name)) })
	return err
}

func (s *sums) add(t *sums) {
	s.cpu, s.memory = s.cpu.plus(t.cpu), s.memory.plus(t.memory)
	s.paddedCPU, s.paddedMemory = s.paddedCPU.plus(t.paddedCPU), s.paddedMemory.plus(t.paddedMemory)
	s.others = merge(s.others, t.others, exact.plus)
}

// raise takes the larger of each resource.
func (s *sums) raise(t *sums) {
	s.cpu, s.memory = s.cpu.max(t.cpu), s.memory.max(t.memory)
	s.paddedCPU, s.paddedMemory = s.paddedCPU.max(t.paddedCPU), s.paddedMemory.max(t.paddedMemory)
	s.others = merge(s.others, t.others, exact.max)
}

// override replaces the resources that pod-level requests may set.
func (s *sums) override(t *sums) {
	s.cpu, s.memory = t.cpu.or(s.cpu), t.memory.or(s.memory)
	pages := slices.DeleteFunc(slices.Clone(t.others), func(o other) bool { return !isHugePages(o.name) })
	s.others = merge(pages, s.others, exact.or)
}

func merge(a, b []other, combine func(a, b exact) exact) []other {
	if len(b) == 0 {
		return a
	}
	if len(a) == 0 {
		return b
	}
	merged := make([]other, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].name < b[0].name:
			merged, a = append(merged, a[0]), a[1:]
		case b[0].name < a[0].name:
			merged, b = append(merged, b[0]), b[1:]
		default:
			merged = append(merged, other{a[0].name, combine(a[0].exact, b[0].exact)})
			a, b = a[1:], b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// usage rounds the sums.
func (s *sums) usage() (u Usage, err error) {
	round := func(name corev1.ResourceName, value exact) int64 {
		n, fault := value.round(name)
		if fault != nil && err == nil {
			err = fmt.Errorf("the total of %s %w", name, fault)
		}
		return n
	}
	u.Plain = Pair{round(corev1.ResourceCPU, s.cpu), round(corev1.ResourceMemory, s.memory)}
	u.Padded = Pair{round(corev1.ResourceCPU, s.paddedCPU), round(corev1.ResourceMemory, s.paddedMemory)}
	for _, o := range s.others {
		u.Others = append(u.Others, Amount{o.name, round(o.name, o.exact)})
	}
	return u, err
}
