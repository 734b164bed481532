// Package volumes holds the rules of bound persistent volumes.
package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

const bindCompleted = "pv.kubernetes.io/bind-completed"

// A claim is what placement reads of a PersistentVolumeClaim.
type claim struct {
	volume     string
	controller *types.UID

	bound, lost, terminating, exclusive bool
	// Its class may bind it once a pod is placed. Classes are not read.
	mayWait bool
}

func readClaim(pvc *corev1.PersistentVolumeClaim, manifest bool) (claim, error) {
	_, completed := pvc.Annotations[bindCompleted]
	class, annotated := pvc.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated && pvc.Spec.StorageClassName != nil {
		class = *pvc.Spec.StorageClassName
	}
	getsDefaultClass := manifest && !annotated && pvc.Spec.StorageClassName == nil
	c := claim{
		volume:      pvc.Spec.VolumeName,
		bound:       completed && pvc.Spec.VolumeName != "",
		lost:        pvc.Status.Phase == corev1.ClaimLost,
		terminating: pvc.DeletionTimestamp != nil,
		exclusive:   slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod),
		mayWait:     pvc.Spec.VolumeName == "" && (class != "" || getsDefaultClass),
	}
	if ref := metav1.GetControllerOf(pvc); ref != nil {
		c.controller = &ref.UID
	}
	return c, nil
}

// A volume is what placement reads of a PersistentVolume.
type volume struct {
	affinity nodeaffinity.Required
	zones    []zone
}

// A zone is a zone or region label of a volume.
type zone struct {
	label match.Requirement
	nodes nodeaffinity.Required
}

var zoneKeys = [...]struct{ key, fallback string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{key: corev1.LabelTopologyZone},
	{key: corev1.LabelTopologyRegion},
}

func readVolume(pv *corev1.PersistentVolume, _ bool) (volume, error) {
	v := volume{}
	if a := pv.Spec.NodeAffinity; a != nil {
		v.affinity = nodeaffinity.Compile(nil, a.Required, "spec.nodeAffinity.required").Nameless()
	}
	for _, k := range zoneKeys {
		values := strings.Split(pv.Labels[k.key], "__")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if !slices.Contains(values, "") {
			v.zones = append(v.zones, newZone(k.key, k.fallback, values))
		}
	}
	return v, nil
}

// unzoned matches the nodes that have no zone label, and so take any volume.
var unzoned = func() nodeaffinity.Term {
	var b match.Builder
	for _, k := range zoneKeys {
		b.Add(match.Requirement{Key: k.key, Absent: true})
	}
	return nodeaffinity.Term{Labels: b.Selector()}
}()

func newZone(key, fallback string, values []string) zone {
	var b match.Builder
	b.Add(match.Requirement{Key: key, Values: values})
	terms := []nodeaffinity.Term{{Labels: b.Selector()}, unzoned}
	if fallback != "" {
		b.Add(match.Requirement{Key: key, Absent: true})
		b.Add(match.Requirement{Key: fallback, Values: values})
		terms = append(terms, nodeaffinity.Term{Labels: b.Selector()})
	}
	return zone{terms[0].Labels.Requirements()[0], nodeaffinity.Required{Terms: terms}}
}

// A mount is a volume of a pod that stands for a claim.
type mount struct {
	claim    string
	position int // in spec.volumes

	ephemeral bool
	owner     types.UID // the pod's, for an ephemeral volume
}

// mountsOf returns the claims of a pod, and whether it has an inline disk that
// could clash with another pod's.
func mountsOf(pod *corev1.Pod) (mounts []mount, inlineDisk bool) {
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			mounts = append(mounts, mount{claim: v.PersistentVolumeClaim.ClaimName, position: i})
		case v.Ephemeral != nil:
			mounts = append(mounts, mount{pod.Name + "-" + v.Name, i, true, pod.UID})
		case v.GCEPersistentDisk != nil, v.AWSElasticBlockStore != nil, v.RBD != nil, v.ISCSI != nil:
			inlineDisk = true
		}
	}
	return mounts, inlineDisk
}
