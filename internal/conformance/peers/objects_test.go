package peers

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone

func amounts(milliCPU, mebibytes int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(fmt.Sprint(milliCPU, "m")),
		corev1.ResourceMemory: resource.MustParse(fmt.Sprint(mebibytes, "Mi")),
	}
}

func zoneName(i int) string { return fmt.Sprint("test-zone-", i+1) }

func newNode(name string, zoneNumber int, milliCPU, mebibytes, pods int64) *corev1.Node {
	room := amounts(milliCPU, mebibytes)
	room[corev1.ResourcePods] = *resource.NewQuantity(pods, resource.DecimalSI)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{
			host: name, zone: zoneName(zoneNumber), corev1.LabelOSStable: "linux",
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
}

func newPod(name string, labels map[string]string, milliCPU, mebibytes int64) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name), Labels: labels},
		Spec: corev1.PodSpec{SchedulerName: corev1.DefaultSchedulerName, Containers: []corev1.Container{{
			Name: "main", Image: "registry.example.com/main:stable", Resources: corev1.ResourceRequirements{Requests: amounts(milliCPU, mebibytes)},
		}}},
	}
}

// newReplica returns a pod as a Deployment has it.
func newReplica(app string, i int, milliCPU, mebibytes int64) *corev1.Pod {
	pod := newPod(fmt.Sprint(app, "-", i), map[string]string{"app": app, "pod-template-hash": "1"}, milliCPU, mebibytes)
	pod.GenerateName = app + "-"
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: types.UID(app), Controller: new(true)}}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
	}
	return pod
}

func terms(key string, labels map[string]string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}}
}

func attract(pod *corev1.Pod, key string) {
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(key, pod.Labels)}}
}

func repel(pod *corev1.Pod, key string) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(key, pod.Labels)}}
}

func spread(pod *corev1.Pod, key string, maxSkew int32, labels map[string]string) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: key, MaxSkew: maxSkew, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
	}}
}

func generalNode(name string, zoneNumber int) *corev1.Node {
	return newNode(name, zoneNumber, 15900, 62000, 110)
}

// fullCluster returns nodes in three zones with less than 100 millicores free.
func fullCluster(nodes int) (w world) {
	for i := range nodes {
		node := generalNode(fmt.Sprint("old-", i), i%3)
		w = append(w, node)
		for j := range 10 {
			pod := newReplica(fmt.Sprint("resident-", j), i, 1585, 4096)
			pod.Spec.NodeName = node.Name
			w = append(w, pod)
		}
	}
	return w
}

// workloads returns 5,000 pods in 20 workloads of unequal size. With rules, three
// workloads in five have one.
func workloads(r *rand.Rand, rules bool) (pods []*corev1.Pod) {
	const apps, total = 20, 5000
	var tickets []int
	for app := range apps {
		for range 1 + r.IntN(8) {
			tickets = append(tickets, app)
		}
	}
	var replicas [apps]int
	for range total {
		replicas[pick(r, tickets...)]++
	}
	for app, n := range replicas {
		cpu, memory := pick[int64](r, 100, 250, 500, 1000, 1500, 2000, 3000, 4000), pick[int64](r, 128, 512, 1024, 2048, 4096, 8192, 16384)
		for i := range n {
			pod := newReplica(fmt.Sprint("app-", app), i, cpu, memory)
			switch kind := app % 10; {
			case !rules:
			case kind < 2:
				repel(pod, host)
			case kind == 2:
				spread(pod, host, 2, pod.Labels)
			case kind == 3:
				attract(pod, zone)
			case kind == 4:
				pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: int32(8000 + app), Protocol: corev1.ProtocolTCP}}
			case kind == 5:
				pod.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
			}
			pods = append(pods, pod)
		}
	}
	return pods
}

// diverse returns the mix of Karpenter's own benchmark: 5,000 pods in equal parts
// plain, spread by zone, spread by host, affine by zone and anti-affine by host.
// Each draws its size, its label and the label that it spreads with.
func diverse(r *rand.Rand) (pods []*corev1.Pod) {
	label := func(key string) map[string]string { return map[string]string{key: string(rune('a' + r.IntN(7)))} }
	for i := range 5000 {
		pod := newPod(fmt.Sprint("pod-", i), label("group"), pick[int64](r, 100, 250, 500, 1000, 1500), pick[int64](r, 100, 256, 512, 1024, 2048, 4096))
		switch i / 1000 {
		case 1:
			spread(pod, zone, 1, label("group"))
		case 2:
			spread(pod, host, 1, label("group"))
		case 3:
			pod.Labels = label("friends")
			attract(pod, zone)
		case 4:
			pod.Labels = map[string]string{"app": "nginx"}
			repel(pod, host)
		}
		pods = append(pods, pod)
	}
	return pods
}
