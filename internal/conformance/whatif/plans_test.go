package whatif

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/testing/gen"
)

// template draws a pod template that the API server takes, and its selector.
func template(t *rapid.T) (corev1.PodTemplateSpec, *metav1.LabelSelector) {
	pod := gen.Pod().Filter(func(pod *corev1.Pod) bool {
		pod.UID, pod.Spec.Volumes = "", nil
		compiled, err := fit.Compile(pod)
		_, unscorable := affinity.CompilePreferred(&pod.Spec)
		return err == nil && unscorable == nil && new(fit.Cluster).Filter(compiled, new(fit.Result)) == nil
	}).Draw(t, "template")
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "workload", "subject")
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		&metav1.LabelSelector{MatchLabels: map[string]string{"workload": "subject"}}
}

func TestEachReplicaTakesABestNode(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w, replicas := world(gen.Cluster().Draw(t, "cluster")), int32(6)
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "subject"}}
		deployment.Spec.Replicas = &replicas
		deployment.Spec.Template, deployment.Spec.Selector = template(t)
		plan, err := whatif.Place(w.simulate(t), deployment)
		require.NoError(t, err)
		require.EqualValues(t, replicas, len(plan.Placed)+plan.Pending)

		pod, err := whatif.Pod(deployment, 0)
		require.NoError(t, err)
		pod, err = admit.Pod(pod)
		require.NoError(t, err)
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.OwnerReferences[0].Name}}
		set.Spec.Selector = metav1.CloneSelectorAndAddLabel(deployment.Spec.Selector, "pod-template-hash", pod.Labels["pod-template-hash"])
		w = w.with(set)
		for i, p := range plan.Placed {
			replica := named(pod, fmt.Sprint("subject-", i))
			require.Contains(t, w.best(t, replica), p.Node)
			w = w.bind(replica, p.Node)
			seen["placed"]++
		}
		if plan.Pending > 0 {
			requireStuck(t, w, named(pod, "stuck"), plan)
			seen["stuck"]++
		}
	})
	seen.require(t, "placed", "stuck")
}

func requireStuck(t require.TestingT, w world, pod *corev1.Pod, plan whatif.Plan, except ...string) {
	require.Empty(t, w.best(t, pod, except...))
	require.Equal(t, scheduler.Ask(pod).Message, plan.Why.Message())
}

// replayDrain takes the real scheduler through the plan for some nodes.
func replayDrain(t require.TestingT, w world, nodes []string, remove bool, seen census) {
	drain := whatif.Drain
	if remove {
		drain = whatif.Remove
	}
	plan, err := drain(w.simulate(t), all[*corev1.Pod](w), nodes...)
	w, evicted := w.evict(nodes, remove)
	if err != nil {
		require.ErrorContains(t, err, "Pod \"", "only a malformed pod is an error")
		seen["error"]++
		return
	}
	for _, p := range plan.Placed {
		require.Contains(t, evicted, p.Pod)
		require.Equal(t, evicted[p.Pod].Spec.NodeName, p.From)
		pod := replacement(evicted[p.Pod])
		if !p.Unchecked.Has(fit.VolumeBinding | fit.VolumeRestrictions) {
			require.Contains(t, w.best(t, pod, nodes...), p.Node, p.Pod)
			seen["moved"]++
		}
		w = w.bind(pod, p.Node)
		delete(evicted, p.Pod)
	}
	require.Len(t, evicted, plan.Pending)
	for _, name := range slices.Sorted(maps.Keys(evicted)) {
		require.Empty(t, w.best(t, replacement(evicted[name]), nodes...), name)
		seen["stuck"]++
	}
	if plan.Pending > 0 && plan.Why.Unchecked() == 0 {
		requireStuck(t, w, replacement(evicted[plan.Stuck]), plan, nodes...)
	}
}

func (w world) evict(nodes []string, remove bool) (world, map[string]*corev1.Pod) {
	for _, node := range all[*corev1.Node](w) {
		if !slices.Contains(nodes, node.Name) {
			continue
		}
		if w = w.without(node); !remove {
			node = node.DeepCopy()
			node.Spec.Unschedulable = true
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
			w = w.with(node)
		}
	}
	evicted := map[string]*corev1.Pod{}
	for _, pod := range all[*corev1.Pod](w) {
		owner := metav1.GetControllerOf(pod)
		stays := owner != nil && owner.Kind == "DaemonSet" || static(pod)
		if !slices.Contains(nodes, pod.Spec.NodeName) || stays && !remove {
			continue
		}
		if w = w.without(pod); !stays && !finished(pod) && pod.DeletionTimestamp == nil {
			evicted[nameOf(pod)] = pod
		}
	}
	return w, evicted
}

func TestDrainsReplay(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w := world(gen.Cluster().Draw(t, "cluster"))
		names := w.simulate(t).Nodes()
		if len(names) == 0 {
			t.Skip("no nodes")
		}
		nodes := rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "nodes")
		replayDrain(t, w, nodes, false, seen)
		replayDrain(t, w, nodes, true, seen)
	})
	seen.require(t, "moved", "stuck")
}
