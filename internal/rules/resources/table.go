package resources

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
)

// A Table holds what each slot offers and uses. The zero value is empty. It is
// safe for concurrent reads.
type Table struct {
	cpu, memory, pods column
	others            map[corev1.ResourceName]column
	offers            [][]Amount  // by slot; replaced, never changed
	padded            []Pair      // by slot
	pages             []scorePage // by word
}

// Clone returns an independent copy.
func (t *Table) Clone() Table {
	others := maps.Clone(t.others)
	for name, c := range others {
		others[name] = c.clone()
	}
	return Table{
		t.cpu.clone(), t.memory.clone(), t.pods.clone(), others,
		slices.Clone(t.offers), slices.Clone(t.padded), slices.Clone(t.pages),
	}
}

func (t *Table) column(name corev1.ResourceName) column {
	switch name {
	case corev1.ResourceCPU:
		return t.cpu
	case corev1.ResourceMemory:
		return t.memory
	case corev1.ResourcePods:
		return t.pods
	}
	return t.others[name]
}

func (t *Table) setColumn(name corev1.ResourceName, c column) {
	switch {
	case name == corev1.ResourceCPU:
		t.cpu = c
	case name == corev1.ResourceMemory:
		t.memory = c
	case name == corev1.ResourcePods:
		t.pods = c
	case c.isZero():
		delete(t.others, name)
	case t.others == nil:
		t.others = map[corev1.ResourceName]column{name: c}
	default:
		t.others[name] = c
	}
}

// Resize makes room for so many words of slots. Slots past them must be blank.
func (t *Table) Resize(words int) {
	if words != len(t.pages) {
		t.offers, t.padded = bitset.Shrink(bitset.Resize(t.offers, words<<6)), bitset.Shrink(bitset.Resize(t.padded, words<<6))
		t.pages = bitset.Shrink(bitset.Resize(t.pages, words))
	}
}

// SetOffers keeps what a node offers.
func (t *Table) SetOffers(slot int, offers []Amount) {
	for _, a := range t.offers[slot] {
		if !slices.ContainsFunc(offers, func(b Amount) bool { return a.Name == b.Name }) {
			c := t.column(a.Name)
			t.setColumn(a.Name, c.put(slot, 0, c.used(slot), false))
		}
	}
	for _, a := range offers {
		c := t.column(a.Name)
		t.setColumn(a.Name, c.put(slot, a.Value, c.used(slot), true))
	}
	t.offers[slot] = bitset.Shrink(offers)
	t.refreshPage(slot)
}

// Charge adds a pod to a slot, or with a sign of -1 takes it off.
func (t *Table) Charge(slot int, u *Usage, sign int64) {
	t.pods = t.pods.charge(slot, sign)
	t.cpu = t.cpu.charge(slot, sign*u.Plain.CPU)
	t.memory = t.memory.charge(slot, sign*u.Plain.Memory)
	t.padded[slot].CPU += sign * u.Padded.CPU
	t.padded[slot].Memory += sign * u.Padded.Memory
	for _, a := range u.Others {
		t.setColumn(a.Name, t.others[a.Name].charge(slot, sign*a.Value))
	}
	t.refreshPage(slot)
}

// CanCharge returns an error if a slot's totals would overflow once u has
// taken the place of own.
func (t *Table) CanCharge(slot int, u *Usage, own *Own) error {
	check := func(name corev1.ResourceName, used, more int64) error {
		if used > math.MaxInt64-more {
			return fmt.Errorf("resources.requests[%s]: the total on its node %w", name, errTooLarge)
		}
		return nil
	}
	// The padded totals are never below the plain ones.
	padded := own.less(slot, t.padded[slot], own.Padded)
	err := check(corev1.ResourceCPU, padded.CPU, u.Padded.CPU)
	if err == nil {
		err = check(corev1.ResourceMemory, padded.Memory, u.Padded.Memory)
	}
	for i := 0; i < len(u.Others) && err == nil; i++ {
		a := u.Others[i]
		err = check(a.Name, t.Stock(slot, a.Name, own).Used, a.Value)
	}
	return err
}

// Own is the stored record of the pod being asked about, which is left out of
// every total.
type Own struct {
	Slot int // -1 if there is none
	Usage
}

func (o *Own) less(slot int, total, own Pair) Pair {
	if slot != o.Slot {
		return total
	}
	return Pair{total.CPU - own.CPU, total.Memory - own.Memory}
}

// A Stock is one resource on one node. It is a plain value.
type Stock struct {
	Allocatable, Used int64
	Offered           bool
}

// Free returns what is left, which is 0 on a node that is overcommitted.
func (s Stock) Free() int64 { return max(0, s.Allocatable-s.Used) }

// Stock returns the state of a resource on a node.
func (t *Table) Stock(slot int, name corev1.ResourceName, own *Own) (s Stock) {
	s.Allocatable, s.Used, s.Offered = t.column(name).get(slot)
	if slot == own.Slot {
		s.Used -= own.of(name)
	}
	return s
}

// of returns how much of a resource the pod takes.
func (u *Usage) of(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourcePods:
		return 1
	case corev1.ResourceCPU:
		return u.Plain.CPU
	case corev1.ResourceMemory:
		return u.Plain.Memory
	}
	for _, a := range u.Others {
		if a.Name == name {
			return a.Value
		}
	}
	return 0
}

// Amounts yields what is not zero, in the order in which the scheduler tests it.
func (u *Usage) Amounts(yield func(Amount) bool) {
	first := [...]Amount{{corev1.ResourcePods, 1}, {corev1.ResourceCPU, u.Plain.CPU}, {corev1.ResourceMemory, u.Plain.Memory}}
	for _, list := range [...][]Amount{first[:], u.Others} {
		for _, a := range list {
			if a.Value > 0 && !yield(a) {
				return
			}
		}
	}
}

// Filter removes the nodes that are short of an amount.
func (t *Table) Filter(nodes bitset.Set, a Amount, own *Own) {
	home := nodes.Has(own.Slot)
	t.column(a.Name).keepFitting(nodes, a.Value)
	if home && !nodes.Has(own.Slot) {
		if s := t.Stock(own.Slot, a.Name, own); a.Value <= s.Allocatable-s.Used {
			nodes.Add(own.Slot)
		}
	}
}

// A Snapshot is one resource on every node at one time. It is immutable.
type Snapshot struct {
	column column
	own    int
	home   Stock
}

// Snapshot copies the state of a resource.
func (t *Table) Snapshot(name corev1.ResourceName, own *Own) Snapshot {
	s := Snapshot{column: column{blocks: t.column(name).cloneBlocks()}, own: own.Slot}
	if own.Slot >= 0 {
		s.home = t.Stock(own.Slot, name, own)
	}
	return s
}

// Stock returns the state on one node.
func (s *Snapshot) Stock(slot int) (stock Stock) {
	if slot == s.own {
		return s.home
	}
	stock.Allocatable, stock.Used, stock.Offered = s.column.get(slot)
	return stock
}
