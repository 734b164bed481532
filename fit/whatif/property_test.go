package whatif_test

import (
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

	for _, drain := range []func(*fit.Simulation, []*corev1.Pod, ...string) (whatif.Plan, error){whatif.Drain, whatif.Remove} {
		sim, name := cluster.Simulate(), gen.NodeName().Draw(t, "node")
		plan, err := drain(sim, pods, name)
		if err != nil || !plan.Fits() {
			unchanged(sim)
			continue
		}
		for _, p := range plan.Placed {
			require.NotEqual(t, name, p.Node)
			require.Contains(t, namesOn(sim, p.Node), p.Pod)
		}
	}

	sim := cluster.Simulate()
	growth, err := whatif.ScaleUp(sim, whatif.NodeGroup{Template: gen.Node().Draw(t, "template")}, []*corev1.Pod{subject})
	if err != nil || growth.Pending > 0 {
		unchanged(sim)
	} else {
		require.Len(t, sim.Nodes(), len(cluster.Nodes())+len(growth.Nodes))
		require.Zero(t, must(sim.Check(must(fit.Compile(subject)), growth.Placed[0].Node)).Failed)
	}

	sim = cluster.Simulate()
	for _, v := range must(whatif.Audit(sim, pods)) {
		require.NotEqual(t, v.Node, v.Elsewhere)
	}
	unchanged(sim)

	// Growing in steps is growing at once.
	whole, err := whatif.Grow(cluster.Simulate(), subject, 4)
	if err == nil {
		first := must(whatif.Grow(sim, subject, 1))
		require.Equal(t, whole.Placed, append(first.Placed, must(whatif.Grow(sim, subject, 3)).Placed...))
	}
	unchanged(cluster.Simulate())
	require.Equal(t, originals, objects)
}

func namesOn(sim *fit.Simulation, node string) (names []string) {
	for _, name := range sim.Pods(node) {
		names = append(names, name.String())
	}
	return names
}
