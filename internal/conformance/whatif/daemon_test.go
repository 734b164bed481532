package whatif

import (
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/daemon/util"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/testing/gen"
)

func TestDaemonSetsAgreeWithTheController(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w := world(gen.Cluster().Draw(t, "cluster"))
		set := &appsv1.DaemonSet{Name: "subject"}
		set.Spec.Template, set.Spec.Selector = template(t)
		if spec, seconds := &set.Spec.Template.Spec, int64(60); rapid.Bool().Draw(t, "has one of the added tolerations") {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds,
			})
		}
		var want []string
		for _, node := range all[*corev1.Node](w) {
			if starts, _ := daemon.NodeShouldRunDaemonPod(logr.Discard(), node, set); starts {
				want = append(want, node.Name)
			} else {
				seen["passed over"]++
			}
		}
		slices.Sort(want)
		nodes, err := whatif.DaemonNodes(w.simulate(t), set)
		require.NoError(t, err)
		require.ElementsMatch(t, want, nodes)

		plan, err := whatif.Place(w.simulate(t), set)
		require.NoError(t, err)
		require.Len(t, want, len(plan.Placed)+plan.Pending)
		for _, node := range want {
			pod, err := whatif.DaemonPod(set, node)
			require.NoError(t, err)
			theirs := util.CreatePodTemplate(set.Spec.Template, nil, pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey])
			theirs.Spec.Affinity = util.ReplaceDaemonSetPodNodeNameNodeAffinity(theirs.Spec.Affinity, node)
			require.Equal(t, theirs.Spec, pod.Spec)
			require.Equal(t, theirs.Labels, pod.Labels)

			pod, err = admit.Pod(pod)
			require.NoError(t, err)
			pod = named(pod, "subject-"+node)
			placed := slices.ContainsFunc(plan.Placed, func(p whatif.Placement) bool { return p.Node == node })
			require.Equal(t, placed, len(w.best(t, pod)) > 0, node)
			if placed {
				w = w.bind(pod, node)
				seen["placed"]++
			} else {
				seen["stuck"]++
			}
		}
	})
	seen.require(t, "passed over", "placed", "stuck")
}
