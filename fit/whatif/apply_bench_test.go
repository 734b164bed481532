package whatif_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/fit/whatif"
	clusters "github.com/podfit/podfit/internal/testing/workload"
)

// BenchmarkRollout sets Apply of a new image to 1,000 replicas beside Place of the
// same Deployment, which also takes the old pods away.
func BenchmarkRollout(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		_, cluster := generated(clusters.Config{Seed: 1, Nodes: nodes})
		for _, rule := range [][2]string{{"plain", ""}, {"spread", spread("nodeTaintsPolicy: Honor")}, {"apart", apart}} {
			for _, strategy := range [][2]string{{"default", ""}, {"one-by-one", rolling("1", "0")}} {
				if rule[0] == "apart" && nodes < 2000 {
					continue
				}
				b.Run(fmt.Sprintf("nodes=%d/rule=%s/strategy=%s", nodes, rule[0], strategy[0]), func(b *testing.B) {
					version := func(n int) string {
						return workload("Deployment", "subject", "replicas: 1000, "+strategy[1], app(n, "100m")+", "+rule[1])
					}
					live, next := cluster.Simulate(), object(version(2))
					must(whatif.Apply(live, object(version(1))))
					var applying, placing time.Duration
					for b.Loop() {
						first, second := live.Simulate(), live.Simulate()
						start := time.Now()
						outcomes := must(whatif.Apply(first, next))
						middle := time.Now()
						plan := must(whatif.Place(second, next))
						applying, placing = applying+middle.Sub(start), placing+time.Since(middle)
						require.Equal(b, []string{"fits 1000/1000/1000"}, briefs(outcomes))
						require.Len(b, plan.Placed, 1000)
					}
					b.ReportMetric(float64(applying)/float64(b.N), "ns/op")
					b.ReportMetric(float64(applying)/float64(placing), "times-Place")
				})
			}
		}
	}
}
