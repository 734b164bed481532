package fit_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

func Example() {
	var cluster fit.Cluster
	for _, object := range objects() { // nodes, pods, ... as an informer delivers them
		must(cluster.Set(object))
	}
	pod, err := fit.Compile(webPod("web-2"))
	must(err)

	var result fit.Result // reuse it, and queries do not allocate
	must(cluster.Rank(pod, &result))
	best, _ := result.Best()
	fmt.Println(result.Len(), "nodes fit; the best is", best)
	// Output: 2 nodes fit; the best is node-c
}

func ExampleCluster_Check() {
	pod, err := fit.Compile(webPod("web-2"))
	must(err)
	verdict, err := newCluster().Check(pod, "node-a")
	must(err)
	fmt.Println(verdict.Fits(), verdict.Failed)
	// Output: false Resources, PodAntiAffinity, ExistingAntiAffinity
}

// A descheduler asks whether a running pod fits any other node. The pod does
// not count against itself, so it need not be deleted first.
func ExampleCluster_Filter_descheduler() {
	running := webPod("web-1")
	running.UID, running.Spec.NodeName = "8f2c", "node-a"
	pod, err := fit.Compile(running)
	must(err)

	var result fit.Result
	must(newCluster().Filter(pod, &result))
	result.Keep(func(node string) bool { return node != running.Spec.NodeName })
	fmt.Println("fits elsewhere:", result.Len() > 0 && result.Unchecked() == 0)
	// Output: fits elsewhere: true
}

func ExampleCluster_Explain() {
	manifest := webPod("web-2")
	manifest.Spec.NodeSelector = map[string]string{"size": "Large"}
	pod, err := fit.Compile(manifest)
	must(err)

	explanation, err := newCluster().Explain(pod)
	must(err)
	fmt.Println(explanation.Message())
	fmt.Print(explanation)
	// Output:
	// 0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.
	// default/web-2 fits 0 of 3 nodes: no node has size=Large; change size=Large to size=large in the nodeSelector
	//   Likely mistake: no node has size=Large; did you mean size=large?
	//     at spec.nodeSelector[size]
	//   Closest, 1 node (node-c):
	//     NodeAffinity  needs size=Large
	//                   found size=large
	//   Not on 2 other nodes, for NodeAffinity (1), Resources (1)
	//   No eviction helps: other pods are not the cause
	//   It would fit if you:
	//     change size=Large to size=large in the nodeSelector (then on node-c)
}

// The caller's own filter goes before Score, and its own score after.
func ExampleResult_Keep() {
	cluster := newCluster()
	pod, err := fit.Compile(&corev1.Pod{})
	must(err)
	discount := map[string]int64{"node-b": 100}

	var result fit.Result
	must(cluster.Filter(pod, &result))
	result.Keep(func(node string) bool { return node != "node-a" })
	must(cluster.Score(pod, &result))
	result.Add(func(node string) int64 { return discount[node] })
	fmt.Println(result.Best())
	// Output: node-b true
}

// How many more replicas would fit?
func ExampleCluster_Simulate() {
	cluster := newCluster()
	replica, err := fit.Compile(webPod("")) // each Place of a nameless pod adds one
	must(err)

	simulation := cluster.Simulate()
	start := simulation.Checkpoint()
	for result := new(fit.Result); ; {
		must(simulation.Rank(replica, result))
		node, ok := result.Best()
		if !ok {
			break
		}
		must(simulation.Place(replica, node))
		fmt.Println("one more on", node)
	}
	fmt.Println(len(simulation.Pods("node-c")), "simulated,", len(cluster.Pods("node-c")), "real")
	must(simulation.Rollback(start))
	fmt.Println(len(simulation.Pods("node-c")), "after the rollback")
	// Output:
	// one more on node-c
	// one more on node-b
	// 1 simulated, 0 real
	// 0 after the rollback
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func newCluster() *fit.Cluster {
	cluster := new(fit.Cluster)
	for _, object := range objects() {
		must(cluster.Set(object))
	}
	return cluster
}

// objects returns three nodes, of which the first runs a web pod.
func objects() []runtime.Object {
	running := webPod("web-1")
	running.Spec.NodeName = "node-a"
	return []runtime.Object{sizedNode("node-a", "small", "3"), sizedNode("node-b", "small", "3"), sizedNode("node-c", "large", "16"), running}
}

func sizedNode(name, size, cpu string) *corev1.Node {
	return &corev1.Node{
		Name: name, Labels: map[string]string{corev1.LabelHostname: name, "size": size},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			"cpu": resource.MustParse(cpu), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110"),
		}},
	}
}

// webPod returns a pod that wants two CPUs, and no other web pod on its node.
func webPod(name string) *corev1.Pod {
	labels := map[string]string{"app": "web"}
	return &corev1.Pod{
		Namespace: "default", Name: name, Labels: labels,
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}},
			}},
			Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					{LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, TopologyKey: corev1.LabelHostname},
				},
			}},
		},
	}
}
