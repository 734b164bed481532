package resources

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/score"
)

func FuzzKeepFitting(f *testing.F) {
	for seed, amount := range []int64{1, 100, 1 << 32, maxExact, math.MaxInt64} {
		f.Add(uint64(seed), amount)
	}
	f.Fuzz(func(t *testing.T, seed uint64, amount int64) {
		random := rand.New(rand.NewPCG(seed, 0))
		amount = max(1, amount&math.MaxInt64)
		var c column
		want, got := bitset.Set{0}, bitset.Set{math.MaxUint64}
		for i := range 3 * 64 { // each slot is overwritten twice
			free := []int64{amount - 1, amount, amount | 1, amount / 2, 0, -amount, math.MaxInt64, random.Int64()}[random.IntN(8)]
			c = c.put(i%64, max(free, 0), max(-free, 0), true)
			if want.Remove(i % 64); free >= amount {
				want.Add(i % 64)
			}
		}
		c.keepFitting(got, amount)
		require.Equal(t, want, got)
	})
}

// near draws an amount up to about 2^bits, often at its edge or a whole percentage of it.
func near(random *rand.Rand, bits uint8) int64 {
	top := int64(1) << bits
	return max(0, []int64{0, top, top, random.Int64N(top), top / 100 * random.Int64N(101), top / 100 * 100}[random.IntN(6)]+random.Int64N(5)-3)
}

// vectorKernel is nil where the processor or the build has none.
var vectorKernel func(*[64]int64, *scorePage, *scoreInput)

func FuzzScore(f *testing.F) {
	for _, bits := range []uint8{2, 7, 12, 34, 44, 45, 46, 47, 53} {
		for seed := range uint64(20) {
			f.Add(seed, bits, []uint64{math.MaxUint64, math.MaxUint64, 0x7ff, 0xfff, 1 << 63}[seed%5])
		}
	}
	f.Fuzz(func(t *testing.T, seed uint64, bits uint8, mask uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		bits = 2 + (bits-2)%52
		usage := func() Usage {
			plain := Pair{near(random, bits-1), near(random, bits-2)}
			return Usage{Plain: plain, Padded: Pair{plain.CPU + random.Int64N(2), plain.Memory + random.Int64N(2)}}
		}
		var table Table
		table.Resize(2)
		asked, own := usage(), Own{64 + random.IntN(64), usage()}
		fitWeight, balanceWeight := random.Int64N(4), random.Int64N(math.MaxInt32)
		most, after, weights := random.IntN(2) == 0, random.IntN(2) == 0, Pair{1 + random.Int64N(100), 1 + random.Int64N(100)}
		fit, balanced := score.WeightedLeastAllocated, score.BalanceChange
		if most {
			fit = score.MostAllocated
		}
		if after {
			balanced = score.Balance
		}
		var want, got, plain [64]int64
		for i := range want {
			cpu, memory, used := near(random, bits), near(random, bits), usage()
			table.SetOffers(64+i, []Amount{{"cpu", cpu}, {"memory", memory}})
			table.Charge(64+i, &used, 1)
			split := func(used, request Pair) (_, _ score.Resource) {
				return score.Resource{Allocatable: cpu, Used: used.CPU, Request: request.CPU},
					score.Resource{Allocatable: memory, Used: used.Memory, Request: request.Memory}
			}
			paddedCPU, paddedMemory := split(used.Padded, asked.Padded)
			want[i] = fitWeight*fit(score.Weighted{Resource: paddedCPU, Weight: weights.CPU}, score.Weighted{Resource: paddedMemory, Weight: weights.Memory}) +
				balanceWeight*balanced(split(used.Plain, asked.Plain))
		}
		table.Charge(own.Slot, &own.Usage, 1)
		totals := make([]int64, 128)
		s := scorer{table: &table, own: own, after: after, Scoring: &Scoring{
			Most: most, Fit: []Amount{{"cpu", weights.CPU}, {"memory", weights.Memory}}, Balanced: cpuAndMemory,
		}}
		s.reset(&Request{Wanted: asked}, &asked, fitWeight, balanceWeight)
		require.NoError(t, s.score(totals, bitset.Set{0, mask}))
		for i := range (bitset.Set{mask}).All() {
			require.Equal(t, want[i], totals[64+i], "slot %d", i)
		}

		a := inputOf(&s)
		scoreNodesGo(&plain, &table.pages[1], &a, math.MaxUint64)
		if bits < 45 { // then floats are exact, whichever kernel scored above
			for i := range (bitset.Set{table.pages[1].exact &^ (1 << (own.Slot & 63))}).All() {
				require.Equal(t, want[i], plain[i], "slot %d", i)
			}
		}
		if vectorKernel != nil {
			vectorKernel(&got, &table.pages[1], &a)
			require.Equal(t, plain, got)
		}
	})
}

func inputOf(s *scorer) (a scoreInput) {
	a.setFit(s)
	a.setBalance(s)
	return a
}

// BenchmarkScorePage times the chosen kernel and the Go one, on both sides of
// minVectorScores.
func BenchmarkScorePage(b *testing.B) {
	var table Table
	table.Resize(1)
	for i := range 64 {
		table.SetOffers(i, []Amount{{"cpu", 16_000}, {"memory", 64 << 30}})
		used := Pair{int64(i) * 200, int64(i) << 29}
		table.Charge(i, &Usage{Plain: used, Padded: used}, 1)
	}
	s, asked := scorer{table: &table, Scoring: &defaultScoring}, Usage{Plain: Pair{500, 1 << 30}, Padded: Pair{500, 1 << 30}}
	s.reset(&Request{Wanted: asked}, &asked, 1, 1)
	a, totals := inputOf(&s), new([64]int64)
	for _, n := range []int{2, 4, 8, 11, 12, 16, 32, 64} {
		run := func(way string, kernel func(*[64]int64, *scorePage, *scoreInput, uint64)) {
			b.Run(fmt.Sprintf("nodes=%d/way=%s", n, way), func(b *testing.B) {
				for b.Loop() {
					kernel(totals, &table.pages[0], &a, math.MaxUint64>>(64-n))
				}
			})
		}
		run("chosen", scoreNodes)
		run("go", scoreNodesGo)
	}
}
