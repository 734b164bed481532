package resources

import (
	"cmp"
	"math"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/score"
)

// Below maxExact, hundredfold amounts are whole in a float64, and a quotient of
// them never rounds up to a whole number, so floats give the integer result.
const maxExact = 1 << 46

// A scorePage has all that the two scores read for the 64 slots of one word, as
// floats. The assembly relies on its layout.
type scorePage struct {
	cpu, memory           [cow.PageSize]float64 // allocatable
	usedCPU, usedMemory   [cow.PageSize]float64
	spareCPU, spareMemory [cow.PageSize]float64 // allocatable less the padded requests
	balance               [cow.PageSize]float64 // before the pod
	exact                 uint64                // the slots for which the floats will do
}

// A scoreInput is a Request with the plugins' weights. The assembly relies on its layout.
type scoreInput struct {
	cpu, memory, paddedCPU, paddedMemory float64
	fitWeight, balanceWeight             float64
}

func (t *Table) refreshPage(slot int) {
	s, i := &t.pages[slot>>6], slot&63
	cpu, usedCPU, _ := t.cpu.get(slot)
	memory, usedMemory, _ := t.memory.get(slot)
	padded := t.padded[slot]
	s.exact &^= 1 << i
	if min(cpu, memory) > 0 && max(cpu, memory, padded.CPU, padded.Memory) < maxExact {
		s.exact |= 1 << i
	} else {
		cpu, memory, usedCPU, usedMemory, padded = 1, 1, 0, 0, Pair{}
	}
	s.cpu[i], s.memory[i] = float64(cpu), float64(memory)
	s.usedCPU[i], s.usedMemory[i] = float64(usedCPU), float64(usedMemory)
	s.spareCPU[i], s.spareMemory[i] = float64(cpu-padded.CPU), float64(memory-padded.Memory)
	s.balance[i] = balance(s.usedCPU[i]/s.cpu[i], s.usedMemory[i]/s.memory[i])
}

func balance(cpuShare, memoryShare float64) float64 {
	return math.Trunc((1 - math.Abs((min(cpuShare, 1)-min(memoryShare, 1))/2)) * score.Max)
}

// Score sets the total of each of nodes to its two weighted resource scores. It
// may overwrite the totals of other slots.
func (t *Table) Score(totals []int64, nodes bitset.Set, r *Request, own *Own, fitWeight, balanceWeight int64) (err error) {
	plain, padded := r.Bound.Plain, r.Wanted.Padded
	if plain == (Pair{}) {
		balanceWeight = 0
	}
	a := scoreInput{
		float64(plain.CPU), float64(plain.Memory), float64(padded.CPU), float64(padded.Memory),
		float64(fitWeight), float64(balanceWeight),
	}
	small := max(plain.CPU, plain.Memory, padded.CPU, padded.Memory) < maxExact
	for w, word := range nodes {
		var fast uint64
		if small {
			fast = word & t.pages[w].exact
		}
		if w == own.Slot>>6 {
			fast &^= 1 << (own.Slot & 63)
		}
		if fast != 0 {
			scoreNodes((*[cow.PageSize]int64)(totals[w<<6:]), &t.pages[w], &a, fast)
		}
		for i := range (bitset.Set{word &^ fast}).All() {
			fit, balanced := t.scoreOne(w<<6|i, plain, padded, own)
			totals[w<<6|i] = fit*fitWeight + balanced*balanceWeight
			if fitWeight != 0 {
				err = cmp.Or(err, score.NodeResourcesFit.Check(fit))
			}
		}
	}
	return err
}

func (t *Table) scoreOne(slot int, plain, padded Pair, own *Own) (fit, balanced int64) {
	var allocatable, used Pair
	allocatable.CPU, used.CPU, _ = t.cpu.get(slot)
	allocatable.Memory, used.Memory, _ = t.memory.get(slot)
	split := func(used, request Pair) (cpu, memory score.Resource) {
		return score.Resource{Allocatable: allocatable.CPU, Used: used.CPU, Request: request.CPU},
			score.Resource{Allocatable: allocatable.Memory, Used: used.Memory, Request: request.Memory}
	}
	return score.LeastAllocated(split(own.less(slot, t.padded[slot], own.Padded), padded)),
		score.BalancedAllocation(split(own.less(slot, used, own.Plain), plain))
}
