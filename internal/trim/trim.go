// Package trim cuts a pod down to what placement and eviction read. It lists what
// to keep, so environments, arguments and fields yet to come are all left out.
package trim

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The annotations of a pod that are read.
const (
	ConfigSource       = "kubernetes.io/config.source" // anything but "api" marks a static pod
	SafeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	SafeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	DoNotDisrupt       = "karpenter.sh/do-not-disrupt"
)

// DriverRequired is an annotation that stands for a CSIDriver's
// spec.preventPodSchedulingIfMissing, in a build whose k8s.io/api lacks the field.
const DriverRequired = "podfit/prevent-pod-scheduling-if-missing"

var annotations = [...]string{
	corev1.MirrorPodAnnotationKey, corev1.PodDeletionCost, ConfigSource, SafeToEvict, SafeToEvictVolumes, DoNotDisrupt,
}

// Annotations returns a new map with those of a pod's annotations that are read,
// or nil.
func Annotations(all map[string]string) (kept map[string]string) {
	for i := 0; i < len(annotations) && len(all) > 0; i++ {
		if value, ok := all[annotations[i]]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[annotations[i]] = value
		}
	}
	return kept
}

// Spec overwrites to with what is read of a spec. It reuses the lists of
// containers and volumes that to has, and shares all else with from.
func Spec(to, from *corev1.PodSpec) {
	*to = corev1.PodSpec{
		InitContainers:      containers(to.InitContainers[:0], from.InitContainers, from.HostNetwork),
		Containers:          containers(to.Containers[:0], from.Containers, from.HostNetwork),
		EphemeralContainers: ephemeralContainers(from.EphemeralContainers),
		Volumes:             volumes(to.Volumes[:0], from.Volumes),

		NodeName: from.NodeName, NodeSelector: from.NodeSelector, Affinity: from.Affinity, Tolerations: from.Tolerations,
		TopologySpreadConstraints: from.TopologySpreadConstraints,

		SchedulerName: from.SchedulerName, SchedulingGates: from.SchedulingGates,
		Priority: from.Priority, PriorityClassName: from.PriorityClassName, PreemptionPolicy: from.PreemptionPolicy,

		Resources: from.Resources, Overhead: from.Overhead, ResourceClaims: from.ResourceClaims, RuntimeClassName: from.RuntimeClassName,
		HostNetwork: from.HostNetwork, HostUsers: from.HostUsers, OS: from.OS,
		RestartPolicy: from.RestartPolicy, ActiveDeadlineSeconds: from.ActiveDeadlineSeconds,
	}
}

func containers(to, from []corev1.Container, hostNetwork bool) []corev1.Container {
	for i := range from {
		c := &from[i]
		kept := corev1.Container{
			Name: c.Name, Image: c.Image, Resources: c.Resources, VolumeMounts: mounts(c.VolumeMounts),
			RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
		}
		if hostNetwork || slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 }) {
			kept.Ports = c.Ports
		}
		to = append(to, kept)
	}
	return to
}

func ephemeralContainers(from []corev1.EphemeralContainer) (to []corev1.EphemeralContainer) {
	for i := range from {
		if kept := mounts(from[i].VolumeMounts); kept != nil {
			to = append(to, corev1.EphemeralContainer{Name: from[i].Name, VolumeMounts: kept})
		}
	}
	return to
}

func mounts(all []corev1.VolumeMount) []corev1.VolumeMount {
	if HasBindOptions(all) {
		return all
	}
	return nil
}

// The field is newer than the oldest k8s.io/api that an importer may build with.
var bindOptions, knowsBindOptions = reflect.TypeFor[corev1.VolumeMount]().FieldByName("BindMountOptions")

// HasBindOptions reports whether a mount sets bindMountOptions, which only some
// nodes support.
func HasBindOptions(mounts []corev1.VolumeMount) bool {
	for i := 0; i < len(mounts) && knowsBindOptions; i++ {
		if reflect.ValueOf(&mounts[i]).Elem().Field(bindOptions.Index[0]).Len() > 0 {
			return true
		}
	}
	return false
}

// volumes leaves a blank in place of a volume that is not read, such as a
// secret, so that the field paths of those after it stay right.
func volumes(to, from []corev1.Volume) []corev1.Volume {
	end := 0
	for i := range from {
		v := &from[i]
		kept := corev1.Volume{
			PersistentVolumeClaim: v.PersistentVolumeClaim, Ephemeral: v.Ephemeral, EmptyDir: v.EmptyDir, Image: v.Image,

			AWSElasticBlockStore: v.AWSElasticBlockStore, AzureDisk: v.AzureDisk, AzureFile: v.AzureFile, Cinder: v.Cinder,
			GCEPersistentDisk: v.GCEPersistentDisk, ISCSI: v.ISCSI, PortworxVolume: v.PortworxVolume, RBD: v.RBD, VsphereVolume: v.VsphereVolume,
		}
		if kept.VolumeSource != (corev1.VolumeSource{}) {
			kept.Name, end = v.Name, i+1
		}
		to = append(to, kept)
	}
	return to[:end]
}

// Status overwrites to with what is read of a pod's status, apart from what differs
// between replicas: the start time, readiness and the nominated node. It reuses the
// lists that to has, and shares all else with the pod.
func Status(to *corev1.PodStatus, pod *corev1.Pod) {
	from, conditions, resizing := &pod.Status, to.Conditions[:0], false
	for i := range from.Conditions {
		if c := &from.Conditions[i]; c.Type == corev1.PodResizePending || c.Type == corev1.DisruptionTarget {
			conditions = append(conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
			resizing = resizing || c.Type == corev1.PodResizePending
		}
	}
	*to = corev1.PodStatus{
		Phase: from.Phase, Conditions: conditions,
		InitContainerStatuses: resources(to.InitContainerStatuses[:0], from.InitContainerStatuses),
		ContainerStatuses:     resources(to.ContainerStatuses[:0], from.ContainerStatuses),
		AllocatedResources:    from.AllocatedResources, Resources: from.Resources,
		ResourceClaimStatuses: from.ResourceClaimStatuses, ExtendedResourceClaimStatus: from.ExtendedResourceClaimStatus,
	}
	if !resizing && settled(to.ContainerStatuses, &pod.Spec) && settled(to.InitContainerStatuses, &pod.Spec) {
		to.ContainerStatuses, to.InitContainerStatuses = to.ContainerStatuses[:0], to.InitContainerStatuses[:0]
	}
}

// resources keeps the resources that are in force, which a resize may leave above
// those of the spec.
func resources(to, from []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i := range from {
		c := &from[i]
		to = append(to, corev1.ContainerStatus{Name: c.Name, AllocatedResources: c.AllocatedResources, Resources: c.Resources})
	}
	return to
}

// settled reports whether some statuses only repeat what their containers request.
func settled(statuses []corev1.ContainerStatus, spec *corev1.PodSpec) bool {
	for i := range statuses {
		status := &statuses[i]
		for _, list := range [...][]corev1.Container{spec.Containers, spec.InitContainers} {
			for j := range list {
				if c := &list[j]; c.Name == status.Name && (!repeats(status.AllocatedResources, c.Resources.Requests) ||
					status.Resources != nil && !repeats(status.Resources.Requests, c.Resources.Requests)) {
					return false
				}
			}
		}
	}
	return true
}

func repeats(status, requests corev1.ResourceList) bool {
	if status == nil || len(status) != len(requests) {
		return status == nil
	}
	// Two look-ups cost less than starting to range over a map.
	left := len(status)
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if q, ok := status[name]; ok {
			if request, ok := requests[name]; !ok || !q.Equal(request) {
				return false
			}
			left--
		}
	}
	return left == 0 || maps.EqualFunc(status, requests, resource.Quantity.Equal)
}
