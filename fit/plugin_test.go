package fit_test

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/score"
)

type compiler interface {
	Compile(*corev1.Pod) (*fit.Pod, error)
}

func compileOn(t require.TestingT, c compiler, pod *corev1.Pod) *fit.Pod {
	p, err := c.Compile(pod)
	require.NoError(t, err)
	return p
}

func explainOn(t require.TestingT, c *fit.Cluster, pod *corev1.Pod) *fit.Explanation {
	e, err := c.Explain(compileOn(t, c, pod))
	require.NoError(t, err)
	return e
}

func annotated[T interface{ SetAnnotations(map[string]string) }](object T, kv ...string) T {
	object.SetAnnotations(pairs(kv...))
	return object
}

// sameTeam keeps pods to the nodes of their team, by annotations, which no rule reads.
var sameTeam = fit.WithFilter("Teams", func(pod *corev1.Pod, node *corev1.Node) string {
	if pod.Annotations["team"] != node.Annotations["team"] {
		return "node(s) belonged to another team"
	}
	return ""
})

func cycleOf(name string, c fit.Cycle) fit.Option {
	return fit.WithPlugins(fit.Plugin{Name: name, Start: func(fit.Question) (fit.Cycle, error) { return c, nil }})
}

func TestAFilterReachesEveryQuery(t *testing.T) {
	c := loadWith(t, []fit.Option{sameTeam}, annotated(node("a"), "team", "red"), node("b"), with(node("c"), cordoned))
	red, blue := annotated(pod("p"), "team", "red"), annotated(pod("p"), "team", "blue")

	var r fit.Result
	require.NoError(t, c.Rank(compileOn(t, c, red), &r))
	require.Equal(t, []string{"a"}, names(&r))
	require.Zero(t, r.Unchecked())
	for name, want := range map[string]fit.Rules{"a": 0, "b": fit.Plugins, "c": fit.Cordon} {
		v, err := c.Check(compileOn(t, c, red), name)
		require.NoError(t, err)
		require.Equal(t, fit.Verdict{Failed: want}, v, name)
	}

	e := explainOn(t, c, blue)
	require.Equal(t, "0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) belonged to another team.", e.Message())
	require.Contains(t, e.Summary(), "the plugin Teams refuses it on a, as on 1 more node: node(s) belonged to another team")
	report, _ := e.Node("b")
	require.Equal(t, "to pass the plugin Teams", report.Failures[0].Needs)
}

func TestAPluginSeesAMovedPodsAnnotations(t *testing.T) {
	running := annotated(pod("p", on("a")), "team", "red")
	running.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}}
	sim := loadWith(t, []fit.Option{sameTeam},
		annotated(node("a"), "team", "red"), node("b"), annotated(node("c"), "team", "red"), running).Simulate()
	plan, err := whatif.Drain(sim, nil, "a")
	require.NoError(t, err)
	require.True(t, plan.Fits())
	require.Len(t, sim.Pods("c"), 1)

	plan, err = whatif.Drain(sim, nil, "c")
	require.NoError(t, err)
	require.False(t, plan.Fits(), "the pod that was placed must still be red")
}

func TestAScaleUpTellsPodsApartByWhatAPluginReads(t *testing.T) {
	sim := loadWith(t, []fit.Option{sameTeam}).Simulate()
	pods := []*corev1.Pod{annotated(pod("p"), "team", "blue"), annotated(pod("q"), "team", "red")}
	growth, err := whatif.ScaleUp(sim, whatif.NodeGroup{Template: annotated(node("a"), "team", "red")}, pods)
	require.NoError(t, err)
	require.Len(t, growth.Placed, 1)
	require.Equal(t, "default/q", growth.Placed[0].Pod)
	require.Equal(t, "default/p", growth.Stuck)
}

func TestADrainKeepsTheAnnotationsOfAControllersTemplate(t *testing.T) {
	running := annotated(pod("p", on("a"), labelled("app", "web")), "team", "red")
	set := &appsv1.ReplicaSet{Namespace: "default", Name: "web", UID: "web"}
	set.Spec.Replicas, set.Spec.Selector = new(int32(1)), metav1.SetAsLabelSelector(running.Labels)
	set.Spec.Template = corev1.PodTemplateSpec{Labels: running.Labels, Annotations: running.Annotations, Spec: pod("p").Spec}
	running.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	sim := loadWith(t, []fit.Option{sameTeam},
		annotated(node("a"), "team", "red"), node("b"), annotated(node("c"), "team", "red"), set, running).Simulate()
	plan, err := whatif.Drain(sim, nil, "a")
	require.NoError(t, err)
	require.True(t, plan.Fits())
	require.Len(t, sim.Pods("c"), 1)
}

func TestPreemptionHeedsAFilter(t *testing.T) {
	filler := func(name string, priority int32) *corev1.Pod {
		return pod(name, on(name), requests("cpu", "4"), func(p *corev1.Pod) { p.Spec.Priority = &priority })
	}
	c := loadWith(t, []fit.Option{sameTeam}, node("a"), annotated(node("b"), "team", "red"), filler("a", 1), filler("b", 5))
	urgent := pod("p", requests("cpu", "1"), func(p *corev1.Pod) { p.Spec.Priority = new(int32(9)) })
	require.Equal(t, "b", explainOn(t, c, annotated(urgent, "team", "red")).Preemption().Node)
	require.Equal(t, "preemption: 0/2 nodes are available: 2 node(s) belonged to another team.",
		explainOn(t, c, annotated(urgent, "team", "blue")).Preemption().Message)
}

func TestScoresAreWeightedAndSummed(t *testing.T) {
	favour := func(name string, weight int32, favourite string) fit.Option {
		return fit.WithScore(name, weight, func(_ *corev1.Pod, n *corev1.Node) int64 {
			return map[string]int64{favourite: 100}[n.Name]
		})
	}
	plain := ranked(t, load(t, node("a"), node("b")), pod("p"))
	c := loadWith(t, []fit.Option{favour("A", 0, "a"), favour("B", 3, "b")}, node("a"), node("b"))
	var r fit.Result
	require.NoError(t, c.Rank(compileOn(t, c, pod("p")), &r))
	require.Equal(t, map[string]int64{"a": plain["a"] + 100, "b": plain["b"] + 300}, totals(&r))
	best := explainOn(t, c, pod("p")).Feasible()[0]
	require.Equal(t, plain["b"]+300, best.Total)
	require.EqualValues(t, 300, best.Scores[score.Custom].Weighted)
}

func TestAConfigurationDecidesWhereAPluginThatItNamesRuns(t *testing.T) {
	var args string
	plugin := fit.WithPlugins(fit.Plugin{Name: "Mine", Weight: 9, Start: func(q fit.Question) (fit.Cycle, error) {
		args = string(q.Args)
		return fit.Cycle{
			Filter: func(n *corev1.Node) (string, error) { return map[string]string{"a": "no"}[n.Name], nil },
			Score:  func(*corev1.Node) int64 { return 1 },
		}, nil
	}})
	c := loadWith(t, []fit.Option{plugin, configured(`profiles:
- {schedulerName: none}
- {schedulerName: filters, plugins: {filter: {enabled: [{name: Mine}]}}}
- {schedulerName: scores, plugins: {score: {enabled: [{name: Mine, weight: 2}]}}, pluginConfig: [{name: Mine, args: {size: 3}}]}`)},
		node("a"), node("b"))
	base := ranked(t, load(t, node("a")), pod("p"))["a"]
	for _, want := range []struct {
		profile string
		totals  map[string]int64
	}{
		{"none", map[string]int64{"a": base, "b": base}},
		{"filters", map[string]int64{"b": base}},
		{"scores", map[string]int64{"a": base + 2, "b": base + 2}},
	} {
		var r fit.Result
		require.NoError(t, c.Rank(compileOn(t, c, pod("p", scheduledBy(want.profile))), &r))
		require.Equal(t, want.totals, totals(&r), want.profile)
		require.Zero(t, r.Unchecked(), want.profile)
	}
	require.JSONEq(t, `{"size": 3}`, args)
}

func TestACycleCanRejectOrDoubt(t *testing.T) {
	rejects := loadWith(t, []fit.Option{cycleOf("P", fit.Cycle{Rejection: "the licence has run out"})}, node("a"))
	require.Equal(t, "0/1 nodes are available: the licence has run out.", explainOn(t, rejects, pod("p")).Message())

	doubts := loadWith(t, []fit.Option{cycleOf("P", fit.Cycle{Unchecked: "the licence server is down"})}, node("a"))
	e := explainOn(t, doubts, pod("p"))
	require.Equal(t, fit.Plugins, e.Unchecked())
	require.Contains(t, e.String(), "the licence server is down")
}

func TestAPluginIsNotSureWhileItsKindIsWithheld(t *testing.T) {
	c := loadWith(t, []fit.Option{fit.WithPlugins(fit.Plugin{
		Name: "Licences", Kinds: []runtime.Object{&corev1.ConfigMap{}},
		Start: func(fit.Question) (fit.Cycle, error) { return fit.Cycle{Rejection: "no licence"}, nil },
	})}, node("a"))
	c.Withhold("Secret", true)
	require.Contains(t, explainOn(t, c, pod("p")).Summary(), "the plugin Licences refuses it: no licence")

	c.Withhold("ConfigMap", true)
	e := explainOn(t, c, pod("p"))
	require.Equal(t, fit.Plugins, e.Unchecked())
	require.Equal(t, "default/p may fit 1 of 1 node, but not every ConfigMap could be read", e.Summary())
}

func TestAPluginsErrorFailsTheQuery(t *testing.T) {
	fault := errors.New("out of order")
	for want, option := range map[string]fit.Option{
		"plugin P: out of order":                      cycleOf("P", fit.Cycle{Filter: func(*corev1.Node) (string, error) { return "", fault }}),
		"plugin Q: out of order":                      fit.WithPlugins(fit.Plugin{Name: "Q", Start: func(fit.Question) (fit.Cycle, error) { return fit.Cycle{}, fault }}),
		"plugin R: the score 101 is outside 0 to 100": fit.WithScore("R", 1, func(*corev1.Pod, *corev1.Node) int64 { return 101 }),
	} {
		c := loadWith(t, []fit.Option{option}, node("a"), node("b"))
		var r fit.Result
		require.ErrorContains(t, c.Rank(compileOn(t, c, pod("p")), &r), want)
		require.Zero(t, r.Len())
		_, err := c.Explain(compileOn(t, c, pod("p")))
		require.ErrorContains(t, err, want)
	}
}

func TestAPodFromPlainCompileIsNotPassedOffAsChecked(t *testing.T) {
	c := loadWith(t, []fit.Option{sameTeam}, node("a"))
	require.Equal(t, fit.Verdict{Unchecked: fit.Plugins}, check(t, c, pod("p"), "a"))
	require.ErrorContains(t, c.Simulate().Place(compile(t, pod("p")), "a"), "method Compile")
}

func TestBadPluginsAreRefused(t *testing.T) {
	for want, option := range map[string]fit.Option{
		"a plugin has no name":      fit.WithPlugins(fit.Plugin{}),
		"one of upstream's":         fit.WithPlugins(fit.Plugin{Name: "NodePorts"}),
		`two plugins are named "P"`: fit.WithPlugins(fit.Plugin{Name: "P"}, fit.Plugin{Name: "P"}),
		"is negative":               fit.WithPlugins(fit.Plugin{Name: "P", Weight: -1}),
		"lists a nil kind":          fit.WithPlugins(fit.Plugin{Name: "P", Kinds: []runtime.Object{nil}}),
		"option 0 is nil":           fit.WithFilter("P", nil),
		"0 is nil":                  fit.WithScore("P", 1, nil),
	} {
		_, err := fit.NewCluster(option)
		require.ErrorContains(t, err, want)
	}
	require.ErrorContains(t, load(t, node("a")).Configure(sameTeam), "cannot come or go")
	require.ErrorContains(t, loadWith(t, []fit.Option{sameTeam}).Configure(), "cannot come or go")
}

// A tracker is a plugin that mirrors the bound pods and the ConfigMaps in a Table.
type tracker struct {
	seen fit.Table[string, string]
	last map[string]string // the table, as the last question found it
}

func (k *tracker) plugin() fit.Option {
	key := func(object runtime.Object) (string, string) {
		if p, ok := object.(*corev1.Pod); ok {
			return p.Namespace + "/" + p.Name, p.Spec.NodeName
		}
		return object.(*corev1.ConfigMap).Name, object.(*corev1.ConfigMap).Data["value"]
	}
	return fit.WithPlugins(fit.Plugin{
		Name: "Tracker", Kinds: []runtime.Object{&corev1.Pod{}, &corev1.ConfigMap{}},
		Set: func(s fit.State, object runtime.Object) error {
			name, value := key(object)
			if k.seen.Put(s, name, value); value == "refused" {
				return errors.New("it is refused")
			}
			return nil
		},
		Delete: func(s fit.State, object runtime.Object) { name, _ := key(object); k.seen.Delete(s, name) },
		Start: func(q fit.Question) (fit.Cycle, error) {
			if k.last = maps.Collect(k.seen.All(q.State)); len(k.last) != k.seen.Len(q.State) {
				return fit.Cycle{}, errors.New("Len and All disagree")
			}
			return fit.Cycle{}, nil
		},
	})
}

func (k *tracker) requireMirrors(t require.TestingT, sim *fit.Simulation) {
	require.NoError(t, sim.Filter(compileOn(t, sim, pod("asked")), new(fit.Result)))
	want := map[string]string{}
	for i := range 9 {
		for _, p := range sim.Pods(fmt.Sprint("n", i)) {
			want[p.String()] = fmt.Sprint("n", i)
		}
	}
	require.Equal(t, want, k.last)
}

func TestATableFollowsEveryChange(t *testing.T) {
	var k tracker
	rapid.Check(t, func(t *rapid.T) {
		sim := loadWith(t, []fit.Option{k.plugin()}, gen.Cluster().Draw(t, "cluster")...).Simulate()
		left, marks := sim.Simulate(), []fit.Checkpoint{sim.Checkpoint()}
		t.Repeat(map[string]func(*rapid.T){
			"set":    func(t *rapid.T) { set(t, sim, gen.Object().Draw(t, "object")) },
			"delete": func(t *rapid.T) { remove(t, sim, gen.Object().Draw(t, "object")) },
			"place": func(t *rapid.T) {
				placed := gen.BoundPod().Draw(t, "pod")
				if rapid.Bool().Draw(t, "nameless") {
					placed.Name = ""
				}
				if err := sim.Place(compileOn(t, sim, placed), placed.Spec.NodeName); !errors.Is(err, fit.ErrUnknownNode) {
					require.NoError(t, err)
				}
			},
			"checkpoint": func(*rapid.T) { marks = append(marks, sim.Checkpoint()) },
			"rollback": func(t *rapid.T) {
				marks = marks[:rapid.IntRange(1, len(marks)).Draw(t, "to")]
				require.NoError(t, sim.Rollback(marks[len(marks)-1]))
			},
			"simulate": func(*rapid.T) { left = sim.Simulate() },
			"":         func(t *rapid.T) { k.requireMirrors(t, sim); k.requireMirrors(t, left) },
		})
	})
}

func TestAPluginsRefusalChangesNothing(t *testing.T) {
	var k tracker
	setting := func(value string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: stored("default", "setting"), Data: pairs("value", value)}
	}
	unreserved := cycleOf("Reserver", fit.Cycle{Reserve: func(n *corev1.Node) error {
		return map[string]error{"b": errors.New("it is taken")}[n.Name]
	}})
	sim := loadWith(t, []fit.Option{k.plugin(), unreserved}, node("a"), node("b"), node("refused"), pod("p", on("a")), setting("old")).Simulate()
	require.EqualError(t, sim.Set(setting("refused")), `ConfigMap "setting": plugin Tracker: it is refused`)
	require.ErrorContains(t, sim.Set(pod("p", on("refused"))), "it is refused")
	require.ErrorContains(t, sim.Place(compileOn(t, sim, pod("p")), "refused"), "it is refused")
	require.ErrorContains(t, sim.Place(compileOn(t, sim, pod("p")), "b"), "it is taken")
	require.ErrorIs(t, sim.Set(&corev1.Secret{}), fit.ErrUnsupportedKind)

	require.NoError(t, sim.Filter(compileOn(t, sim, pod("asked")), new(fit.Result)))
	require.Equal(t, pairs("setting", "old", "default/p", "a"), k.last)
	require.Equal(t, []types.NamespacedName{{Namespace: "default", Name: "p"}}, sim.Pods("a"))
}

func TestAStateTellsWhereItIsAndRefusesWritesInAQuery(t *testing.T) {
	var table fit.Table[string, int]
	var said []any
	c := loadWith(t, []fit.Option{fit.WithRelease("1.35"), fit.WithPlugins(fit.Plugin{Name: "P", Start: func(q fit.Question) (fit.Cycle, error) {
		_, found := table.Get(q.State, "x")
		said = []any{q.Minor, q.Simulated(), q.NodeOf("default", q.Pod.Name), found}
		require.Panics(t, func() { table.Put(q.State, "x", 1) })
		return fit.Cycle{}, nil
	}})}, node("a"), pod("p", on("a")))
	require.NoError(t, c.Filter(compileOn(t, c, pod("p")), new(fit.Result)))
	require.Equal(t, []any{35, false, "a", false}, said)
	require.NoError(t, c.Simulate().Filter(compileOn(t, c, pod("q")), new(fit.Result)))
	require.Equal(t, []any{35, true, "", false}, said)
}

func TestAPluginForDevicesTakesUpstreamsPlace(t *testing.T) {
	devices := cycleOf("DynamicResources", fit.Cycle{
		Filter:     func(n *corev1.Node) (string, error) { return n.Labels["fault"], nil },
		Score:      func(n *corev1.Node) int64 { return map[string]int64{"a": 8, "b": 4}[n.Name] },
		Stock:      func(n *corev1.Node, _ corev1.ResourceName) (int64, int64) { return 4, map[string]int64{"b": 2}[n.Name] },
		PostFilter: func() string { return "freed a claim" },
	})
	c := loadWith(t, []fit.Option{devices, fit.WithIgnoredResources(gpu), fit.WithMostAllocated(map[corev1.ResourceName]int64{gpu: 1})},
		node("a"), node("b"), node("c", "fault", "no device"))
	claiming := pod("p", requests(gpu, "1"), func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "x"}} })
	e := explainOn(t, c, claiming)
	require.Zero(t, e.Unchecked())
	for name, want := range map[string][2]int64{"a": {200, 25}, "b": {100, 75}} {
		report, _ := e.Node(name)
		require.Equal(t, want, [2]int64{report.Scores[score.DynamicResources].Weighted, report.Scores[score.NodeResourcesFit].Weighted}, name)
	}
	report, _ := e.Node("c")
	require.Equal(t, fit.ResourceClaims, report.Failed)
	require.Equal(t, fit.Verdict{Unchecked: fit.ResourceClaims}, check(t, c, claiming, "c"))
	require.NoError(t, c.Simulate().Place(compile(t, pod("no-devices")), "a"))

	remove(t, c, node("a"), node("b"))
	require.Regexp(t, "^freed a claim, preemption: ", explainOn(t, c, claiming).Preemption().Message)
}

func TestPluginsServeConcurrentReaders(t *testing.T) {
	c := loadWith(t, []fit.Option{sameTeam}, node("a"), node("b"))
	p := compileOn(t, c, pod("p"))
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			var r fit.Result
			for range 200 {
				err := errors.Join(c.Set(annotated(node("b"), "team", fmt.Sprint(i))), c.Rank(p, &r), c.Simulate().Place(p, "a"))
				if err != nil || r.Len() != 1 {
					t.Errorf("%d nodes: %v", r.Len(), err)
				}
			}
		})
	}
	wg.Wait()
}
