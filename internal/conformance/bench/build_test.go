package bench

import (
	"runtime"
	"slices"
	"testing"

	"github.com/podfit/podfit/internal/testing/workload"
)

// BenchmarkLoad times Set on every object against filling the scheduler's cache,
// listers and snapshot.
func BenchmarkLoad(b *testing.B) {
	for _, s := range usual(*nodes, ours, theirs) {
		var load func(*testing.B)
		b.Run(s.label(""), func(b *testing.B) {
			if load == nil {
				load = s.loader(b)
			}
			load(b)
		})
	}
}

// loader decodes the objects once, for all runs of the benchmark, and loads them
// once so that the heap has grown.
func (s site) loader(b *testing.B) func(*testing.B) {
	evict()
	w := s.source().(*workload.Cluster)
	objects := slices.Collect(w.Objects())
	first := s.impl.start(b)
	must(b, first.load(slices.Values(objects)))
	first.close()
	return func(b *testing.B) {
		var (
			clock stopwatch
			e     engine
		)
		for b.Loop() {
			if e != nil {
				e.close()
			}
			e = s.impl.start(b)
			runtime.GC()
			clock.time(b, 1, func() error { return e.load(slices.Values(objects)) })
		}
		defer e.close()
		clock.report(b)
		agree(b, func() string { return probe(b, e, w) })()
	}
}

// BenchmarkMemory reports the heap that a loaded cluster holds once the caller
// has dropped the API objects. Upstream keeps them.
func BenchmarkMemory(b *testing.B) {
	for _, s := range append(allSizes(), generated(*nodes, workload.InUse, ours), generated(*nodes, workload.InUse, theirs)) {
		s.run(b, "", func(b *testing.B, l *loaded) {
			for b.Loop() {
				runtime.Gosched() // loading took the measurement; with no loop, this would be run again and again
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(l.bytes)/1e6, "MB")
		})
	}
}
