package gen

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

var pendingNames = []string{"q0", "q1"}

// Pod draws a stored pod that waits for a node, with any mix of rules. It never
// has the name of a BoundPod.
func Pod() *rapid.Generator[*corev1.Pod] { return rapid.Custom(pendingPod) }

func pendingPod(t *rapid.T) *corev1.Pod {
	pod := newPod(t, pick(t, pendingNames...), 35)
	pod.Status.Phase = corev1.PodPending
	if chance(t, 20) {
		pod.Spec.Volumes = volumes(t)
	}
	if chance(t, 35) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, moreVolumes(t)...)
	}
	setOwnRules(t, &pod.Spec)
	setPreemptor(t, pod)
	return pod
}

// BoundPod draws a stored pod on one of NodeName's nodes. It may be terminating,
// finished or in the middle of a resize.
func BoundPod() *rapid.Generator[*corev1.Pod] {
	return rapid.Custom(func(t *rapid.T) *corev1.Pod { return boundPod(t, below(t, maxPods), nodeName(t)) })
}

func boundPod(t *rapid.T, index int, node string) *corev1.Pod {
	pod := newPod(t, "p"+strconv.Itoa(index), 18)
	pod.Spec.NodeName, pod.Status.Phase = node, corev1.PodRunning
	if chance(t, 8) {
		pod.Status.Phase = pick(t, corev1.PodSucceeded, corev1.PodFailed, corev1.PodPending)
	}
	if chance(t, 10) {
		pod.DeletionTimestamp = deleted()
	}
	if chance(t, 30) {
		pod.Spec.Volumes = volumes(t)
	}
	if chance(t, 35) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, moreVolumes(t)...)
	}
	setVictim(t, pod, index)
	if chance(t, 15) {
		setResize(t, pod)
	}
	if chance(t, 50) {
		setOwnRules(t, &pod.Spec)
	}
	return pod
}

func deleted() *metav1.Time { return new(metav1.NewTime(time.Unix(1, 0))) }

// newPod draws what other pods can see of a pod.
func newPod(t *rapid.T, name string, repels float64) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: stored(namespaceName(t), name)}
	pod.Labels = labels(t)
	if chance(t, 50) {
		pod.OwnerReferences = []metav1.OwnerReference{controllerReference(t)}
	}
	setContainers(t, &pod.Spec)
	if chance(t, 50) {
		pod.Spec.Affinity = podAffinity(t, repels)
	}
	return pod
}

// setOwnRules draws the rules that matter only when the pod is asked about.
func setOwnRules(t *rapid.T, spec *corev1.PodSpec) {
	setImages(t, spec)
	setFeatureNeeds(t, spec)
	spec.Tolerations = some(t, 60, 4, toleration)
	if chance(t, 8) {
		spec.NodeSelector = map[string]string{}
		for range pick(t, 1, 1, 2, 0) {
			key, value := nodeLabel(t)
			spec.NodeSelector[key] = value(t)
		}
	}
	if chance(t, 45) {
		if spec.Affinity == nil {
			spec.Affinity = &corev1.Affinity{}
		}
		spec.Affinity.NodeAffinity = nodeAffinity(t, 2*malformed)
	}
	if chance(t, 45) {
		spec.TopologySpreadConstraints = several(t, 40, 4, spreadConstraint)
	}
}
