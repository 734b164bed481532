package bench

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/taint"
)

// A drainee is a node with all its pods, and with those that a drain moves.
type drainee struct {
	node, cordoned *corev1.Node
	pods, movers   []*corev1.Pod
}

// drainees returns a few nodes from across the cluster.
func drainees(l *loaded) []*drainee {
	const few = 8
	byName := map[string]*drainee{}
	list := series(few, func(i int) *drainee {
		d := &drainee{node: l.workload().Node(i * l.workload().Size() / few)}
		d.cordoned = d.node.DeepCopy()
		d.cordoned.Spec.Unschedulable = true
		d.cordoned.Spec.Taints = append(d.cordoned.Spec.Taints, taint.Cordon())
		byName[d.node.Name] = d
		return d
	})
	for object := range l.Objects() {
		if pod, ok := object.(*corev1.Pod); ok && byName[pod.Spec.NodeName] != nil {
			d := byName[pod.Spec.NodeName]
			if d.pods = append(d.pods, pod); metav1.GetControllerOf(pod).Kind != "DaemonSet" && pod.DeletionTimestamp == nil {
				d.movers = append(d.movers, pod)
			}
		}
	}
	return list
}

// BenchmarkDrain times the check of one node: Simulate and whatif.Drain, against
// cordoning the node in the scheduler's cache, removing its pods, and SchedulePod
// and the cache's update for each.
func BenchmarkDrain(b *testing.B) {
	for _, s := range usual(*nodes, ours, theirs) {
		s.run(b, "", func(b *testing.B, l *loaded) {
			list, drain := drainees(l), simulateDrain
			if s.impl != ours {
				drain = scheduleDrain
			}
			round := func(clock *stopwatch) []int {
				return series(len(list), func(i int) int { return drain(b, l, list[i], clock) })
			}
			// The sides break ties differently, so they are compared by how many pods move.
			defer agree(b, func() string { return fmt.Sprint(round(new(stopwatch))) })()
			var clock stopwatch
			for b.Loop() {
				round(&clock)
			}
			clock.report(b)
		})
	}
}

func simulateDrain(tb testing.TB, l *loaded, d *drainee, clock *stopwatch) (moved int) {
	clock.time(tb, 1, func() error {
		plan, err := whatif.Drain(clusterOf(l).Simulate(), d.pods, d.node.Name)
		moved = len(plan.Placed)
		return err
	})
	return moved
}

func scheduleDrain(tb testing.TB, l *loaded, d *drainee, clock *stopwatch) (moved int) {
	u := l.engine.(*upstream)
	var bound []*corev1.Pod
	clock.time(tb, 1, func() error {
		err := u.changeCache(d.node, d.cordoned)
		for _, pod := range d.movers {
			err = errors.Join(err, u.changeCache(pod, nil))
		}
		err = errors.Join(err, u.updateSnapshot())
		for _, pod := range d.movers {
			node, failure := u.best(boundTo(pod, ""))
			if err = errors.Join(err, failure); node != "" {
				bound = append(bound, boundTo(pod, node))
				err = errors.Join(err, u.add(bound[len(bound)-1]))
			}
		}
		return err
	})
	for _, pod := range bound {
		must(tb, u.changeCache(pod, nil))
	}
	for _, pod := range d.movers {
		must(tb, u.changeCache(nil, pod))
	}
	must(tb, u.change(d.cordoned, d.node))
	return len(bound)
}

// BenchmarkAudit times Simulate and whatif.Audit of every running pod. Its peer is BenchmarkLoad.
func BenchmarkAudit(b *testing.B) {
	for _, s := range usual(*nodes, ours) {
		s.run(b, "", func(b *testing.B, l *loaded) {
			var pods []*corev1.Pod
			for _, object := range slices.Collect(l.Objects()) {
				if pod, ok := object.(*corev1.Pod); ok {
					pods = append(pods, pod)
				}
			}
			touch(l.bytes)
			testkit.LiveHeap()
			var violations []whatif.Violation
			for b.Loop() {
				var err error
				violations, err = whatif.Audit(clusterOf(l).Simulate(), pods)
				must(b, err)
			}
			b.ReportMetric(float64(len(violations)), "violations")
		})
	}
}
