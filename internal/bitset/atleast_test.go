package bitset

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAtLeastAndItsTwinMarkEachValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func() int64 {
		return []int64{math.MinInt64, -1, 0, 1, 1 << 32, math.MaxInt64, int64(random.Uint64())}[random.IntN(7)]
	}
	for range 500 {
		var values [64]int64
		floor, want := draw(), Set{0}
		for i := range values {
			if values[i] = draw(); values[i] >= floor {
				want.Add(i)
			}
		}
		require.Equal(t, want[0], AtLeast(&values, floor))
		require.Equal(t, want[0], atLeastGo(&values, floor))
	}
}
