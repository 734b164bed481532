package whatif_test

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit/whatif"
)

// The examples share three nodes of 4 CPUs, on which db takes 3 and api 1. The
// Deployment has ten replicas of 1 CPU, and each pending pod asks for 4.
var (
	cluster, pods = load(parse(node("a1", ""), node("b1", ""), node("c1", ""),
		pod("name: db, "+owned, "nodeName: a1, "+cpu("3")), pod("name: api, "+owned, "nodeName: b1, "+cpu("1"))))
	deployment  = one[*appsv1.Deployment](workload("Deployment", "web", "replicas: 10", cpu("1")))
	daemonSet   = one[*appsv1.DaemonSet](workload("DaemonSet", "logs", "", "nodeSelector: {topology.kubernetes.io/zone: b}"))
	template    = one[*corev1.Node](node("c", ""))
	pendingPods = pending(pod("name: job-1", cpu("4")), pod("name: job-2", cpu("4")), pod("name: job-3", cpu("4")+", nodeSelector: {disk: ssd}"))
)

// A webhook's question: will these ten replicas schedule?
func ExamplePlace() {
	plan, err := whatif.Place(cluster.Simulate(), deployment)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fits:", plan.Fits(), "placed:", len(plan.Placed))
	if plan.Why != nil {
		fmt.Println(plan.Why.Message())
	}
	// Output:
	// fits: false placed: 8
	// 0/3 nodes are available: 3 Insufficient cpu.
}

// A gate's question: will this rollout end? Each replica needs most of a node.
func ExampleApply() {
	sim, _ := simulate(node("a1", ""), node("b1", ""))
	for _, image := range []string{"app:1", "app:2"} {
		web := workload("Deployment", "web", "replicas: 2", "containers: [{name: c, image: '"+image+"', resources: {requests: {cpu: 3}}}]")
		outcomes, err := whatif.Apply(sim, parse(web)...)
		if err != nil {
			log.Fatal(err)
		}
		o := outcomes[0]
		fmt.Println(image, o.Verdict(), "- updated:", o.Updated, "of", o.Wanted)
		if o.Deadlock != nil {
			fmt.Println(len(o.Deadlock.Blockers), "old pods block it; the cure is", o.Deadlock.Cure)
		}
	}
	// Output:
	// app:1 fits - updated: 2 of 2
	// app:2 pending - updated: 0 of 2
	// 2 old pods block it; the cure is maxUnavailable: 1
}

// kubectl drain refuses a pod that has no controller, unless it is forced.
func ExamplePlanner() {
	sim, _ := simulate(node("a1", ""), pod("name: debug", "nodeName: a1"))
	for _, planner := range []whatif.Planner{{}, {Force: true}} {
		plan, err := planner.Drain(context.Background(), sim, nil, "a1")
		if err != nil {
			log.Fatal(err)
		}
		for _, p := range plan.Problems {
			fmt.Println(p.Pod, "stays:", p.Message)
		}
		fmt.Println("fits:", plan.Fits(), "lost:", plan.Lost)
	}
	// Output:
	// default/debug stays: it has no controller, so nothing would recreate it
	// fits: false lost: []
	// fits: true lost: [default/debug]
}

func ExampleRoom() {
	plan, err := whatif.Room(cluster.Simulate(), pods[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(plan.Placed), "more like", pods[1].Name)
	// Output: 8 more like api
}

func ExampleDaemonNodes() {
	nodes, err := whatif.DaemonNodes(cluster.Simulate(), daemonSet)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(nodes)
	// Output: [b1]
}

func ExampleDrain() {
	plan, err := whatif.Drain(cluster.Simulate(), nil, "a1", "b1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("safe:", plan.Fits())
	for _, move := range plan.Placed {
		fmt.Println(move.Pod, move.From, "->", move.Node)
	}
	// Output:
	// safe: true
	// default/db a1 -> c1
	// default/api b1 -> c1
}

func ExampleScaleUp() {
	group := whatif.NodeGroup{Template: template, DaemonSets: []*appsv1.DaemonSet{daemonSet}, Max: 10}
	growth, err := whatif.ScaleUp(cluster.Simulate(), group, pendingPods)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("add", growth.Nodes)
	for _, r := range growth.Refused {
		fmt.Println(r.Pod, "would still fail", r.Failed)
	}
	// Output:
	// add [c-new-1]
	// default/job-3 would still fail NodeAffinity
}

func ExampleFirstFit() {
	plan, err := whatif.FirstFit(cluster.Simulate(), pods[1:], []string{"a1", "c1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Placed[0].Pod, "->", plan.Placed[0].Node)
	// Output: default/api -> a1
}

// What would happen if a node became unreachable?
func ExampleAudit() {
	sim := cluster.Simulate()
	node, err := sim.Node("a1")
	if err != nil {
		log.Fatal(err)
	}
	node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
	if err := sim.Set(node); err != nil {
		log.Fatal(err)
	}
	violations, err := whatif.Audit(sim, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range violations {
		fmt.Println(v.Pod, "fails", v.Failed, "- evicted:", v.Evicted, "after", v.After, "- fits", v.Elsewhere)
	}
	// Output: default/db fails Taints - evicted: true after 5m0s - fits c1
}
