package dra_test

import (
	"fmt"
	"log"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/dra"
	"github.com/podfit/podfit/fit/whatif"
)

// Two nodes have three GPUs each, and every replica claims two.
func Example() {
	cluster, err := fit.NewCluster(fit.WithPlugins(dra.Plugin()))
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range gpus(3, 3) { // nodes, ResourceSlices, a DeviceClass and ResourceClaimTemplates
		if err := cluster.Set(object); err != nil {
			log.Fatal(err)
		}
	}
	plan, err := whatif.Place(cluster.Simulate(), deployment(3, from("two")))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Pending, "pending:", plan.Why.Message())
	// Output: 1 pending: 0/2 nodes are available: 2 cannot allocate all claims.
}
