package peers

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/conformance/oracle"
)

// A judge is the real scheduler, which checks placements and then binds them.
type judge struct {
	*oracle.Scheduler
	b     *testing.B
	bound int
}

func newJudge(b *testing.B, w world) *judge {
	s, err := oracle.New(oracle.Config{HostnameFastPath: true})
	require.NoError(b, err)
	b.Cleanup(s.Close)
	require.NoError(b, s.Load(w...))
	return &judge{Scheduler: s, b: b}
}

// place returns the pod as it is bound.
func (j *judge) place(pod *corev1.Pod, node string) *corev1.Pod {
	j.bound++
	pod = pod.DeepCopy()
	pod.Spec.NodeName, pod.Status, pod.UID = "", corev1.PodStatus{}, types.UID(strconv.Itoa(j.bound))
	state := framework.NewCycleState()
	narrowed, status, _ := j.Framework.RunPreFilterPlugins(j.Context(), state, pod)
	require.NoError(j.b, status.AsError())
	require.True(j.b, narrowed.AllNodes() || narrowed.NodeNames.Has(node))
	info, err := j.Snapshot.Get(node)
	require.NoError(j.b, err)
	require.NoError(j.b, j.Framework.RunFilterPlugins(j.Context(), state, pod, info).AsError(), "%s on %s", nameOf(pod), node)
	pod.Spec.NodeName = node
	require.NoError(j.b, j.Add(pod))
	return pod
}

// replayGrowth adds all the new nodes, and then every pod in the plan's order.
func replayGrowth(b *testing.B, w world, groups []whatif.NodeGroup, demands []whatif.Demand, growth whatif.Growth) {
	require.True(b, growth.Fits())
	j := newJudge(b, w)
	for i, names := range growth.Groups {
		for _, name := range names {
			node := groups[i].Template.DeepCopy()
			node.Name, node.Labels[host] = name, name
			require.NoError(b, j.Add(node))
		}
	}
	pods, wanted := map[string]*corev1.Pod{}, map[string]int{}
	for _, d := range demands {
		name := nameOf(d.Pod)
		if d.Count > 1 {
			name += "-*"
		}
		pods[name], wanted[name] = d.Pod, max(d.Count, 1)
	}
	placed := map[string]int{}
	for _, p := range growth.Placed {
		j.place(pods[p.Pod], p.Node)
		placed[p.Pod]++
	}
	require.Equal(b, wanted, placed)
}

// estimate times podfit's side of a scale-up, and has the scheduler judge the plan.
// It reports the bound, and the time of Provision, which also makes the change.
func estimate(b *testing.B, w world, groups []whatif.NodeGroup, demands []whatif.Demand) outcome {
	cluster := w.load(b)
	var growth, made whatif.Growth
	var err error
	spent := cpuTime(b, func() { growth, err = whatif.Estimate(cluster.Simulate(), groups, demands) })
	require.NoError(b, err)
	making := cpuTime(b, func() { made, err = whatif.Provision(cluster.Simulate(), groups, demands) })
	require.NoError(b, err)
	require.Equal(b, growth, made)
	b.ReportMetric(growth.Bound, "bound")
	b.ReportMetric(making.Seconds()*1000, "provision-ms")
	if *replay {
		replayGrowth(b, w, groups, demands, growth)
	}
	skipPeer(b, outcome{growth.Cost, spent})
	return outcome{growth.Cost, spent}
}
