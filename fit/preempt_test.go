package fit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

func ofPriority(n int32) podEdit { return func(p *corev1.Pod) { p.Spec.Priority = &n } }
func nominatedTo(node string) podEdit {
	return func(p *corev1.Pod) { p.Status.NominatedNodeName = node }
}

func startedAt(second int64) podEdit {
	return func(p *corev1.Pod) { p.Status.StartTime = &metav1.Time{Time: time.Unix(second, 0)} }
}

func twoCPUs(name string) *corev1.Node { return with(node(name), offering("cpu", "2")) }

func allowing(disruptions int32, labels ...string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: stored("default", "budget"),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: pairs(labels...)}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: disruptions},
	}
}

func TestANominatedPodHoldsItsRoom(t *testing.T) {
	waiting := pod("waiting", ofPriority(5), requests("cpu", "2"), nominatedTo("a"))
	sim := load(t, twoCPUs("a"), twoCPUs("b"), waiting).Simulate()
	rival := pod("rival", ofPriority(5), requests("cpu", "1"))
	require.Equal(t, []string{"b"}, feasible(t, sim, rival))
	require.Equal(t, []string{"a", "b"}, feasible(t, sim, with(rival.DeepCopy(), ofPriority(6))))
	require.Equal(t, []string{"a"}, feasible(t, sim, with(rival.DeepCopy(), unstored, on("a"))), "a kubelet knows nothing of it")

	report, _ := explain(t, sim, rival).Node("a")
	require.Equal(t, fit.Resources, report.Failed)
	require.Equal(t, []fit.Blocker{{Namespace: "default", Name: "waiting", Nominated: true}}, report.Failures[0].Pods)
	require.Equal(t, "Insufficient cpu", report.Failures[0].Reason)

	start := sim.Checkpoint()
	for _, free := range []func(){
		func() { remove(t, sim, waiting) },
		func() { set(t, sim, with(waiting.DeepCopy(), nominatedTo(""))) },
		func() { set(t, sim, with(waiting.DeepCopy(), nominatedTo("b"))) },
		func() { require.NoError(t, sim.Place(compile(t, waiting), "b")) },
	} {
		free()
		require.Contains(t, feasible(t, sim, rival), "a")
		require.NoError(t, sim.Rollback(start))
		require.Equal(t, []string{"b"}, feasible(t, sim, rival))
	}
	remove(t, sim, pod("waiting", withUID("another")))
	require.Equal(t, []string{"b"}, feasible(t, sim, rival))
}

func TestAPodsOwnNominationComesFirst(t *testing.T) {
	waiting := pod("waiting", requests("cpu", "1"), nominatedTo("b"))
	c := load(t, twoCPUs("a"), twoCPUs("b"), pod("p", on("b"), requests("cpu", "1")), waiting)
	var r fit.Result
	require.NoError(t, c.Rank(compile(t, waiting), &r))
	best, _ := r.Best()
	require.Equal(t, "b", best)
	require.Greater(t, totals(&r)["a"], totals(&r)["b"])
	require.Equal(t, "b", explain(t, c, waiting).Feasible()[0].Name)

	r.Keep(func(node string) bool { return node != "b" })
	best, _ = r.Best()
	require.Equal(t, "a", best)
}

func TestPreemption(t *testing.T) {
	one, two, guarded := requests("cpu", "1"), requests("cpu", "2"), labelled("app", "db")
	never := func(p *corev1.Pod) { policy := corev1.PreemptNever; p.Spec.PreemptionPolicy = &policy }
	preempted := func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: "True", Reason: corev1.PodReasonPreemptionByScheduler}}
	}
	for name, c := range map[string]struct {
		objects    []runtime.Object
		edit       podEdit
		node, says string
		victims    []string
		violations int
	}{
		"it fits": {objects: []runtime.Object{pod("x", on("a"), two)}},
		"the lowest priority": {
			objects: []runtime.Object{pod("x", on("a"), two, ofPriority(2)), pod("y", on("b"), one, ofPriority(1)), pod("z", on("b"), one)},
			node:    "b", victims: []string{"y", "z"}, says: "preemption: found a potential placement for pod on node b, preempting 2 victims",
		},
		"the fewest pods": {
			objects: []runtime.Object{pod("x", on("a"), one), pod("y", on("a"), one), pod("z", on("b"), two), pod("idle", on("b"))},
			node:    "b", victims: []string{"z"},
		},
		"the youngest": {
			objects: []runtime.Object{pod("x", on("a"), two, startedAt(1)), pod("y", on("b"), two, startedAt(2))},
			node:    "b", victims: []string{"y"},
		},
		"a tie": {objects: []runtime.Object{pod("y", on("b"), two), pod("x", on("a"), two)}, node: "a", victims: []string{"x"}},
		"a budget before priority": {
			objects: []runtime.Object{pod("x", on("a"), two, guarded), pod("y", on("b"), two, ofPriority(8)), allowing(0, "app", "db")},
			node:    "b", victims: []string{"y"},
		},
		"a budget is broken if it must be": {
			objects: []runtime.Object{pod("x", on("a"), one, guarded), pod("y", on("a"), one, guarded), pod("z", on("b"), two, ofPriority(9)), allowing(1, "app", "db")},
			node:    "a", victims: []string{"x", "y"}, violations: 1,
		},
		"a budget that selects everything is passed over": {
			objects: []runtime.Object{pod("x", on("a"), two, guarded), pod("z", on("b"), two, ofPriority(9)), allowing(0)},
			node:    "a", victims: []string{"x"},
		},
		"a nominated pod takes the room": {
			objects: []runtime.Object{pod("x", on("a"), two), pod("w", one, ofPriority(9), nominatedTo("a")), pod("z", on("b"), two, ofPriority(9))},
			says:    "preemption: 0/2 nodes are available: 1 Insufficient cpu, 1 No preemption victims found for incoming pod.",
		},
		"larger than any node": {
			objects: []runtime.Object{pod("x", on("a"), two)}, edit: requests("cpu", "3"),
			says: "preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.",
		},
		"never": {
			objects: []runtime.Object{pod("x", on("a"), two), pod("y", on("b"), two)}, edit: never,
			says: "preemption: not eligible due to preemptionPolicy=Never.",
		},
		"its victims are still there": {
			objects: []runtime.Object{pod("x", on("a"), two, terminating, preempted), pod("y", on("b"), two)}, edit: nominatedTo("a"),
			says: "preemption: not eligible due to a terminating pod on the nominated node.",
		},
		"a kubelet does not preempt": {
			objects: []runtime.Object{pod("x", on("a"), two)}, edit: func(p *corev1.Pod) { p.UID, p.Spec.NodeName = "", "a" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, urgent := load(t, append(c.objects, twoCPUs("a"), twoCPUs("b"))...), pod("urgent", two, ofPriority(9))
			if c.edit != nil {
				c.edit(urgent)
			}
			before := observe(t, cluster)
			got, err := cluster.Preempt(compile(t, urgent))
			require.NoError(t, err)
			var victims []string
			for _, v := range got.Victims {
				victims = append(victims, v.Name)
			}
			require.Equal(t, []any{c.node, c.victims, c.violations}, []any{got.Node, victims, got.Violations})
			if c.says != "" || c.node == "" {
				require.Equal(t, c.says, got.Message)
			}
			require.Equal(t, got, explain(t, cluster, urgent).Preemption())
			require.Equal(t, before, observe(t, cluster))
		})
	}
}
