package selector_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/selector"
)

// Runs of objects and selectors take the sets across the line between lists and
// bitsets, in both directions.
func indexAsScan(t *rapid.T) {
	var x selector.Index[int, int]
	objects, selectors := map[int]map[string]string{}, map[int]labels.Selector{}
	set := rapid.SampledFrom(gen.Universe(nil, nil))
	each := func(t *rapid.T, do func(name int)) {
		from, n := rapid.IntRange(0, 600).Draw(t, "from"), rapid.SampledFrom([]int{1, 2, 7, 9, 65, 700}).Draw(t, "n")
		for i := range n {
			do(from + i)
		}
	}
	t.Repeat(map[string]func(*rapid.T){
		"SetObject": func(t *rapid.T) {
			sets := rapid.SliceOfN(set, 1, 4).Draw(t, "labels")
			each(t, func(name int) {
				objects[name] = sets[name%len(sets)]
				input := maps.Clone(objects[name])
				x.SetObject(name, input)
				clear(input)
			})
		},
		"DeleteObject": func(t *rapid.T) { each(t, func(name int) { x.DeleteObject(name); delete(objects, name) }) },
		"SetSelector": func(t *rapid.T) {
			upstream, s := drawSmall(t)
			each(t, func(name int) { x.SetSelector(name, s); selectors[name] = upstream })
		},
		"DeleteSelector": func(t *rapid.T) { each(t, func(name int) { x.DeleteSelector(name); delete(selectors, name) }) },
		"": func(t *rapid.T) {
			upstream, s := drawSmall(t)
			requireScan(t, objects, x.AppendObjects([]int{-1}, s), func(set map[string]string) bool { return upstream.Matches(labels.Set(set)) })
			asked := set.Draw(t, "asked")
			requireScan(t, selectors, x.AppendSelectors([]int{-1}, selector.NewLabels(asked)), func(s labels.Selector) bool { return s.Matches(labels.Set(asked)) })
		},
	})
}

// requireScan expects -1, which was there before, and the names of what matches.
func requireScan[T any](t *rapid.T, all map[int]T, got []int, matches func(T) bool) {
	want := []int{-1}
	for name, item := range all {
		if matches(item) {
			want = append(want, name)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(want, got) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestIndexAgreesWithAScan(t *testing.T) { rapid.Check(t, indexAsScan) }

func FuzzIndex(f *testing.F) { gen.Fuzz(f, indexAsScan) }

func apps(n int) *selector.Index[int, int] {
	x := new(selector.Index[int, int])
	for i := range n {
		set := map[string]string{"app": fmt.Sprint(i / 10), "tier": fmt.Sprint(i % 2)}
		x.SetObject(i, set)
		x.SetSelector(i, selector.FromMap(set))
	}
	return x
}

func TestIndexQueriesDoNotAllocate(t *testing.T) {
	for _, n := range []int{20, 20_000} {
		x := apps(n)
		var names []int
		for text, want := range map[string]int{"app=1,tier=0": 5, "app!=1": n - 10, "app in (0,1),tier": 20, "tier>0": n / 2} {
			s := parse(t, text)
			testkit.NoAllocs(t, fmt.Sprint("AppendObjects/", n, text), func() bool {
				names = x.AppendObjects(names[:0], s)
				return len(names) == want
			})
		}
		set := selector.NewLabels(map[string]string{"app": "1", "tier": "0"})
		testkit.NoAllocs(t, fmt.Sprint("AppendSelectors/", n), func() bool {
			names = x.AppendSelectors(names[:0], set)
			return len(names) == 5
		})
	}
}

func TestIndexTakesReadersBesideAWriter(t *testing.T) {
	x, set := apps(100), map[string]string{"app": "1", "tier": "0"}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			for range 500 {
				assert.ElementsMatch(t, []int{10, 12, 14, 16, 18}, x.AppendObjects(nil, selector.FromMap(set)))
				assert.ElementsMatch(t, []int{10, 12, 14, 16, 18}, x.AppendSelectors(nil, selector.NewLabels(set)))
			}
		})
	}
	other := map[string]string{"app": "1", "tier": "2"}
	for i := 200; i < 3000; i++ {
		x.SetObject(i+100, other)
		x.SetSelector(i+100, selector.FromMap(other))
		x.DeleteObject(i)
		x.DeleteSelector(i)
	}
	group.Wait()
	require.Len(t, x.AppendObjects(nil, selector.FromMap(other)), 100)
}
