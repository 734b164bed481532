package whatif_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

// situation loads the stored objects of a file, and returns its manifests.
func situation(name string) (sim *fit.Simulation, manifests []runtime.Object) {
	var live []runtime.Object
	for _, object := range parse(string(must(os.ReadFile("testdata/" + name + ".yaml")))) {
		if object.(metav1.Object).GetUID() == "" {
			manifests = append(manifests, object)
		} else {
			live = append(live, object)
		}
	}
	cluster, _ := load(live)
	return cluster.Simulate(), manifests
}

func TestSituationsOfApply(t *testing.T) {
	for name, want := range map[string]struct{ outcome, message string }{
		"rollout-surge-gpu":         {"pending 1/0/1 unschedulable:1 deadlock:1 maxUnavailable: 1", "1 Insufficient vendor.example/gpu"},
		"quota-exceeded":            {"pending 2/2/3 over-quota:1", `the ResourceQuota "team" limits requests.cpu to 2`},
		"selector-of-another-owner": {"pending 0/0/1 unschedulable:1", "1 Insufficient cpu"},
		"reapplied-claim":           {"fits 1/1/1", ""},
		"cronjob":                   {"pending 0/0/1 unschedulable:1", "1 Insufficient cpu"},
		"pinned-other-os":           {"pending 0/0/1 unschedulable:1", "another operating system"},
		"preempts-filler":           {"preempts 2/2/2 evicts:default/filler-1>", ""},
	} {
		t.Run(name, func(t *testing.T) {
			sim, manifests := situation(name)
			outcomes := must(whatif.Apply(sim, manifests...))
			require.Equal(t, []string{want.outcome}, briefs(outcomes))
			require.Contains(t, messages(outcomes[0].Plan), want.message)
		})
	}
}

func TestSituationsOfDrain(t *testing.T) {
	sim, _ := situation("pdb-blocks-drain")
	plan := must(whatif.Drain(sim, nil, "n-1"))
	require.Equal(t, []whatif.Problem{{
		Pod: "default/gateway-1", Count: 1, Node: "n-1", Cause: whatif.Budget,
		Message: `the PodDisruptionBudget "gateway" allows no eviction: it needs 1 healthy pod and has 1`,
	}}, plan.Problems)
	require.Contains(t, plan.Why.Message(), `"gateway"`)

	sim, _ = situation("terminating-stateful-pod")
	plan = must(whatif.Drain(sim, nil, "a"))
	require.Equal(t, "default/db-0", plan.Stuck)
	require.Contains(t, plan.Why.Message(), "1 Insufficient cpu")
}

func TestSituationOfAudit(t *testing.T) {
	sim, _ := situation("daemon-template-affinity")
	require.Empty(t, must(whatif.Audit(sim, nil)))
	node := must(sim.Node("a"))
	delete(node.Labels, "pool")
	require.NoError(t, sim.Set(node))
	require.Equal(t, []whatif.Violation{{Pod: "default/agent-abcde", Node: "a", Failed: fit.NodeAffinity, Evicted: true}}, must(whatif.Audit(sim, nil)))
}
