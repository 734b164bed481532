package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/workload"
)

// A turn is a pod on its way through a walk.
type turn struct {
	pending, bound *corev1.Pod
}

func (t turn) node() string { return t.bound.Spec.NodeName }

func boundTo(pod *corev1.Pod, node string) *corev1.Pod {
	bound := *pod
	bound.Spec.NodeName = node
	return &bound
}

// incoming makes the i-th turn for a cluster.
type incoming func(l *loaded, i int) turn

func landing(l *loaded, i int, pod *corev1.Pod) turn { return turn{pod, boundTo(pod, l.Landing(i))} }

func ofShape(shape workload.Shape) incoming {
	return func(l *loaded, i int) turn {
		t := landing(l, i, l.workload().Incoming(shape, i))
		// A pod that fits nowhere is never bound, so a plain one changes the cluster in its place.
		if slices.Contains(workload.Unschedulable(), shape) {
			t.bound = boundTo(l.workload().Incoming(workload.Plain, i), t.node())
		}
		return t
	}
}

func (pod incoming) turns(tb testing.TB, l *loaded) []turn {
	return inputs(tb, l, func(i int) turn { return pod(l, i) })
}

// window is how many of the latest pods a walk keeps bound.
const window = 8

// A walk changes a cluster between queries without letting it drift.
type walk struct {
	tb    testing.TB
	e     engine
	turns []turn
	taken int
}

// next binds the last pod, removes the oldest, and returns the pod to ask about.
func (w *walk) next() turn {
	if w.taken > window {
		must(w.tb, w.e.remove(w.at(w.taken-window-1).bound))
	}
	if w.taken > 0 {
		must(w.tb, w.e.add(w.at(w.taken-1).bound))
	}
	w.taken++
	return w.at(w.taken - 1)
}

func (w *walk) at(i int) turn { return w.turns[i%len(w.turns)] }

// undo returns the cluster and the walk to their start.
func (w *walk) undo() {
	for i := max(0, w.taken-window-1); i < w.taken-1; i++ {
		must(w.tb, w.e.remove(w.at(i).bound))
	}
	w.taken = 0
}

// A query is one kind of question about a pod.
type query struct {
	name    string
	timed   func(engine, turn) error
	answer  func(engine, turn) (any, error) // in a form that prints alike on both sides
	checked int                             // pods whose answers each benchmark compares
}

var (
	filter = query{
		name:    "Filter",
		timed:   func(e engine, t turn) error { return e.filter(t.pending) },
		answer:  func(e engine, t turn) (any, error) { return e.feasible(t.pending) },
		checked: 3,
	}
	rank = query{
		name:    "Rank",
		timed:   func(e engine, t turn) error { _, err := e.best(t.pending); return err },
		answer:  func(e engine, t turn) (any, error) { return e.scores(t.pending) },
		checked: 3,
	}
	check = query{
		name:    "Check",
		timed:   func(e engine, t turn) error { _, err := e.fits(t.pending, t.node()); return err },
		answer:  func(e engine, t turn) (any, error) { return e.fits(t.pending, t.node()) },
		checked: 24,
	}
)

func (q query) answers(w *walk, n int) []any {
	defer w.undo()
	return series(n, func(int) any {
		answer, err := q.answer(w.e, w.next())
		must(w.tb, err)
		return answer
	})
}

func (q query) benchmark(pod incoming) func(*testing.B, *loaded) {
	return func(b *testing.B, l *loaded) {
		w := &walk{tb: b, e: l.engine, turns: pod.turns(b, l)}
		if q.answer != nil {
			defer agree(b, func() string { return fmt.Sprint(q.answers(w, q.checked)) })()
		}
		defer w.undo()
		var clock stopwatch
		for b.Loop() {
			t := w.next()
			clock.time(b, 1, func() error { return q.timed(l.engine, t) })
		}
		clock.report(b)
	}
}

// overShapes runs one benchmark for each site and shape. The keys come before the shape in its name.
func (q query) overShapes(b *testing.B, sites []site, shapes []workload.Shape, keys ...string) {
	for _, s := range sites {
		for _, shape := range shapes {
			s.run(b, strings.Join(append(keys, "shape="+string(shape)), "/"), q.benchmark(ofShape(shape)))
		}
	}
}

// BenchmarkFilter times Compile and Filter against PreFilter and Filter on every node.
func BenchmarkFilter(b *testing.B) { filter.overShapes(b, allSizes(fastPath), workload.Shapes()) }

// BenchmarkRank times Compile, Rank and Best against SchedulePod.
func BenchmarkRank(b *testing.B) { rank.overShapes(b, allSizes(fastPath, sampling), workload.Shapes()) }

// BenchmarkMostAllocated is BenchmarkRank for a scheduler that packs its pods.
func BenchmarkMostAllocated(b *testing.B) {
	sites := usual(*nodes, impl{name: ours.name, packs: true}, impl{name: theirs.name, upstream: &oracle.Config{MostAllocated: true}})
	for i := range sites {
		sites[i].name += "/strategy=most"
	}
	rank.overShapes(b, sites, workload.Shapes())
}

// BenchmarkCheck times Compile and Check against PreFilter and Filter on one node.
func BenchmarkCheck(b *testing.B) { check.overShapes(b, allSizes(), workload.Shapes()) }

func filterAndRank(b *testing.B, s site, shapes []workload.Shape) {
	for _, q := range []query{filter, rank} {
		q.overShapes(b, []site{s}, shapes, "op="+q.name)
	}
}

// BenchmarkLongList times Filter and Rank for rules that list 500 values.
func BenchmarkLongList(b *testing.B) {
	for _, s := range usual(*nodes, ours, theirs) {
		filterAndRank(b, s, workload.LongLists())
	}
}

// BenchmarkVariant times Filter and Rank on the other kinds of cluster.
func BenchmarkVariant(b *testing.B) {
	for _, mix := range workload.Variants() {
		for _, i := range []impl{ours, theirs} {
			filterAndRank(b, generated(*nodes, mix, i), workload.Shapes())
		}
	}
}

func perfSite(size int, p workload.Perf, i impl) (site, incoming) {
	return site{fmt.Sprintf("nodes=%d/case=%s", size, p.Name), i, func() source { return p }},
		func(l *loaded, i int) turn { return landing(l, i, p.Incoming(i)) }
}

// BenchmarkSchedulerPerf times Compile, Rank and Best on upstream's own benchmark cases.
func BenchmarkSchedulerPerf(b *testing.B) {
	for _, p := range workload.PerfCases(*nodes) {
		for _, i := range []impl{ours, theirs} {
			s, pod := perfSite(*nodes, p, i)
			s.run(b, "", rank.benchmark(pod))
		}
	}
}
