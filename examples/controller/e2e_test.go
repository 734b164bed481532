package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
)

// The scheduler may be of another release, so only verdicts are compared.
func TestEndToEnd(t *testing.T) {
	s := newScene(t)
	s.addNode("a", "zone: east, disk: ssd, cores: '16'", "")
	s.addNode("b", "zone: west, disk: hdd, cores: '8'", "")
	s.addNode("gpu", "zone: west", "taints: [{key: gpu, effect: NoSchedule}]")
	s.addNode("old", "zone: west", "unschedulable: true")

	// Labels, taints and cordons.
	s.addPod("anywhere", "", "", "a", "b")
	s.addPod("ssd", "", "nodeSelector: {disk: ssd}", "a")
	s.addPod("small", "", onNodes("{key: cores, operator: Lt, values: ['10']}"), "b")
	s.addPod("tolerant", "", "nodeSelector: {host: gpu}, tolerations: [{key: gpu, operator: Exists}]", "gpu")
	s.addPod("intolerant", "", "nodeSelector: {host: gpu}")
	s.addPod("cordoned", "", "nodeSelector: {host: old}")
	s.addPod("nvme", "", onNodes("{key: disk, operator: NotIn, values: [ssd, hdd]}, {key: disk, operator: Exists}"))
	s.patchNode("b", `{"metadata": {"labels": {"disk": "nvme"}}}`)
	s.expect("nvme", "b")
	s.addPod("hdd", "", "nodeSelector: {disk: hdd}")
	s.patchNode("a", `{"spec": {"taints": [{"key": "repair", "effect": "NoExecute"}]}}`)
	s.addPod("repaired", "", "nodeSelector: {disk: ssd}")
	s.patchNode("a", `{"spec": {"taints": null}}`)
	s.expect("repaired", "a")

	// Resources and host ports.
	const big = "nodeSelector: {zone: east}, containers: [{name: main, image: app, resources: {limits: {cpu: 3}}}]"
	s.addPod("big-1", "", big, "a")
	s.addPod("big-2", "", big)
	s.deletePod("big-1")
	s.expect("big-2", "a")
	const port = "containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]"
	s.addPod("port-1", "", "nodeSelector: {host: a}, "+port, "a")
	s.addPod("port-2", "", port, "b")
	s.addPod("port-3", "", port)

	// Affinity between pods.
	s.addPod("client", "", term("podAffinity", "app: db", "zone"))
	s.addPod("db-1", "app: db", "nodeSelector: {host: b}, "+term("podAntiAffinity", "app: db", "host"), "b")
	s.expect("client", "b")
	s.addPod("db-2", "app: db", term("podAntiAffinity", "app: db", "host"), "a")
	s.addPod("db-3", "app: db", term("podAntiAffinity", "app: db", "host"))
	// Kept out by the others' terms alone. The scheduler does not retry such a pod
	// promptly when they leave, so it is not kept waiting.
	s.addPod("unwelcome", "app: db", "")
	s.deletePod("unwelcome")
	s.deletePod("db-1")
	s.expect("db-3", "b")

	// Spread. The empty zone counts even while its node is tainted.
	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	s.addNode("far", "zone: north", "taints: [{key: far, effect: NoSchedule}]")
	s.addPod("web-1", "app: web", "nodeSelector: {host: a}", "a")
	s.addPod("web-2", "app: web", spread, "b")
	s.addPod("web-3", "app: web", spread)
	s.addPod("web-4", "app: web", "nodeSelector: {host: b}", "b")
	require.NoError(t, s.client.CoreV1().Nodes().Delete(s.ctx, "far", metav1.DeleteOptions{}))
	s.expect("web-3", "a")

	// Volumes.
	s.addPod("stateful", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	s.addVolume("data", "b")
	s.expect("stateful", "b")

	// What was left waiting gets its node.
	s.patchNode("gpu", `{"spec": {"taints": null}}`)
	s.expect("intolerant", "gpu")
	s.expect("port-3", "gpu")
	s.patchNode("old", `{"spec": {"unschedulable": false}}`)
	s.expect("cordoned", "old")
	s.expect("hdd")

	// The whole program, started late, explains the one pod that is left.
	var out output
	background(t, func() error { return run(s.ctx, []string{"-kubeconfig", s.kubeconfig, "-interval=20ms"}, &out) })
	out.await(t, "default/hdd fits 0 of 5 nodes")
	require.Equal(t, 1, strings.Count(out.String(), "default/"), out.String())
}

func onNodes(expressions string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" + expressions + "]}]}}}"
}

func term(kind, labels, topologyKey string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {%s}}, topologyKey: %s}]}}",
		kind, labels, topologyKey)
}

// A scene is a control plane that a controller watches.
type scene struct {
	*controlPlane
	cluster  fit.Cluster
	out      output
	barriers int
}

func newScene(t *testing.T) *scene {
	s := &scene{controlPlane: startControlPlane(t)}
	background(t, func() error { return control(s.ctx, &s.cluster, s.client, poll, &s.out) })
	s.addNode("barrier", "", "taints: [{key: barrier, effect: NoSchedule}]")
	return s
}

// addPod creates a pod that must fit just the given nodes.
func (s *scene) addPod(name, labels, spec string, nodes ...string) {
	s.t.Helper()
	s.barrier()
	s.createPod(name, labels, spec)
	s.expect(name, nodes...)
}

// expect requires that podfit allows just the given nodes for a pod, and that
// the scheduler binds it to one of them, or with none given, rejects it.
func (s *scene) expect(name string, nodes ...string) {
	s.t.Helper()
	s.barrier()
	if len(nodes) == 0 {
		s.await("the scheduler has tried "+name, func() bool { return len(s.pod(name).Status.Conditions) > 0 })
		pod := s.pod(name)
		require.Empty(s.t, pod.Spec.NodeName, "the node of %s", name)
		require.Equal(s.t, corev1.PodReasonUnschedulable, pod.Status.Conditions[0].Reason, name)
		allowed, err := s.feasible(pod)
		require.NoError(s.t, err)
		require.Empty(s.t, allowed, "the nodes for %s", name)
		s.out.await(s.t, "default/"+name+" fits 0 of")
		return
	}
	s.awaitBinding(name)
	pod := s.pod(name)
	require.Contains(s.t, nodes, pod.Spec.NodeName, "the node of %s", name)
	// A pod does not count against itself, so the question is the same after binding.
	require.ElementsMatch(s.t, nodes, s.awaitFeasible(pod), "the nodes for %s", name)
}

// barrier returns once the scheduler and the controller have seen every change
// to nodes and pods so far. Each kind's events come in order, so it is enough to
// schedule a probe that needs both a new node label and a new bound pod.
func (s *scene) barrier() {
	s.t.Helper()
	s.barriers++
	marker, probe := fmt.Sprint("marker-", s.barriers), fmt.Sprint("probe-", s.barriers)
	label := "marker: " + marker
	s.patchNode("barrier", fmt.Sprintf(`{"metadata": {"labels": {"marker": %q}}}`, marker))
	s.createPod(marker, label, "nodeName: barrier")
	s.createPod(probe, "", "nodeSelector: {"+label+"}, tolerations: [{operator: Exists}], "+term("podAffinity", label, "host"))
	s.awaitBinding(probe)
	s.awaitFeasible(s.pod(probe))
}

func (s *scene) feasible(pod *corev1.Pod) (nodes []string, err error) {
	compiled, err := fit.Compile(pod)
	require.NoError(s.t, err)
	var result fit.Result
	err = s.cluster.Filter(compiled, &result)
	for node := range result.All() {
		nodes = append(nodes, node)
	}
	return nodes, err
}

// awaitFeasible outwaits errors too, as a claim may arrive before its volume.
func (s *scene) awaitFeasible(pod *corev1.Pod) (nodes []string) {
	s.t.Helper()
	s.await("podfit allows a node for "+pod.Name, func() bool {
		nodes, _ = s.feasible(pod)
		return len(nodes) > 0
	})
	return nodes
}

func (s *scene) awaitBinding(name string) {
	s.t.Helper()
	s.await(name+" is bound", func() bool { return s.pod(name).Spec.NodeName != "" })
}

func (s *scene) pod(name string) *corev1.Pod {
	pod, err := s.client.CoreV1().Pods(metav1.NamespaceDefault).Get(s.ctx, name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return pod
}

func (s *scene) createPod(name, labels, spec string) {
	_, err := s.client.CoreV1().Pods(metav1.NamespaceDefault).Create(s.ctx, newPod(s.t, name, labels, spec), metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// deletePod gives no grace period, as no kubelet would end it.
func (s *scene) deletePod(name string) {
	require.NoError(s.t, s.client.CoreV1().Pods(metav1.NamespaceDefault).Delete(s.ctx, name, *metav1.NewDeleteOptions(0)))
}

func (s *scene) addNode(name, labels, spec string) {
	_, err := s.client.CoreV1().Nodes().Create(s.ctx, newNode(s.t, name, labels, spec), metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s *scene) patchNode(name, patch string) {
	_, err := s.client.CoreV1().Nodes().Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// addVolume creates a volume on one node, and a claim that is bound to it.
func (s *scene) addVolume(name, node string) {
	volume := decode[corev1.PersistentVolume](s.t, `{metadata: {name: `+name+`}, spec: {
		accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /data},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [`+node+`]}]}]}}}}`)
	_, err := s.client.CoreV1().PersistentVolumes().Create(s.ctx, volume, metav1.CreateOptions{})
	require.NoError(s.t, err)
	claim := decode[corev1.PersistentVolumeClaim](s.t, `{
		metadata: {name: `+name+`, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: `+name+`}}`)
	_, err = s.client.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Create(s.ctx, claim, metav1.CreateOptions{})
	require.NoError(s.t, err)
}
