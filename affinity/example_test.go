package affinity_test

import (
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/topology"
)

func ExampleCompileRequired() {
	required := affinity.CompileRequired(&corev1.PodSpec{NodeSelector: map[string]string{"disk": "ssd"}})
	fmt.Println(required.Matches("fast", map[string]string{"disk": "ssd"}))
	fmt.Println(required.Matches("slow", map[string]string{"disk": "hdd"}))
	// Output:
	// true
	// false
}

// Would a new node of a group suit the pod, though its zone is not chosen yet?
func ExampleRequired_MatchesPartial_scaleFromZero() {
	required := affinity.CompileRequired(&corev1.PodSpec{NodeSelector: map[string]string{"disk": "ssd", "zone": "a"}})
	fmt.Println(required.MatchesPartial("", selector.Partial{Labels: map[string]string{"disk": "ssd"}}))
	fmt.Println(required.MatchesPartial("", selector.Partial{Labels: map[string]string{"disk": "hdd"}}))
	// Output:
	// maybe
	// no
}

func ExampleMergeLabelKeys_sameRevisionOnly() {
	template := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{}, MatchLabelKeys: []string{"revision"}}
	term, err := affinity.CompileTerm(affinity.MergeLabelKeys(template, map[string]string{"revision": "2"}), "shop")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(term.Matches("shop", nil, map[string]string{"revision": "2"}))
	fmt.Println(term.Matches("shop", nil, map[string]string{"revision": "1"}))
	// Output:
	// true
	// false
}

func ExampleInterPod_Filter_oneReplicaPerZone() {
	var index topology.Index
	next, err := affinity.CompileInterPod(replica("web-1", ""))
	if err := errors.Join(err,
		index.SetNode(node("a1", map[string]string{"zone": "a"})),
		index.SetNode(node("b1", map[string]string{"zone": "b"})),
		index.SetPod(replica("web-0", "a1")),
	); err != nil {
		log.Fatal(err)
	}

	var nodes topology.NodeSet
	index.All(&nodes)
	next.Filter(&index, &nodes)
	for name := range nodes.All() {
		fmt.Println(name)
	}
	// Output: b1
}

// replica returns a pod that will not share a zone with another like it.
func replica(name, node string) *corev1.Pod {
	labels := map[string]string{"app": "web"}
	apart := []corev1.PodAffinityTerm{{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}}
	return &corev1.Pod{
		Namespace: "shop", Name: name, Labels: labels,
		Spec: corev1.PodSpec{NodeName: node, Affinity: &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: apart},
		}},
	}
}
