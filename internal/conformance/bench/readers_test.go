package bench

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/podfit/podfit/internal/testing/workload"
)

func ofEveryShape(l *loaded, i int) turn {
	shapes := workload.Shapes()
	return ofShape(shapes[i%len(shapes)])(l, i)
}

// BenchmarkReaders times one reader's Compile, Rank and Best, over all shapes,
// while other goroutines use the cluster without pause. It also reports how much
// those get done. Upstream has no peer: its snapshot serves one cycle at a time.
func BenchmarkReaders(b *testing.B) {
	companies := []struct {
		name           string
		reader, writer bool
	}{{"nobody", false, false}, {"reader", true, false}, {"writer", false, true}, {"both", true, true}}
	for _, with := range companies {
		generated(*nodes, workload.Usual, ours).run(b, "with="+with.name, func(b *testing.B, l *loaded) {
			turns := incoming(ofEveryShape).turns(b, l)
			reader := func(offset int) func(int) error {
				own := &podfit{cluster: clusterOf(l)}
				return func(i int) error { return rank.timed(own, turns[(offset+i)%len(turns)]) }
			}
			started := series(len(turns), l.workload().Started)
			if with.reader {
				defer beside(b, "reads/s", 1, reader(len(turns)/2))()
			}
			if with.writer {
				defer beside(b, "writes/s", 2, func(i int) error {
					if err := l.add(started[i%len(started)]); err != nil {
						return err
					}
					return l.remove(started[i%len(started)])
				})()
			}
			read := reader(0)
			for i := 0; b.Loop(); i++ {
				must(b, read(i))
			}
		})
	}
}

// beside repeats step, which does ops operations, on another goroutine until stop is called.
func beside(b *testing.B, unit string, ops int, step func(i int) error) (stop func()) {
	var (
		stopped atomic.Bool
		running sync.WaitGroup
		steps   int
		err     error
	)
	start := time.Now()
	running.Go(func() {
		for ; err == nil && !stopped.Load(); steps++ {
			err = step(steps)
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
		must(b, err)
		b.ReportMetric(float64(steps*ops)/time.Since(start).Seconds(), unit)
	}
}
