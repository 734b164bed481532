package peers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/kubernetes/pkg/features"
	"sigs.k8s.io/cluster-autoscaler/pkg/core/scaleup/equivalence"
	"sigs.k8s.io/cluster-autoscaler/pkg/estimator"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot/predicate"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot/store"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/scheduling"

	"github.com/podfit/podfit/fit/whatif"
)

// snapshot loads the autoscaler at its quickest: with its delta store, the
// scheduler's fast path for hostnames, and no devices or volumes to look at.
func (w world) snapshot(b *testing.B) clustersnapshot.ClusterSnapshot {
	require.NoError(b, feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.InterPodAffinityHostnameFastPath): true}))
	handle, err := framework.NewHandle(b.Context(), informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0), nil, false, false)
	require.NoError(b, err)
	s := predicate.NewPredicateSnapshot(store.NewDeltaSnapshotStore(), handle, false, 1, false, 0)
	require.NoError(b, s.SetClusterState(b.Context(), all[*corev1.Node](w), all[*corev1.Pod](w), nil, nil))
	return s
}

func binpack(b *testing.B, s clustersnapshot.ClusterSnapshot, groups []estimator.PodEquivalenceGroup, template *corev1.Node, fastPath bool) (nodes, pods int) {
	limiter := estimator.NewThresholdBasedEstimationLimiter(nil)
	e := estimator.NewBinpackingNodeEstimator(s, limiter, estimator.NewDecreasingPodOrderer(), nil, nil, fastPath)
	nodes, placed := e.Estimate(b.Context(), groups, framework.NewNodeInfo(template, nil), nil)
	return nodes, len(placed)
}

// Both sides get the pods one by one, try the old nodes first, and group the rest.
func BenchmarkAutoscalerScaleUp(b *testing.B) {
	for _, kind := range []string{"plain", "rules"} {
		eachSeed(b, kind, func(b *testing.B, seed uint64) {
			w, pods, template := fullCluster(1000), workloads(random(seed), kind == "rules"), generalNode("template", 0)
			ours := estimate(b, w, []whatif.NodeGroup{{Template: template}}, whatif.Demands(pods...))

			s := w.snapshot(b)
			var nodes, placed int
			spent := cpuTime(b, func() {
				anywhere := clustersnapshot.SchedulingOptions{IsNodeAcceptable: scheduling.ScheduleAnywhere}
				tried, err := scheduling.NewHintingSimulator().TrySchedulePods(b.Context(), s, pods, false, anywhere)
				require.NoError(b, err)
				require.Empty(b, tried.Statuses, "the cluster is full")
				var groups []estimator.PodEquivalenceGroup
				for _, g := range equivalence.BuildPodGroups(pods) {
					groups = append(groups, estimator.PodEquivalenceGroup{Pods: g.Pods})
				}
				nodes, placed = binpack(b, s, groups, template, false)
			})
			report(b, "nodes", ours, outcome{float64(nodes), spent})
			b.ReportMetric(float64(len(pods)-placed), "peer-unplaced")
		})
	}
}

// The figures are those of the autoscaler's BenchmarkBinpackingEstimate, where
// the pods' memory is in bytes and so never binds.
func BenchmarkAutoscalerFastPath(b *testing.B) {
	w, template := world{newNode("old", 1, 40, 100, 10)}, newNode("template", 0, 1000, 5000, 100)
	labels := map[string]string{"app": "estimatee"}
	demands := []whatif.Demand{{Pod: newPod("small", labels, 50, 1), Count: 50_000}, {Pod: newPod("large", labels, 95, 2), Count: 1000}}
	ours := estimate(b, w, []whatif.NodeGroup{{Template: template}}, demands)

	var groups []estimator.PodEquivalenceGroup
	for _, d := range demands {
		groups = append(groups, estimator.PodEquivalenceGroup{Pods: slices.Repeat([]*corev1.Pod{d.Pod}, d.Count)})
	}
	s := w.snapshot(b)
	var nodes, placed int
	spent := cpuTime(b, func() { nodes, placed = binpack(b, s, slices.Clone(groups), template, true) })
	require.Equal(b, 51_000, placed)
	report(b, "nodes", ours, outcome{float64(nodes), spent})
}
