package peers

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/options"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/workload"
)

// generated returns 1,000 nodes whose pods ask for about half of them, unless the
// mix says otherwise.
func generated(seed uint64, mix workload.Mix) world {
	return slices.Collect(workload.New(workload.Config{Seed: seed, Nodes: 1000, Mix: mix}).Objects())
}

// simulateRemovals has the autoscaler try some nodes, and returns those that can go.
// With persist each that can is gone for the next.
func simulateRemovals(b *testing.B, w world, order []string, persist bool) (removable []string, spent time.Duration) {
	s, destinations := w.snapshot(b), map[string]bool{}
	for _, node := range all[*corev1.Node](w) {
		destinations[node.Name] = true
	}
	spent = cpuTime(b, func() {
		s.Fork()
		defer s.Revert()
		removals := simulator.NewRemovalSimulator(nil, s, options.NodeDeleteOptions{}, nil, persist)
		removable = nil
		for _, name := range order {
			if found, _ := removals.SimulateNodeRemoval(b.Context(), name, destinations, time.Now(), nil); found != nil {
				removable = append(removable, name)
			}
		}
	})
	return removable, spent
}

func BenchmarkAutoscalerRemoval(b *testing.B) {
	for _, mix := range []workload.Mix{workload.Usual, workload.NearlyFull} {
		eachSeed(b, map[workload.Mix]string{workload.Usual: "room", workload.NearlyFull: "none"}[mix], func(b *testing.B, seed uint64) {
			w := generated(seed, mix)
			cluster := w.load(b)
			var losses []whatif.Loss
			var err error
			spent := cpuTime(b, func() { losses, err = whatif.Removable(cluster.Simulate()) })
			require.NoError(b, err)
			var asked []whatif.Loss
			var names []string
			ours := 0
			for i := 0; i < len(losses); i += *stride {
				if asked, names = append(asked, losses[i]), append(names, losses[i].Domain); losses[i].Fits() {
					ours++
				}
			}
			skipPeer(b, outcome{float64(ours), spent})
			theirs, theirTime := simulateRemovals(b, w, names, false)
			theirTime = theirTime * time.Duration(len(losses)) / time.Duration(len(asked))
			for _, loss := range asked {
				if loss.Fits() != slices.Contains(theirs, loss.Domain) {
					plan, err := whatif.Remove(cluster.Simulate(), nil, loss.Domain)
					require.NoError(b, err)
					require.Equal(b, plan.Fits(), loss.Fits())
					late := slices.ContainsFunc(plan.Placed, func(p whatif.Placement) bool { return p.AfterRemoval })
					b.Logf("%s: only podfit removes it: %t; pending: %d; a pod waits for the deletion: %t; %s", loss.Domain, loss.Fits(), plan.Pending, late, plan.Uncertain)
				}
			}
			report(b, "nodes", outcome{float64(ours), spent}, outcome{float64(len(theirs)), theirTime})
		})
	}
}

// The autoscaler gets the nodes in podfit's order, the emptiest first, which suits
// it far better than their names do.
func BenchmarkAutoscalerScaleDown(b *testing.B) {
	eachSeed(b, "half-empty", func(b *testing.B, seed uint64) {
		w := generated(seed, workload.Usual)
		cluster := w.load(b)
		var reduction whatif.Reduction
		var err error
		spent := cpuTime(b, func() { reduction, err = whatif.ScaleDown(cluster.Simulate(), nil) })
		require.NoError(b, err)
		require.True(b, reduction.Fits())
		if *replay {
			replayReduction(b, w, reduction)
		}
		skipPeer(b, outcome{float64(len(reduction.Nodes)), spent})

		order, weights := cluster.Nodes(), map[string]float64{}
		for _, name := range order {
			u, err := cluster.Usage(name)
			require.NoError(b, err)
			weights[name] = u.Allocatable.Cpu().AsApproximateFloat64() + u.Requested.Cpu().AsApproximateFloat64()
		}
		slices.SortStableFunc(order, func(a, b string) int { return cmp.Compare(weights[a], weights[b]) })
		theirs, theirTime := simulateRemovals(b, w, order, true)
		report(b, "nodes", outcome{float64(len(reduction.Nodes)), spent}, outcome{float64(len(theirs)), theirTime})
	})
}

// replayReduction cordons each node, evicts its pods, has the scheduler's filters
// judge their moves, and deletes it.
func replayReduction(b *testing.B, w world, reduction whatif.Reduction) {
	j, moves := newJudge(b, w), reduction.Placed
	nodes, pods := map[string]*corev1.Node{}, map[string]map[string]*corev1.Pod{}
	for _, node := range all[*corev1.Node](w) {
		nodes[node.Name], pods[node.Name] = node, map[string]*corev1.Pod{}
	}
	for _, pod := range all[*corev1.Pod](w) {
		pods[pod.Spec.NodeName][nameOf(pod)] = pod
	}
	for _, name := range reduction.Nodes {
		evicted := pods[name]
		for key, pod := range evicted {
			require.NoError(b, j.Remove(pod))
			if pod.OwnerReferences[0].Kind == "DaemonSet" {
				delete(evicted, key)
			}
		}
		replace := func(afterRemoval bool) {
			for ; len(moves) > 0 && moves[0].From == name && moves[0].AfterRemoval == afterRemoval; moves = moves[1:] {
				m := moves[0]
				require.NotEqual(b, name, m.Node)
				pods[m.Node][m.Pod] = j.place(evicted[m.Pod], m.Node)
				delete(evicted, m.Pod)
			}
		}
		replace(false)
		require.NoError(b, j.Cache.RemoveNode(logr.Discard(), nodes[name]))
		require.NoError(b, j.Add())
		replace(true)
		require.Empty(b, evicted, "every pod has moved")
	}
	require.Empty(b, moves)
}

// The peer of every single-node outage at 5,000 nodes is loading them.
func BenchmarkOutages(b *testing.B) {
	eachSeed(b, "each-node", func(b *testing.B, seed uint64) {
		w := world(slices.Collect(workload.New(workload.Config{Seed: seed, Nodes: 5000}).Objects()))
		var cluster *fit.Cluster
		loading := cpuTime(b, func() { cluster = w.load(b) })
		var losses []whatif.Loss
		var err error
		spent := cpuTime(b, func() { losses, err = whatif.Outages(cluster.Simulate(), "") })
		require.NoError(b, err)
		for i := 0; i < len(losses); i += 50 {
			alone, err := whatif.Outages(cluster.Simulate(), "", losses[i].Domain)
			require.NoError(b, err)
			require.Equal(b, losses[i:i+1], alone)
		}
		report(b, "nodes", outcome{float64(len(losses)), spent}, outcome{float64(len(cluster.Nodes())), loading})
	})
}
