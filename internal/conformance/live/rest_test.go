package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// No clock alone tells that a cluster is at rest, since a loaded machine may stall
// any program. So a probe, a Deployment with a node of its own, is rolled out again
// and again: it waits in the same queues as all else.

var probe = &scenario{name: metav1.NamespaceDefault}

func (c *cluster) touch() { c.changed.Store(time.Now().UnixNano()) }

// await polls until a condition holds.
func (c *cluster) await(what string, done func() bool) {
	for deadline := time.Now().Add(10 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		require.NoError(c.t, context.Cause(c.ctx))
		require.True(c.t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

// roundTrip waits until the controllers, the scheduler and the kubelet have each
// done something new.
func (c *cluster) roundTrip() {
	c.probes++
	t := template{app: "probe", version: fmt.Sprint(c.probes), spec: "priorityClassName: lowest"}
	require.NoError(c.t, c.apply(decode(probe.workload("Deployment", t, "revisionHistoryLimit: 0"))))
	c.await("the probe has rolled out", func() bool {
		d, err := c.client.AppsV1().Deployments(probe.name).Get(c.ctx, t.app, metav1.GetOptions{})
		require.NoError(c.t, err)
		ended, _ := progress(d)
		return ended && d.Status.ObservedGeneration == d.Generation
	})
}

// rest waits until nothing has changed for a while, and nothing is under way.
func (c *cluster) rest() {
	const (
		period = 2500 * time.Millisecond // longer than the polls of kubectl and of the claims' controller
		trips  = 2
	)
	calm := 0
	c.await("the cluster is at rest", func() bool {
		last := c.changed.Load()
		if c.roundTrip(); c.changed.Load() != last {
			calm = 0
			return false
		}
		if calm++; calm < trips {
			return false
		}
		time.Sleep(period - time.Since(time.Unix(0, last)))
		objects := c.list(slices.Concat(kinds("v1", "Pod", "ResourceQuota"), kinds("batch/v1", "Job"), kinds("policy/v1", "PodDisruptionBudget")))
		return !slices.ContainsFunc(objects, underWay) && c.changed.Load() == last
	})
}

// underWay reports whether an object shows that something is yet to happen.
func underWay(object runtime.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		tried := slices.ContainsFunc(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		return o.Namespace != probe.name && (o.DeletionTimestamp != nil || o.Status.Phase == corev1.PodPending && (o.Spec.NodeName != "" || !tried))
	case *corev1.ResourceQuota:
		return len(o.Status.Used) == 0
	case *policyv1.PodDisruptionBudget:
		return o.Status.ObservedGeneration != o.Generation
	case *batchv1.Job: // which backs off for ten seconds after an eviction
		return o.Status.Failed > 0 && o.Status.Active == 0 && len(o.Status.Conditions) == 0
	}
	return false
}

// settle waits until nothing would ever change. A controller that was refused a pod
// backs off for up to 17 minutes, so each is woken by an annotation. The scheduler
// misses some events that would help a pod, and a new one tries every pod.
func (c *cluster) settle() {
	c.rest()
	for last := int64(0); last != c.changed.Load(); {
		last = c.changed.Load()
		for _, object := range c.list(slices.Concat(controllers[1:], kinds("v1", "ReplicationController"), kinds("batch/v1", "Job"))) {
			_, short := progress(object)
			_, surges := object.(*appsv1.DaemonSet)
			if meta := object.(metav1.Object); (short || surges) && meta.GetNamespace() != probe.name {
				c.patch(object.GetObjectKind().GroupVersionKind(), meta.GetNamespace(), meta.GetName(), `{"metadata": {"annotations": {"woken": "`+time.Now().String()+`"}}}`)
			}
		}
		c.stopScheduler()
		c.stopScheduler = c.plane.StartScheduler()
		c.rest()
	}
}
