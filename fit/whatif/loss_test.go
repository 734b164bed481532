package whatif_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/gen"
	clusters "github.com/podfit/podfit/internal/testing/workload"
)

func minAvailable(n int) string {
	return fmt.Sprintf("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {minAvailable: %d, selector: {matchLabels: {app: web}}}", n)
}

func TestOutages(t *testing.T) {
	const zone = corev1.LabelTopologyZone
	p := func(name, node, spec string) string {
		return pod("name: "+name+", "+web+", "+owned, "nodeName: "+node+", "+spec)
	}
	for name, c := range map[string]struct {
		key, domain string
		pods        []string
		stuck, down []string
	}{
		"room":                            {zone, "a", []string{p("p", "a1", cpu("3"))}, nil, nil},
		"no room":                         {zone, "a", []string{p("p", "a1", cpu("3")), p("q", "a2", cpu("3"))}, []string{"default/q"}, nil},
		"a budget holds nothing":          {zone, "a", []string{p("p", "a1", ""), minAvailable(1)}, nil, nil},
		"the lost zone counts for skew":   {zone, "a", []string{p("p", "a1", spread("")), p("q", "b1", spread(""))}, []string{"default/p"}, nil},
		"unless taints are honoured":      {zone, "a", []string{p("p", "a1", spread("nodeTaintsPolicy: Honor")), p("q", "b1", "")}, nil, nil},
		"the old pod counts for no skew":  {"", "a1", []string{p("p", "a1", spread("")), p("q", "b1", "")}, nil, nil},
		"the old pod still repels":        {"", "a1", []string{p("p", "a1", affinity("podAntiAffinity", zone)), p("q", "b1", "")}, []string{"default/p"}, nil},
		"the old pod still attracts":      {zone, "a", []string{p("p", "a1", affinity("podAffinity", zone))}, []string{"default/p"}, nil},
		"a replacement preempts":          {zone, "a", []string{p("p", "a1", "priority: 9, "+cpu("3")), p("q", "b1", cpu("3"))}, []string{"default/q"}, nil},
		"daemons and static pods are not": {zone, "a", []string{pod("name: d, "+daemon, "nodeName: a1"), pod("name: s, "+static, "nodeName: a1")}, nil, nil},
		"nothing replaces these": {zone, "a", []string{
			pod("name: bare", "nodeName: a1"), pod("name: web-0, "+ownedBy("StatefulSet", "web"), "nodeName: a1"), p("tolerant", "a2", "tolerations: [{operator: Exists}]"),
		}, nil, []string{"default/bare", "default/tolerant", "default/web-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := simulate(append(c.pods, node("a1", ""), node("a2", ""), node("b1", ""))...)
			before := state(t, sim)
			losses := must(whatif.Outages(sim, c.key, c.domain))
			require.Len(t, losses, 1)
			var stuck []string
			for _, problem := range losses[0].Problems {
				stuck = append(stuck, problem.Pod)
			}
			require.Equal(t, c.stuck, stuck)
			require.Equal(t, c.down, losses[0].Lost)
			require.Equal(t, c.stuck == nil, losses[0].Fits())
			require.Equal(t, before, state(t, sim))
		})
	}
}

func TestAZoneThatIsMostlyDownIsUncertain(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("a2", ""), node("a3", ""), node("a4", ""))
	for _, name := range []string{"a1", "a2", "a3"} {
		n := must(sim.Node(name))
		n.Labels["rack"] = "1"
		require.NoError(t, sim.Set(n))
	}
	require.Contains(t, must(whatif.Outages(sim, "rack"))[0].Uncertain, "evicts nothing")
	require.Equal(t, []whatif.Loss{{Domain: "a", Nodes: sim.Nodes()}}, must(whatif.Outages(sim, corev1.LabelTopologyZone)))
}

func TestAPodThatCannotBeScoredHoldsItsNode(t *testing.T) {
	soft := strings.Replace(malformed, "DoNotSchedule", "ScheduleAnyway", 1)
	sim, _ := simulate(node("a1", ""), node("a2", ""), node("a3", ""), pod("name: p, namespace: default, uid: p, "+owned, "nodeName: a1, "+soft))
	require.Equal(t, whatif.Malformed, must(whatif.Removable(sim, "a1"))[0].Problems[0].Cause)
	require.Equal(t, whatif.Malformed, must(whatif.Outages(sim, "", "a1"))[0].Problems[0].Cause)
	require.Equal(t, whatif.Malformed, must(whatif.ScaleDown(sim, map[string]float64{"a1": 1})).Kept[0].Cause)
}

func TestAPodThatCannotBeScoredFailsOnlyTheScaleUpThatPlacesIt(t *testing.T) {
	soft, groups := strings.Replace(malformed, "DoNotSchedule", "ScheduleAnyway", 1), []whatif.NodeGroup{groupOf("a", 4, 0)}
	twins := func(spec string) []whatif.Demand {
		return whatif.Demands(one[*corev1.Pod](pod("name: p, namespace: default, uid: p", spec)), one[*corev1.Pod](pod("name: q, namespace: default, uid: q", spec)))
	}
	require.Len(t, must(whatif.Estimate(new(fit.Simulation), groups, twins(soft+", "+cpu("5")))).Refused, 2)
	_, err := whatif.Estimate(new(fit.Simulation), groups, twins(soft))
	require.ErrorContains(t, err, `Pod "default/p": spec.topologySpreadConstraints[0]`)
}

func TestLossesRefuseBadInput(t *testing.T) {
	sim, _ := simulate(node("a1", ""))
	refused := func(_ any, err error) error { return err }
	require.ErrorContains(t, refused(whatif.Outages(sim, "rack")), `no node has the label "rack"`)
	require.ErrorContains(t, refused(whatif.Outages(sim, corev1.LabelTopologyZone, "b")), `="b"`)
	require.ErrorIs(t, refused(whatif.Removable(sim, "b1")), fit.ErrUnknownNode)
	require.ErrorIs(t, refused(whatif.ScaleDown(sim, map[string]float64{"b1": 1})), fit.ErrUnknownNode)
	require.ErrorContains(t, refused(whatif.ScaleDown(sim, map[string]float64{"a1": math.NaN()})), "not a price")
	require.Error(t, refused(whatif.Removable(nil)))
	require.Error(t, refused(whatif.ScaleDown(nil, nil)))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, refused(whatif.Planner{}.Outages(ctx, sim, "")), context.Canceled)
	require.ErrorIs(t, refused(whatif.Planner{}.ScaleDown(ctx, sim, nil)), context.Canceled)
	require.Len(t, sim.Nodes(), 1)
}

// drawRunning draws a cluster whose pods run where their rules allow.
func drawRunning(t *rapid.T) *fit.Simulation {
	between := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
	var documents []string
	for i := range between(2, 14) {
		documents = append(documents, node(fmt.Sprintf("%c%d", 'a'+i%3, i), ""))
	}
	switch between(0, 5) {
	case 4:
		documents = append(documents, fmt.Sprintf("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: b}\nspec: {minAvailable: %d, selector: {matchLabels: {app: a0}}}", between(0, 3)))
	case 5:
		documents = append(documents, fmt.Sprintf("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: q}\nspec: {hard: {pods: %d}}", between(5, 20)))
	}
	sim, _ := simulate(documents...)
	urgent := fmt.Sprint("a", between(0, 9))
	for _, pod := range drawWorkloads(t, 6, 5, owned) {
		pod.OwnerReferences[0].Name = pod.Labels["app"]
		if priority := int32(9); pod.Labels["app"] == urgent {
			pod.Spec.Priority = &priority
		}
		compiled := must(sim.Compile(pod))
		if feasible := must(sim.Explain(compiled)).Feasible(); len(feasible) > 0 {
			require.NoError(t, sim.Place(compiled, feasible[between(0, len(feasible)-1)].Name))
		}
	}
	return sim
}

// eachAlone checks that one call for all nodes equals a play for each. It counts the
// answers that needed no play.
func eachAlone(t require.TestingT, planner whatif.Planner, sim *fit.Simulation, settled map[string]int, nodes ...string) {
	removals, outages := must(planner.Removable(context.Background(), sim, nodes...)), must(whatif.Outages(sim, "", nodes...))
	for i := range removals {
		name := removals[i].Domain
		for j, plan := range []whatif.Plan{must(planner.Remove(context.Background(), sim.Simulate(), nil, name)), must(whatif.PlayOutage(sim, name))} {
			loss := [...]whatif.Loss{removals[i], outages[i]}[j]
			require.Equal(t, plan.Fits(), loss.Fits(), "%s: %+v, %+v", name, plan, loss)
			if loss.Fits() {
				require.ElementsMatch(t, plan.Lost, loss.Lost)
			}
			if len(sim.Pods(name)) > 0 && must(planner.Settles(sim, name, j == 0)) {
				settled[fmt.Sprint([...]string{"removal", "outage"}[j], " ", loss.Fits())]++
			}
		}
	}
}

func TestLossesEqualAskingForEachAlone(t *testing.T) {
	settled := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		eachAlone(t, whatif.Planner{}, drawRunning(t), settled, "a0", "b1")
		cluster, _ := load(gen.Cluster().Draw(t, "cluster"))
		nodes := cluster.Nodes()
		eachAlone(t, whatif.Planner{Force: true, DeleteEmptyDirData: true}, cluster.Simulate(), settled, nodes[:min(len(nodes), 2)]...)
	})
	for _, mix := range []clusters.Mix{clusters.Usual, clusters.NearlyFull} {
		_, cluster := generated(clusters.Config{Seed: 1, Mix: mix})
		eachAlone(t, whatif.Planner{}, cluster.Simulate(), settled, cluster.Nodes()[:10]...)
	}
	for _, outcome := range []string{"removal true", "removal false", "outage true"} {
		require.Greater(t, settled[outcome], 10, outcome)
	}
}

func TestScaleDown(t *testing.T) {
	p := func(name, node, spec string) string {
		return pod("name: "+name+", "+owned, "nodeName: "+node+", "+spec)
	}
	base, _ := simulate(
		node("a1", ""), node("a2", ""), node("a3", ""), node("a4", ""), node("a5", ""), minAvailable(1),
		p("p", "a1", cpu("1")), p("q", "a2", cpu("2")), p("r", "a3", cpu("3")),
		pod("name: bare", "nodeName: a4, "+cpu("4")), pod("name: held, "+web+", "+owned, "nodeName: a5, "+cpu("2")),
	)
	sim := base.Simulate()
	reduction := must(whatif.ScaleDown(sim, nil))
	require.Equal(t, []string{"a1", "a2"}, reduction.Nodes, "the emptiest")
	require.Equal(t, []string{"a3", "a5"}, nodesOf(reduction.Plan))
	require.Equal(t, []string{"a3", "a4", "a5"}, sim.Nodes())
	causes := map[string]whatif.Cause{}
	for _, kept := range reduction.Kept {
		causes[kept.Node] = kept.Cause
	}
	require.Equal(t, map[string]whatif.Cause{"a3": whatif.Unschedulable, "a4": whatif.NoController, "a5": whatif.Unschedulable}, causes)
	require.Equal(t, whatif.Budget, must(whatif.ScaleDown(base, map[string]float64{"a5": 1})).Kept[0].Cause)

	reduction = must(whatif.ScaleDown(base, map[string]float64{"a1": 1, "a3": 5}))
	require.Equal(t, []string{"a3"}, reduction.Nodes[:1], "the dearest")
	require.True(t, reduction.Fits())
}

func TestOneRoomyNodeSettlesALoss(t *testing.T) {
	two := func(spec string) *fit.Simulation {
		sim, _ := simulate(node("a1", ""), node("a2", ""), pod("name: p, "+owned, "nodeName: a1, "+spec), pod("name: q, "+owned, "nodeName: a1, "+spec))
		return sim
	}
	require.True(t, must(whatif.Planner{}.Settles(two(cpu("1")), "a1", true)))
	require.False(t, must(whatif.Removable(two("containers: [{name: c, ports: [{containerPort: 80, hostPort: 80}]}]"), "a1"))[0].Fits(), "room is not all that they need")
}

func TestAProtectedNodeStays(t *testing.T) {
	sim, _ := simulate(strings.Replace(node("a1", ""), "name: a1", "name: a1, annotations: {karpenter.sh/do-not-disrupt: 'true'}", 1), node("a2", ""))
	require.Equal(t, whatif.Protected, must(whatif.Removable(sim, "a1"))[0].Problems[0].Cause)
	require.Equal(t, []string{"a2"}, must(whatif.ScaleDown(sim, nil)).Nodes)
}

func TestAnUnsureScaleDownGivesNoRoomTwice(t *testing.T) {
	cluster, _ := load(parse(node("a1", ""), node("a2", ""), node("a3", ""),
		pod("name: p, "+owned, "nodeName: a1, "+cpu("3")), pod("name: q, "+owned, "nodeName: a2, "+cpu("3"))))
	cluster.Withhold("PodDisruptionBudget", true)
	sim := cluster.Simulate()
	reduction := must(whatif.ScaleDown(sim, map[string]float64{"a1": 1, "a2": 1}))
	require.Contains(t, reduction.Uncertain, "PodDisruptionBudget")
	require.Equal(t, []string{"a1"}, reduction.Nodes)
	require.Equal(t, []string{"a2", "a3"}, sim.Nodes())
}

func TestScaleDownsReplay(t *testing.T) {
	removed := 0
	rapid.Check(t, func(t *rapid.T) {
		sim := drawRunning(t)
		replay, before := sim.Simulate(), len(sim.Nodes())
		reduction := must(whatif.ScaleDown(sim, nil))
		require.Len(t, reduction.Kept, before-len(reduction.Nodes))
		require.Len(t, sim.Nodes(), len(reduction.Kept))
		removed += len(reduction.Nodes)
		all := func(sim *fit.Simulation) (n int) {
			for _, name := range sim.Nodes() {
				n += len(sim.Pods(name))
				usage := must(sim.Usage(name))
				require.LessOrEqual(t, usage.Requested.Cpu().MilliValue(), usage.Allocatable.Cpu().MilliValue())
			}
			return n
		}
		require.Equal(t, all(replay), all(sim), "no pod is lost")
		for _, p := range reduction.Placed {
			require.Greater(t, slices.Index(append(slices.Clone(reduction.Nodes), p.Node), p.Node), slices.Index(reduction.Nodes, p.From), "it goes to a node that is still there")
		}
	})
	require.Positive(t, removed)
}
