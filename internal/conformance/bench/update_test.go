package bench

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/testing/workload"
)

// An event takes an object from one state to another. Nil is the state of not existing.
type event struct{ from, to runtime.Object }

func (ev event) reversed() event { return event{ev.to, ev.from} }

func apply(e engine, events []event) (err error) {
	for _, ev := range events {
		switch {
		case ev.from == nil:
			err = e.add(ev.to)
		case ev.to == nil:
			err = e.remove(ev.from)
		default:
			err = e.change(ev.from, ev.to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func edited[T runtime.Object](get func(int) T, i int, edit func(T)) event {
	to := get(i)
	edit(to)
	return event{get(i), to}
}

// Each update makes its i-th event.
var updates = []struct {
	name  string
	event func(w *workload.Cluster, i int) event
}{
	{"pod-add", func(w *workload.Cluster, i int) event { return event{to: w.Started(i)} }},
	{"pod-relabel", func(w *workload.Cluster, i int) event {
		return edited(w.Running, i, func(p *corev1.Pod) { p.Labels["tier"] = "canary" })
	}},
	{"pod-status", func(w *workload.Cluster, i int) event {
		return edited(w.Running, i, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ })
	}},
	{"pod-remove", func(w *workload.Cluster, i int) event { return event{from: w.Running(i)} }},
	{"node-add", func(w *workload.Cluster, i int) event { return event{to: w.Node(w.Size() + i)} }},
	{"node-relabel", func(w *workload.Cluster, i int) event {
		return edited(w.Node, scattered(w, i), func(n *corev1.Node) { n.Labels["karpenter.sh/capacity-type"] = "retiring" })
	}},
	{"node-taint", func(w *workload.Cluster, i int) event {
		return edited(w.Node, scattered(w, i), func(n *corev1.Node) {
			added := metav1.NewTime(n.CreationTimestamp.AddDate(0, 1, 0))
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &added})
		})
	}},
	{"node-remove", func(w *workload.Cluster, i int) event { return event{from: w.Node(scattered(w, i))} }},
}

// scattered visits the nodes out of order, in steps of a prime.
func scattered(w *workload.Cluster, i int) int { return i * 7919 % w.Size() }

// batch is how many events are applied before they are undone, so that no event
// finds what the one before it has just left.
const batch = 16

// probe tells one state of a cluster from another.
func probe(tb testing.TB, e engine, w *workload.Cluster) string {
	byPods, err := e.scores(w.Incoming(workload.Wide, 0))
	must(tb, err)
	byNodes, err := e.scores(w.Incoming(workload.NodeAffinity, 0))
	must(tb, err)
	return fmt.Sprint(byPods, byNodes)
}

// BenchmarkUpdate times one Set or Delete against the cache's update and UpdateSnapshot.
func BenchmarkUpdate(b *testing.B) {
	for _, s := range allSizes() {
		for _, update := range updates {
			s.run(b, "event="+update.name, func(b *testing.B, l *loaded) {
				w := l.workload()
				events := inputs(b, l, func(i int) event { return update.event(w, i) })
				batches := slices.Collect(slices.Chunk(events, batch))
				undo := func(done []event) {
					must(b, apply(l, series(len(done), func(i int) event { return done[i].reversed() })))
				}
				defer agree(b, func() string {
					must(b, apply(l, batches[0]))
					defer undo(batches[0])
					return probe(b, l, w)
				})()
				var clock stopwatch
				for i := 0; b.Loop(); i++ {
					next := batches[i%len(batches)]
					clock.time(b, len(next), func() error { return apply(l.engine, next) })
					undo(next)
				}
				clock.report(b)
			})
		}
	}
}
