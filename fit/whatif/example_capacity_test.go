package whatif_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit/whatif"
)

// Which mix of small and large nodes is cheapest for 100 more pods like api?
func ExampleEstimate() {
	small, large := groupOf("small", 4, 0.20), groupOf("large", 16, 0.64)
	growth, err := whatif.Estimate(cluster.Simulate(), []whatif.NodeGroup{small, large}, []whatif.Demand{{Pod: pods[1], Count: 100}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(growth.Groups[0]), "small and", len(growth.Groups[1]), "large")
	fmt.Printf("cost %.2f, and no less than %.2f would do\n", growth.Cost, growth.Bound)
	// Output:
	// 3 small and 5 large
	// cost 3.80, and no less than 3.68 would do
}

func ExampleScaleDown() {
	reduction, err := whatif.ScaleDown(cluster.Simulate(), map[string]float64{"a1": 1, "b1": 3, "c1": 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("remove", reduction.Nodes, "to save", reduction.Saving)
	for _, move := range reduction.Placed {
		fmt.Println(move.Pod, move.From, "->", move.Node)
	}
	// Output:
	// remove [b1 c1] to save 5
	// default/api b1 -> a1
}

// Which zone can the cluster not lose?
func ExampleOutages() {
	sim := cluster.Simulate()
	if _, err := whatif.Grow(sim, deployment, 4); err != nil {
		log.Fatal(err)
	}
	losses, err := whatif.Outages(sim, corev1.LabelTopologyZone)
	if err != nil {
		log.Fatal(err)
	}
	for _, loss := range losses {
		fmt.Println("zone", loss.Domain, "fits:", loss.Fits())
	}
	// Output:
	// zone a fits: false
	// zone b fits: true
	// zone c fits: true
}
