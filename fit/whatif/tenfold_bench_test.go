package whatif_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	clusters "github.com/podfit/podfit/internal/testing/workload"
)

// tenfold reports how much more a question costs at ten times its size.
func tenfold(b *testing.B, name string, prepare func(scale int) func()) {
	b.Run(name, func(b *testing.B) {
		var spent [2]time.Duration
		questions := [...]func(){prepare(1), prepare(10)}
		for b.Loop() {
			for i, ask := range questions {
				runtime.GC()
				start := time.Now()
				ask()
				spent[i] += time.Since(start)
			}
		}
		b.ReportMetric(float64(spent[1])/float64(b.N), "ns/op")
		b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-the-cost")
	})
}

// BenchmarkTenfoldNodes goes from 300 nodes to 3,000.
func BenchmarkTenfoldNodes(b *testing.B) {
	for _, mix := range []clusters.Mix{clusters.Usual, clusters.NearlyFull} {
		sources, loaded := map[int]*clusters.Cluster{}, map[int]*fit.Cluster{}
		run := func(name string, ask func(*fit.Simulation, *corev1.Pod)) {
			tenfold(b, fmt.Sprintf("mix=%s/%s", mix, name), func(scale int) func() {
				if loaded[scale] == nil {
					sources[scale], loaded[scale] = generated(clusters.Config{Seed: 1, Nodes: 300 * scale, Mix: mix})
				}
				pod := sources[scale].Incoming(clusters.Spread, 0)
				return func() { ask(loaded[scale].Simulate(), pod) }
			})
		}
		run("Room", func(sim *fit.Simulation, pod *corev1.Pod) { must(whatif.Room(sim, pod)) })
		run("Grow", func(sim *fit.Simulation, pod *corev1.Pod) { must(whatif.Grow(sim, pod, 500)) })
		run("Provision", func(sim *fit.Simulation, pod *corev1.Pod) {
			must(whatif.Provision(sim, []whatif.NodeGroup{groupOf("a", 16, 0)}, []whatif.Demand{{Pod: pod, Count: 500}}))
		})
		run("ScaleDown", func(sim *fit.Simulation, _ *corev1.Pod) { must(whatif.ScaleDown(sim, nil)) })
		run("Removable", func(sim *fit.Simulation, _ *corev1.Pod) { must(whatif.Removable(sim)) })
		run("Outages", func(sim *fit.Simulation, _ *corev1.Pod) { must(whatif.Outages(sim, "")) })
		run("zone", func(sim *fit.Simulation, _ *corev1.Pod) {
			const key = corev1.LabelTopologyZone
			must(whatif.Outages(sim, key, must(sim.Node(sim.Nodes()[0])).Labels[key]))
		})
	}
}

// BenchmarkTenfoldPods goes from 1,000 pods to 10,000.
func BenchmarkTenfoldPods(b *testing.B) {
	_, cluster := generated(clusters.Config{Seed: 1, Nodes: 1000})
	groups := []whatif.NodeGroup{groupOf("a", 16, 0), groupOf("b", 16, 0), groupOf("c", 16, 0)}
	for name, spec := range map[string]string{"plain": "", "spread": spread(""), "near": affinity("podAffinity", corev1.LabelTopologyZone), "apart": apart} {
		d := copies(0, "name: p, "+web, cpu("100m")+", "+spec)
		tenfold(b, "Grow/"+name, func(scale int) func() {
			return func() { must(whatif.Grow(cluster.Simulate(), d.Pod, 1000*scale)) }
		})
		tenfold(b, "Provision/"+name, func(scale int) func() {
			return func() {
				must(whatif.Provision(new(fit.Simulation), groups, []whatif.Demand{{Pod: d.Pod, Count: 1000 * scale}}))
			}
		})
	}
	tenfold(b, "ScaleUp/all-sizes", func(scale int) func() {
		var pods []*corev1.Pod
		for i := range 1000 * scale {
			pods = append(pods, one[*corev1.Pod](pod(fmt.Sprint("name: p", i), fmt.Sprintf("containers: [{name: c, resources: {requests: {cpu: %dm, memory: %dMi}}}]", 100+i*7919%3001, 100+i*104729%1499))))
		}
		return func() { must(whatif.ScaleUp(new(fit.Simulation), groups[0], pods)) }
	})
}
