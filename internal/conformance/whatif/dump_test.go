package whatif

import (
	"errors"
	"flag"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
)

var dump = flag.String("dump", "../../../fit/testdata/cases/everyday-zones.yaml", "a small cluster for TestDump, as kubectl get prints it")

// TestDump puts every question about one cluster to the real scheduler too: where
// each pod could go, the audit, and the drain and removal of each node.
func TestDump(t *testing.T) {
	var w world
	require.NoError(t, manifest.Reader{}.ReadPaths([]string{*dump}, func(object runtime.Object) error {
		if err := new(fit.Cluster).Set(object); !errors.Is(err, fit.ErrUnsupportedKind) {
			w = append(w, object)
		}
		return nil
	}))
	seen, sim := census{}, w.simulate(t)
	for _, pod := range all[*corev1.Pod](w) {
		require.NoError(t, scheduler.Load(w.without(pod)...))
		want := map[string]int64{}
		for node, scores := range scheduler.Ask(replacement(pod)).Scores {
			want[node] = scores.TotalScore
		}
		compiled, err := fit.Compile(replacement(pod))
		require.NoError(t, err)
		var result fit.Result
		require.NoError(t, sim.Rank(compiled, &result))
		require.Equal(t, want, maps.Collect(result.All()), nameOf(pod))
		seen["ranked"]++
	}
	replayAudit(t, w, seen)
	for _, node := range sim.Nodes() {
		replayDrain(t, w, []string{node}, false, seen)
		replayDrain(t, w, []string{node}, true, seen)
	}
	seen.require(t, "ranked", "in order")
}
