package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/workload"
)

// BenchmarkInUse times Filter and Rank on a cluster with images, disks, priorities
// and nominated pods. Half of the pods of the everyday shapes have a claim.
func BenchmarkInUse(b *testing.B) {
	for _, i := range []impl{ours, theirs} {
		s := generated(*nodes, workload.InUse, i)
		for _, q := range []query{filter, rank} {
			q.overShapes(b, []site{s}, workload.Shapes(), "op="+q.name, "claims=half")
			q.checked = 1 // upstream takes seconds over some
			q.overShapes(b, []site{s}, workload.Claims(), "op="+q.name, "claims=all")
		}
	}
}

// victims returns the node, the pods to evict and the scheduler's words.
func victims(e engine, t turn) (any, error) {
	var got fit.Preemption
	if u, ok := e.(*upstream); ok {
		said, err := u.Preempt(t.pending)
		if err != nil {
			return nil, err
		}
		got.Node, got.Message = said.Node, said.Message
		for _, v := range said.Victims {
			got.Victims = append(got.Victims, types.NamespacedName{Namespace: v.Namespace, Name: v.Name})
		}
	} else {
		pod, err := fit.Compile(t.pending)
		if err == nil {
			got, err = e.(*podfit).cluster.Preempt(pod)
		}
		if err != nil {
			return nil, err
		}
	}
	if got.Message == "" {
		return nil, errFits
	}
	return fmt.Sprint(got.Node, got.Victims, got.Message), nil
}

var preempt = query{name: "Preempt", timed: func(e engine, t turn) error { _, err := victims(e, t); return err }, answer: victims, checked: 2}

// urgent keeps a full cluster as it is but for one small pod, bound in its place.
func urgent(shape workload.Shape) incoming {
	return func(l *loaded, i int) turn {
		small := l.workload().Started(i)
		small.Spec.Containers[0].Resources.Requests, small.Status.ContainerStatuses, small.Spec.Volumes = nil, nil, nil
		return turn{l.workload().Urgent(shape, i), small}
	}
}

// Preferences play no part in preemption.
var urgentShapes = []workload.Shape{workload.Plain, workload.NodeAffinity, workload.AntiHost, workload.AffinityZone, workload.Spread, workload.Everything}

// BenchmarkPreempt times Compile and Preempt against a failing SchedulePod and
// DefaultPreemption, on every node of a full cluster and on upstream's default tenth.
func BenchmarkPreempt(b *testing.B) {
	for _, i := range []impl{ours, theirs, sampling} {
		q := preempt
		if i == sampling {
			q.answer = nil // it starts at a random node
		}
		for _, shape := range urgentShapes {
			generated(*nodes, workload.InUseAndFull, i).run(b, "shape="+string(shape), q.benchmark(urgent(shape)))
		}
	}
}

func TestVictimsAgree(t *testing.T) {
	defer evict()
	var answers [2]string
	for side, i := range []impl{ours, theirs} {
		l := generated(*testNodes, workload.InUseAndFull, i).load(t)
		w := &walk{tb: t, e: l.engine, turns: series(2*window, func(i int) turn { return urgent(urgentShapes[i%len(urgentShapes)])(l, i) })}
		answers[side] = fmt.Sprint(preempt.answers(w, len(w.turns)))
	}
	require.Equal(t, answers[1], answers[0])
}
