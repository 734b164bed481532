package whatif_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

func TestPlannerLimitsDestinations(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""), node("c1", ""))
	planner := whatif.Planner{Destinations: func(node string) bool { return node != "a1" }}
	plan := must(planner.Place(t.Context(), sim, object(workload("Deployment", "web", "replicas: 3", apart))))
	require.Equal(t, []string{"b1", "c1"}, nodesOf(plan))
	require.Equal(t, 1, plan.Pending)
}

func TestPlannerPreemptsOnlyOnDestinations(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""), pod("name: v", "nodeName: a1, "+cpu("3")), pod("name: w", "nodeName: b1, priority: 1, "+cpu("3")))
	planner := whatif.Planner{Destinations: func(node string) bool { return node != "a1" }}
	outcomes := must(planner.Apply(t.Context(), sim, object(pod("name: p", "priority: 2, "+cpu("3")))))
	require.Equal(t, list("preempts 1/1/1 evicts:default/w>"), briefs(outcomes))
}

func TestPlannerAcceptsUncheckedRules(t *testing.T) {
	sim, _ := simulate(node("a1", ""))
	foreign := object(workload("Deployment", "web", "", "schedulerName: other"))
	require.False(t, must(whatif.Planner{Accept: fit.VolumeBinding}.Place(t.Context(), sim, foreign)).Fits())
	require.True(t, must(whatif.Planner{Accept: fit.SchedulerName}.Place(t.Context(), sim, foreign)).Fits())
}

func TestPlannerStopsWithItsContext(t *testing.T) {
	sim, pods := simulate(node("a1", ""), node("b1", ""), pod("name: p", "nodeName: a1"))
	before, deployment := state(t, sim), object(workload("Deployment", "web", "", ""))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	planner, failure := whatif.Planner{Force: true}, func(_ any, err error) error { return err }
	for i, err := range []error{
		failure(planner.Place(ctx, sim, deployment)), failure(planner.Grow(ctx, sim, deployment, 1)), failure(planner.Room(ctx, sim, deployment)),
		failure(planner.Drain(ctx, sim, pods, "a1")), failure(planner.Remove(ctx, sim, pods, "a1")), failure(planner.Audit(ctx, sim, pods)),
		failure(planner.FirstFit(ctx, sim, pods, []string{"b1"})), failure(planner.Apply(ctx, sim, deployment)),
		failure(planner.ScaleUp(ctx, sim, whatif.NodeGroup{Template: one[*corev1.Node](node("c1", ""))}, pods)),
	} {
		require.ErrorIs(t, err, context.Canceled, "call %d", i)
	}
	require.Equal(t, before, state(t, sim))
}

func TestQuestionsComposeAndKeepNoCheckpoint(t *testing.T) {
	deployment, replica := object(workload("Deployment", "web", "", cpu("3"))), one[*corev1.Pod](pod("name: p, "+owned, cpu("3")))
	group := whatif.NodeGroup{Template: one[*corev1.Node](node("c", ""))}
	for name, place := range map[string]func(*fit.Simulation) whatif.Plan{
		"Place": func(sim *fit.Simulation) whatif.Plan { return must(whatif.Place(sim, deployment)) },
		"Grow":  func(sim *fit.Simulation) whatif.Plan { return must(whatif.Grow(sim, replica, 1)) },
		"Apply": func(sim *fit.Simulation) whatif.Plan { return must(whatif.Apply(sim, deployment))[0].Plan },
		"FirstFit": func(sim *fit.Simulation) whatif.Plan {
			return must(whatif.FirstFit(sim, []*corev1.Pod{replica}, list("a1")))
		},
		"ScaleUp": func(sim *fit.Simulation) whatif.Plan {
			must(0, whatif.Cordon(sim, "a1"))
			return must(whatif.ScaleUp(sim, group, []*corev1.Pod{replica})).Plan
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := simulate(node("a1", ""))
			from := place(sim).Placed[0].Node
			require.NoError(t, sim.Set(object(node("b1", ""))))
			require.Equal(t, list("b1"), nodesOf(must(whatif.Remove(sim, nil, from))))

			// The pod still has its requests, so it fits beside no other.
			require.NoError(t, sim.Set(object(node("d1", ""))))
			require.NoError(t, sim.Set(object(pod("name: other", "nodeName: d1, "+cpu("2")))))
			require.Equal(t, " unschedulable:1", causes(must(whatif.Drain(sim, nil, "b1"))))

			must(whatif.Outages(sim, ""))
			must(whatif.ScaleDown(sim, nil))
			_, err := whatif.Drain(sim, nil, "none")
			require.ErrorIs(t, err, fit.ErrUnknownNode)
			require.False(t, whatif.Journals(sim))
		})
	}
}
