package whatif_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/fit/whatif"
	clusters "github.com/podfit/podfit/internal/testing/workload"
)

// BenchmarkSeries sets Grow beside a Rank and a Place for each replica, on 5,000
// nodes. Each iteration takes another pod.
func BenchmarkSeries(b *testing.B) {
	source, cluster := generated(clusters.Config{Seed: 1, Nodes: 5000})
	for _, replicas := range []int{56, 1000} {
		for _, shape := range clusters.Shapes() {
			b.Run(fmt.Sprintf("replicas=%d/shape=%s", replicas, shape), func(b *testing.B) {
				var series, ranks time.Duration
				for i := 0; b.Loop(); i++ {
					pod, first, second := source.Incoming(shape, i), cluster.Simulate(), cluster.Simulate()
					start := time.Now()
					plan := must(whatif.Grow(first, pod, replicas))
					middle := time.Now()
					want := must(rankEach(second, pod, replicas, nil))
					series, ranks = series+middle.Sub(start), ranks+time.Since(middle)
					require.Equal(b, want, nodesOf(plan))
				}
				b.ReportMetric(float64(series)/float64(b.N), "ns/op")
				b.ReportMetric(float64(ranks)/float64(series), "times-faster")
			})
		}
	}
}

// BenchmarkRoom fills 5,000 nodes with a small pod.
func BenchmarkRoom(b *testing.B) {
	_, cluster := generated(clusters.Config{Seed: 1, Nodes: 5000})
	for _, document := range []string{pod("name: small", cpu("10m")), workload("Deployment", "web", "", cpu("10m"))} {
		object := parse(document)[0]
		b.Run(fmt.Sprintf("%T", object)[len("*v1."):], func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(must(whatif.Room(cluster.Simulate(), object)).Placed)), "replicas")
			}
		})
	}
}
