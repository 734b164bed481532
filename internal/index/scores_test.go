package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/score"
)

// halves returns every node of a new Index, and some random halves of them. Adding
// to n of those tells 2^n classes apart.
func halves(nodes, n int) (x *Index, sets []bitset.Set) {
	x = new(Index)
	for i := range nodes {
		x.SetNode(fmt.Sprint(i), nil, &corev1.NodeSpec{})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		set := make(bitset.Set, x.Words())
		for w := range set {
			set[w] = random.Uint64()
		}
		sets = append(sets, set)
	}
	return x, sets
}

func scoreHalves(s *Scores, x *Index, sets []bitset.Set, into *NodeSet) error {
	into.Fill(x)
	s.Reset(x.Nodes())
	for i, set := range sets {
		s.AddBits(set, float64(3*i+1))
	}
	return s.AddTo(into, score.NodeAffinity, 2)
}

func TestScoresOnBothSidesOfMaxClasses(t *testing.T) {
	var s Scores
	for n := range 8 {
		x, sets := halves(300, n)
		raw, want := make([]int64, 300), map[string]int64{}
		for i, set := range sets {
			for slot := range set.Common(x.Nodes()) {
				raw[slot] += int64(3*i + 1)
			}
		}
		score.NodeAffinity.Normalize(raw)
		for slot, normalized := range raw {
			want[fmt.Sprint(slot)] = 2 * normalized
		}
		var got NodeSet
		require.NoError(t, scoreHalves(&s, x, sets, &got))
		require.Equal(t, want, maps.Collect(got.All), "%d terms", n)
	}
}

// BenchmarkScores adds terms that split 5,000 nodes into fewer and more kinds
// than maxClasses.
func BenchmarkScores(b *testing.B) {
	for _, n := range []int{1, 2, 4, 6, 10} {
		b.Run(fmt.Sprint("terms=", n), func(b *testing.B) {
			x, sets := halves(5000, n)
			var s Scores
			var set NodeSet
			for b.Loop() {
				require.NoError(b, scoreHalves(&s, x, sets, &set))
			}
		})
	}
}
