package fit_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

// fleet returns nodes that differ in size and zone, and so in score.
func fleet(prefix string, n int) (nodes []runtime.Object) {
	for i := range n {
		n := node(prefix+strconv.Itoa(i), zoneKey, "z"+strconv.Itoa(i%3))
		nodes = append(nodes, with(n, offering("cpu", strconv.Itoa(2+i%7)), offering("pods", "10k")))
	}
	return nodes
}

func choosy(t *testing.T) *fit.Pod {
	return compile(t, pod("p", requests("cpu", "1"),
		prefersNode(9, nodeTerm(is(zoneKey, "In", "z0"))), prefersNode(3, nodeTerm(is(zoneKey, "In", "z1")))))
}

func rankOn(t *testing.T, p *fit.Pod, objects []runtime.Object) map[string]int64 {
	var r fit.Result
	require.NoError(t, load(t, objects...).Rank(p, &r))
	require.Equal(t, len(objects), r.Len())
	return totals(&r)
}

func TestAResultOutlivesChanges(t *testing.T) {
	nodes, p := fleet("old", 130), choosy(t)
	cluster := load(t, nodes...)
	var r fit.Result
	require.NoError(t, cluster.Rank(p, &r))
	want := totals(&r)
	best, _ := r.Best()

	remove(t, cluster, nodes...)
	set(t, cluster, fleet("new", 200)...) // into the same slots
	require.NoError(t, cluster.Rank(p, new(fit.Result)))
	require.Equal(t, want, totals(&r))
	still, _ := r.Best()
	require.Equal(t, best, still)
}

func TestScoreFindsTheNodesOfAnOldResultByName(t *testing.T) {
	nodes, p := fleet("n", 200), choosy(t)
	reversed := slices.Clone(nodes[:70])
	slices.Reverse(reversed)
	for name, c := range map[string]struct {
		change func(*fit.Cluster) view
		left   []runtime.Object
	}{
		"slots reused": {func(c *fit.Cluster) view {
			remove(t, c, nodes[:70]...)
			set(t, c, fleet("new", 300)...)
			return c
		}, nodes[70:]},
		"slots swapped": {func(c *fit.Cluster) view {
			remove(t, c, nodes[:70]...)
			set(t, c, reversed...)
			return c
		}, nodes},
		"a node gone before its pods": {func(c *fit.Cluster) view {
			set(t, c, pod("late", on("n199")))
			remove(t, c, nodes[60:]...)
			return c
		}, nodes[:60]},
		"all gone":        {func(*fit.Cluster) view { return load(t) }, nil},
		"another Cluster": {func(*fit.Cluster) view { return load(t, append(fleet("new", 9), reversed...)...) }, nodes[:70]},
		"a Simulation": {func(c *fit.Cluster) view {
			s := c.Simulate()
			remove(t, s, nodes[0])
			return s
		}, nodes[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, nodes...)
			var r fit.Result
			require.NoError(t, cluster.Rank(p, &r))
			require.NoError(t, c.change(cluster).Score(p, &r))
			require.Equal(t, rankOn(t, p, c.left), totals(&r))
		})
	}
}

func TestKeepComesBeforeNormalisation(t *testing.T) {
	nodes, p := fleet("n", 100), choosy(t)
	var kept []runtime.Object
	for i, n := range nodes {
		if i%3 != 0 { // not the favourite zone
			kept = append(kept, n)
		}
	}
	want, cluster := rankOn(t, p, kept), load(t, nodes...)
	require.NotEqual(t, rankOn(t, p, nodes)["n1"], want["n1"])

	var r fit.Result
	require.NoError(t, cluster.Filter(p, &r))
	r.Keep(func(name string) bool {
		set(t, cluster, namespace(name)) // no lock is held
		return want[name] > 0
	})
	require.NoError(t, cluster.Score(p, &r))
	require.Equal(t, want, totals(&r))

	r.Keep(func(string) bool { return false })
	require.NoError(t, cluster.Score(p, &r))
	_, ok := r.Best()
	require.False(t, ok)
}

func TestAddChangesTheBest(t *testing.T) {
	cluster, p := load(t, node("c"), node("a"), node("b")), compile(t, pod("p"))
	for _, query := range []func(*fit.Pod, *fit.Result) error{cluster.Filter, cluster.Rank} {
		var r fit.Result
		require.NoError(t, query(p, &r))
		base := totals(&r)["a"]
		for _, step := range []struct {
			add  map[string]int64
			best string
		}{
			{nil, "a"},
			{map[string]int64{"b": 5, "c": 5}, "b"},
			{map[string]int64{"a": -1000, "b": -1000, "c": -999}, "c"},
		} {
			r.Add(func(name string) int64 { return step.add[name] })
			best, _ := r.Best()
			require.Equal(t, step.best, best)
		}
		require.Equal(t, map[string]int64{"a": base - 1000, "b": base - 995, "c": base - 994}, totals(&r))
		require.NoError(t, cluster.Score(p, &r))
		require.Equal(t, ranked(t, cluster, pod("p")), totals(&r), "Score replaces the totals")
	}
}

func TestAllStopsWhenAsked(t *testing.T) {
	var r fit.Result
	require.NoError(t, load(t, fleet("n", 70)...).Filter(new(fit.Pod), &r))
	calls := 0
	r.All()(func(string, int64) bool {
		calls++
		return false
	})
	require.Equal(t, 1, calls)
}

func TestALoopOverAResultMayRefillIt(t *testing.T) {
	large, small := load(t), load(t, node("only"))
	for i := range 200 {
		set(t, large, node(fmt.Sprint("n", i)))
	}
	p := compile(t, pod("p", requests("cpu", "1")))
	var r fit.Result
	require.NoError(t, large.Rank(p, &r))
	want, got := totals(&r), map[string]int64{}
	for name, total := range r.All() {
		got[name] = total
		require.Len(t, totals(&r), r.Len()) // a loop inside the loop
		require.NoError(t, small.Rank(p, &r))
	}
	require.Equal(t, want, got)
	require.Equal(t, []string{"only"}, names(&r))
}
