package engine

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

func requireListed(t *testing.T, kinds []*store.Kind, reader string) {
	for _, kind := range kinds {
		require.True(t, slices.Contains(Kinds, kind), "%s reads the kind %s, which the table lacks", reader, kind.Name())
	}
}

func TestEveryRuleIsWhole(t *testing.T) {
	var taken rule.Set
	names := map[string]bool{}
	for _, r := range Rules {
		require.NotEmpty(t, r.Name)
		require.False(t, names[r.Name], "two rules are named %s", r.Name)
		require.Equal(t, 1, bits.OnesCount32(uint32(r.ID&^taken)), "%s needs a bit of its own", r.Name)
		names[r.Name], taken = true, taken|r.ID

		require.NotEmpty(t, r.Mirrors, "%s names no upstream function", r.Name)
		require.True(t, r.Filter != nil || r.Unchecked != nil, "%s would pass every node in silence", r.Name)
		require.Equal(t, r.Filter != nil, r.Explain != nil, "%s must explain what it filters", r.Name)
		require.True(t, r.Trial == nil || r.Filter != nil, "%s has a trial and no filter", r.Name)
		requireListed(t, r.Kinds, r.Name)
	}
}

func TestEveryScoreIsWhole(t *testing.T) {
	rows := map[score.Plugin]int{}
	for i, s := range Scores {
		require.NotEmpty(t, s.Plugins)
		name := s.Plugins[0].String()
		require.NotEmpty(t, s.Mirrors, "%s names no upstream function", name)
		require.NotEqual(t, s.Raw == nil, s.Totals == nil, "%s needs Raw or Totals", name)
		require.True(t, s.Totals == nil || i == 0, "%s would overwrite the totals before it", name)
		require.True(t, s.Totals != nil || len(s.Plugins) == 1, "%s has one Raw for several plugins", name)
		requireListed(t, s.Kinds, name)
		for _, plugin := range s.Plugins {
			rows[plugin]++
		}
	}
	for plugin, weight := range score.DefaultWeights() {
		if weight != 0 {
			require.Equal(t, 1, rows[score.Plugin(plugin)], "the rows of %s", score.Plugin(plugin))
		}
	}
}

func TestEveryKindIsWhole(t *testing.T) {
	for i, kind := range Kinds {
		require.Equal(t, i, slices.IndexFunc(Kinds, func(other *store.Kind) bool { return other.Type == kind.Type }), "%s is listed twice", kind.Name())
		require.True(t, kind.Read != nil && kind.Delete != nil && kind.Has != nil, kind.Name())
	}
}

func TestWhatReadsANodeWritesItBack(t *testing.T) {
	for i, d := range data {
		require.Equal(t, d.ReadNode != nil, d.WriteNode != nil, "a rollback would lose part of a node (%d)", i)
		require.True(t, d.CanHold == nil || d.Hold != nil, i)
	}
}
