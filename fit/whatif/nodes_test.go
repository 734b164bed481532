package whatif_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

func TestDrainMovesOnlyWhatWouldComeBack(t *testing.T) {
	documents := []string{
		node("a1", ""), node("b1", ""),
		pod("name: low, "+owned, "nodeName: a1"), pod("name: urgent, "+owned, "nodeName: a1, priority: 9"),
		pod("name: daemon, "+daemon, "nodeName: a1"), pod("name: static, "+static, "nodeName: a1"),
		pod("name: unannotated, ownerReferences: [{apiVersion: v1, kind: Node, name: a1, uid: a1, controller: true}]", "nodeName: a1"),
		pod("name: leaving, "+leaving, "nodeName: a1, "+cpu("99")),
		pod("name: done, namespace: default, uid: x", "nodeName: a1, "+cpu("99")) + "\nstatus: {phase: Succeeded}",
	}
	moves := []whatif.Placement{{Pod: "default/urgent", From: "a1", Node: "b1"}, {Pod: "default/low", From: "a1", Node: "b1"}}

	sim, pods := simulate(documents...)
	require.Equal(t, whatif.Plan{Placed: moves}, must(whatif.Drain(sim, pods, "a1", "a1")))
	require.Equal(t, []types.NamespacedName{
		{Namespace: "default", Name: "daemon"}, {Namespace: "default", Name: "static"}, {Namespace: "default", Name: "unannotated"},
	}, sim.Pods("a1"))
	require.NoError(t, whatif.Cordon(sim, "a1"))
	require.Equal(t, corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: "NoSchedule"}}}, must(sim.Node("a1")).Spec)
	require.Equal(t, 2, must(whatif.Drain(sim, pods, "b1")).Pending, "the moved pods are now on b1")

	sim, pods = simulate(documents...)
	require.Equal(t, whatif.Plan{Placed: moves}, must(whatif.Remove(sim, pods, "a1")))
	require.Equal(t, []string{"b1"}, sim.Nodes())
	require.Empty(t, sim.Pods("a1"))

	sim, pods = simulate(documents...)
	require.Equal(t, whatif.Plan{Placed: moves}, must(whatif.Drain(sim.Simulate(), nil, "a1")))
	pods[0].Spec.NodeSelector = map[string]string{"a": "?"}
	_, err := whatif.Drain(sim, pods, "a1")
	require.ErrorContains(t, err, "spec.nodeSelector")
	require.False(t, must(sim.Node("a1")).Spec.Unschedulable)
}

func TestDrainOutcomes(t *testing.T) {
	const ephemeral = "volumes: [{name: v, ephemeral: {}}]"
	for name, c := range map[string]struct {
		pods          []string
		drain, remove bool // whether each fits
		unchecked     fit.Rules
	}{
		"the empty zone counts for skew": {
			pods: []string{pod("name: p, "+web+", "+owned, "nodeName: a1, "+spread("")), pod("name: q, "+web+", "+owned, "nodeName: b1")}, remove: true,
		},
		"unless the cordon's taint is honoured": {
			pods: []string{pod("name: p, "+web+", "+owned, "nodeName: a1, "+spread("nodeTaintsPolicy: Honor")), pod("name: q, "+web+", "+owned, "nodeName: b1")}, drain: true, remove: true,
		},
		"each fits, but not both": {pods: []string{pod("name: p, "+owned, "nodeName: a1, "+cpu("2")), pod("name: q, "+owned, "nodeName: a1, "+cpu("2")), pod("name: r", "nodeName: b1, "+cpu("1"))}},
		"a pod waits for its partner": {
			pods: []string{pod("name: p, "+owned, "nodeName: a1, "+affinity("podAffinity", corev1.LabelHostname)), pod("name: q, "+web+", "+owned, "nodeName: a1")}, drain: true, remove: true,
		},
		"one that tolerates the cordon does not return": {
			pods: []string{pod("name: p, "+owned, "nodeName: a1, tolerations: [{operator: Exists}], "+cpu("2")), pod("name: q, "+owned, "nodeName: b1, "+cpu("3"))},
		},
		"another scheduler's pod":   {pods: []string{pod("name: p, "+owned, "nodeName: a1, schedulerName: other")}, unchecked: fit.SchedulerName},
		"an ephemeral claim is new": {pods: []string{pod("name: p, namespace: default, uid: p, "+owned, "nodeName: a1, "+ephemeral)}, unchecked: fit.VolumeBinding},
	} {
		t.Run(name, func(t *testing.T) {
			base, pods := simulate(append(c.pods, node("a1", ""), node("b1", ""))...)
			check := func(drain func(*fit.Simulation, []*corev1.Pod, ...string) (whatif.Plan, error), fits bool) {
				sim := base.Simulate()
				plan := must(drain(sim, pods, "a1"))
				require.Equal(t, fits, plan.Fits())
				require.Equal(t, c.unchecked, plan.Unchecked())
				require.Equal(t, !fits && c.unchecked == 0, plan.Why != nil)
				require.Equal(t, fits, state(t, base) != state(t, sim))
			}
			check(whatif.Drain, c.drain)
			check(whatif.Remove, c.remove)
		})
	}
}

func pending(documents ...string) []*corev1.Pod {
	_, pods := load(parse(documents...))
	return pods
}

func TestScaleUp(t *testing.T) {
	base, _ := simulate(node("a1", ""), node("a1-new-1", gpu), pod("name: orphan", "nodeName: a1-new-2"))
	group := whatif.NodeGroup{Template: one[*corev1.Node](node("a1", "")), DaemonSets: []*appsv1.DaemonSet{
		one[*appsv1.DaemonSet](workload("DaemonSet", "logs", "", cpu("1"))),
		one[*appsv1.DaemonSet](workload("DaemonSet", "elsewhere", "", "nodeSelector: {a: b}, "+cpu("3"))),
	}}
	pods := pending(pod("name: p", cpu("4")), pod("name: q", cpu("2")), pod("name: r", cpu("2")), pod("name: big", cpu("4")))

	sim := base.Simulate()
	growth := must(whatif.ScaleUp(sim, group, pods))
	require.Equal(t, []string{"a1-new-3", "a1-new-4"}, growth.Nodes)
	require.Equal(t, []string{"a1", "a1-new-3", "a1-new-4"}, nodesOf(growth.Plan))
	require.Equal(t, []whatif.Refusal{{Pod: "default/big", Failed: fit.Resources}}, growth.Refused)
	require.Equal(t, "default/big", growth.Stuck)
	require.Len(t, sim.Nodes(), 4)
	require.Len(t, sim.Pods("a1-new-3"), 2)
	require.Equal(t, "a1-new-4", must(sim.Node("a1-new-4")).Labels[corev1.LabelHostname])
	require.Equal(t, one[*corev1.Node](node("a1", "")), group.Template)

	group.Max, group.Template.Name = 1, strings.Repeat("n.", 100)+"n"
	growth = must(whatif.ScaleUp(base, group, pods[:3]))
	require.Len(t, growth.Nodes, 1)
	require.Equal(t, []whatif.Refusal{{Pod: "default/r"}}, growth.Refused)
	require.False(t, growth.Fits())
}

func TestFirstFit(t *testing.T) {
	sim, running := simulate(node("a1", ""), node("b1", ""), node("c1", ""), pod("name: s", "nodeName: a1, "+cpu("1")))
	pods := slices.Concat(running, pending(pod("name: p", cpu("3")), pod("name: q", cpu("3")), pod("name: r", cpu("3"))))
	plan := must(whatif.FirstFit(sim, pods, []string{"c1", "b1", "c1"}))
	require.Equal(t, []string{"c1", "c1", "b1"}, nodesOf(plan))
	require.Equal(t, "default/r", plan.Stuck)
	require.Empty(t, sim.Pods("a1"))
}

func TestAudit(t *testing.T) {
	const (
		ssd         = "nodeSelector: {disk: ssd}"
		unreachable = "taints: [{key: node.kubernetes.io/unreachable, effect: NoExecute}]"
		claim       = "volumes: [{name: e, emptyDir: {}}, {name: v, persistentVolumeClaim: {claimName: data}}]"
	)
	together := affinity("podAffinity", corev1.LabelTopologyZone)
	p := func(spec string) string { return pod("name: p, "+web, "nodeName: a1, "+spec) }
	type violation = whatif.Violation
	for name, c := range map[string]struct {
		node    string
		objects []string
		want    violation // of p
	}{
		"resources and cordon": {"unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]", []string{p(cpu("9"))}, violation{}},
		"NoSchedule":           {gpu, []string{p("")}, violation{Failed: fit.Taints, Elsewhere: "b1"}},
		"NoExecute":            {"taints: [{key: k, effect: NoExecute}]", []string{p("")}, violation{Failed: fit.Taints, Evicted: true, Elsewhere: "b1"}},
		"a default toleration": {unreachable, []string{p("")}, violation{Failed: fit.Taints, Evicted: true, After: 5 * time.Minute, Elsewhere: "b1"}},
		"tolerated for good":   {unreachable, []string{p("tolerations: [{operator: Exists}]")}, violation{}},
		"a lost label":         {"", []string{p(ssd)}, violation{Failed: fit.NodeAffinity}},
		"unchecked elsewhere":  {gpu, []string{p("schedulerName: other")}, violation{Failed: fit.Taints, Elsewhere: "b1", Unchecked: fit.SchedulerName}},
		"a daemon's label":     {"", []string{pod("name: p, "+daemon, "nodeName: a1, "+ssd)}, violation{Failed: fit.NodeAffinity, Evicted: true}},
		"a daemon's taint":     {gpu, []string{pod("name: p, "+daemon, "nodeName: a1")}, violation{Failed: fit.Taints}},
		"static":               {gpu, []string{pod("name: p, "+static, "nodeName: a1")}, violation{}},
		"terminating":          {gpu, []string{pod("name: p, "+leaving, "nodeName: a1")}, violation{}},
		"pending":              {gpu, []string{pod("name: p", "")}, violation{}},
		"alone of its kind":    {"", []string{p(together)}, violation{}},
		"parted from its kind": {"", []string{p(together), pod("name: q, "+web, "nodeName: b1")}, violation{Failed: fit.PodAffinity, Elsewhere: "b1"}},
		"not its own enemy":    {"", []string{p(apart)}, violation{}},
		"at maxSkew":           {"", []string{p(spread(""))}, violation{}},
		"beyond maxSkew":       {"", []string{p(spread("")), pod("name: q, "+web, "nodeName: a1")}, violation{Failed: fit.Spread, Elsewhere: "b1"}},
		"an unknown claim":     {"", []string{p(claim)}, violation{}},
		"an unknown ephemeral": {"", []string{pod("name: p, namespace: default, uid: p", "nodeName: a1, volumes: [{name: v, ephemeral: {}}]")}, violation{}},
		"a disk in another zone": {"", []string{
			p(claim), "apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: disk, labels: {topology.kubernetes.io/zone: b}}",
			"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}\nspec: {volumeName: disk}",
		}, violation{Failed: fit.VolumeZone, Elsewhere: "b1"}},
	} {
		t.Run(name, func(t *testing.T) {
			var want []violation
			if c.want.Failed != 0 {
				c.want.Pod, c.want.Node = "default/p", "a1"
				want = append(want, c.want)
			}
			require.Equal(t, want, must(whatif.Audit(simulate(append(c.objects, node("a1", c.node), node("b1", ""))...))))
		})
	}
}

func TestAuditGoesOnPastHopelessPods(t *testing.T) {
	violations := must(whatif.Audit(simulate(node("a1", ""), pod("name: p, namespace: default, uid: p", "nodeName: a1, "+malformed), pod("name: q", "nodeName: gone"))))
	require.Len(t, violations, 2)
	require.Contains(t, violations[0].Error, `Pod "default/p"`)
	require.Equal(t, whatif.Violation{Pod: "default/q", Node: "gone", Failed: fit.NodeName, Evicted: true, Elsewhere: "a1"}, violations[1])
}

func TestAuditFollowsTheComparisonGate(t *testing.T) {
	objects := parse(node("a1", "taints: [{key: k, value: '5', effect: NoExecute}]"),
		pod("name: p, namespace: default, uid: p", "nodeName: a1, tolerations: [{key: k, operator: Gt, value: '1'}]"))
	on, pods := load(objects, fit.WithComparisonTolerations())
	require.Empty(t, must(whatif.Audit(on.Simulate(), pods)))
	off, _ := load(objects)
	require.Len(t, must(whatif.Audit(off.Simulate(), pods)), 1)
}
