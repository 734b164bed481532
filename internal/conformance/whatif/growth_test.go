package whatif

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/gen"
)

func (w world) withCopy(model *corev1.Node, name string) world {
	node := model.DeepCopy()
	node.Name = name
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, name)
	return w.with(node)
}

func (w world) feasible(t require.TestingT, pod *corev1.Pod) []string {
	require.NoError(t, scheduler.Load(w...))
	return scheduler.Ask(pod).Feasible
}

// The pods that need no new node go where the scheduler puts them. Then all the
// new nodes come at once, and the scheduler's filters allow every other placement.
func TestScaleUpsReplay(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w := world(gen.Cluster().Draw(t, "cluster"))
		var groups []whatif.NodeGroup
		for i := range rapid.IntRange(1, 3).Draw(t, "groups") {
			template := gen.Node().Draw(t, "template")
			template.Name = fmt.Sprint("group-", i)
			groups = append(groups, whatif.NodeGroup{Template: template, Cost: float64(rapid.IntRange(1, 4).Draw(t, "cost")), Max: rapid.IntRange(0, 6).Draw(t, "max")})
		}
		var pods []*corev1.Pod
		byName := map[string]*corev1.Pod{}
		for i := range 5 {
			model := gen.Pod().Draw(t, "pod")
			model.Spec.Volumes, model.Spec.SchedulingGates, model.Status = nil, nil, corev1.PodStatus{}
			for j := range rapid.IntRange(1, 5).Draw(t, "replicas") {
				pod := named(model, fmt.Sprint("pending-", i, "-", j))
				pods, byName[nameOf(pod)] = append(pods, pod), pod
			}
		}
		growth, err := whatif.Provision(w.simulate(t), groups, whatif.Demands(pods...))
		if err != nil {
			require.True(t, slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return malformed(t, w, groups, pod) }), err)
			return
		}
		rest := growth.Placed
		for ; len(rest) > 0 && slices.Contains(w.best(t, byName[rest[0].Pod]), rest[0].Node); rest = rest[1:] {
			w = w.bind(byName[rest[0].Pod], rest[0].Node)
			seen["on a present node"]++
		}
		for _, p := range rest {
			require.Empty(t, w.feasible(t, byName[p.Pod]), "%s needs no new node", p.Pod)
		}
		for i, names := range growth.Groups {
			require.True(t, groups[i].Max == 0 || len(names) <= groups[i].Max)
			for _, name := range names {
				require.True(t, slices.ContainsFunc(rest, func(p whatif.Placement) bool { return p.Node == name }), "each node is needed")
				w = w.withCopy(groups[i].Template, name)
			}
		}
		for _, p := range rest {
			require.Contains(t, w.feasible(t, byName[p.Pod]), p.Node, p.Pod)
			w = w.bind(byName[p.Pod], p.Node)
			seen["after adding"]++
		}
		require.LessOrEqual(t, growth.Bound, growth.Cost+1e-6)
		require.Len(t, growth.Refused, len(pods)-len(growth.Placed))
		for _, r := range growth.Refused {
			require.Empty(t, w.feasible(t, byName[r.Pod]))
			seen["refused"]++
			if len(groups) == 1 && groups[0].Max == 0 && !r.Failed.Has(fit.Spread) {
				require.NotZero(t, r.Failed)
				require.Empty(t, w.withCopy(groups[0].Template, "spare").feasible(t, byName[r.Pod]))
			}
		}
	})
	seen.require(t, "on a present node", "after adding", "refused")
}

// malformed reports whether the scheduler gives up on a pod.
func malformed(t require.TestingT, w world, groups []whatif.NodeGroup, pod *corev1.Pod) bool {
	for i, group := range groups {
		w = w.withCopy(group.Template, fmt.Sprint("spare-", i))
	}
	require.NoError(t, scheduler.Load(w...))
	a := scheduler.Ask(pod)
	// A score that is out of range may only show once replicas are placed.
	return a.Err != nil || a.ScoreErr != nil ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.MaxSkew < 1 })
}
