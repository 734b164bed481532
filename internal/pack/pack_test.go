package pack_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/pack"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func everywhere(int, int) bool { return true }

func draw(t *rapid.T, items, copies int) (*pack.Problem, []pack.Lot) {
	between := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
	refused := between(0, 15)
	p := &pack.Problem{Admits: func(family, shape int) bool { return shape == 0 || family+shape != refused }}
	// The first shape takes anything, so that there is a packing.
	p.Shapes = []pack.Shape{{Room: []int64{12, 12}, Cost: 6, Max: 1 << 20}}
	for range between(0, 2) {
		p.Shapes = append(p.Shapes, pack.Shape{
			Room: []int64{int64(between(0, 20)), int64(between(0, 20))}, Cost: float64(between(1, 9)), Max: between(0, copies), Site: between(0, 1),
		})
	}
	var lots []pack.Lot
	for i := range between(1, items) {
		item := pack.Item{Size: []int64{int64(between(0, 12)), int64(between(0, 12))}, Family: i}
		if between(0, 2) == 0 {
			item.Rules = []pack.Rule{{ID: between(0, 1), Counted: between(0, 3) > 0, Limit: []int{1, 2, pack.NoLimit}[between(0, 2)]}}
		}
		p.Items, lots = append(p.Items, item), append(lots, pack.Lot{Item: i, Site: between(pack.AnySite, 0), Count: between(1, copies)})
	}
	return p, lots
}

// legal is the definition of a bin, written out.
func legal(p *pack.Problem, shape int, items []int) bool {
	free, counted := slices.Clone(p.Shapes[shape].Room), map[int]int{}
	for _, i := range items {
		for d, s := range p.Items[i].Size {
			free[d] -= s
		}
		for _, r := range p.Items[i].Rules {
			if r.Counted {
				counted[r.ID]++
			}
		}
	}
	return slices.Min(free) >= 0 && !slices.ContainsFunc(items, func(i int) bool {
		return !p.Admits(p.Items[i].Family, shape) || slices.ContainsFunc(p.Items[i].Rules, func(r pack.Rule) bool { return counted[r.ID] > r.Limit })
	})
}

func TestSearchPacksEverythingLegally(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, lots := draw(t, 8, 30)
		l := p.Search(context.Background(), lots, 0)
		packed, opened := make([]int, len(lots)), make([]int, len(p.Shapes))
		for _, bin := range l.Bins {
			var items []int
			for _, load := range bin.Loads {
				require.Contains(t, []int{pack.AnySite, p.Shapes[bin.Shape].Site}, lots[load.Item].Site)
				items = append(items, slices.Repeat([]int{load.Item}, load.Count)...)
				packed[load.Item] += load.Count
			}
			require.True(t, legal(p, bin.Shape, items))
			opened[bin.Shape]++
			require.LessOrEqual(t, opened[bin.Shape], p.Shapes[bin.Shape].Max)
		}
		for i, lot := range lots {
			require.Equal(t, lot.Count, packed[i])
		}
		require.False(t, pack.Cheaper(l.Cost(), p.Bound(lots)))
	})
}

// optimum tries every way to split the copies among bins, whatever their sites.
func optimum(p *pack.Problem, lots []pack.Lot) float64 {
	var copies []int
	for _, lot := range lots {
		copies = append(copies, slices.Repeat([]int{lot.Item}, lot.Count)...)
	}
	least := make([]float64, 1<<len(copies))
	for set := 1; set < len(least); set++ {
		least[set] = math.Inf(1)
		var items []int
		for i, item := range copies {
			if set>>i&1 == 1 {
				items = append(items, item)
			}
		}
		for s, shape := range p.Shapes {
			if shape.Max > 0 && legal(p, s, items) {
				least[set] = min(least[set], shape.Cost)
			}
		}
		for part := (set - 1) & set; part > 0; part = (part - 1) & set {
			least[set] = min(least[set], least[part]+least[set&^part])
		}
	}
	return least[len(least)-1]
}

func TestBoundIsNeverAboveTheOptimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, lots := draw(t, 4, 2)
		require.False(t, pack.Cheaper(optimum(p, lots), p.Bound(lots)))
	})
}

func TestKnownOptima(t *testing.T) {
	unit := []pack.Shape{{Room: []int64{100, 100}, Cost: 1, Max: 1000}}
	apart := []pack.Rule{{Counted: true, Limit: 1}}
	for name, c := range map[string]struct {
		shapes []pack.Shape
		items  []pack.Item
		counts []int
		want   float64
	}{
		"above a half": {unit, []pack.Item{{Size: []int64{51, 1}}}, []int{10}, 10},
		// Johnson's example, for which first-fit decreasing takes 110.
		"patterns":  {unit, []pack.Item{{Size: []int64{51, 0}}, {Size: []int64{27, 0}}, {Size: []int64{26, 0}}, {Size: []int64{23, 0}}}, []int{60, 60, 60, 120}, 90},
		"opposites": {unit, []pack.Item{{Size: []int64{20, 5}}, {Size: []int64{5, 20}}}, []int{400, 400}, 100},
		"apart":     {unit, []pack.Item{{Size: []int64{50, 0}}, {Size: []int64{1, 0}, Rules: apart}}, []int{40, 40}, 40},
		"one large bin and one small": {
			[]pack.Shape{{Room: []int64{10, 10}, Cost: 1, Max: 99}, {Room: []int64{100, 100}, Cost: 9, Max: 99}},
			[]pack.Item{{Size: []int64{10, 0}}}, []int{11}, 10,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &pack.Problem{Shapes: c.shapes, Items: c.items, Admits: everywhere}
			var lots []pack.Lot
			for i, n := range c.counts {
				p.Items[i].Family, lots = i, append(lots, pack.Lot{Item: i, Site: pack.AnySite, Count: n})
			}
			require.InDelta(t, c.want, p.Search(t.Context(), lots, 0).Cost(), 1e-9)
			require.InEpsilon(t, c.want, p.Bound(lots), 0.5)
		})
	}
}

func TestSearchGivesUp(t *testing.T) {
	p := &pack.Problem{Shapes: []pack.Shape{{Room: []int64{1}, Cost: 1, Max: 2}}, Items: []pack.Item{{Size: []int64{1}}}, Admits: everywhere}
	require.Nil(t, p.Search(t.Context(), []pack.Lot{{Count: 3}}, 0), "too few bins")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Nil(t, p.Search(ctx, []pack.Lot{{Count: 2}}, 0))
}
