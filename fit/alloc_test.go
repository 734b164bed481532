package fit_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/workload"
)

func memStats() (m runtime.MemStats) {
	runtime.ReadMemStats(&m)
	return m
}

// allocations counts them over some rounds, each after its own between. Unlike
// testing.AllocsPerRun it does not round down. The first pass grows the memory,
// and the least of the others is free of the runtime's own allocations.
func allocations(rounds int, between func(round int), run func()) uint64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	least := uint64(math.MaxUint64)
	for pass := 0; pass < 4 && least > 0; pass++ {
		var n uint64
		for round := range rounds {
			between(round)
			before := memStats().Mallocs
			run()
			n += memStats().Mallocs - before
		}
		if pass > 0 {
			least = min(least, n)
		}
	}
	return least
}

var sink []byte

func TestAllocationsAreCounted(t *testing.T) {
	calls := 0
	require.Equal(t, uint64(1), allocations(10, func(int) {}, func() {
		if calls++; calls%10 == 0 {
			sink = make([]byte, 100)
		}
	}))
}

// queries returns every operation that promises not to allocate. Each reports whether it answered.
func queries(v view, p *fit.Pod, node string) map[string]func() bool {
	var filtered, scored fit.Result
	_ = v.Rank(p, &scored) // an error leaves it empty, which each of its users reports
	return map[string]func() bool{
		"Filter": func() bool { return v.Filter(p, &filtered) == nil && filtered.Len() > 0 },
		"Score":  func() bool { return v.Score(p, &scored) == nil && scored.Len() > 0 },
		"Rank":   func() bool { return v.Rank(p, &scored) == nil && scored.Len() > 0 },
		"Check": func() bool {
			_, err := v.Check(p, node)
			return err == nil
		},
		"Best": func() bool {
			_, ok := scored.Best()
			return ok
		},
		"All": func() bool {
			var sum int64
			for name, total := range scored.All() {
				sum += total + int64(len(name))
			}
			return sum > 0
		},
		"Keep and Add": func() bool {
			calls := 0
			scored.Keep(func(string) bool { calls++; return true })
			scored.Add(func(string) int64 { calls++; return 1 })
			return calls > 0
		},
	}
}

func requireNoAllocations(t *testing.T, v view, pod *corev1.Pod, rounds int, between func(int)) {
	for name, query := range queries(v, compile(t, pod), v.Nodes()[0]) {
		answered := true
		require.Zero(t, allocations(rounds, between, func() { answered = query() && answered }), name)
		require.True(t, answered, name)
	}
}

func TestQueriesDoNotAllocateInAClusterInUse(t *testing.T) {
	cluster, plan := loadWorkload(t, workload.Config{Nodes: 130, Mix: workload.InUse})
	pods := map[string]*corev1.Pod{
		"every claim": with(plan.Incoming(workload.BoundClaim, 0), claims("gp3"), claims("local"), claims("local")),
		"inline disk": with(plan.Incoming(workload.Plain, 0), mounts(corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}})),
	}
	for i := 0; pods["running"] == nil; i++ {
		if running := plan.Running(i); len(running.Spec.Volumes) > 1 {
			pods["running"] = running
		}
	}
	for _, shape := range append(workload.Claims(), workload.NodeAffinity, workload.Preferred) {
		pods[string(shape)] = plan.Incoming(shape, 1)
	}
	// A nominated pod with a disk makes a query count its node's disks anew.
	rival := plan.Incoming(workload.ZonalClaim, 2)
	rival.Spec.Priority, rival.Status.NominatedNodeName = new(int32(1e6)), feasible(t, cluster, pods[string(workload.ZonalClaim)])[0]
	set(t, cluster, rival)
	for name, pod := range pods {
		t.Run(name, func(t *testing.T) {
			requireNoAllocations(t, cluster, pod, 4, func(round int) { set(t, cluster, plan.Started(round)) })
		})
	}
}

func TestQueriesDoNotAllocate(t *testing.T) {
	cluster, plan := loadWorkload(t, workload.Config{Nodes: 130})
	zoned := volume("data", nodeTerm(is(hostKey, "Exists")))
	zoned.Labels = pairs(zoneKey, plan.Node(0).Labels[zoneKey])
	set(t, cluster, claim("data", corev1.ReadWriteOncePod), zoned, pod("holder", on(plan.Landing(0)), hostPort("", 8080)))

	pods := map[string]*corev1.Pod{
		"volumes": with(plan.Incoming(workload.Plain, 0), claims("data"), in("default")),
		"ports":   with(plan.Incoming(workload.Plain, 0), hostPort("", 8080), hostPort("10.0.0.1", 8081)),
		"pinned":  pod("p", unstored, on(feasible(t, cluster, pod("p", requests("cpu", "10m")))[0]), requests("cpu", "10m", "vendor.io/none", "1")),
		"running": plan.Running(0),
	}
	for _, shape := range append(workload.Shapes(), workload.LongLists()...) {
		pods[string(shape)] = plan.Incoming(shape, 0)
	}
	simulation := cluster.Simulate()
	simulation.Checkpoint()
	require.NoError(t, simulation.Place(compile(t, plan.Replica(0)), plan.Landing(1)))

	for name, pod := range pods {
		t.Run(name, func(t *testing.T) {
			requireNoAllocations(t, cluster, pod, 3, func(int) {})
		})
		t.Run(name+" on a Simulation", func(t *testing.T) {
			requireNoAllocations(t, simulation, pod, 3, func(int) {})
		})
		t.Run(name+" while pods are bound", func(t *testing.T) {
			const rounds = 8
			requireNoAllocations(t, cluster, pod, rounds, func(round int) {
				for i := 0; i < rounds && round == 0; i++ {
					remove(t, cluster, plan.Incoming(workload.Everything, i+1))
				}
				set(t, cluster, with(plan.Incoming(workload.Everything, round+1), on(plan.Landing(round))))
			})
		})
	}
	t.Run("across garbage collections", func(t *testing.T) {
		requireNoAllocations(t, cluster, pods[string(workload.Everything)], 1, func(int) {
			runtime.GC()
			runtime.GC() // a sync.Pool would survive one
		})
	})
}

func TestDefaultSpreadingDoesNotAllocate(t *testing.T) {
	cluster, plan := loadWorkload(t, workload.Config{Mix: workload.DefaultSpreading})
	requireNoAllocations(t, cluster, plan.Incoming(workload.Plain, 0), 3, func(int) {})

	hard := fit.WithDefaultConstraints(corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule})
	cluster = loadWith(t, []fit.Option{hard, fit.WithIgnoredResourceGroups("example.com")},
		append(fleet("n", 9), service("web", "app", "web"), pod("old", on("n0"), labelled("app", "web")))...)
	web := pod("p", labelled("app", "web"), requests(gpu, "1"))
	require.Len(t, feasible(t, cluster, web), 6)
	requireNoAllocations(t, cluster, web, 3, func(int) {})
}

func TestPodsThatFitNowhereDoNotAllocate(t *testing.T) {
	cluster, plan := loadWorkload(t, workload.Config{})
	pods := []*corev1.Pod{pod("no-claim", claims("missing"))}
	for _, shape := range workload.Unschedulable() {
		pods = append(pods, plan.Incoming(shape, 0))
	}
	var r fit.Result
	for _, pod := range pods {
		p, name, refused := compile(t, pod), plan.Landing(0), true
		require.Zero(t, allocations(3, func(int) {}, func() {
			verdict, err := cluster.Check(p, name)
			refused = refused && err == nil && verdict.Failed != 0 && cluster.Rank(p, &r) == nil && r.Len() == 0
		}), pod.Name)
		require.True(t, refused, pod.Name)
	}
}
