package whatif_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

// groupOf returns a group of nodes with some cores, whose zone is the first letter of its name.
func groupOf(name string, cores int, cost float64) whatif.NodeGroup {
	template := one[*corev1.Node](node(name, ""))
	template.Status.Capacity[corev1.ResourceCPU] = *resource.NewQuantity(int64(cores), resource.DecimalSI)
	return whatif.NodeGroup{Template: template, Cost: cost}
}

func copies(n int, meta, spec string) whatif.Demand {
	return whatif.Demand{Pod: one[*corev1.Pod](pod(meta, spec)), Count: n}
}

func added(growth whatif.Growth) (counts []int) {
	for _, names := range growth.Groups {
		counts = append(counts, len(names))
	}
	return counts
}

func with(group whatif.NodeGroup, edit func(*whatif.NodeGroup)) whatif.NodeGroup {
	edit(&group)
	return group
}

var byHost = strings.Replace(spread(""), corev1.LabelTopologyZone, corev1.LabelHostname, 1)

func TestProvision(t *testing.T) {
	type groups = []whatif.NodeGroup
	type demands = []whatif.Demand
	a, b, c := groupOf("a", 4, 0), groupOf("b", 4, 0), groupOf("c", 4, 0)
	full := []string{node("a1", ""), pod("name: filler", "nodeName: a1, "+cpu("4"))}
	port := "containers: [{name: c, ports: [{containerPort: 80, hostPort: 80}]}]"
	for name, test := range map[string]struct {
		cluster []string
		groups  groups
		demands demands
		added   []int
		bound   float64
		pending int
	}{
		"nothing":          {nil, groups{a}, nil, []int{0}, 0, 0},
		"room enough":      {[]string{node("a1", "")}, groups{a}, demands{copies(4, "name: p", cpu("1"))}, []int{0}, 0, 0},
		"many copies":      {full, groups{a}, demands{copies(4001, "name: p", cpu("1"))}, []int{1001}, 1001, 0},
		"above a half":     {nil, groups{a}, demands{copies(9, "name: p", cpu("2100m"))}, []int{9}, 9, 0},
		"a cheaper size":   {nil, groups{groupOf("a", 4, 4), groupOf("a2", 16, 12)}, demands{copies(19, "name: p", cpu("1"))}, []int{1, 1}, 14.25, 0},
		"a limit":          {nil, groups{with(a, func(g *whatif.NodeGroup) { g.Size, g.Limit = 3, 5 }), groupOf("b", 4, 2)}, demands{copies(3, "name: p", cpu("4"))}, []int{2, 1}, 3, 0},
		"past the limit":   {nil, groups{with(a, func(g *whatif.NodeGroup) { g.Size, g.Limit = 6, 5 })}, demands{copies(3, "name: p", "")}, []int{0}, 0, 3},
		"the smallest":     {nil, groups{with(a, func(g *whatif.NodeGroup) { g.Size = 2 }), b}, demands{copies(4, "name: p", cpu("4"))}, []int{1, 3}, 4, 0},
		"a selector":       {nil, groups{a, groupOf("b", 4, 5)}, demands{copies(2, "name: p", cpu("1")), copies(2, "name: q", "nodeSelector: {topology.kubernetes.io/zone: b}, "+cpu("1"))}, []int{0, 1}, 5, 0},
		"three zones":      {nil, groups{a, b, c}, demands{copies(24, "name: p, "+web, spread("")+", "+cpu("1"))}, []int{2, 2, 2}, 6, 0},
		"a zone that lags": {[]string{node("b1", gpu)}, groups{a}, demands{copies(5, "name: p, "+web, spread(""))}, []int{1}, 1, 4},
		"a useless zone": {
			nil, groups{a, with(b, func(g *whatif.NodeGroup) { g.Template = one[*corev1.Node](node("b", gpu)) })},
			demands{copies(8, "name: p, "+web, spread("")+", "+cpu("1"))}, []int{2, 0}, 2, 0,
		},
		"old nodes in turn": {[]string{node("b1", "")}, groups{a}, demands{copies(8, "name: p, "+web, spread("")+", "+cpu("1"))}, []int{1}, 1, 0},
		"after a new node": {
			append(full, node("b1", "")), groups{a}, demands{copies(8, "name: p, "+web, spread("")+", "+cpu("1"))}, []int{1}, 1, 0,
		},
		"old and new in turn": {
			append(full, node("b1", ""), node("b2", "")), groups{a}, demands{copies(16, "name: p, "+web, spread("")+", "+cpu("1"))}, []int{2}, 2, 0,
		},
		"near, in one zone":           {nil, groups{a, b}, demands{copies(12, "name: p, "+web, affinity("podAffinity", corev1.LabelTopologyZone)+", "+cpu("1"))}, []int{3, 0}, 3, 0},
		"apart, and the rest between": {nil, groups{a}, demands{copies(30, "name: p", cpu("1")), copies(10, "name: q, "+web, apart+", "+cpu("1"))}, []int{10}, 10, 0},
		"repelled by another":         {nil, groups{a}, demands{copies(2, "name: p, "+web, ""), copies(2, "name: q", apart)}, []int{2}, 1, 0},
		"repelled, and spread":        {nil, groups{a}, demands{copies(2, "name: p, "+web, spread("")), copies(2, "name: q", apart)}, []int{2}, 1, 0},
		"a port":                      {nil, groups{a}, demands{copies(2, "name: p", port), copies(3, "name: q", port+", priority: 1")}, []int{5}, 5, 0},
		"a host spread held at 0":     {full, groups{a}, demands{copies(6, "name: p, "+web, byHost+", "+cpu("1"))}, []int{6}, 6, 0},
		"a host spread that piles up": {nil, groups{a}, demands{copies(12, "name: p, "+web, byHost+", "+cpu("1"))}, []int{3}, 3, 0},
		"a partner that is listed later": {
			nil, groups{a}, demands{copies(2, "name: p", affinity("podAffinity", corev1.LabelTopologyZone)+", "+cpu("3")), copies(2, "name: q, "+web, cpu("1"))}, []int{2}, 2, 0,
		},
		"all on one node": {
			nil, groups{a}, demands{copies(2, "name: p", cpu("3")), copies(4, "name: q, "+web, affinity("podAffinity", corev1.LabelHostname)+", "+cpu("1"))}, []int{3}, 3, 0,
		},
		"a static pod": {
			[]string{node("a", ""), pod("name: proxy-a, "+static, "nodeName: a, "+cpu("1")), pod("name: big", "nodeName: a, "+cpu("3"))},
			groups{a}, demands{copies(1, "name: p", cpu("3500m")), copies(2, "name: q", cpu("2"))}, []int{2}, 2, 1,
		},
		"a static pod that is given": {
			nil, groups{with(a, func(g *whatif.NodeGroup) { g.StaticPods = pending(pod("name: proxy", cpu("1"))) })}, demands{copies(2, "name: q", cpu("2"))}, []int{2}, 2, 0,
		},
		"a daemon's default request": {
			[]string{"apiVersion: v1\nkind: LimitRange\nmetadata: {name: l}\nspec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}"},
			groups{with(a, func(g *whatif.NodeGroup) {
				g.DaemonSets = []*appsv1.DaemonSet{one[*appsv1.DaemonSet](workload("DaemonSet", "logs", "", "containers: [{name: c}]"))}
			})}, demands{copies(1, "name: p", cpu("3500m"))}, []int{0}, 0, 1,
		},
		"one size that is not admitted": {
			[]string{"apiVersion: v1\nkind: LimitRange\nmetadata: {name: l}\nspec: {limits: [{type: Container, max: {cpu: 2}}]}"},
			groups{a}, demands{copies(2, "name: p", cpu("1")), copies(2, "name: q", cpu("3"))}, []int{1}, 1, 2,
		},
		"a gate": {full, groups{a}, demands{copies(2, "name: p", "schedulingGates: [{name: g}], "+cpu("1"))}, []int{0}, 0, 2},
		"nominated": {
			full, groups{a}, whatif.Demands(one[*corev1.Pod](pod("name: p, namespace: default, uid: p", cpu("1")) + "\nstatus: {nominatedNodeName: a1}")), []int{0}, 0, 0,
		},
		"nominated for a node that has gone": {
			full, groups{a}, whatif.Demands(one[*corev1.Pod](pod("name: p, namespace: default, uid: p", cpu("1")) + "\nstatus: {nominatedNodeName: a2}")), []int{1}, 1, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := simulate(test.cluster...)
			before, nodes := state(t, sim), len(sim.Nodes())
			estimate := must(whatif.Estimate(sim, test.groups, test.demands))
			require.Equal(t, before, state(t, sim))
			growth := must(whatif.Provision(sim, test.groups, test.demands))
			require.Equal(t, test.added, added(growth))
			require.InDelta(t, test.bound, growth.Bound, 1e-9)
			require.Equal(t, test.pending, growth.Pending)
			require.Len(t, growth.Refused, test.pending)
			require.Len(t, sim.Nodes(), nodes+len(growth.Nodes))
			require.Equal(t, growth.Placed, estimate.Placed)
		})
	}
}

func TestProvisionServesTheUrgentFirst(t *testing.T) {
	group := groupOf("a", 4, 0)
	group.Max = 1
	growth := must(whatif.Provision(new(fit.Simulation), []whatif.NodeGroup{group}, []whatif.Demand{
		copies(1, "name: large", cpu("4")), copies(2, "name: urgent", "priority: 9, "+cpu("1")),
	}))
	require.Equal(t, []whatif.Refusal{{Pod: "default/large"}}, growth.Refused)
	require.Contains(t, growth.Problems[0].Message, "at their limits")
}

func TestProvisionOptions(t *testing.T) {
	sim, _ := simulate(node("a1", ""))
	groups, gated := []whatif.NodeGroup{groupOf("a", 4, 0)}, []whatif.Demand{copies(2, "name: p", "schedulingGates: [{name: g}], "+cpu("4"))}
	growth := must(whatif.Estimate(sim, groups, gated))
	require.Equal(t, fit.SchedulingGates, growth.Unchecked(), "one takes the room that there is")
	require.Equal(t, []whatif.Refusal{{Pod: "default/p-*", Failed: fit.SchedulingGates}}, growth.Refused)

	planner := whatif.Planner{Accept: fit.SchedulingGates, Destinations: func(string) bool { return false }}
	growth = must(planner.Estimate(t.Context(), sim, groups, append(gated, copies(1, "name: q", cpu("9")))))
	require.Equal(t, []string{"a-new-1", "a-new-2"}, nodesOf(growth.Plan))
	require.Zero(t, growth.Unchecked())

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := planner.Provision(ctx, sim, groups, gated)
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, sim.Nodes(), 1)

	var cluster fit.Cluster
	cluster.Withhold("DaemonSet", true)
	require.Contains(t, must(whatif.Estimate(cluster.Simulate(), groups, []whatif.Demand{copies(1, "name: p", "")})).Uncertain, "DaemonSets")
}

func TestProvisionRefusesBadInput(t *testing.T) {
	a, p := groupOf("a", 4, 0), copies(1, "name: p", "")
	refuses := func(want string, groups []whatif.NodeGroup, demands ...whatif.Demand) {
		t.Helper()
		_, err := whatif.Estimate(new(fit.Simulation), groups, demands)
		require.ErrorContains(t, err, want)
	}
	refuses("no node group", nil, p)
	refuses("node group 1: the node group has no template", []whatif.NodeGroup{a, {}}, p)
	for _, cost := range []float64{-1, math.NaN(), math.Inf(1)} {
		refuses("not a price", []whatif.NodeGroup{groupOf("a", 4, cost)}, p)
	}
	refuses("Limit", []whatif.NodeGroup{with(a, func(g *whatif.NodeGroup) { g.Limit = -1 })}, p)
	groups := []whatif.NodeGroup{a}
	refuses("pod 1 is nil", groups, p, whatif.Demand{})
	refuses("pod 0: Count", groups, copies(-1, "name: p", ""))
	refuses("the number of pods", groups, p, copies(whatif.MaxCount, "name: q", ""))
	refuses("given twice", groups, p, p)
	refuses(`Pod "default/p"`, groups, copies(1, "name: p", cpu("-1")), copies(1, "name: q", cpu("-1")))
	_, err := whatif.Estimate(nil, groups, nil)
	require.Error(t, err)
}

func TestScaleUpRetriesGrowWithThePods(t *testing.T) {
	groups := []whatif.NodeGroup{groupOf("a", 4, 0), groupOf("b", 4, 0), groupOf("c", 4, 0)}
	var queries []int
	for _, n := range []int{40, 400} {
		m, pods := &meter{Context: t.Context()}, zoneByZone("abc", n)
		require.True(t, must(whatif.Planner{}.Estimate(m, new(fit.Simulation), groups, whatif.Demands(pods...))).Fits())
		queries = append(queries, m.queries)
	}
	require.Less(t, queries[1], 12*queries[0])
}

// drawWorkloads draws replicas whose rules are about each other.
func drawWorkloads(t *rapid.T, apps, replicas int, meta string) (pods []*corev1.Pod) {
	between := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
	for app := range between(1, apps) {
		model := one[*corev1.Pod](pod(fmt.Sprintf("labels: {app: a%d}, %s", app, meta), cpu(fmt.Sprint(between(0, 12)*250, "m"))))
		model.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
		for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
			selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("a", max(0, app-between(0, 4)/3))}}
			terms := []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: selector}}
			switch between(0, 9) {
			case 2, 3:
				model.Spec.TopologySpreadConstraints = append(model.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
					TopologyKey: key, LabelSelector: selector, MaxSkew: int32(between(1, 2)), WhenUnsatisfiable: corev1.DoNotSchedule,
				})
			case 4:
				model.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = terms
			case 5:
				model.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = terms
			case 6:
				model.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "a"}
			}
		}
		for i := range between(1, replicas) {
			replica := model.DeepCopy()
			replica.Name = fmt.Sprint("a", app, "-", i)
			pods = append(pods, replica)
		}
	}
	return pods
}

// Whichever trial wins, its plan must hold with all the new nodes there at once.
func TestProvisionReplays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
		var present []string
		for i := range between(0, 3) {
			present = append(present, node(fmt.Sprintf("%c%d", 'a'+between(0, 2), i), ""))
		}
		var groups []whatif.NodeGroup
		for i := range between(1, 4) {
			groups = append(groups, groupOf(fmt.Sprintf("%c-%d", 'a'+between(0, 2), i), between(2, 12), float64(between(1, 9))))
			groups[i].Max = between(0, 1) * between(0, 9)
		}
		sim, _ := simulate(present...)
		pods, replay := drawWorkloads(t, 6, 20, ""), sim.Simulate()
		growth := must(whatif.Provision(sim, groups, whatif.Demands(pods...)))
		compiled := func(name string) *fit.Pod {
			return must(replay.Compile(pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return "default/"+pod.Name == name })]))
		}
		grow := func() {
			for _, name := range growth.Nodes {
				require.NoError(t, replay.Set(must(sim.Node(name))))
			}
		}
		for _, p := range growth.Placed {
			if verdict, _ := replay.Check(compiled(p.Pod), p.Node); !verdict.Fits() {
				grow()
			}
			require.Zero(t, must(replay.Check(compiled(p.Pod), p.Node)).Failed, p)
			require.NoError(t, replay.Place(compiled(p.Pod), p.Node))
		}
		require.Equal(t, state(t, sim), state(t, replay))
		require.Len(t, growth.Refused, len(pods)-len(growth.Placed))
		for _, r := range growth.Refused {
			require.False(t, must(sim.Explain(compiled(r.Pod))).Fits())
			if len(groups) == 1 && groups[0].Max == 0 {
				require.NotZero(t, r.Failed, "one more node would help %s", r.Pod)
			}
		}
		cost := 0.0
		for i, names := range growth.Groups {
			require.True(t, groups[i].Max == 0 || len(names) <= groups[i].Max)
			cost += groups[i].Cost * float64(len(names))
		}
		require.InDelta(t, cost, growth.Cost, 1e-9)
		require.LessOrEqual(t, growth.Bound, cost+1e-9)
	})
}
