package whatif

import (
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/gen"
)

var auditedPlugins = map[string]fit.Rules{
	"NodeAffinity":      fit.NodeAffinity,
	"NodePorts":         fit.HostPorts,
	"PodTopologySpread": fit.Spread,
	"InterPodAffinity":  fit.PodAffinity | fit.PodAntiAffinity | fit.ExistingAntiAffinity,
}

// replayAudit asks the real plugins about each pod, in the cluster without it.
func replayAudit(t require.TestingT, w world, seen census) {
	violations, err := whatif.Audit(w.simulate(t), all[*corev1.Pod](w))
	require.NoError(t, err)
	found, nodes := map[string]whatif.Violation{}, map[string]*corev1.Node{}
	for _, v := range violations {
		found[v.Pod] = v
	}
	for _, node := range all[*corev1.Node](w) {
		nodes[node.Name] = node
	}
	for _, pod := range all[*corev1.Pod](w) {
		v, node := found[nameOf(pod)], nodes[pod.Spec.NodeName]
		switch {
		case pod.Spec.NodeName == "" || finished(pod) || pod.DeletionTimestamp != nil || static(pod):
			require.Zero(t, v)
			continue
		case v.Error != "":
			require.Empty(t, w.without(pod).best(t, replacement(pod)))
			continue
		case node == nil:
			require.Equal(t, fit.NodeName, v.Failed)
		default:
			requireVerdict(t, w.without(pod), pod, node, v)
		}
		if v.Failed == 0 {
			seen["in order"]++
			continue
		}
		seen["violation"]++
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "DaemonSet" {
			require.Empty(t, v.Elsewhere)
		} else if best := w.without(pod).best(t, replacement(pod), pod.Spec.NodeName); v.Elsewhere == "" {
			require.Empty(t, best, v.Pod)
		} else if len(replacement(pod).Spec.Volumes) == len(pod.Spec.Volumes) { // the oracle makes no ephemeral claims
			require.Contains(t, best, v.Elsewhere, v.Pod)
			seen["movable"]++
		}
	}
}

func requireVerdict(t require.TestingT, others world, pod *corev1.Pod, node *corev1.Node, v whatif.Violation) {
	require.NoError(t, scheduler.Load(others...))
	for plugin, rules := range auditedPlugins {
		failures, err := scheduler.Failures(plugin, replacement(pod))
		require.NoError(t, err)
		// A malformed constraint is not reached if the pod is turned away earlier.
		if status := failures[node.Name]; status == nil || status.IsRejected() {
			require.Equal(t, status != nil, v.Failed.Has(rules), "%s: %s", nameOf(pod), plugin)
		}
	}
	require.False(t, v.Failed.Has(fit.Resources|fit.Cordon))

	with := func(effect corev1.TaintEffect) (bool, []corev1.Toleration) {
		return v1helper.GetMatchingTolerations(logr.Discard(), slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
			return taint.Effect != effect || taint.Key == corev1.TaintNodeUnschedulable && effect == corev1.TaintEffectNoSchedule
		}), pod.Spec.Tolerations)
	}
	schedulable, _ := with(corev1.TaintEffectNoSchedule)
	stays, used := with(corev1.TaintEffectNoExecute)
	if !stays {
		require.True(t, v.Evicted)
		require.Zero(t, v.After)
	} else if !slices.ContainsFunc(used, func(t corev1.Toleration) bool { return t.TolerationSeconds != nil }) {
		require.Equal(t, !schedulable, v.Failed.Has(fit.Taints), nameOf(pod))
	}
}

func TestAuditsReplay(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) { replayAudit(t, gen.Cluster().Draw(t, "cluster"), seen) })
	seen.require(t, "in order", "violation", "movable")
}
