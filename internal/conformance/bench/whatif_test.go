package bench

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/internal/testing/workload"
)

var errNoRoom = errors.New("a replica fits nowhere")

// BenchmarkPlace times placing a fifth as many replicas as there are nodes, with
// anti-affinity and spread: Simulate, Compile, and Rank, Best and Place for each,
// against SchedulePod and the cache's update for each.
func BenchmarkPlace(b *testing.B) {
	for _, s := range usual(*nodes, ours, theirs) {
		s.run(b, "", func(b *testing.B, l *loaded) {
			replicas := series(*nodes/5, l.workload().Replica)
			// The sides break ties differently, so they are compared along one path.
			defer agree(b, func() string {
				turns := series(window, func(i int) turn { return landing(l, i, replicas[i]) })
				return fmt.Sprint(rank.answers(&walk{tb: b, e: l, turns: turns}, len(turns)))
			})()
			touch(l.bytes) // upstream runs long enough to double its heap
			testkit.LiveHeap()
			var clock stopwatch
			for b.Loop() {
				if s.impl == ours {
					clock.time(b, 1, func() error { return simulateReplicas(clusterOf(l), replicas[0], len(replicas)) })
					continue
				}
				var bound []*corev1.Pod
				clock.time(b, 1, func() (err error) { bound, err = scheduleReplicas(l, replicas); return err })
				for _, pod := range bound {
					must(b, l.remove(pod))
				}
			}
			clock.report(b)
		})
	}
}

func simulateReplicas(cluster *fit.Cluster, replica *corev1.Pod, n int) error {
	nameless := *replica
	nameless.Name, nameless.UID = "", ""
	pod, err := fit.Compile(&nameless)
	if err != nil {
		return err
	}
	sim := cluster.Simulate()
	var result fit.Result
	for range n {
		if err := sim.Rank(pod, &result); err != nil {
			return err
		}
		node, ok := result.Best()
		if !ok {
			return errNoRoom
		}
		if err := sim.Place(pod, node); err != nil {
			return err
		}
	}
	return nil
}

func scheduleReplicas(e engine, replicas []*corev1.Pod) ([]*corev1.Pod, error) {
	bound := make([]*corev1.Pod, len(replicas))
	for i, pod := range replicas {
		node, err := e.best(pod)
		if err != nil {
			return nil, err
		}
		if node == "" {
			return nil, errNoRoom
		}
		bound[i] = boundTo(pod, node)
		if err := e.add(bound[i]); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// BenchmarkSimulate times opening a Simulation of a cluster that has just changed.
// Copying may be put off until something is written, so it also times opening one
// and then placing a pod in it, or setting one in the live cluster. Its peer is BenchmarkLoad.
func BenchmarkSimulate(b *testing.B) {
	then := []struct {
		name string
		do   func(*fit.Cluster, *fit.Simulation, turn) error
	}{
		{"nothing", func(*fit.Cluster, *fit.Simulation, turn) error { return nil }},
		{"place", func(_ *fit.Cluster, sim *fit.Simulation, t turn) error { return place(sim, t) }},
		{"write", func(live *fit.Cluster, _ *fit.Simulation, t turn) error {
			return errors.Join(live.Set(t.bound), live.Delete(t.bound))
		}},
	}
	for _, s := range allSizes() {
		if s.impl != ours {
			continue
		}
		for _, next := range then {
			q := query{timed: func(e engine, t turn) error {
				live := e.(*podfit).cluster
				return next.do(live, live.Simulate(), t)
			}}
			s.run(b, "then="+next.name, q.benchmark(ofShape(workload.Everything)))
		}
	}
}

func place(sim *fit.Simulation, t turn) error {
	pod, err := fit.Compile(t.pending)
	if err != nil {
		return err
	}
	return sim.Place(pod, t.node())
}

// BenchmarkRollback times a Checkpoint, some placements and the Rollback, against
// adding those pods to the scheduler's cache and removing them, with one
// UpdateSnapshot each way.
func BenchmarkRollback(b *testing.B) {
	for _, s := range allSizes() {
		for _, changes := range []int{1, 8, 64} {
			s.run(b, fmt.Sprintf("changes=%d", changes), func(b *testing.B, l *loaded) {
				turns := ofShape(workload.Everything).turns(b, l)
				try := tryAndUndo(l)
				for i := 0; b.Loop(); i++ {
					first := i % (len(turns) / changes) * changes
					must(b, try(turns[first:first+changes]))
				}
			})
		}
	}
}

func tryAndUndo(l *loaded) func([]turn) error {
	if u, ok := l.engine.(*upstream); ok {
		return func(turns []turn) (err error) {
			for _, t := range turns {
				err = errors.Join(err, u.changeCache(nil, t.bound))
			}
			err = errors.Join(err, u.updateSnapshot())
			for _, t := range turns {
				err = errors.Join(err, u.changeCache(t.bound, nil))
			}
			return errors.Join(err, u.updateSnapshot())
		}
	}
	sim := clusterOf(l).Simulate()
	return func(turns []turn) error {
		checkpoint := sim.Checkpoint()
		for _, t := range turns {
			if err := place(sim, t); err != nil {
				return err
			}
		}
		return sim.Rollback(checkpoint)
	}
}
