package gen

import (
	"math"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

var (
	// q1 is also asked about, and must not hold room against itself.
	nominatedNames = []string{"m0", "m1", "m2", "q1"}
	budgetNames    = []string{"b0", "b1", "b2"}
)

func priority(t *rapid.T, usual ...int32) *int32 {
	switch {
	case chance(t, 12):
		return nil
	case chance(t, 6):
		return new(pick[int32](t, math.MinInt32, -1, 2_000_000_000))
	}
	return new(pick(t, usual...))
}

func setPreemptor(t *rapid.T, pod *corev1.Pod) {
	pod.Spec.Priority = priority(t, 0, 10, 100, 100, 1000, 1000)
	if chance(t, 8) {
		pod.Spec.PreemptionPolicy = new(pick(t, corev1.PreemptNever, corev1.PreemptLowerPriority))
	}
	if chance(t, 18) {
		pod.Status.NominatedNodeName = nodeName(t)
	}
}

// setVictim gives no two pods of a cluster the same start time, as upstream
// would then choose between them by chance. One of them may have none.
func setVictim(t *rapid.T, pod *corev1.Pod, index int) {
	pod.Spec.Priority = priority(t, 0, 0, 0, 10, 10, 100)
	if index != 1 || chance(t, 50) {
		hours := time.Duration(below(t, 8)*maxPods + index)
		pod.Status.StartTime = new(metav1.NewTime(time.Unix(1e9, 0).Add(hours * time.Hour)))
	}
	if chance(t, 4) {
		setPreempted(t, pod)
	}
	if chance(t, 3) {
		pod.Status.NominatedNodeName = nodeName(t) // left over, and of no effect
	}
}

// setPreempted makes a pod the victim of an earlier preemption, or nearly.
func setPreempted(t *rapid.T, pod *corev1.Pod) {
	if chance(t, 85) {
		pod.DeletionTimestamp = deleted()
	}
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
		Type:   corev1.DisruptionTarget,
		Status: pick(t, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionFalse),
		Reason: pick(t, corev1.PodReasonPreemptionByScheduler, corev1.PodReasonPreemptionByScheduler, "EvictionByEvictionAPI"),
	})
}

// contention draws nominated pods and budgets for a cluster, and may fill its nodes.
func contention(t *rapid.T, cluster []runtime.Object) []runtime.Object {
	if chance(t, 18) {
		for _, object := range cluster {
			if node, ok := object.(*corev1.Node); ok {
				fill(t, node, cluster)
			}
		}
	}
	var objects []runtime.Object
	for _, name := range nominatedNames {
		if chance(t, 30) {
			objects = append(objects, nominatedPod(t, name))
		}
	}
	for _, name := range budgetNames {
		if chance(t, 60) {
			objects = append(objects, budget(t, name))
		}
	}
	return objects
}

func contentionObject(t *rapid.T) runtime.Object {
	if chance(t, 40) {
		return budget(t, pick(t, budgetNames...))
	}
	return nominatedPod(t, pick(t, nominatedNames...))
}

// fill leaves a node about as much of one resource as its pods take.
func fill(t *rapid.T, node *corev1.Node, cluster []runtime.Object) {
	var pods, cpu int64
	for _, object := range cluster {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName == node.Name {
			pods++
			if chance(t, 40) {
				setPreempted(t, pod)
			}
			cpu += pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		}
	}
	if chance(t, 50) {
		node.Status.Allocatable[corev1.ResourcePods] = quantity(corev1.ResourcePods, max(0, pods-pick[int64](t, 0, 0, 1, 2)))
	} else {
		node.Status.Allocatable[corev1.ResourceCPU] = quantity(corev1.ResourceCPU, cpu)
	}
}

func nominatedPod(t *rapid.T, name string) *corev1.Pod {
	pod := newPod(t, name, 35)
	pod.Spec.Priority = priority(t, 0, 10, 100, 1000, 1000)
	pod.Status.Phase = corev1.PodPending
	if chance(t, 92) {
		pod.Status.NominatedNodeName = nodeName(t)
	}
	if chance(t, 6) {
		pod.Spec.SchedulerName = otherScheduler
	}
	if chance(t, 6) {
		pod.DeletionTimestamp = deleted()
	}
	if chance(t, 25) {
		pod.Spec.Volumes = volumes(t)
	}
	if chance(t, 35) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, moreVolumes(t)...)
	}
	return pod
}

func budget(t *rapid.T, name string) *policyv1.PodDisruptionBudget {
	b := &policyv1.PodDisruptionBudget{ObjectMeta: stored(namespaceName(t), name)}
	b.Spec.Selector = selector(t, malformed)
	b.Status.DisruptionsAllowed = pick[int32](t, 0, 0, 1, 2)
	if chance(t, 20) {
		b.Status.DisruptedPods = map[string]metav1.Time{}
		for range 6 {
			b.Status.DisruptedPods["p"+strconv.Itoa(below(t, maxPods))] = *deleted()
		}
	}
	return b
}
