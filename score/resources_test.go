package score_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/score"
)

func weighted(allocatable, used, request, weight int64) score.Weighted {
	return score.Weighted{Allocatable: allocatable, Used: used, Request: request, Weight: weight}
}

var rising = score.Shape{{Utilization: 0, Score: 0}, {Utilization: 100, Score: 10}}

func TestKnownScoresOfTheStrategies(t *testing.T) {
	for reason, c := range map[string]struct {
		resources           []score.Weighted
		least, most, shaped int64
	}{
		"none":                         {nil, 0, 0, 0},
		"weights count":                {[]score.Weighted{weighted(100, 10, 10, 3), weighted(100, 50, 10, 1)}, 70, 30, 30},
		"only the shape's mean rounds": {[]score.Weighted{weighted(100, 0, 1, 1), weighted(100, 0, 2, 1)}, 98, 1, 2},
		"the shape leaves out a zero":  {[]score.Weighted{weighted(100, 0, 0, 9), weighted(100, 0, 80, 1)}, 92, 8, 80},
		"over counts as full":          {[]score.Weighted{weighted(100, 90, 200, 1)}, 0, 100, 100},
		"one is not on offer":          {[]score.Weighted{weighted(0, 0, 1, 50), weighted(3, 0, 1, 1)}, 66, 33, 33},
	} {
		require.Equal(t, c.least, score.WeightedLeastAllocated(c.resources...), reason)
		require.Equal(t, c.most, score.MostAllocated(c.resources...), reason)
		require.Equal(t, c.shaped, score.RequestedToCapacityRatio(rising, c.resources...), reason)
	}
}

func TestKnownBalances(t *testing.T) {
	of := func(used, request int64) score.Resource {
		return score.Resource{Allocatable: 100, Used: used, Request: request}
	}
	for reason, c := range map[string]struct {
		resources     []score.Resource
		after, change int64
	}{
		"one resource":        {[]score.Resource{of(10, 70)}, 100, 75},
		"two":                 {[]score.Resource{of(0, 50), {}, of(0, 0)}, 75, 62},
		"three, made uneven":  {[]score.Resource{of(0, 100), of(0, 50), {}, of(0, 0)}, 59, 54},
		"three, evened out":   {[]score.Resource{of(50, 0), of(50, 0), of(0, 50)}, 100, 87},
		"none of them wanted": {[]score.Resource{of(50, 0), of(0, 0)}, 0, 0},
	} {
		require.Equal(t, c.after, score.Balance(c.resources...), reason)
		require.Equal(t, c.change, score.BalanceChange(c.resources...), reason)
	}
}

func TestAShapeIsFlatBeyondItsEnds(t *testing.T) {
	shape := score.Shape{{Utilization: 10, Score: 2}, {Utilization: 40, Score: 10}, {Utilization: 70, Score: 5}}
	require.NoError(t, shape.Check())
	for utilization, want := range map[int64]int64{0: 20, 10: 20, 11: 22, 40: 100, 41: 99, 70: 50, 100: 50} {
		require.Equal(t, want, shape.At(utilization), "at %d", utilization)
	}
	require.Zero(t, score.Shape{}.At(50))
}

func TestBadShapesNameTheirField(t *testing.T) {
	for want, shape := range map[string]score.Shape{
		"shape: needs at least one point":                     nil,
		"shape[0].utilization: 101 is outside 0 to 100":       {{Utilization: 101}},
		"shape[1].utilization: 5 is not above the one before": {{Utilization: 5}, {Utilization: 5}},
		"shape[0].score: 11 is outside 0 to 10":               {{Score: 11}},
	} {
		require.EqualError(t, shape.Check(), want)
	}
}

func TestStrategiesDoNotAllocate(t *testing.T) {
	half := weighted(2, 0, 1, 1)
	testkit.NoAllocs(t, "all", func() bool {
		return score.MostAllocated(half, half, half) == 50 && score.RequestedToCapacityRatio(rising, half) == 50 &&
			score.Balance(half.Resource, half.Resource, half.Resource) == 100
	})
}
