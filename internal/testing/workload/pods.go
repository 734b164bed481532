package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Running returns the i-th of a sample of the cluster's pods outside the DaemonSets.
func (c *Cluster) Running(i int) *corev1.Pod {
	a, replica := c.sample(c.targets, i)
	return c.bound(a, replica)
}

// Daemon returns the i-th of a sample of the DaemonSets' pods.
func (c *Cluster) Daemon(i int) *corev1.Pod {
	a := &c.apps[i%len(daemons)]
	return c.bound(a, i%a.replicas)
}

func (c *Cluster) bound(a *app, replica int) *corev1.Pod {
	return c.running(a, encode(c.runningTemplate(a)), replica, int(c.homes[a.first+replica]))
}

// Started returns one more replica of the workload of Running(i), running on
// Landing(i). The cluster does not hold it.
func (c *Cluster) Started(i int) *corev1.Pod {
	a, _ := c.sample(c.targets, i)
	return c.running(a, encode(c.runningTemplate(a)), len(c.homes)+i, c.landing(i))
}

// pending returns a pod with the API server's defaults, no rules and no name.
func pending(namespace string, labels map[string]string, containers ...corev1.Container) *corev1.Pod {
	seconds, priority := int64(300), int32(0)
	pod := &corev1.Pod{
		Namespace: namespace, Labels: labels, CreationTimestamp: metav1.NewTime(epoch),
		Spec: corev1.PodSpec{
			Containers:    containers,
			RestartPolicy: corev1.RestartPolicyAlways,
			DNSPolicy:     corev1.DNSClusterFirst,
			SchedulerName: corev1.DefaultSchedulerName,
			Priority:      &priority,
		},
		Status: corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBurstable},
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds})
	}
	return pod
}

func container(name string, request size) corev1.Container {
	limits := request.list()
	delete(limits, corev1.ResourceCPU)
	return corev1.Container{
		Name:      name,
		Image:     "registry.example.com/" + name + ":stable",
		Ports:     []corev1.ContainerPort{{ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
		Resources: corev1.ResourceRequirements{Requests: request.list(), Limits: limits},
	}
}

// template returns what an app's pods share, before any rule is added.
func template(a *app, id *identity) *corev1.Pod {
	pod := pending(id.namespace, id.labels, container(id.labels[nameLabel], a.request))
	if a.sidecar {
		pod.Spec.Containers = append(pod.Spec.Containers, container("mesh-proxy", sidecarRequest))
	}
	pod.GenerateName = id.controller + "-"
	pod.OwnerReferences = id.owner(a.kind)
	pod.Spec.Volumes = []corev1.Volume{{
		Name:      "kube-api-access",
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}}},
	}}
	return pod
}

func (c *Cluster) runningTemplate(a *app) *corev1.Pod {
	id := c.identity(a)
	pod := template(a, &id)
	c.putInUse(pod, a)
	addRules(&pod.Spec, a.rules, id.selector)
	if a.rules&inPool != 0 {
		p := &pools[a.pool]
		requireNodes(&pod.Spec, nodeRequirement(poolLabel, corev1.NodeSelectorOpIn, p.name))
		if p.taint != "" {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, p.toleration())
		}
	}
	if a.kind == daemonSet {
		addDaemonRules(&pod.Spec, a.id)
	}

	started, yes := metav1.NewTime(epoch), true
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &started
	for _, condition := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: started})
	}
	for i := range pod.Spec.Containers {
		spec := &pod.Spec.Containers[i]
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: spec.Name, Image: spec.Image, Ready: true, Started: &yes,
			State:              corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
			AllocatedResources: spec.Resources.Requests,
			Resources:          &spec.Resources,
		})
	}
	return pod
}

func addDaemonRules(spec *corev1.PodSpec, daemon int) {
	for i := range spec.Tolerations {
		spec.Tolerations[i].TolerationSeconds = nil
	}
	keys := []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable, "dedicated"}
	if daemon == 0 {
		spec.HostNetwork = true
		spec.Containers[0].Ports[0].ContainerPort, spec.Containers[0].Ports[0].HostPort = exporterPort, exporterPort
		keys = append(keys, corev1.TaintNodeNetworkUnavailable)
	}
	for _, key := range keys {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
}

func (c *Cluster) running(a *app, template []byte, replica, home int) *corev1.Pod {
	pod := decode[corev1.Pod](template)
	name(pod, a.kind, replica, c.random(podStream+stream(a.id), replica))
	pod.Spec.NodeName = nodeName(home)
	setLabel(pod, corev1.LabelTopologyZone, zoneName(c.nodes[home].zone))
	if c.inUse() {
		pod.Status.StartTime = start(a, replica)
	}
	if c.stateful(a) {
		mount(&pod.Spec, "data-"+pod.Name)
	}
	if a.kind == daemonSet {
		requireNodes(&pod.Spec)
		term := &pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
		term.MatchFields = append(term.MatchFields, nodeRequirement(metav1.ObjectNameField, corev1.NodeSelectorOpIn, nodeName(home)))
		pod.Spec.Affinity = fresh(pod.Spec.Affinity)
	}
	return pod
}

// name gives a pod its name, its UID and the labels that are its alone.
func name(pod *corev1.Pod, k kind, replica int, r *rand.Rand) {
	pod.UID = newUID(r)
	pod.Name = fmt.Sprintf("%s%05x", pod.GenerateName, replica)
	switch k {
	case statefulSet:
		pod.Name = pod.GenerateName + strconv.Itoa(replica)
		setLabel(pod, appsv1.StatefulSetPodNameLabel, pod.Name)
		setLabel(pod, appsv1.PodIndexLabel, strconv.Itoa(replica))
	case job:
		owner := &pod.OwnerReferences[0]
		owner.Name, owner.UID = pod.Name, newUID(r)
		pod.Name = fmt.Sprintf("%s-%05x", owner.Name, r.IntN(1<<20))
		setLabel(pod, batchv1.JobNameLabel, owner.Name)
		setLabel(pod, "job-name", owner.Name)
		setLabel(pod, batchv1.ControllerUidLabel, string(owner.UID))
		setLabel(pod, "controller-uid", string(owner.UID))
	case deployment, daemonSet:
	}
}

func setLabel(pod *corev1.Pod, key, value string) {
	pod.Labels[strings.Clone(key)] = strings.Clone(value)
}
