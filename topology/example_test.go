package topology_test

import (
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/topology"
)

func ExampleIndex_Counts_replicasPerZone() {
	index := twoZones()
	counts := index.Counts("zone", selector.FromMap(map[string]string{"app": "web"}))
	fmt.Println("a:", counts["a"].Pods, "b:", counts["b"].Pods)
	// Output: a: 1 b: 0
}

func ExampleSpread_Filter_keepZonesEven() {
	index := twoZones()
	next := web("web-1", "")
	next.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: next.Labels},
	}}
	spread, err := topology.CompileSpread(next)
	if err != nil {
		log.Fatal(err)
	}

	var nodes topology.NodeSet
	index.All(&nodes)
	spread.Filter(index, &nodes, topology.Inclusion{})
	fmt.Println(nodes.Best())
	// Output: b1 true
}

// twoZones returns a node in each of two zones, and a pod in the first.
func twoZones() *topology.Index {
	var index topology.Index
	if err := errors.Join(index.SetNode(node("a1", "a")), index.SetNode(node("b1", "b")), index.SetPod(web("web-0", "a1"))); err != nil {
		log.Fatal(err)
	}
	return &index
}

func node(name, zone string) *corev1.Node {
	return &corev1.Node{Name: name, Labels: map[string]string{"zone": zone, corev1.LabelHostname: name}}
}

func web(name, node string) *corev1.Pod {
	return &corev1.Pod{
		Namespace: "shop", Name: name, Labels: map[string]string{"app": "web"},
		Spec: corev1.PodSpec{NodeName: node},
	}
}
