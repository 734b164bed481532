package live

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kubectl/pkg/drain"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/controlplane"
	"github.com/podfit/podfit/taint"
)

// A cluster is a control plane with stand-ins for the kubelet and a provisioner.
type cluster struct {
	t       *testing.T
	ctx     context.Context
	client  *kubernetes.Clientset
	dynamic *dynamic.DynamicClient
	changed atomic.Int64 // when something last happened in a scenario
	applied map[string][]byte
	probes  int

	plane         *controlplane.ControlPlane
	stopScheduler func()
}

func startCluster(t *testing.T) *cluster {
	p := controlplane.Start(t)
	stop := p.StartScheduler()
	p.StartControllers()
	config, err := clientcmd.BuildConfigFromFlags("", p.Kubeconfig)
	require.NoError(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c := &cluster{t: t, ctx: p.Context, client: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config), applied: map[string][]byte{}}
	c.plane, c.stopScheduler = p, stop
	c.standIn()
	return c
}

func (c *cluster) resource(kind schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return c.dynamic.Resource(plural).Namespace(namespace)
}

// apply does what kubectl apply does: it creates an object, or patches it with
// the changes since its last manifest.
func (c *cluster) apply(object runtime.Object) error {
	_, err := c.send(object, nil)
	return err
}

// dryRun returns what the server would store.
func (c *cluster) dryRun(object runtime.Object) (runtime.Object, error) {
	u, err := c.send(object, []string{metav1.DryRunAll})
	if err != nil {
		return nil, err
	}
	return c.typed(u), nil
}

func (c *cluster) typed(u *unstructured.Unstructured) runtime.Object {
	object, err := scheme.Scheme.New(u.GroupVersionKind())
	require.NoError(c.t, err)
	require.NoError(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, object))
	return object
}

func (c *cluster) send(object runtime.Object, dryRun []string) (*unstructured.Unstructured, error) {
	manifest, err := json.Marshal(object)
	require.NoError(c.t, err)
	var u unstructured.Unstructured
	require.NoError(c.t, u.UnmarshalJSON(manifest))
	if u.GetKind() != "Node" && u.GetKind() != "Pod" {
		delete(u.Object, "status")
	}
	manifest, err = u.MarshalJSON()
	require.NoError(c.t, err)
	resource, key := c.resource(u.GroupVersionKind(), u.GetNamespace()), u.GetKind()+"/"+u.GetNamespace()+"/"+u.GetName()
	last, exists := c.applied[key]
	if dryRun == nil {
		c.applied[key] = manifest
	}
	if !exists {
		return resource.Create(c.ctx, &u, metav1.CreateOptions{DryRun: dryRun})
	}
	live, err := resource.Get(c.ctx, u.GetName(), metav1.GetOptions{})
	require.NoError(c.t, err)
	current, err := live.MarshalJSON()
	require.NoError(c.t, err)
	strategies, err := strategicpatch.NewPatchMetaFromStruct(object)
	require.NoError(c.t, err)
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, manifest, current, strategies, true)
	require.NoError(c.t, err)
	return resource.Patch(c.ctx, u.GetName(), types.StrategicMergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
}

func (c *cluster) patch(kind schema.GroupVersionKind, namespace, name, patch string) {
	_, err := c.resource(kind, namespace).Patch(c.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(c.t, err)
}

var (
	controllers = kinds("apps/v1", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
	dumped      = [][]schema.GroupVersionKind{
		controllers, kinds("batch/v1", "Job"), kinds("policy/v1", "PodDisruptionBudget"),
		kinds("v1", "Node", "Namespace", "Pod", "ReplicationController", "PersistentVolume", "PersistentVolumeClaim", "LimitRange", "ResourceQuota", "Event"),
		kinds("scheduling.k8s.io/v1", "PriorityClass"), kinds("node.k8s.io/v1", "RuntimeClass"), kinds("storage.k8s.io/v1", "StorageClass", "CSINode"),
	}
)

func kinds(version string, names ...string) (list []schema.GroupVersionKind) {
	for _, name := range names {
		list = append(list, schema.FromAPIVersionAndKind(version, name))
	}
	return list
}

// A dump is every object of a cluster, or of one namespace.
type dump []runtime.Object

func (c *cluster) dump() dump { return c.list(slices.Concat(dumped...)) }

func (c *cluster) list(kinds []schema.GroupVersionKind) (all dump) {
	for _, kind := range kinds {
		list, err := c.resource(kind, "").List(c.ctx, metav1.ListOptions{})
		require.NoError(c.t, err)
		for i := range list.Items {
			all = append(all, c.typed(&list.Items[i]))
		}
	}
	return all
}

// A drainer is a kubectl drain that runs in the background.
type drainer struct {
	refused bool // whether it found pods that it may not delete
	ended   atomic.Bool
}

func (c *cluster) cordon(name string) {
	nodes := c.client.CoreV1().Nodes()
	node, err := nodes.Get(c.ctx, name, metav1.GetOptions{})
	require.NoError(c.t, err)
	// The node lifecycle controller would add the taint.
	node.Spec.Unschedulable, node.Spec.Taints = true, append(node.Spec.Taints, taint.Cordon())
	_, err = nodes.Update(c.ctx, node, metav1.UpdateOptions{})
	require.NoError(c.t, err)
}

// drain runs kubectl's own code. To remove a node it then deletes it, as an
// autoscaler does.
func (c *cluster) drain(node string, flags whatif.Planner, remove bool) *drainer {
	helper := &drain.Helper{
		Ctx: c.ctx, Client: c.client, Out: io.Discard, ErrOut: io.Discard, GracePeriodSeconds: -1, EvictErrorRetryDelay: time.Second,
		IgnoreAllDaemonSets: true, Force: flags.Force, DeleteEmptyDirData: flags.DeleteEmptyDirData, DisableEviction: flags.DisableEviction,
	}
	pods, refusals := helper.GetPodsForDeletion(node)
	d := &drainer{refused: len(refusals) > 0}
	if !d.refused {
		go func() {
			if helper.DeleteOrEvictPods(pods.Pods()) == nil && (!remove || c.client.CoreV1().Nodes().Delete(c.ctx, node, metav1.DeleteOptions{}) == nil) {
				d.ended.Store(true)
				c.touch()
			}
		}()
	}
	return d
}

func all[T runtime.Object](d dump) (list []T) {
	for _, object := range d {
		if o, ok := object.(T); ok {
			list = append(list, o)
		}
	}
	return list
}

func (d dump) in(namespace string) (part dump) {
	for _, object := range d {
		if object.(metav1.Object).GetNamespace() == namespace {
			part = append(part, object)
		}
	}
	return part
}

func runs(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}
