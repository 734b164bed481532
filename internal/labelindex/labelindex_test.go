package labelindex

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/testing/gen"
)

func drawSelector(t *rapid.T) match.Selector {
	var b match.Builder
	for _, e := range rapid.SliceOfN(gen.SmallExpression(), 0, 3).Draw(t, "expressions") {
		b.AddExpression(e.Key, e.Operator, e.Values)
	}
	return b.Selector()
}

func TestObjectsAgreeWithAScanAndForksStayFrozen(t *testing.T) {
	sets := rapid.SampledFrom(gen.Universe(nil, nil))
	rapid.Check(t, func(t *rapid.T) {
		var live Objects
		// Far numbers make the bitsets long, so that Run starts from a list.
		ids := rapid.Map(rapid.IntRange(0, 40), func(i int) int { return i * 97 })
		want := rapid.MapOfN(ids, sets, 10, -1).Draw(t, "objects")
		for id, set := range want {
			live.Set(id, match.NewLabels(set), fmt.Sprint(id%2))
		}
		x := live.Fork()
		for id := range want {
			live.SetMap(id, map[string]string{"a": "changed"})
			live.Delete(id)
		}
		require.Zero(t, live.keys.Len()+live.labels.Len()+live.All().Len())

		selector, dropped := drawSelector(t), ids.Draw(t, "dropped")
		var matching []int
		domains := map[string][]int{}
		for _, id := range slices.Sorted(maps.Keys(want)) {
			require.Equal(t, want[id], x.Labels(id))
			if selector.Matches(want[id]) && id%2 == 0 && id != dropped && id != 0 {
				matching = append(matching, id)
			}
			if value, ok := want[id]["a"]; ok {
				domains[value] = append(domains[value], id)
			}
		}
		var s Selection
		var first cow.Set
		first.Add(0, 0)
		s.Reset(&x)
		s.Require(selector)
		s.RequireNamespace([]string{"0", "unknown"})
		s.Run()
		s.Remove(dropped)
		s.Subtract(&first)
		require.Equal(t, matching, slices.Sorted(s.All()))
		require.Len(t, s.Listed(), len(matching))
		require.Equal(t, matching, slices.Sorted(s.All()))

		key := x.Key("a")
		var groups [][]int
		for group := range key.Groups(slices.Clone(x.All())) {
			groups = append(groups, slices.Collect(group.All()))
		}
		require.ElementsMatch(t, slices.Collect(maps.Values(domains)), groups)
		require.Len(t, domains, key.Len())
		require.Equal(t, !slices.ContainsFunc(groups, func(g []int) bool { return len(g) > 1 }), key.Unique())
		require.Equal(t, len(domains) > 0, slices.Contains(slices.Collect(x.Keys()), "a"))
	})
}

func TestCandidatesHoldEachMatchOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var live Selectors
		selectors := append(rapid.SliceOfN(rapid.Custom(drawSelector), 10, 30).Draw(t, "selectors"), match.Selector{})
		for id, s := range selectors {
			live.Add(id, s, [][]string{nil, {"shop"}, {"lab"}}[id%3])
		}
		x := live.Fork()
		for id := range selectors {
			live.Delete(id)
		}
		require.Zero(t, live.byKey.Len()+live.byLabel.Len()+live.loose.Len()+live.anchors.Used().Len())
		for _, set := range gen.Universe(nil, nil) {
			seen := map[int32]int{}
			for _, id := range x.Candidates(nil, match.NewLabels(set), "shop") {
				seen[id]++
			}
			for id, s := range selectors {
				if n := seen[int32(id)]; n > 1 || n == 0 && id%3 != 2 && s.Matches(set) {
					t.Fatalf("%s is a candidate %d times for %v", s, n, set)
				}
			}
		}
	})
}

func TestCandidatesStayFlatWhenTermsShareAnApp(t *testing.T) {
	for _, n := range []int{1000, 8000} {
		var x Selectors
		labels := func(i int) map[string]string { return map[string]string{"app": "batch", "job": fmt.Sprint(i)} }
		for i := range n {
			x.Add(i, match.FromMap(labels(i)), []string{"shop"})
		}
		for _, i := range []int{0, n / 2, n - 1} {
			candidates := x.Candidates(nil, match.NewLabels(labels(i)), "shop")
			require.Contains(t, candidates, int32(i))
			require.LessOrEqual(t, len(candidates), 3)
		}
	}
}

func TestSelectorsThatOnlyNegateCostLinearWork(t *testing.T) {
	load := func(n int) float64 {
		selectors := make([]match.Selector, n)
		for i := range selectors {
			var b match.Builder
			b.AddExpression("app", "NotIn", []string{fmt.Sprint(i)})
			selectors[i] = b.Selector()
		}
		var x Selectors
		allocations := testing.AllocsPerRun(1, func() {
			x = Selectors{}
			for i, s := range selectors {
				x.Add(i, s, []string{fmt.Sprint("ns", i%100)}[:i%2])
			}
		})
		// Those with a namespace are met only there.
		require.Len(t, x.Candidates(nil, match.Labels{}, "ns1"), n/2+n/100)
		return allocations
	}
	require.LessOrEqual(t, load(8000), 2.1*load(4000))
}

// selecting starts a query whose rarest requirement has so many of the objects.
func selecting(objects, rare int) (x *Objects, start func(*Selection)) {
	x = new(Objects)
	for i := range objects {
		x.Set(i, match.NewLabels(map[string]string{"app": fmt.Sprint(i % (objects / rare)), "tier": fmt.Sprint(i % 3)}), "shop")
	}
	selector, namespaces := match.FromMap(map[string]string{"app": "0", "tier": "0"}), []string{"shop"}
	return x, func(s *Selection) {
		s.Reset(x)
		s.Require(selector)
		s.RequireNamespace(namespaces)
	}
}

func TestRunStartsFromTheRarestRequirementIfItIsSmall(t *testing.T) {
	for rare, want := range map[int][2]int{32: {11, 0}, 64: {0, 22}} {
		var s Selection
		_, start := selecting(6400, rare)
		start(&s)
		s.Run()
		require.Equal(t, want, [2]int{len(s.List), s.Bits.Len()})
	}
}

// BenchmarkSelect times Run, and whole bitsets alone, around the size at which
// wordsPerProbe makes Run turn to them.
func BenchmarkSelect(b *testing.B) {
	const objects = 128_000
	const turn = objects / 64 * 3 / 2 / wordsPerProbe
	for _, rare := range []int{turn / 8, turn / 2, turn * 9 / 10, turn * 11 / 10, turn * 2} {
		b.Run(fmt.Sprint("rarest=", rare), func(b *testing.B) {
			var s Selection
			x, start := selecting(objects, rare)
			run := func(way string, answer func()) {
				b.Run("way="+way, func(b *testing.B) {
					found := 0
					for b.Loop() {
						start(&s)
						answer()
						for range s.All() {
							found++
						}
					}
					b.ReportMetric(float64(found)/float64(b.N), "found")
				})
			}
			run("chosen", s.Run)
			run("bitsets", func() { s.Bits = append(s.Bits, x.All()...); s.Narrow(s.Bits) })
		})
	}
}
