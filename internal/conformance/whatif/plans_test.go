package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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
	return corev1.PodTemplateSpec{Labels: pod.Labels, Spec: pod.Spec},
		&metav1.LabelSelector{MatchLabels: map[string]string{"workload": "subject"}}
}

func TestEachReplicaTakesABestNode(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w, replicas := world(gen.Cluster().Draw(t, "cluster")), int32(6)
		deployment := &appsv1.Deployment{Name: "subject"}
		deployment.Spec.Replicas = &replicas
		deployment.Spec.Template, deployment.Spec.Selector = template(t)
		plan, err := whatif.Place(w.simulate(t), deployment)
		require.NoError(t, err)
		require.EqualValues(t, replicas, len(plan.Placed)+plan.Pending)

		pod, err := whatif.Pod(deployment, 0)
		require.NoError(t, err)
		pod, err = admit.Pod(pod)
		require.NoError(t, err)
		set := &appsv1.ReplicaSet{Namespace: pod.Namespace, Name: pod.OwnerReferences[0].Name}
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

func requireStuck(t require.TestingT, w world, pod *corev1.Pod, plan whatif.Plan) {
	require.Empty(t, w.best(t, pod))
	require.Equal(t, scheduler.Ask(pod).Message, plan.Why.Message())
}

// replayDrain takes the real scheduler through the plan for some nodes. What kubectl,
// budgets and controllers add to that is for package live to compare.
func replayDrain(t require.TestingT, w world, nodes []string, remove bool, seen census) {
	planner := whatif.Planner{Force: true, DeleteEmptyDirData: true, DisableEviction: true}
	drain := planner.Drain
	if remove {
		drain = planner.Remove
	}
	w = w.withPlainPods()
	plan, err := drain(context.Background(), w.simulate(t), nil, nodes...)
	require.NoError(t, err)
	w, evicted, lost := w.evict(nodes)
	require.ElementsMatch(t, lost, plan.Lost)
	for _, p := range plan.Placed {
		require.Contains(t, evicted, p.Pod)
		require.Equal(t, evicted[p.Pod].Spec.NodeName, p.From)
		if p.AfterRemoval {
			w = w.withoutNodes(nodes)
		}
		pod := replacement(evicted[p.Pod])
		require.Contains(t, w.best(t, pod, nodes...), p.Node, p.Pod)
		w = w.reserve(t, pod, p.Node).bind(pod, p.Node)
		delete(evicted, p.Pod)
		seen["moved"]++
	}
	if remove {
		w = w.withoutNodes(nodes)
	}
	require.Len(t, evicted, plan.Pending)
	require.Len(t, plan.Problems, plan.Pending)
	for i, p := range plan.Problems {
		pod := replacement(evicted[p.Pod])
		require.Empty(t, w.best(t, pod, nodes...), p.Pod)
		if a := scheduler.Ask(pod); a.Err != nil || a.ScoreErr != nil && len(a.Feasible) > 1 {
			require.Equal(t, whatif.Malformed, p.Cause, p.Pod)
		} else if require.Equal(t, whatif.Unschedulable, p.Cause, p.Message); i == 0 {
			require.Equal(t, a.Message, p.Why.Message())
		}
		seen[string(p.Cause)]++
	}
}

// withPlainPods returns the world with pods that preempt none and have no ephemeral
// volumes, and with no attachments that an eviction would end.
func (w world) withPlainPods() (plain world) {
	for _, object := range w {
		switch o := object.DeepCopyObject().(type) {
		case *corev1.Pod:
			o.Spec.PreemptionPolicy = new(corev1.PreemptNever)
			o.Spec.Volumes = slices.DeleteFunc(o.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
			plain = append(plain, o)
		case *storagev1.VolumeAttachment:
		default:
			plain = append(plain, o)
		}
	}
	return plain
}

// reserve binds a pod's waiting claims as the scheduler that was last loaded would.
func (w world) reserve(t require.TestingT, pod *corev1.Pod, node string) world {
	changed, err := scheduler.Reserved(pod, node)
	require.NoError(t, err)
	key := func(o runtime.Object) string {
		return fmt.Sprintf("%T %s/%s", o, o.(metav1.Object).GetNamespace(), o.(metav1.Object).GetName())
	}
	for _, object := range changed {
		w = slices.DeleteFunc(slices.Clone(w), func(o runtime.Object) bool { return key(o) == key(object) }).with(object)
	}
	return w
}

func (w world) withoutNodes(nodes []string) world {
	return slices.DeleteFunc(slices.Clone(w), func(object runtime.Object) bool {
		switch o := object.(type) {
		case *corev1.Node:
			return slices.Contains(nodes, o.Name)
		case *corev1.Pod:
			return slices.Contains(nodes, o.Spec.NodeName)
		}
		return false
	})
}

// evict cordons nodes, and returns their pods that come back and those that do not.
func (w world) evict(nodes []string) (_ world, evicted map[string]*corev1.Pod, lost []string) {
	for _, node := range all[*corev1.Node](w) {
		if slices.Contains(nodes, node.Name) {
			cordoned := node.DeepCopy()
			cordoned.Spec.Unschedulable = true
			cordoned.Spec.Taints = append(cordoned.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
			w = w.without(node).with(cordoned)
		}
	}
	evicted = map[string]*corev1.Pod{}
	for _, pod := range all[*corev1.Pod](w) {
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{})
		if !slices.Contains(nodes, pod.Spec.NodeName) || owner.Kind == "DaemonSet" || static(pod) {
			continue
		}
		switch w = w.without(pod); {
		case finished(pod) || pod.DeletionTimestamp != nil && owner.Kind != "StatefulSet":
		case owner.Kind == "":
			lost = append(lost, nameOf(pod))
		default:
			evicted[nameOf(pod)] = pod
		}
	}
	return w, evicted, lost
}

func TestDrainsReplay(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		w := world(gen.Cluster().Draw(t, "cluster"))
		for i, pod := range all[*corev1.Pod](w) {
			if len(pod.OwnerReferences) == 0 && i%4 > 0 { // so that most pods come back
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Keeper", Name: pod.Name, Controller: new(true)}}
			}
		}
		names := w.simulate(t).Nodes()
		if len(names) == 0 {
			t.Skip("no nodes")
		}
		nodes := rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "nodes")
		replayDrain(t, w, nodes, false, seen)
		replayDrain(t, w, nodes, true, seen)
	})
	seen.require(t, "moved", "unschedulable")
}
