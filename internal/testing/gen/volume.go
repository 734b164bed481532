package gen

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

const (
	ephemeralVolume = "scratch"
	// Other pods may name this pod's ephemeral claim as an ordinary one.
	lender = "p0"
)

var (
	claimNames  = []string{"c0", "c1", "c2"}
	volumeNames = []string{"v0", "v1", "v2", "v3"}
)

func volumes(t *rapid.T) []corev1.Volume {
	var out []corev1.Volume
	ephemeral := false
	for i := range pick(t, 1, 1, 2, 3) {
		v := corev1.Volume{Name: "data" + strconv.Itoa(i)}
		switch {
		case !ephemeral && chance(t, 20):
			ephemeral, v.Name, v.Ephemeral = true, ephemeralVolume, &corev1.EphemeralVolumeSource{}
		case chance(t, 10):
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: lender + "-" + ephemeralVolume}
		case chance(t, 90):
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pick(t, claimNames...)}
		default:
			v.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
		out = append(out, v)
	}
	return out
}

func claim(t *rapid.T, namespace, name string) *corev1.PersistentVolumeClaim {
	c := &corev1.PersistentVolumeClaim{ObjectMeta: stored(namespace, name)}
	c.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	c.Spec.VolumeName, c.Status.Phase = pick(t, volumeNames...), corev1.ClaimBound
	c.Spec.AccessModes = several(t, 10, 2, oneOf(corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod))
	if chance(t, 20) {
		c.Spec.StorageClassName = new(lateClass)
	}
	if chance(t, 12) {
		switch below(t, 5) {
		case 0:
			c.Status.Phase = corev1.ClaimPending
		case 1:
			c.Status.Phase = corev1.ClaimLost
		case 2:
			c.DeletionTimestamp = deleted()
		case 3:
			c.Annotations = nil
		default:
			c.Spec.VolumeName, c.Spec.StorageClassName = "", pick(t, nil, new(""), new(lateClass))
			if chance(t, 25) {
				c.Annotations[corev1.BetaStorageClassAnnotation] = pick(t, "", lateClass)
			}
		}
	}
	if c.Spec.StorageClassName == nil && c.Annotations[corev1.BetaStorageClassAnnotation] != "" {
		c.Spec.StorageClassName = new("") // upstream's score panics on nil
	}
	return c
}

// ephemeralClaim draws the claim behind a pod's ephemeral volume.
func ephemeralClaim(t *rapid.T, namespace, pod string) *corev1.PersistentVolumeClaim {
	c := claim(t, namespace, pod+"-"+ephemeralVolume)
	if chance(t, 50) {
		c = waitingClaim(t, namespace, c.Name)
	}
	// A running pod whose claim is not its own aborts the cycles of others, so that is rare.
	odds := 1.0
	if !slices.Contains(pendingNames, pod) {
		odds = 0.05
	}
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: pod, UID: stored(namespace, pod).UID, Controller: new(true)}
	if chance(t, 6*odds) {
		owner.UID = "another"
	}
	if chance(t, 4*odds) {
		owner.Controller = nil
	}
	c.OwnerReferences = []metav1.OwnerReference{owner}
	return c
}

func persistentVolume(t *rapid.T, name string) *corev1.PersistentVolume {
	v := &corev1.PersistentVolume{ObjectMeta: stored("", name)}
	v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "csi.example.com", VolumeHandle: name}
	if chance(t, 45) {
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{}
		if chance(t, 95) {
			v.Spec.NodeAffinity.Required = nodeSelector(t, 4*malformed)
		}
	}
	v.Labels = map[string]string{}
	list := func(percent float64, key string, value func(*rapid.T) string) {
		if chance(t, percent) {
			v.Labels[key] = strings.Join(several(t, 40, 3, value), pick(t, "__", "__", "__", "__ "))
		}
	}
	list(30, corev1.LabelTopologyZone, zone)
	list(12, corev1.LabelTopologyRegion, region)
	list(12, corev1.LabelFailureDomainBetaZone, zone)
	list(6, corev1.LabelFailureDomainBetaRegion, region)
	setSource(t, v)
	return v
}
