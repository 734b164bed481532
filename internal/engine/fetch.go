package engine

import (
	"runtime"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fetch brings what the rules read of a pod into the processor's cache. A pod from an
// informer lies in dozens of pieces, and the rules would wait for one after another.
// Here no load waits for a test of the one before, so many are under way at once.
func fetch(pod *corev1.Pod) {
	spec, status := &pod.Spec, &pod.Status
	sum := len(pod.UID) + len(pod.OwnerReferences) + len(spec.Volumes) + len(spec.ResourceClaims) + len(status.Conditions) + len(status.ContainerStatuses)
	sum += len(pod.Labels) + len(pod.Annotations) + len(spec.NodeSelector) + initial(pod.Name) + initial(pod.Namespace) + initial(spec.SchedulerName)
	for i := range spec.Volumes {
		sum += len(spec.Volumes[i].Name)
	}
	for i := range spec.Containers {
		sum += len(spec.Containers[i].Ports) + len(spec.Containers[i].RestartPolicyRules)
	}
	for i := range spec.Tolerations {
		sum += initial(spec.Tolerations[i].Key) + initial(string(spec.Tolerations[i].Operator)) + initial(string(spec.Tolerations[i].Effect))
	}
	for i := range spec.Containers {
		c := &spec.Containers[i]
		sum += initial(c.Image) + len(c.Resources.Requests)
		for j := range c.Ports {
			sum += int(c.Ports[j].HostPort)
		}
	}
	for i := range spec.TopologySpreadConstraints {
		c := &spec.TopologySpreadConstraints[i]
		sum += initial(c.TopologyKey) + initial(string(c.WhenUnsatisfiable)) + size(c.LabelSelector)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for _, t := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			sum += initial(t.TopologyKey) + size(t.LabelSelector)
		}
		for _, t := range a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			sum += initial(t.PodAffinityTerm.TopologyKey) + size(t.PodAffinityTerm.LabelSelector)
		}
	}
	runtime.KeepAlive(sum)
}

func initial(s string) int {
	if s == "" {
		return 0
	}
	return int(s[0])
}

func size(s *metav1.LabelSelector) int {
	if s == nil {
		return 0
	}
	return len(s.MatchLabels)
}
