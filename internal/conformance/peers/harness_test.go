package peers

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

var (
	seeds  = flag.String("seeds", "1,2,3", "seeds of the generated cases, separated by commas")
	replay = flag.Bool("replay", true, "have the scheduler's filters judge podfit's plans")
	peer   = flag.Bool("peer", true, "run the peer too")
	stride = flag.Int("stride", 1, "have the autoscaler try only every nth node alone, and scale its time up")
)

// skipPeer ends a benchmark with podfit's outcome, if the peer is not to run.
func skipPeer(b *testing.B, ours outcome) {
	if !*peer {
		b.Skipf("podfit alone: %.6g in %v", ours.amount, ours.time)
	}
}

func eachSeed(b *testing.B, name string, run func(b *testing.B, seed uint64)) {
	for text := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		require.NoError(b, err)
		b.Run(name+"/seed="+text, func(b *testing.B) { run(b, seed) })
	}
}

func random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, seed)) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// cpuTime returns the processor time of one call, on all threads and so with the
// collector's. It takes the mean of enough calls to fill a second.
func cpuTime(b *testing.B, call func()) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start, calls := now(), time.Duration(0)
	for ; calls == 0 || now()-start < time.Second; calls++ {
		call()
	}
	return (now() - start) / calls
}

// An outcome is one side's answer, in some unit, and what it took.
type outcome struct {
	amount float64
	time   time.Duration
}

func report(b *testing.B, unit string, ours, theirs outcome) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.amount, "podfit-"+unit)
	b.ReportMetric(theirs.amount, "peer-"+unit)
	b.ReportMetric(ours.time.Seconds()*1000, "podfit-ms")
	b.ReportMetric(theirs.time.Seconds()*1000, "peer-ms")
	b.ReportMetric(float64(theirs.time)/float64(ours.time), "times-faster")
}

// A world is the objects of a cluster.
type world []apiruntime.Object

func all[T apiruntime.Object](w world) (list []T) {
	for _, object := range w {
		if o, ok := object.(T); ok {
			list = append(list, o)
		}
	}
	return list
}

func (w world) load(b *testing.B) *fit.Cluster {
	cluster := new(fit.Cluster)
	for _, object := range w {
		require.NoError(b, cluster.Set(object))
	}
	return cluster
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
