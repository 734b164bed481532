package gen

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

// Spare names one object of each storage kind that every Cluster has and nothing
// refers to. Without any, podfit would take the kind for one that it was not given.
const Spare = "spare"

const (
	plainDriver = "csi.example.com"
	// Only this one may have to be on the node: of two that are missing, upstream names either.
	poolDriver = "pool.example.com"
	ebsDriver  = "ebs.csi.aws.com"
	gceDriver  = "pd.csi.storage.gke.io"
	ebsPlugin  = "kubernetes.io/aws-ebs"
	gcePlugin  = "kubernetes.io/gce-pd"

	lateClass  = "late"
	localClass = "local"
	poolClass  = "pool"

	maxStatic      = 12
	maxCapacities  = 8
	maxAttachments = 6
)

var (
	driverNames  = []string{plainDriver, poolDriver, ebsDriver, gceDriver}
	classNames   = []string{lateClass, localClass, poolClass, "legacy", "now"}
	provisioners = map[string]string{
		lateClass: plainDriver, localClass: "kubernetes.io/no-provisioner", poolClass: poolDriver, "legacy": ebsPlugin, "now": plainDriver,
	}
	waitingNames = []string{"w0", "w1", "w2", "w3"}
	waitingClass = oneOf(lateClass, lateClass, localClass, localClass, localClass, poolClass, poolClass, "legacy")
	accessMode   = oneOf(corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany)
)

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i) }

// storage draws what the volume rules read, besides bound claims and their volumes.
func storage(t *rapid.T, nodes int) []runtime.Object {
	objects := []runtime.Object{
		&storagev1.StorageClass{ObjectMeta: stored("", Spare), Provisioner: Spare, VolumeBindingMode: new(storagev1.VolumeBindingImmediate)},
		&storagev1.CSINode{ObjectMeta: stored("", Spare)},
		&storagev1.CSIDriver{ObjectMeta: stored("", Spare)},
		&storagev1.CSIStorageCapacity{ObjectMeta: stored(Spare, Spare), StorageClassName: Spare},
	}
	each := func(percent float64, names []string, draw func(name string) runtime.Object) {
		for _, name := range names {
			if chance(t, percent) {
				objects = append(objects, draw(name))
			}
		}
	}
	series := func(prefix string, n int) (names []string) {
		for i := range n {
			names = append(names, numbered(prefix, i))
		}
		return names
	}
	each(96, classNames, func(name string) runtime.Object { return storageClass(t, name) })
	each(80, driverNames, func(name string) runtime.Object { return csiDriver(t, name) })
	each(88, series("n", nodes+1), func(name string) runtime.Object { return csiNode(t, name) })
	each(70, series("s", maxStatic), func(name string) runtime.Object { return staticVolume(t, name) })
	each(70, series("k", maxCapacities), func(name string) runtime.Object { return capacity(t, name) })
	each(50, series("a", maxAttachments), func(name string) runtime.Object { return attachment(t, name) })
	each(98, waitingNames, func(name string) runtime.Object { return waitingClaim(t, namespaceNames[0], name) })
	each(85, waitingNames, func(name string) runtime.Object { return waitingClaim(t, namespaceNames[1], name) })
	return objects
}

func storageObject(t *rapid.T) runtime.Object {
	switch below(t, 8) {
	case 0:
		return storageClass(t, pick(t, classNames...))
	case 1:
		return csiDriver(t, pick(t, driverNames...))
	case 2:
		return csiNode(t, nodeName(t))
	case 3:
		return capacity(t, numbered("k", below(t, maxCapacities)))
	case 4:
		return attachment(t, numbered("a", below(t, maxAttachments)))
	case 5:
		return waitingClaim(t, namespaceName(t), pick(t, waitingNames...))
	default:
		return staticVolume(t, numbered("s", below(t, maxStatic)))
	}
}

// moreVolumes draws claims that may wait for their pod, and inline disks.
func moreVolumes(t *rapid.T) []corev1.Volume {
	var out []corev1.Volume
	for i := range pick(t, 1, 1, 1, 2, 2, 3) {
		v := corev1.Volume{Name: numbered("more", i)}
		if chance(t, 25) {
			v.VolumeSource = inlineDisk(t)
		} else {
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pick(t, waitingNames...)}
		}
		out = append(out, v)
	}
	return out
}

// diskID is shared by inline disks and volumes, which then count once.
var diskID = oneOf("vol-0", "vol-0", "vol-0", "vol-1", "aws://z1/vol-0")

func inlineDisk(t *rapid.T) (s corev1.VolumeSource) {
	id, readOnly := diskID(t), chance(t, 40)
	switch below(t, 8) {
	case 0, 1:
		s.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: id, ReadOnly: readOnly}
	case 2, 3:
		s.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: id, ReadOnly: readOnly}
	case 4:
		s.ISCSI = &corev1.ISCSIVolumeSource{IQN: id, ReadOnly: readOnly}
	case 5, 6:
		monitors := some(t, 85, 2, oneOf("a", "a", "b"))
		s.RBD = &corev1.RBDVolumeSource{CephMonitors: monitors, RBDPool: pick(t, "rbd", "rbd", "rbd", "cold"), RBDImage: id, ReadOnly: readOnly}
	default:
		// None of these counts against a limit here, or clashes.
		s = pick(t, corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: plainDriver}},
			corev1.VolumeSource{VsphereVolume: &corev1.VsphereVirtualDiskVolumeSource{VolumePath: id}},
			corev1.VolumeSource{Cinder: &corev1.CinderVolumeSource{VolumeID: id}})
	}
	return s
}

// setSource makes some volumes in-tree ones, another driver's, or a second name for one disk.
func setSource(t *rapid.T, v *corev1.PersistentVolume) {
	if !chance(t, 45) {
		return
	}
	s := &v.Spec.PersistentVolumeSource
	switch *s = (corev1.PersistentVolumeSource{}); below(t, 8) {
	case 0, 1, 2:
		s.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: diskID(t)}
	case 3:
		// The translation fails on a list with a space or an empty zone.
		delete(v.Labels, corev1.LabelFailureDomainBetaZone)
		delete(v.Labels, corev1.LabelTopologyZone)
		if chance(t, 60) {
			v.Labels[corev1.LabelTopologyZone] = pick(t, "r1-x-a", "r1-x-a__r1-x-b")
		}
		s.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: diskID(t)}
	case 4:
		s.Local = &corev1.LocalVolumeSource{Path: "/disk"}
	default:
		s.CSI = &corev1.CSIPersistentVolumeSource{Driver: pick(t, plainDriver, poolDriver, poolDriver, ebsDriver), VolumeHandle: diskID(t)}
	}
}

func size(t *rapid.T, gibibytes ...int64) *resource.Quantity {
	return resource.NewQuantity(pick(t, gibibytes...)<<30, resource.BinarySI)
}

func volumeMode(t *rapid.T) *corev1.PersistentVolumeMode {
	if chance(t, 6) {
		return new(corev1.PersistentVolumeBlock)
	}
	return pick(t, nil, new(corev1.PersistentVolumeFilesystem))
}

func attributesClass(t *rapid.T) *string {
	if chance(t, 8) {
		return new(pick(t, "", "gold"))
	}
	return nil
}

func waitingClaim(t *rapid.T, namespace, name string) *corev1.PersistentVolumeClaim {
	c := &corev1.PersistentVolumeClaim{ObjectMeta: stored(namespace, name)}
	c.Annotations, c.Status.Phase = map[string]string{}, corev1.ClaimPending
	c.Spec.StorageClassName = new(waitingClass(t))
	c.Spec.AccessModes = several(t, 10, 2, accessMode)
	c.Spec.VolumeMode, c.Spec.VolumeAttributesClassName = volumeMode(t), attributesClass(t)
	if chance(t, 95) {
		c.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *size(t, 1, 1, 2, 3, 5, 9)}
	}
	if chance(t, 4) {
		c.Spec.StorageClassName = new(pick(t, "now", "now", "gone", ""))
	}
	if chance(t, 5) {
		c.Annotations[corev1.BetaStorageClassAnnotation] = waitingClass(t)
	}
	if chance(t, 7) {
		c.Annotations["volume.kubernetes.io/selected-node"] = nodeName(t)
	}
	if chance(t, 12) {
		c.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{diskKey: disk(t)}}
	}
	return c
}

// place draws a requirement on where a volume is.
func place(t *rapid.T) (key string, values []string) {
	switch n := below(t, 8); {
	case n < 4:
		return corev1.LabelHostname, []string{nodeName(t)}
	case n < 7:
		return corev1.LabelTopologyZone, several(t, 25, 2, zone)
	}
	return diskKey, []string{disk(t)}
}

// staticVolume draws a volume that a waiting claim may take.
func staticVolume(t *rapid.T, name string) *corev1.PersistentVolume {
	v := &corev1.PersistentVolume{ObjectMeta: stored("", name)}
	v.Labels, v.Status.Phase = map[string]string{diskKey: disk(t)}, corev1.VolumeAvailable
	v.Spec.Local = &corev1.LocalVolumeSource{Path: "/" + name}
	v.Spec.StorageClassName = pick(t, localClass, localClass, localClass, localClass, localClass, localClass, lateClass, poolClass)
	v.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *size(t, 2, 5, 5, 8, 10, 10)}
	v.Spec.AccessModes = several(t, 40, 3, accessMode)
	v.Spec.VolumeMode, v.Spec.VolumeAttributesClassName = volumeMode(t), attributesClass(t)
	if chance(t, 94) {
		key, values := place(t)
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}}
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
		if chance(t, 12) {
			v.Spec.NodeAffinity.Required = nodeSelector(t, 4*malformed)
		}
	}
	if chance(t, 12) {
		claim := stored(namespaceName(t), pick(t, waitingNames...))
		v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: pick(t, claim.UID, claim.UID, "", "another")}
	}
	if chance(t, 6) {
		v.Status.Phase = pick(t, corev1.VolumeReleased, corev1.VolumePending, corev1.VolumeBound)
	}
	if chance(t, 4) {
		v.DeletionTimestamp = deleted()
	}
	if chance(t, 6) {
		v.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: waitingClass(t)}
	}
	return v
}

func storageClass(t *rapid.T, name string) *storagev1.StorageClass {
	c := &storagev1.StorageClass{ObjectMeta: stored("", name), Provisioner: provisioners[name]}
	c.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
	if name == "now" || chance(t, 2) {
		c.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	}
	if chance(t, 8) {
		c.Provisioner = pick(t, plainDriver, poolDriver, gcePlugin, "kubernetes.io/vsphere-volume", "")
	}
	c.AllowedTopologies = some(t, 35, 3, func(t *rapid.T) corev1.TopologySelectorTerm {
		return corev1.TopologySelectorTerm{MatchLabelExpressions: some(t, 80, 1+below(t, 2), func(t *rapid.T) corev1.TopologySelectorLabelRequirement {
			return corev1.TopologySelectorLabelRequirement{Key: pick(t, corev1.LabelTopologyZone, corev1.LabelTopologyZone, diskKey), Values: some(t, 90, 3, oneOf("z1", "z2", "z3", "ssd"))}
		})}
	})
	return c
}

func csiDriver(t *rapid.T, name string) *storagev1.CSIDriver {
	d := &storagev1.CSIDriver{ObjectMeta: stored("", name)}
	if name == poolDriver || chance(t, 15) {
		d.Spec.StorageCapacity = new(chance(t, 85))
	}
	if name == poolDriver && chance(t, 50) {
		setNewer(&d.Spec, "PreventPodSchedulingIfMissing", new(chance(t, 85)))
	}
	return d
}

func csiNode(t *rapid.T, name string) *storagev1.CSINode {
	n := &storagev1.CSINode{ObjectMeta: stored("", name)}
	if plugins := some(t, 70, 2, oneOf(ebsPlugin, gcePlugin)); plugins != nil {
		n.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: strings.Join(plugins, ",")}
	}
	for _, name := range driverNames {
		if !chance(t, 80) {
			continue
		}
		d := storagev1.CSINodeDriver{Name: name}
		if chance(t, 75) {
			d.Allocatable = &storagev1.VolumeNodeResources{Count: pick(t, nil, new(int32(0)), new(int32(1)), new(int32(1)), new(int32(2)), new(int32(2)), new(int32(3)), new(int32(25)))}
		}
		n.Spec.Drivers = append(n.Spec.Drivers, d)
	}
	return n
}

func capacity(t *rapid.T, name string) *storagev1.CSIStorageCapacity {
	c := &storagev1.CSIStorageCapacity{ObjectMeta: stored("kube-system", name), StorageClassName: pick(t, poolClass, poolClass, poolClass, poolClass, lateClass)}
	if chance(t, 95) {
		c.Capacity = size(t, 0, 2, 5, 10, 10, 40)
		// Upstream's score panics on a maximum size without a capacity.
		if chance(t, 25) {
			c.MaximumVolumeSize = size(t, 1, 3, 20)
		}
	}
	switch key, values := place(t); {
	case chance(t, 10):
		c.NodeTopology = pick(t, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{key: badValue(t)}})
	case chance(t, 25):
		operator := pick(t, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
		c.NodeTopology = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	default:
		c.NodeTopology = &metav1.LabelSelector{MatchLabels: map[string]string{key: values[0]}}
	}
	return c
}

func attachment(t *rapid.T, name string) *storagev1.VolumeAttachment {
	a := &storagev1.VolumeAttachment{ObjectMeta: stored("", name)}
	a.Spec.NodeName, a.Spec.Attacher = nodeName(t), pick(t, plainDriver, plainDriver, plainDriver, plainDriver, plainDriver, poolDriver, ebsDriver, "")
	if chance(t, 95) {
		a.Spec.Source.PersistentVolumeName = new(pick(t, volumeNames...))
	}
	return a
}
