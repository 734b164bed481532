package workload

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// The storage of a cluster in use. Each class names the spare claim that every
// namespace has of it, for incoming pods.
const (
	zonalClass  = "gp3"   // cloud disks, made on demand
	localClass  = "local" // up to three disks on each node of the memory pool, made beforehand
	pooledClass = "lvm"   // slices of the disk of each node of the compute pool, made on demand

	zonalDriver  = "ebs.csi.aws.com"
	pooledDriver = "topolvm.io"
)

func gibibytes(n int64) *resource.Quantity { return resource.NewQuantity(n<<30, resource.BinarySI) }

func storedAs(kind, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(kind + "-" + namespace + "-" + name)}
}

func storageClasses() []runtime.Object {
	class := func(name, provisioner string) *storagev1.StorageClass {
		return fresh(&storagev1.StorageClass{
			ObjectMeta: storedAs("class", "", name), Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	driver := func(name string, capacity bool) *storagev1.CSIDriver {
		return fresh(&storagev1.CSIDriver{ObjectMeta: storedAs("driver", "", name), Spec: storagev1.CSIDriverSpec{StorageCapacity: &capacity}})
	}
	return []runtime.Object{
		class(zonalClass, zonalDriver), class(localClass, "kubernetes.io/no-provisioner"), class(pooledClass, pooledDriver),
		driver(zonalDriver, false), driver(pooledDriver, true),
	}
}

// nodeStorage returns a node's CSINode, and its free volumes or its capacity.
func (c *Cluster) nodeStorage(i int) []runtime.Object {
	name, p, r := nodeName(i), &pools[c.nodes[i].pool], c.random(storageStream, i)
	csi := &storagev1.CSINode{ObjectMeta: storedAs("csi", "", name)}
	csi.Spec.Drivers = []storagev1.CSINodeDriver{{
		Name: zonalDriver, NodeID: name, TopologyKeys: []string{corev1.LabelTopologyZone},
		Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(min(p.cores, 26)))},
	}}
	var objects []runtime.Object
	switch p.name {
	case "memory":
		for disk := range r.IntN(4) {
			pv := volume(fmt.Sprintf("local-%d-%d", i, disk), localClass, pick[int64](r, 400, 900), corev1.LabelHostname, name)
			pv.Spec.Local, pv.Status.Phase = &corev1.LocalVolumeSource{Path: fmt.Sprintf("/mnt/disk%d", disk)}, corev1.VolumeAvailable
			objects = append(objects, fresh(pv))
		}
	case "compute":
		csi.Spec.Drivers = append(csi.Spec.Drivers, storagev1.CSINodeDriver{Name: pooledDriver, NodeID: name, TopologyKeys: []string{corev1.LabelHostname}})
		objects = append(objects, fresh(&storagev1.CSIStorageCapacity{
			ObjectMeta: storedAs("capacity", metav1.NamespaceSystem, name), StorageClassName: pooledClass, Capacity: gibibytes(r.Int64N(900)),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: name}},
		}))
	}
	return append(objects, fresh(csi))
}

func volume(name, class string, size int64, key, value string) *corev1.PersistentVolume {
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{nodeRequirement(key, corev1.NodeSelectorOpIn, value)}}
	return &corev1.PersistentVolume{ObjectMeta: storedAs("volume", "", name), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class, Capacity: corev1.ResourceList{corev1.ResourceStorage: *gibibytes(size)},
		AccessModes:  []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}},
	}}
}

func waitingClaim(namespace, name, class string, size int64) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: storedAs("claim", namespace, name)}
	pvc.Spec.StorageClassName, pvc.Spec.AccessModes = &class, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	pvc.Spec.Resources.Requests, pvc.Status.Phase = corev1.ResourceList{corev1.ResourceStorage: *gibibytes(size)}, corev1.ClaimPending
	return pvc
}

// boundClaim returns a claim and its cloud disk.
func boundClaim(namespace, name string, zone uint8) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	pvc := waitingClaim(namespace, name, zonalClass, 20)
	pv := volume("pvc-"+namespace+"-"+name, zonalClass, 20, corev1.LabelTopologyZone, zoneName(zone))
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: zonalDriver, VolumeHandle: "vol-" + pv.Name}
	pv.Spec.ClaimRef, pv.Status.Phase = &corev1.ObjectReference{Namespace: namespace, Name: name, UID: pvc.UID}, corev1.VolumeBound
	pvc.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	pvc.Spec.VolumeName, pvc.Status.Phase = pv.Name, corev1.ClaimBound
	return fresh(pvc), fresh(pv)
}

func spareClaims(namespace string, r *rand.Rand) []runtime.Object {
	var objects []runtime.Object
	for zone := range uint8(zones) {
		pvc, pv := boundClaim(namespace, zoneName(zone), zone)
		objects = append(objects, pvc, pv)
	}
	for _, class := range []string{zonalClass, localClass, pooledClass} {
		objects = append(objects, fresh(waitingClaim(namespace, class, class, 10+r.Int64N(380))))
	}
	return objects
}

// stateful reports whether each pod of an app has a disk, as about one pod in five does.
func (c *Cluster) stateful(a *app) bool { return c.inUse() && a.kind != daemonSet && a.id%4 == 1 }

func mount(spec *corev1.PodSpec, claim string) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
}

// disk returns the claim, the volume and the attachment of a running pod.
func (c *Cluster) disk(pod *corev1.Pod, home int) []runtime.Object {
	pvc, pv := boundClaim(pod.Namespace, "data-"+pod.Name, c.nodes[home].zone)
	attachment := &storagev1.VolumeAttachment{ObjectMeta: storedAs("attachment", "", "csi-"+pv.Name), Spec: storagev1.VolumeAttachmentSpec{
		Attacher: zonalDriver, NodeName: pod.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &pv.Name},
	}}
	return []runtime.Object{pvc, pv, fresh(attachment)}
}
