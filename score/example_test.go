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

// With this pod the node's GPUs, which weigh three times its cpu, are all in use.
func ExampleMostAllocated() {
	cpu := score.Resource{Allocatable: 64000, Used: 8000, Request: 8000}
	gpu := score.Resource{Allocatable: 8, Used: 6, Request: 2}
	fmt.Println(score.MostAllocated(score.Weighted{Resource: cpu, Weight: 1}, score.Weighted{Resource: gpu, Weight: 3}))
	// Output: 81
}

// This shape packs nodes up to 80%, and then steers away from them.
func ExampleShape() {
	shape := score.Shape{{Utilization: 0, Score: 0}, {Utilization: 80, Score: 10}, {Utilization: 100, Score: 0}}
	fmt.Println(shape.At(40), shape.At(80), shape.At(95))
	// Output: 50 100 25
}
