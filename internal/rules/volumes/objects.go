// Package volumes is the rule logic of bound persistent volumes.
package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

const bindCompleted = "pv.kubernetes.io/bind-completed"

// A Claim is what placement reads of a PersistentVolumeClaim. It is immutable.
type Claim struct {
	volume     string
	controller *types.UID

	bound, lost, terminating, exclusive bool
	// Its class may bind it once a pod is placed. Classes are not read.
	mayWait bool
}

// NewClaim reads a claim.
func NewClaim(pvc *corev1.PersistentVolumeClaim) *Claim {
	_, completed := pvc.Annotations[bindCompleted]
	class, annotated := pvc.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated && pvc.Spec.StorageClassName != nil {
		class = *pvc.Spec.StorageClassName
	}
	getsDefaultClass := pvc.UID == "" && !annotated && pvc.Spec.StorageClassName == nil
	c := &Claim{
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
	return c
}

// A Volume is what placement reads of a PersistentVolume. It is immutable.
type Volume struct {
	Affinity nodeaffinity.Required
	Zones    []Zone
}

// A Zone is a zone or region label of a volume. It is immutable.
type Zone struct {
	Label match.Requirement
	Nodes nodeaffinity.Required
}

var zoneKeys = [...]struct{ key, fallback string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{key: corev1.LabelTopologyZone},
	{key: corev1.LabelTopologyRegion},
}

// NewVolume reads a volume.
func NewVolume(pv *corev1.PersistentVolume) *Volume {
	v := &Volume{}
	if a := pv.Spec.NodeAffinity; a != nil {
		v.Affinity = nodeaffinity.Compile(nil, a.Required, "spec.nodeAffinity.required").Nameless()
	}
	for _, k := range zoneKeys {
		values := strings.Split(pv.Labels[k.key], "__")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if !slices.Contains(values, "") {
			v.Zones = append(v.Zones, newZone(k.key, k.fallback, values))
		}
	}
	return v
}

// unzoned matches the nodes that have no zone label, and so take any volume.
var unzoned = func() nodeaffinity.Term {
	var b match.Builder
	for _, k := range zoneKeys {
		b.Add(match.Requirement{Key: k.key, Absent: true})
	}
	return nodeaffinity.Term{Labels: b.Selector()}
}()

func newZone(key, fallback string, values []string) Zone {
	var b match.Builder
	b.Add(match.Requirement{Key: key, Values: values})
	terms := []nodeaffinity.Term{{Labels: b.Selector()}, unzoned}
	if fallback != "" {
		b.Add(match.Requirement{Key: key, Absent: true})
		b.Add(match.Requirement{Key: fallback, Values: values})
		terms = append(terms, nodeaffinity.Term{Labels: b.Selector()})
	}
	return Zone{terms[0].Labels.Requirements()[0], nodeaffinity.Required{Terms: terms}}
}

// A Table holds claims, volumes, and the pods that name each claim. The zero
// value is empty. It is safe for concurrent reads; Fork counts as a write.
type Table struct {
	Claims  cow.Map[types.NamespacedName, Claim]
	Volumes cow.Map[string, Volume]
	users   cow.Sets[types.NamespacedName]
}

// Fork returns an independent copy.
func (t *Table) Fork() Table { return Table{t.Claims.Fork(), t.Volumes.Fork(), t.users.Fork()} }

// PutUser records that a pod uses all the claims that it names, or none.
func (t *Table) PutUser(pod int, namespace string, mounts []Mount, uses bool) {
	for _, m := range mounts {
		if !m.ephemeral {
			t.users.Put(types.NamespacedName{Namespace: namespace, Name: m.Claim}, pod, uses)
		}
	}
}

// A Mount is a volume of a pod that stands for a claim. It is a plain value.
type Mount struct {
	Claim    string
	Position int // in spec.volumes

	ephemeral bool
	owner     types.UID // the pod's, for an ephemeral volume
}

// Mounts returns the claims of a pod, and whether it has an inline disk that
// could clash with another pod's.
func Mounts(pod *corev1.Pod) (mounts []Mount, inlineDisk bool) {
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			mounts = append(mounts, Mount{Claim: v.PersistentVolumeClaim.ClaimName, Position: i})
		case v.Ephemeral != nil:
			mounts = append(mounts, Mount{pod.Name + "-" + v.Name, i, true, pod.UID})
		case v.GCEPersistentDisk != nil, v.AWSElasticBlockStore != nil, v.RBD != nil, v.ISCSI != nil:
			inlineDisk = true
		}
	}
	return mounts, inlineDisk
}
