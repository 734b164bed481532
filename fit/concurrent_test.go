package fit_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/workload"
)

// Run with -race. Nothing has been asked of the cluster when the goroutines start.
func TestReadersAWriterAndSimulationsAtOnce(t *testing.T) {
	const rounds = 20
	config := workload.Config{Mix: workload.Heavy}
	cluster, plan := loadWorkload(t, config)
	serial, _ := loadWorkload(t, config)
	var pods []*fit.Pod
	for _, shape := range append(workload.Shapes(), workload.Cornered) {
		pods = append(pods, compile(t, plan.Incoming(shape, 0)))
	}
	write := func(v view, i int) {
		for _, object := range []runtime.Object{plan.Node(plan.Size() + i), plan.Started(i), namespace("ns"+strconv.Itoa(i), "team", "a")} {
			assert.NoError(t, v.Set(object))
		}
		assert.NoError(t, v.Delete(plan.Running(i)))
		assert.NoError(t, v.Delete(plan.Node(i)))
	}
	rank := func(v view, p *fit.Pod) map[string]int64 {
		var r fit.Result
		assert.NoError(t, v.Rank(p, &r))
		return totals(&r)
	}
	lasting, early := plan.Node(plan.Size()-1).Name, cluster.Simulate()
	original := observe(t, serial, pods...)

	var group sync.WaitGroup
	group.Go(func() {
		for i := range rounds {
			write(cluster, i)
		}
	})
	for _, p := range pods {
		group.Go(func() {
			var r fit.Result
			for range rounds {
				assert.NoError(t, cluster.Filter(p, &r))
				r.Keep(func(name string) bool { return assert.NotEmpty(t, name) })
				assert.NoError(t, cluster.Score(p, &r))
				assert.Len(t, totals(&r), r.Len())
				_, err := cluster.Check(p, lasting)
				assert.NoError(t, err)
			}
			if e, err := cluster.Explain(p); assert.NoError(t, err) {
				for range 2 {
					group.Go(func() {
						_, ok := e.Node(lasting)
						assert.True(t, ok)
						assert.NotEmpty(t, e.String())
					})
				}
			}
		})
		group.Go(func() {
			s := cluster.Simulate()
			frozen, start := rank(s, p), s.Checkpoint()
			for i := range rounds / 4 {
				write(s, rounds+i)
				assert.NoError(t, s.Place(p, lasting))
				assert.NoError(t, s.Rollback(start))
				assert.Equal(t, frozen, rank(s, p))
			}
		})
	}
	group.Wait()

	require.Equal(t, original, observe(t, early, pods...))
	for i := range rounds {
		write(serial, i)
	}
	require.Equal(t, observe(t, serial, pods...), observe(t, cluster, pods...), "an event was lost, or a Simulation leaked")
}
