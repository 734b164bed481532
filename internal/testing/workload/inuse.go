package workload

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// What a cluster in use has besides storage: images, priorities, budgets and nominated pods.

const (
	versions          = 8 // of each chart's image
	mostImages        = 50
	nodesPerNominated = 500

	daemonPriority = 2_000_001_000
	urgentPriority = 100_000
)

func (c *Cluster) inUse() bool { return c.config.Mix == InUse || c.config.Mix == InUseAndFull }

func (c *Cluster) full() bool { return c.config.Mix == NearlyFull || c.config.Mix == InUseAndFull }

func imageName(chart string, version int) string {
	return fmt.Sprintf("registry.example.com/%s:v%d", chart, version)
}

// images lists those of the DaemonSets and a random share of the others, each by
// its digest and its tag, as a kubelet does.
func images(r *rand.Rand) []corev1.ContainerImage {
	var list []corev1.ContainerImage
	add := func(chart string, version, id int) {
		digest := fmt.Sprintf("registry.example.com/%s@sha256:%064x", chart, id)
		list = append(list, corev1.ContainerImage{Names: []string{digest, imageName(chart, version)}, SizeBytes: int64(30+id*37%900) << 20})
	}
	for d, name := range daemons {
		add(name, d%versions, len(appNames)*versions+d)
	}
	for _, id := range r.Perm(len(appNames) * versions)[:10+r.IntN(mostImages-len(daemons)-9)] {
		add(appNames[id/versions], id%versions, id)
	}
	return list
}

// putInUse gives an app's pod the app's image and priority.
func (c *Cluster) putInUse(pod *corev1.Pod, a *app) {
	if !c.inUse() {
		return
	}
	pod.Spec.Containers[0].Image = imageName(pod.Spec.Containers[0].Name, a.id%versions)
	pod.Spec.Priority = new([...]int32{0, 0, 0, 0, -10, 1000, 10_000}[a.id%7])
	if a.kind == daemonSet {
		pod.Spec.Priority = new(int32(daemonPriority))
	}
}

// start gives no two pods the same time, which would leave preemption to chance.
func start(a *app, replica int) *metav1.Time {
	return new(metav1.NewTime(epoch.Add(time.Duration(a.first+replica) * time.Second)))
}

// budget allows one disruption, or for one app in five none.
func budget(a *app, id *identity) *policyv1.PodDisruptionBudget {
	b := &policyv1.PodDisruptionBudget{
		Name: id.name, Namespace: id.namespace, UID: "budget-" + id.uid,
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: id.selector, MaxUnavailable: new(intstr.FromInt32(1))},
	}
	allowed, replicas := int32(min(1, a.id%5)), int32(a.replicas)
	b.Status = policyv1.PodDisruptionBudgetStatus{
		DisruptionsAllowed: allowed, ExpectedPods: replicas, DesiredHealthy: replicas - 1, CurrentHealthy: replicas - 1 + allowed,
	}
	return fresh(b)
}

// nominated returns the pods that wait for their victims to go.
func (c *Cluster) nominated() []runtime.Object {
	var pods []runtime.Object
	for i := range 2 + len(c.nodes)/nodesPerNominated {
		pod := c.Replica(-1 - i)
		pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints = nil, nil
		pod.Name, pod.Spec.Priority = fmt.Sprintf("nominated-%d", i), new(int32(urgentPriority))
		pod.Status.NominatedNodeName = c.Landing(-1 - i)
		pods = append(pods, fresh(pod))
	}
	return pods
}
