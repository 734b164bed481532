package bench

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/selector"
)

const indexedObjects, indexedSelectors = 100_000, 10_000

// objectLabels gives ten replicas to each app, and each a label of its own.
func objectLabels(i int) labels.Set {
	app := i / (indexedObjects / indexedSelectors)
	return labels.Set{
		"app": fmt.Sprint("app-", app), "team": fmt.Sprint("team-", app%200), "tier": fmt.Sprint("tier-", app%4),
		"track": fmt.Sprint("track-", i%3), "pod": fmt.Sprint("pod-", i),
	}
}

func usualSelector(i int) string {
	switch i % 10 {
	case 0:
		return fmt.Sprintf("team=team-%d,track!=track-0", i/10%200)
	case 1:
		return fmt.Sprintf("app in (app-%d,app-%d),track", i, i+1)
	case 2, 3, 4:
		return fmt.Sprintf("app=app-%d,tier=tier-%d", i, i%4)
	}
	return fmt.Sprintf("app=app-%d", i)
}

func negatingSelector(i int) string {
	return fmt.Sprintf("app!=app-%d,tier notin (tier-%d),!legacy", i, i%4)
}

// BenchmarkSelectorIndex asks in both directions, beside a scan with converted
// selectors. Our time includes preparing the object's labels.
func BenchmarkSelectorIndex(b *testing.B) {
	b.Run("selectors=usual", func(b *testing.B) { selectorIndex(b, usualSelector) })
	b.Run("selectors=negating", func(b *testing.B) { selectorIndex(b, negatingSelector) })
}

func selectorIndex(b *testing.B, text func(int) string) {
	evict()
	var x selector.Index[int, int]
	sets := series(indexedObjects, objectLabels)
	for i, set := range sets {
		x.SetObject(i, set)
	}
	compiled, converted := make([]selector.Selector, indexedSelectors), make([]labels.Selector, indexedSelectors)
	for i := range compiled {
		var err error
		converted[i], err = labels.Parse(text(i))
		must(b, err)
		compiled[i], err = selector.Parse(text(i))
		must(b, err)
		x.SetSelector(i, compiled[i])
	}

	// A prime stride takes each query to another part of the index.
	const stride = 7919
	run := func(op string, i impl, total int, query func(names []int, asked int) []int) {
		b.Run("op="+op+"/impl="+i.name, func(b *testing.B) {
			report := agree(b, func() string {
				return fmt.Sprint(series(20, func(n int) []int { return slices.Sorted(slices.Values(query(nil, n*stride%total))) }))
			})
			testkit.LiveHeap()
			var names []int
			for asked := 0; b.Loop(); asked = (asked + stride) % total {
				names = query(names[:0], asked)
			}
			report()
		})
	}
	run("Objects", ours, indexedSelectors, func(names []int, asked int) []int { return x.AppendObjects(names, compiled[asked]) })
	run("Objects", theirs, indexedSelectors, func(names []int, asked int) []int {
		for i, set := range sets {
			if converted[asked].Matches(set) {
				names = append(names, i)
			}
		}
		return names
	})
	run("Selectors", ours, indexedObjects, func(names []int, asked int) []int {
		return x.AppendSelectors(names, selector.NewLabels(sets[asked]))
	})
	run("Selectors", theirs, indexedObjects, func(names []int, asked int) []int {
		for i, s := range converted {
			if s.Matches(sets[asked]) {
				names = append(names, i)
			}
		}
		return names
	})
}
