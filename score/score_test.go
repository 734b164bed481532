package score_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/score"
)

func TestKnownNormalisations(t *testing.T) {
	for _, c := range []struct {
		plugin    score.Plugin
		raw, want []int64
	}{
		{score.TaintToleration, []int64{0, 1, 3}, []int64{100, 67, 0}},
		{score.TaintToleration, []int64{0, 0}, []int64{100, 100}},
		{score.NodeAffinity, []int64{0, 1, 3}, []int64{0, 33, 100}},
		{score.NodeAffinity, []int64{0, -7}, []int64{0, -7}},
		{score.PodTopologySpread, []int64{2, score.Ignored, 3, 6}, []int64{100, 0, 83, 33}},
		{score.PodTopologySpread, []int64{0, score.Ignored}, []int64{100, 0}},
		{score.PodTopologySpread, []int64{score.Ignored}, []int64{0}},
		{score.InterPodAffinity, []int64{0, 29, 57, 100}, []int64{0, 28, 56, 100}},
		{score.InterPodAffinity, []int64{-1, 28, 49}, []int64{0, 57, 100}},
		{score.InterPodAffinity, []int64{5, 5}, []int64{0, 0}},
		{score.NodeResourcesFit, []int64{5, 40}, []int64{5, 40}},
		{score.NodeResourcesBalancedAllocation, []int64{75, 80}, []int64{75, 80}},
		{score.NodeAffinity, nil, nil},
	} {
		c.plugin.Normalize(c.raw)
		require.Equal(t, c.want, c.raw, c.plugin)
	}
}

func normalizesAsFormulas(t *rapid.T) {
	raw := rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 100), rapid.Int64Range(0, 1<<40)), 1, 8).Draw(t, "raw")
	raw[0]++
	low, high := slices.Min(raw), slices.Max(raw)
	for plugin, formula := range map[score.Plugin]func(int64) int64{
		score.TaintToleration:   func(r int64) int64 { return 100 - 100*r/high },
		score.NodeAffinity:      func(r int64) int64 { return 100 * r / high },
		score.PodTopologySpread: func(r int64) int64 { return 100 * (high + low - r) / high },
		score.InterPodAffinity:  func(r int64) int64 { return int64(100 * (float64(r-low) / float64(max(high-low, 1)))) },
	} {
		scores, totals := slices.Clone(raw), slices.Clone(raw)
		plugin.Normalize(scores)
		require.NoError(t, score.DefaultWeights().Add(totals, plugin, scores))
		for i, r := range raw {
			require.Equal(t, formula(r), scores[i], plugin)
			require.Equal(t, r+int64(score.DefaultWeights()[plugin])*formula(r), totals[i], plugin)
		}
	}
}

func TestNormalizeAgreesWithTheFormulas(t *testing.T) { rapid.Check(t, normalizesAsFormulas) }

func FuzzNormalize(f *testing.F) {
	for _, b := range []byte{0, 0x55, 0xaa} {
		f.Add(slices.Repeat([]byte{b, 1, 7}, 400))
	}
	f.Fuzz(rapid.MakeFuzz(normalizesAsFormulas))
}

func TestKnownResourceScores(t *testing.T) {
	of := func(allocatable, used, request int64) score.Resource {
		return score.Resource{Allocatable: allocatable, Used: used, Request: request}
	}
	for reason, c := range map[string]struct {
		cpu, memory     score.Resource
		least, balanced int64
	}{
		"evenly used":         {of(100, 20, 30), of(200, 40, 60), 50, 75},
		"evened out":          {of(100, 0, 50), of(100, 50, 0), 50, 87},
		"made uneven":         {of(100, 0, 100), of(100, 0, 0), 50, 50},
		"over counts as full": {of(100, 90, 200), of(100, 90, 10), 0, 75},
		"each share is cut":   {of(3, 0, 1), of(3, 0, 2), 49, 66},
		"no request":          {of(100, 10, 0), of(100, 30, 0), 80, 0},
		"no memory on offer":  {of(100, 10, 10), of(0, 5, 5), 80, 75},
		"nothing on offer":    {of(0, 0, 1), of(0, 0, 1), 0, 75},
	} {
		require.Equal(t, c.least, score.LeastAllocated(c.cpu, c.memory), reason)
		require.Equal(t, c.balanced, score.BalancedAllocation(c.cpu, c.memory), reason)
	}
}

func TestAddChangesNothingOnAnError(t *testing.T) {
	w, totals := score.DefaultWeights(), []int64{1, 2}
	require.Equal(t, score.Weights{3, 2, 1, 2, 2, 1, 1, 1, 2, 1}, w)
	require.EqualError(t, w.Add(totals, 99, []int64{1, 1}), "unknown score plugin Plugin(99)")
	require.ErrorContains(t, w.Add(totals, score.NodeAffinity, []int64{1}), "1 scores for 2 totals")
	require.ErrorContains(t, w.Add(totals, score.NodeAffinity, []int64{1, 101}), "NodeAffinity gives the score 101")
	require.Error(t, w.Add(totals, score.NodeAffinity, []int64{1, -1}))
	require.Equal(t, []int64{1, 2}, totals)
}

func TestPluginMarshalsAsItsName(t *testing.T) {
	text, err := score.PodTopologySpread.MarshalText()
	require.NoError(t, err)
	require.Equal(t, "PodTopologySpread", string(text))
}

func TestArithmeticDoesNotAllocate(t *testing.T) {
	scores, totals := make([]int64, 5000), make([]int64, 5000)
	for plugin := range score.Plugin(len(score.Weights{})) {
		testkit.NoAllocs(t, plugin.String(), func() bool {
			clear(scores)
			scores[0] = 7
			plugin.Normalize(scores)
			return scores[0] != scores[1] && score.DefaultWeights().Add(totals, plugin, scores) == nil
		})
	}
	half := score.Resource{Allocatable: 2, Request: 1}
	testkit.NoAllocs(t, "resources", func() bool {
		return score.LeastAllocated(half, half) == 50 && score.BalancedAllocation(half, half) == 75
	})
}
