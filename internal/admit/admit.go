// Package admit does to a manifest what the API server of Kubernetes v1.37 does
// when the object is created: it fills in defaults and refuses invalid values.
// It covers the fields that placement reads, and ignores the rest.
//
// Inputs are never modified. A result shares every unchanged part with its
// input, and its defaults with other results, so it must only be read.
//
// An error is the first fault found, as a *field.Error. It names the field and
// the value, and leaves naming the object to the caller.
package admit

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Pod returns the pod as the server would store it.
//
// It is more lenient than the server, so that a sketch of a pod can be asked
// about: the name, containers and images may be missing, and so may the limit
// that goes with a request for an extended resource or huge pages. Gt and Lt
// tolerations are accepted, as with their feature gate on.
func Pod(manifest *corev1.Pod) (*corev1.Pod, error) {
	pod := new(corev1.Pod)
	pod.TypeMeta, pod.ObjectMeta, pod.Spec = manifest.TypeMeta, manifest.ObjectMeta, manifest.Spec
	pod.Status.Phase = corev1.PodPending
	if err := podMeta(&pod.ObjectMeta); err != nil {
		return nil, under(err, "metadata")
	}
	if err := podSpec(&pod.Spec, pod.Name, pod.Labels); err != nil {
		return nil, under(err, "spec")
	}
	return pod, nil
}

func podMeta(meta *metav1.ObjectMeta) *field.Error {
	if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	} else if err := checkNamespace(meta.Namespace); err != nil {
		return under(err, "namespace")
	}
	return under(checkLabels(meta.Labels), "labels")
}

// podSpec may set the fields of spec, but not write through them.
func podSpec(spec *corev1.PodSpec, name string, labels map[string]string) *field.Error {
	if spec.SchedulerName == "" {
		spec.SchedulerName = corev1.DefaultSchedulerName
	}
	if err := checkBinding(spec); err != nil {
		return err
	}
	if err := checkLabels(spec.NodeSelector); err != nil {
		return under(err, "nodeSelector")
	}
	if err := each("tolerations", spec.Tolerations, checkToleration); err != nil {
		return err
	}
	spec.Tolerations = withDefaultTolerations(spec.Tolerations)

	mergeLabelKeys(spec, labels)
	if err := checkAffinity(spec.Affinity); err != nil {
		return under(err, "affinity")
	}
	if err := checkSpread(spec.TopologySpreadConstraints); err != nil {
		return err
	}
	if err := checkVolumes(spec.Volumes, name); err != nil {
		return err
	}
	if err := containers(spec); err != nil {
		return err
	}
	if err := overhead(spec); err != nil {
		return err
	}
	return podResources(spec)
}

func checkBinding(spec *corev1.PodSpec) *field.Error {
	gates := spec.SchedulingGates
	if spec.NodeName != "" {
		if len(gates) > 0 {
			return invalid("nodeName", spec.NodeName, "must be empty while the pod has schedulingGates")
		}
		return under(checkNodeName(spec.NodeName), "nodeName")
	}
	if i := repeated(gates, func(g *corev1.PodSchedulingGate) string { return g.Name }); i >= 0 {
		return at(duplicate("name", gates[i].Name), "schedulingGates", i)
	}
	return each("schedulingGates", gates, func(g *corev1.PodSchedulingGate) *field.Error {
		return under(checkKey(g.Name), "name")
	})
}

func checkVolumes(volumes []corev1.Volume, pod string) *field.Error {
	generated := map[string]bool{}
	for i := range volumes {
		if volumes[i].Ephemeral != nil && pod != "" {
			generated[pod+"-"+volumes[i].Name] = true
		}
	}
	return each("volumes", volumes, func(v *corev1.Volume) *field.Error {
		const path = "persistentVolumeClaim.claimName"
		switch claim := v.PersistentVolumeClaim; {
		case claim == nil:
		case claim.ClaimName == "":
			return required(path, "")
		case generated[claim.ClaimName]:
			return invalid(path, claim.ClaimName, "is the claim of one of the pod's ephemeral volumes")
		}
		return nil
	})
}

// Node returns the node as the server would store it: with no allocatable
// resources listed, all of its capacity is allocatable.
func Node(manifest *corev1.Node) (*corev1.Node, error) {
	node := *manifest
	if err := checkLabels(node.Labels); err != nil {
		return nil, under(err, "metadata.labels")
	}
	if err := checkTaints(node.Spec.Taints); err != nil {
		return nil, under(err, "spec")
	}
	status := &node.Status
	if _, err := quantities(&status.Capacity, checkAmount); err != nil {
		return nil, under(err, "status.capacity")
	}
	if _, err := quantities(&status.Allocatable, checkAmount); err != nil {
		return nil, under(err, "status.allocatable")
	}
	if status.Allocatable == nil {
		status.Allocatable = status.Capacity
	}
	return &node, nil
}

// Namespace returns the namespace with the label that holds its name.
func Namespace(manifest *corev1.Namespace) *corev1.Namespace {
	if manifest.Name == "" || manifest.Labels[corev1.LabelMetadataName] == manifest.Name {
		return manifest
	}
	namespace := *manifest
	namespace.Labels = make(map[string]string, len(manifest.Labels)+1)
	maps.Copy(namespace.Labels, manifest.Labels)
	namespace.Labels[corev1.LabelMetadataName] = manifest.Name
	return &namespace
}
