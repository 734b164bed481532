package score_test

import (
	"fmt"
	"log"

	"github.com/podfit/podfit/score"
)

// Three nodes have 0, 1 and 3 PreferNoSchedule taints that a pod does not tolerate.
func ExampleWeights_Add_rankNodes() {
	scores, totals := []int64{0, 1, 3}, make([]int64, 3)
	score.TaintToleration.Normalize(scores)
	if err := score.DefaultWeights().Add(totals, score.TaintToleration, scores); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores, totals)
	// Output: [100 67 0] [300 201 0]
}

func ExampleLeastAllocated() {
	cpu := score.Resource{Allocatable: 4000, Used: 500, Request: 500}
	memory := score.Resource{Allocatable: 16 << 30, Used: 10 << 30, Request: 2 << 30}
	fmt.Println(score.LeastAllocated(cpu, memory))
	// Output: 50
}
