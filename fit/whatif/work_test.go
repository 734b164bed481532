package whatif_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

// emptyNodes returns a cluster of n nodes in each of some zones, named a0, a1 and so on.
func emptyNodes(zones string, n int) *fit.Simulation {
	cluster, model := must(fit.NewCluster()), one[*corev1.Node](node("a", ""))
	for _, zone := range zones {
		for i := range n {
			model.Name = fmt.Sprintf("%c%d", zone, i)
			model.Labels[corev1.LabelHostname], model.Labels[corev1.LabelTopologyZone] = model.Name, string(zone)
			must(0, cluster.Set(model))
		}
	}
	return cluster.Simulate()
}

func bind(sim *fit.Simulation, node string, pods ...*corev1.Pod) {
	controller := one[*corev1.Pod](pod("name: p, "+owned, "")).OwnerReferences
	for _, p := range pods {
		p.Spec.NodeName, p.OwnerReferences = node, controller
		must(0, sim.Set(p))
	}
}

func replicas(name string, n int, meta, spec string) (pods []*corev1.Pod) {
	model := one[*corev1.Pod](pod("name: p, "+meta, spec))
	for i := range n {
		pods = append(pods, model.DeepCopy())
		pods[i].Name = fmt.Sprint(name, "-", i)
	}
	return pods
}

// Ten times the pods take at most fifteen times the queries and steps.
func TestWorkGrowsWithThePods(t *testing.T) {
	drain := func(ctx context.Context, sim *fit.Simulation, nodes ...string) whatif.Plan {
		return must(whatif.Planner{}.Drain(ctx, sim, nil, nodes...))
	}
	for name, question := range map[string]func(ctx context.Context, n int) (placed int){
		"a drain of pods that are listed zone by zone": func(ctx context.Context, n int) int {
			sim := emptyNodes("abc", 12)
			pods := zoneByZone("abc", n/3)
			for i, zone := range "abc" {
				bind(sim, string(zone)+"0", pods[i*n/3:(i+1)*n/3]...)
			}
			return len(drain(ctx, sim, "a0", "b0", "c0").Placed)
		},
		"a drain that a budget paces, beside stuck pods": func(ctx context.Context, n int) int {
			sim := emptyNodes("a", 36)
			bind(sim, "a0", append(replicas("web", n, web, ""), replicas("big", n/3, "", cpu("5"))...)...)
			must(0, sim.Set(object(budget("b", "maxUnavailable: 1"))))
			return len(drain(ctx, sim, "a0").Placed)
		},
		"a rollout beside stuck pods": func(ctx context.Context, n int) int {
			sim := emptyNodes("a", 36)
			set := func(name, spec, podSpec string) string {
				return workload("StatefulSet", name, fmt.Sprint("replicas: ", n, ", ", spec), podSpec)
			}
			return len(must(whatif.Planner{}.Apply(ctx, sim, parse(set("web", "", cpu("1m")), set("big", "podManagementPolicy: Parallel", cpu("5")))...))[0].Placed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			const n = 150 // with which few other orders are played
			small, large := &meter{Context: t.Context()}, &meter{Context: t.Context()}
			require.Equal(t, n, question(small, n))
			require.Equal(t, 10*n, question(large, 10*n))
			require.Less(t, large.queries, 15*small.queries)
		})
	}
}

// Ten times the nodes, with a pod on each, take at most fifteen times the visits.
func TestVisitsGrowWithTheNodes(t *testing.T) {
	ownTaints := func(sim *fit.Simulation, _ int) runtime.Object {
		for _, name := range sim.Nodes() {
			node := must(sim.Node(name))
			node.Spec.Taints = []corev1.Taint{{Key: "k", Value: name, Effect: corev1.TaintEffectNoSchedule}}
			must(0, sim.Set(node))
		}
		return object(workload("DaemonSet", "web", "", "tolerations: [{key: k, operator: Exists}], "+cpu("1")))
	}
	together := func(_ *fit.Simulation, n int) runtime.Object {
		return object(workload("Deployment", "web", fmt.Sprint("replicas: ", n), affinity("podAffinity", corev1.LabelTopologyZone)+", "+cpu("1")))
	}
	for name, shape := range map[string]func(*fit.Simulation, int) runtime.Object{"a taint value for each node": ownTaints, "affinity to itself": together} {
		visits := func(n int) map[string]int {
			sim, counts := emptyNodes("ab", n/2), map[string]int{}
			subject := shape(sim, n)
			count := func(question string, ask func()) {
				before := whatif.Visits(sim)
				ask()
				counts[question] = whatif.Visits(sim) - before
			}
			start := sim.Checkpoint()
			count("Place", func() { require.Len(t, must(whatif.Place(sim, subject)).Placed, n) })
			require.NoError(t, sim.Rollback(start))
			count("Apply", func() { require.Len(t, must(whatif.Apply(sim, subject))[0].Placed, n) })
			count("Audit", func() { require.Empty(t, must(whatif.Audit(sim, nil))) })
			return counts
		}
		small, large := visits(150), visits(1500)
		for question, n := range small {
			require.Positive(t, n, "%s, %s", question, name)
			assert.Less(t, large[question], 15*n, "%s, %s", question, name)
		}
	}
}
