package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
)

// A reporter prints explanations without repeating itself.
type reporter struct {
	cluster *fit.Cluster
	out     io.Writer
	printed map[types.UID]string // for each pod that was waiting last time
}

// report explains the pods that are waiting now and were at the last call. That
// leaves out those that the scheduler is just about to bind.
func (r *reporter) report(pods []*corev1.Pod) error {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !waiting(pod) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	printed := make(map[types.UID]string, len(pods))
	for _, pod := range pods {
		var text string
		last, stayed := r.printed[pod.UID]
		if stayed {
			text = r.explain(pod)
		}
		if text != last {
			if _, err := fmt.Fprintln(r.out, text); err != nil {
				return err
			}
		}
		printed[pod.UID] = text
	}
	r.printed = printed
	return nil
}

// waiting reports whether a pod needs a node. A pod that has one is Pending too
// until its containers start, but not for reasons of placement.
func waiting(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil
}

// explain returns text that is safe for a terminal: an Explanation escapes
// control characters itself, and %q does so for the rest.
func (r *reporter) explain(pod *corev1.Pod) string {
	var explanation *fit.Explanation
	compiled, err := fit.Compile(pod)
	if err == nil {
		explanation, err = r.cluster.Explain(compiled)
	}
	if err != nil {
		return fmt.Sprintf("%q cannot be scheduled: %q\n", pod.Namespace+"/"+pod.Name, err)
	}
	return explanation.String()
}
