package answer

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CopyTopology gives a pod its node's zone and region, as the API server does when it binds it.
func CopyTopology(pod *corev1.Pod, node *corev1.Node) {
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value, ok := node.Labels[key]; ok {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
		}
	}
}
