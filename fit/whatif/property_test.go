package whatif_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/gen"
)

func TestPromisesHold(t *testing.T) { rapid.Check(t, promisesHold) }

func FuzzPromisesHold(f *testing.F) { gen.Fuzz(f, promisesHold) }

// promisesHold checks what each function says it leaves, on any cluster.
func promisesHold(t *rapid.T) {
	objects, subject := gen.Cluster().Draw(t, "cluster"), gen.Pod().Draw(t, "pod")
	subject.Status.NominatedNodeName = "" // it would be placed there, fit or not
	var originals []runtime.Object
	for _, o := range objects {
		originals = append(originals, o.DeepCopyObject())
	}
	cluster, pods := load(objects)
	before := state(t, cluster.Simulate())
	unchanged := func(sim *fit.Simulation) { require.Equal(t, before, state(t, sim)) }

	planner := whatif.Planner{Force: true, DeleteEmptyDirData: true, DisableEviction: rapid.Bool().Draw(t, "past budgets")}
	for _, drain := range []func(context.Context, *fit.Simulation, []*corev1.Pod, ...string) (whatif.Plan, error){planner.Drain, planner.Remove} {
		sim, name := cluster.Simulate(), gen.NodeName().Draw(t, "node")
		plan, err := drain(t.Context(), sim, nil, name)
		if !slices.Contains(cluster.Nodes(), name) {
			require.ErrorIs(t, err, fit.ErrUnknownNode)
			unchanged(sim)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, causes(plan), causes(must(drain(t.Context(), cluster.Simulate(), pods, name))), "the stored pods are the given ones")
		require.Len(t, plan.Problems, plan.Pending)
		require.Equal(t, plan.Pending > 0, plan.Why != nil)
		if !plan.Fits() {
			unchanged(sim)
			continue
		}
		for _, p := range plan.Placed {
			require.NotEqual(t, name, p.Node)
			require.Contains(t, namesOn(sim, p.Node), p.Pod)
		}
		for _, left := range sim.Pods(name) {
			pod, _ := sim.Pod(left.Namespace, left.Name)
			require.Contains(t, []string{"DaemonSet", "Node"}, pod.OwnerReferences[0].Kind, "%s has stayed", left)
		}
	}

	sim := cluster.Simulate()
	growth, err := whatif.ScaleUp(sim, whatif.NodeGroup{Template: gen.Node().Draw(t, "template")}, []*corev1.Pod{subject})
	if err != nil {
		requireMalformed(t, err, subject)
	}
	if err != nil || growth.Pending > 0 {
		unchanged(sim)
	} else {
		require.Len(t, sim.Nodes(), len(cluster.Nodes())+len(growth.Nodes))
		require.Zero(t, must(sim.Check(must(fit.Compile(subject)), growth.Placed[0].Node)).Failed)
	}

	sim = cluster.Simulate()
	violations := must(whatif.Audit(sim, nil))
	require.ElementsMatch(t, must(whatif.Audit(sim, pods)), violations)
	for _, v := range violations {
		require.NotEqual(t, v.Node, v.Elsewhere)
	}
	unchanged(sim)

	// Growing in steps is growing at once.
	whole, err := whatif.Grow(cluster.Simulate(), subject, 4)
	if err != nil {
		requireMalformed(t, err, subject)
	} else {
		first := must(whatif.Grow(sim, subject, 1))
		require.Equal(t, whole.Placed, append(first.Placed, must(whatif.Grow(sim, subject, 3)).Placed...))
	}
	unchanged(cluster.Simulate())
	require.Equal(t, originals, objects)
}

// requireMalformed allows an error only for a pod that the API server would refuse.
func requireMalformed(t require.TestingT, err error, pod *corev1.Pod) {
	require.ErrorContains(t, err, `Pod "`+pod.Namespace+"/")
	_, refusal := fit.CompileAs(pod, fit.Manifest)
	require.Error(t, refusal, err)
}

// Whatever the cluster, Apply accounts for every replica, gives one answer each time,
// and has nothing left to do once a workload fits.
func TestApplyAddsUp(t *testing.T) {
	verdicts := map[whatif.Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		cluster, _ := load(gen.Cluster().Draw(t, "cluster"))
		sim, kind := cluster.Simulate(), rapid.SampledFrom([]string{"Deployment", "StatefulSet", "DaemonSet"}).Draw(t, "kind")
		for version := range 3 {
			spec := fmt.Sprint("replicas: ", rapid.IntRange(0, 6).Draw(t, "replicas"))
			if kind == "DaemonSet" {
				spec = rapid.SampledFrom(list("", "updateStrategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}")).Draw(t, "strategy")
			}
			manifest := object(workload(kind, "subject", spec, app(version, rapid.SampledFrom(list("10m", "500m", "2")).Draw(t, "cpu"))+
				rapid.SampledFrom(list("", ", "+apart, ", priority: 5000", ", tolerations: [{operator: Exists}]")).Draw(t, "rule")))
			again := must(whatif.Apply(sim.Simulate(), manifest))
			o := must(whatif.Apply(sim, manifest))[0]
			require.Equal(t, briefs(again), briefs([]whatif.Outcome{o}))
			require.Equal(t, o.Wanted, o.Updated+o.Pending)
			for _, p := range o.Placed {
				require.Contains(t, sim.Nodes(), p.Node)
			}
			if verdicts[o.Verdict()]++; o.Pending == 0 {
				require.Equal(t, o.Wanted, o.Running)
				require.Empty(t, must(whatif.Apply(sim.Simulate(), manifest))[0].Placed)
			}
		}
	})
	require.Len(t, verdicts, 4)
}

func namesOn(sim *fit.Simulation, node string) (names []string) {
	for _, name := range sim.Pods(node) {
		names = append(names, name.String())
	}
	return names
}
