package fit_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

func clusterWith(options ...fit.Option) *fit.Cluster {
	cluster, err := fit.NewCluster(options...)
	must(err)
	for _, object := range objects() {
		must(cluster.Set(object))
	}
	return cluster
}

// A scheduler that packs its pods takes the small node, where the default one takes node-c.
func ExampleWithConfig() {
	cluster := clusterWith(fit.WithRelease("1.35"), fit.WithConfig([]byte(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    score: {disabled: [{name: NodeResourcesBalancedAllocation}]}
  pluginConfig:
  - name: NodeResourcesFit
    args: {scoringStrategy: {type: MostAllocated}}
`)))
	pod, err := cluster.Compile(webPod("web-2"))
	must(err)
	var result fit.Result
	must(cluster.Rank(pod, &result))
	fmt.Println(result.Best())
	// Output: node-b true
}

func ExampleWithFilter() {
	cluster := clusterWith(fit.WithFilter("Repairs", func(_ *corev1.Pod, node *corev1.Node) string {
		if node.Name != "node-a" {
			return "node(s) were being repaired"
		}
		return ""
	}))
	pod, err := cluster.Compile(webPod("web-2"))
	must(err)
	explanation, err := cluster.Explain(pod)
	must(err)
	fmt.Println(explanation.Message())
	// Output: 0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were being repaired.
}

// This plugin allows a team two pods on each node. Its state follows a Simulation.
func ExamplePlugin() {
	type seat struct{ team, node string }
	var seats fit.Table[string, seat] // by pod
	cluster := clusterWith(fit.WithPlugins(fit.Plugin{
		Name: "Teams", Kinds: []runtime.Object{&corev1.Pod{}},
		Set: func(s fit.State, object runtime.Object) error {
			pod := object.(*corev1.Pod)
			seats.Put(s, pod.Namespace+"/"+pod.Name, seat{pod.Labels["team"], pod.Spec.NodeName})
			return nil
		},
		Delete: func(s fit.State, object runtime.Object) {
			pod := object.(*corev1.Pod)
			seats.Delete(s, pod.Namespace+"/"+pod.Name)
		},
		Start: func(q fit.Question) (fit.Cycle, error) {
			taken := map[seat]int{}
			for name, s := range seats.All(q.State) {
				if name != q.Pod.Namespace+"/"+q.Pod.Name { // a pod does not count against itself
					taken[s]++
				}
			}
			return fit.Cycle{Filter: func(node *corev1.Node) (string, error) {
				if taken[seat{q.Pod.Labels["team"], node.Name}] >= 2 {
					return "node(s) had the team's share", nil
				}
				return "", nil
			}}, nil
		},
	}))

	simulation := cluster.Simulate()
	manifest := webPod("")
	manifest.GenerateName, manifest.Labels, manifest.Spec.Affinity = "job-", map[string]string{"team": "red"}, nil
	pod, err := simulation.Compile(manifest)
	must(err)
	feasible := func() int {
		var result fit.Result
		must(simulation.Filter(pod, &result))
		return result.Len()
	}
	start := simulation.Checkpoint()
	must(simulation.Place(pod, "node-c"))
	must(simulation.Place(pod, "node-c"))
	fmt.Println(feasible(), "node is left")
	must(simulation.Rollback(start))
	fmt.Println(feasible(), "after the rollback")
	// Output:
	// 1 node is left
	// 2 after the rollback
}
