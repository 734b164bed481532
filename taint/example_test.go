package taint_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/taint"
)

func Example() {
	tolerations := taint.Compile([]corev1.Toleration{{Key: "dedicated", Value: "batch"}})
	taints := []corev1.Taint{
		{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule},
		{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule},
	}
	fmt.Println(tolerations.Admits(taints), tolerations.CountPreferNoSchedule(taints))

	if blocking, found := tolerations.Untolerated(append(taints, taint.Cordon())); found {
		fmt.Println("blocked by", blocking.ToString())
	}
	// Output:
	// true 1
	// blocked by node.kubernetes.io/unschedulable:NoSchedule
}

func ExampleTolerations_Eviction() {
	seconds := int64(300)
	tolerations := taint.Compile([]corev1.Toleration{{
		Key:               corev1.TaintNodeUnreachable,
		Operator:          corev1.TolerationOpExists,
		Effect:            corev1.TaintEffectNoExecute,
		TolerationSeconds: &seconds,
	}})
	fmt.Println(tolerations.Eviction([]corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}))
	fmt.Println(tolerations.Eviction([]corev1.Taint{{Key: "maintenance", Effect: corev1.TaintEffectNoExecute}}))
	fmt.Println(tolerations.Eviction([]corev1.Taint{{Key: "maintenance", Effect: corev1.TaintEffectNoSchedule}}))
	// Output:
	// 5m0s true
	// 0s true
	// 0s false
}

func ExampleWithComparisons() {
	list := []corev1.Toleration{{Key: "uptime", Operator: corev1.TolerationOpGt, Value: "950"}}
	uptime := corev1.Taint{Key: "uptime", Value: "990", Effect: corev1.TaintEffectNoSchedule}
	fmt.Println(taint.Compile(list).Tolerates(uptime))
	fmt.Println(taint.Compile(list, taint.WithComparisons()).Tolerates(uptime))
	// Output:
	// false
	// true
}

func ExampleParseEdit() {
	taints := []corev1.Taint{
		{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule},
		{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule},
	}
	edit, err := taint.ParseEdit("dedicated=gpu:NoSchedule", "spot-")
	if err != nil {
		log.Fatal(err)
	}
	_, err = edit.Apply(taints)
	fmt.Println(err)

	taints, err = edit.Overwrite(taints)
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range taints {
		fmt.Println(t.ToString())
	}
	// Output:
	// adding taint "dedicated=gpu:NoSchedule": a taint with this key and effect exists
	// dedicated=gpu:NoSchedule
}
