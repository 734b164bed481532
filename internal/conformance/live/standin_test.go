package live

import (
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
)

const (
	provisioner = "zonal.example.com"
	// succeeds annotates a template with how many of its pods finish at once.
	succeeds = "succeeds"
	// sickly annotates a pod that never becomes ready.
	sickly = "sickly"
	// A pod takes this long to start or stop.
	delay = 300 * time.Millisecond
)

// standIn does the work of the kubelets and of a provisioner. It ignores errors,
// which come from objects that have gone meanwhile.
func (c *cluster) standIn() {
	factory := informers.NewSharedInformerFactory(c.client, 0)
	finished := map[string]int{}
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { c.kubelet(&corev1.Pod{}, pod.(*corev1.Pod), finished) },
		UpdateFunc: func(old, pod any) { c.kubelet(old.(*corev1.Pod), pod.(*corev1.Pod), finished) },
		DeleteFunc: c.note,
	})
	require.NoError(c.t, err)
	_, err = factory.Core().V1().PersistentVolumeClaims().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, claim any) { c.provision(claim.(*corev1.PersistentVolumeClaim)) },
	})
	require.NoError(c.t, err)
	_, err = factory.Policy().V1().PodDisruptionBudgets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, budget any) { c.note(budget) },
	})
	require.NoError(c.t, err)
	factory.Start(c.ctx.Done())
}

// note takes note of a change, unless it is the probe's.
func (c *cluster) note(changed any) {
	if object, ok := changed.(metav1.Object); !ok || object.GetNamespace() != probe.name {
		c.touch()
	}
}

func (c *cluster) kubelet(old, pod *corev1.Pod, finished map[string]int) {
	if old.UID != pod.UID || old.Spec.NodeName != pod.Spec.NodeName || old.Status.Phase != pod.Status.Phase || old.Status.NominatedNodeName != pod.Status.NominatedNodeName {
		c.note(pod)
	}
	pods := c.client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil && old.DeletionTimestamp == nil:
		c.note(pod)
		time.AfterFunc(delay, func() {
			_ = pods.Delete(c.ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		})
	case pod.Spec.NodeName != "" && (old.Spec.NodeName == "" || old.UID != pod.UID):
		phase, ready := "Running", "True"
		if pod.Annotations[sickly] != "" {
			ready = "False"
		}
		if n, _ := strconv.Atoi(pod.Annotations[succeeds]); finished[pod.Namespace] < n {
			finished[pod.Namespace]++
			phase, ready = "Succeeded", "False"
		}
		time.AfterFunc(delay, func() {
			now := time.Now().UTC().Format(time.RFC3339)
			status := `{"status": {"phase": "` + phase + `", "startTime": "` + now + `",
				"conditions": [{"type": "Ready", "status": "` + ready + `", "lastTransitionTime": "` + now + `"}]}}`
			_, _ = pods.Patch(c.ctx, pod.Name, types.StrategicMergePatchType, []byte(status), metav1.PatchOptions{}, "status")
		})
	}
}

// provision makes a volume in the zone of the selected node, or else in the
// scenario's first zone.
func (c *cluster) provision(claim *corev1.PersistentVolumeClaim) {
	if c.touch(); claim.Spec.VolumeName != "" || claim.Annotations[volume.AnnStorageProvisioner] != provisioner {
		return
	}
	zone := "a"
	if node, err := c.client.CoreV1().Nodes().Get(c.ctx, claim.Annotations[volume.AnnSelectedNode], metav1.GetOptions{}); err == nil {
		zone = node.Labels[corev1.LabelTopologyZone]
	}
	pv := decode(volumeOn("pvc-"+string(claim.UID), *claim.Spec.StorageClassName, corev1.LabelTopologyZone, zone, "1Gi")).(*corev1.PersistentVolume)
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	_, _ = c.client.CoreV1().PersistentVolumes().Create(c.ctx, pv, metav1.CreateOptions{})
	c.touch()
}
