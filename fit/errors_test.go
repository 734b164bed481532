package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/score"
)

// unchanged returns a small cluster, and checks at the end of the test that it
// still answers as it did at first.
func unchanged(t *testing.T) *fit.Simulation {
	objects := []runtime.Object{
		node("a"), node("b"), service("web", "app", "web"),
		pod("web", on("a"), labelled("app", "web"), requests("cpu", "1")),
		pod("big", on("b"), requests("cpu", "5e15", "memory", "5e18", gpu, "5e18")),
	}
	s, p := load(t, objects...).Simulate(), compile(t, pod("p", labelled("app", "web")))
	before := observe(t, s, p)
	t.Cleanup(func() {
		require.Equal(t, before, observe(t, s, p))
		remove(t, s, objects...)
		require.Empty(t, s.Leftovers())
	})
	return s
}

func TestObjectsThatCannotBeIdentified(t *testing.T) {
	s := unchanged(t)
	for want, object := range map[string]runtime.Object{
		"the object is nil":                        nil,
		"the Pod is nil":                           (*corev1.Pod)(nil),
		"the Node is nil":                          (*corev1.Node)(nil),
		"the StatefulSet is nil":                   (*appsv1.StatefulSet)(nil),
		"unsupported kind: *v1.ControllerRevision": &appsv1.ControllerRevision{ObjectMeta: stored("default", "web")},
		"unsupported kind: *v1.PodList":            (*corev1.PodList)(nil),
		`Pod "default/": metadata.name is empty`:   pod("", on("a")),
		`Node "": metadata.name is empty`:          node(""),
	} {
		require.EqualError(t, s.Set(object), want)
		require.EqualError(t, s.Delete(object), want)
	}
	require.ErrorIs(t, s.Set(&corev1.ConfigMap{}), fit.ErrUnsupportedKind)
	require.ErrorIs(t, s.Delete(&corev1.ConfigMap{}), fit.ErrUnsupportedKind)
}

func TestObjectsThatAreRefused(t *testing.T) {
	sketch := func(n *corev1.Node) { n.UID = "" }
	for name, c := range map[string]struct {
		object        runtime.Object
		named, reason string
	}{
		"a pod's manifest":  {pod("web", unstored, on("b"), requiresNode(nodeTerm(is("k", "in", "v")))), `Pod "default/web"`, `operator`},
		"an unbound one":    {pod("web", unstored, labelled("no spaces", "")), `Pod "default/web"`, "metadata.labels"},
		"a node's manifest": {with(node("a"), sketch, tainted("k", "", "PreferNoschedule")), `Node "a"`, "PreferNoschedule"},
		"a controller's manifest": {
			&appsv1.ReplicaSet{Name: "web", Spec: appsv1.ReplicaSetSpec{Selector: expression("app", "Near")}},
			`ReplicaSet "default/web"`, "spec.selector",
		},
		"too much memory":      {pod("web", on("b"), requests("memory", "1e19")), `Pod "default/web"`, `memory.*64-bit`},
		"too many millicores":  {pod("web", on("b"), requests("cpu", "1e16")), `Pod "default/web"`, `cpu.*64-bit`},
		"a negative request":   {pod("web", on("b"), requests("memory", "-1")), `Pod "default/web"`, `memory.*negative`},
		"too large a node":     {with(node("a"), cordoned, offering("memory", "1e19")), `Node "a"`, `memory.*64-bit`},
		"a node's total cpu":   {pod("web", on("b"), requests("cpu", "5e15")), `Pod "default/web"`, `cpu.*total.*64-bit`},
		"a node's total bytes": {pod("new", on("b"), requests("memory", "5e18")), `Pod "default/new"`, `memory.*total.*64-bit`},
		"a node's total GPUs":  {pod("web", on("b"), requests(gpu, "5e18")), `Pod "default/web"`, `gpu.*total.*64-bit`},
	} {
		t.Run(name, func(t *testing.T) {
			s := unchanged(t)
			err := s.Set(c.object)
			require.Error(t, err)
			require.Regexp(t, "^"+c.named+": .*"+c.reason, err.Error())
			if p, ok := c.object.(*corev1.Pod); ok {
				compiled, err := fit.Compile(p)
				if err == nil {
					err = s.Place(compiled, "b")
				}
				require.Error(t, err)
				require.Regexp(t, "^"+c.named+": .*"+c.reason, err.Error())
			}
		})
	}
}

func TestHugeRequestsAreAddedAndTakenOffExactly(t *testing.T) {
	s := unchanged(t)
	huge := pod("huge", on("a"), requests("cpu", "9e15", "memory", "9e18"))
	set(t, s, huge, huge) // an update is not added to what it replaces
	require.Equal(t, fit.Resources, check(t, s, pod("p", requests("memory", "1")), "a").Failed)
	remove(t, s, huge)
}

func TestBadQueries(t *testing.T) {
	s, p := unchanged(t), compile(t, pod("p"))
	_, err := fit.Compile(nil)
	require.EqualError(t, err, "the pod is nil")
	for _, query := range []func(*fit.Pod, *fit.Result) error{s.Filter, s.Score, s.Rank} {
		var r fit.Result
		require.NoError(t, s.Rank(p, &r))
		require.EqualError(t, query(p, nil), "the result is nil")
		require.EqualError(t, query(nil, &r), "the pod is nil")
		require.Zero(t, r.Len())
	}
	_, err = s.Explain(nil)
	require.EqualError(t, err, "the pod is nil")
	require.EqualError(t, s.Place(nil, "a"), "the pod is nil")
	verdict, err := s.Check(nil, "a")
	require.EqualError(t, err, "the pod is nil")
	require.False(t, verdict.Fits())
}

func TestUnknownNodes(t *testing.T) {
	s, p := unchanged(t), compile(t, pod("web"))
	early := pod("early", on("coming"))
	set(t, s, early)
	for _, name := range []string{"", "gone", "coming"} {
		verdict, checkErr := s.Check(p, name)
		require.False(t, verdict.Fits())
		_, nodeErr := s.Node(name)
		for _, err := range []error{checkErr, nodeErr, s.Place(p, name)} {
			require.ErrorIs(t, err, fit.ErrUnknownNode)
			require.ErrorContains(t, err, `unknown node "`+name+`"`)
		}
	}
	remove(t, s, early)
}

func TestMalformedRulesOfStoredPodsFailWhereTheyDoUpstream(t *testing.T) {
	badTerm, badSelector := nodeTerm(is("k", "Near")), expression("k", "Near")
	badPodTerm := corev1.PodAffinityTerm{TopologyKey: hostKey, LabelSelector: badSelector}
	cluster := load(t, node("a"), node("b"), pod("old", on("a"), avoids(podTerm(hostKey)), avoids(badPodTerm)))
	require.Equal(t, []string{"a", "b"}, feasible(t, cluster, pod("p")), "a bound pod loses the whole list")
	require.Equal(t, []string{"b"}, feasible(t, cluster, pod("p", requiresNode(badTerm, nameTerm("In", "b")))))
	require.Empty(t, feasible(t, cluster, pod("p", avoids(badPodTerm))))

	var r fit.Result
	spreading := compile(t, pod("p", spreadsBy(badSelector)))
	require.ErrorContains(t, cluster.Filter(spreading, &r), `Pod "default/p": spec.topologySpreadConstraints[0].labelSelector`)
	requireQueriesAgree(t, cluster, spreading, &r)

	// With its filter off, the plugin meets a malformed pod term only when it scores.
	unfiltered := loadWith(t, []fit.Option{fit.WithoutRules(fit.PodAntiAffinity)}, node("a"), node("b"))
	require.ErrorContains(t, unfiltered.Rank(compile(t, pod("p", avoids(badPodTerm))), &r), antiAffinityAt+"[0]")

	preferring := compile(t, pod("p", prefersNode(1, badTerm)))
	require.NoError(t, cluster.Filter(preferring, &r))
	require.ErrorContains(t, cluster.Score(preferring, &r), "preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchExpressions[0]")
	require.Zero(t, r.Len())
	remove(t, cluster, node("b"))
	require.NoError(t, cluster.Rank(preferring, &r), "a lone node is not scored")
	require.Equal(t, map[string]int64{"a": 0}, totals(&r))
}

func TestAScoreErrorDoesNotDependOnTheOrderOfLoading(t *testing.T) {
	p := compile(t, pod("p", prefersNode(100, nameTerm("In", "a")), prefersNode(-10, nameTerm("In", "b")), prefersNode(-20, nameTerm("In", "c"))))
	for _, cluster := range []*fit.Cluster{load(t, node("a"), node("b"), node("c")), load(t, node("c"), node("b"), node("a"))} {
		require.ErrorContains(t, cluster.Rank(p, new(fit.Result)), "NodeAffinity gives the score -20")
	}
}

func TestComparisonTolerationsNeedTheirOption(t *testing.T) {
	n := with(node("a"), tainted("sla", "950", corev1.TaintEffectNoSchedule))
	above := tolerates(corev1.Toleration{Key: "sla", Operator: corev1.TolerationOpGt, Value: "900"})
	without, enabled := load(t, n), loadWith(t, []fit.Option{fit.WithComparisonTolerations()}, n)
	require.Empty(t, feasible(t, without, pod("p", above)))
	require.ErrorContains(t, without.Filter(compile(t, pod("p", above, unstored)), new(fit.Result)), `Pod "default/p": spec.tolerations[0].operator: "Gt"`)
	require.Equal(t, []string{"a"}, feasible(t, enabled, pod("p", above)))
	require.Equal(t, []string{"a"}, feasible(t, enabled, pod("p", above, unstored)))
}

func TestBadOptions(t *testing.T) {
	type constraint = corev1.TopologySpreadConstraint
	second := func(edit func(*constraint)) fit.Option {
		first := constraint{MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.ScheduleAnyway}
		other := first
		other.TopologyKey = hostKey
		return fit.WithDefaultConstraints(first, *with(&other, edit))
	}
	added := func(edit podEdit) fit.Option { return fit.WithAddedAffinity(pod("", edit).Spec.Affinity.NodeAffinity) }
	for want, option := range map[string]fit.Option{
		"option 1 is nil":                                                        nil,
		"WithWeight: unknown score plugin":                                       fit.WithWeight(score.Plugin(len(score.Weights{})), 1),
		"the weight -1 of NodeAffinity is negative":                              fit.WithWeight(score.NodeAffinity, -1),
		"-1 is outside 0 to 100":                                                 fit.WithHardPodAffinityWeight(-1),
		"101 is outside 0 to 100":                                                fit.WithHardPodAffinityWeight(101),
		"WithAddedAffinity: addedAffinity.required":                              added(requiresNode(nodeTerm(is("k", "Near")))),
		"WithAddedAffinity: addedAffinity.preferred":                             added(prefersNode(1, nodeTerm(is("k", "In")))),
		"defaultConstraints[1].maxSkew: 0":                                       second(func(c *constraint) { c.MaxSkew = 0 }),
		`defaultConstraints[1].topologyKey: "a b"`:                               second(func(c *constraint) { c.TopologyKey = "a b" }),
		`defaultConstraints[1].whenUnsatisfiable: "Never"`:                       second(func(c *constraint) { c.WhenUnsatisfiable = "Never" }),
		"defaultConstraints[1].labelSelector":                                    second(func(c *constraint) { c.LabelSelector = &metav1.LabelSelector{} }),
		"is repeated for ScheduleAnyway":                                         second(func(c *constraint) { c.TopologyKey = zoneKey }),
		`WithIgnoredResources: ignoredResources[1]: "a b"`:                       fit.WithIgnoredResources(gpu, "a b"),
		`WithIgnoredResourceGroups: ignoredResourceGroups[0]: "example.com/gpu"`: fit.WithIgnoredResourceGroups(gpu),
		`ignoredResourceGroups[0]: ""`:                                           fit.WithIgnoredResourceGroups(""),
		"WithoutRules: unknown rules 0x80000000":                                 fit.WithoutRules(fit.Taints | 1<<31),
	} {
		cluster, err := fit.NewCluster(fit.WithoutRules(fit.Cordon), option)
		require.ErrorContains(t, err, want)
		require.Nil(t, cluster)
	}
	require.Empty(t, feasible(t, load(t, with(node("a"), cordoned)), pod("p")), "the default profile changed")

	undone := loadWith(t, []fit.Option{added(requiresNode(nameTerm("In", "b"))), fit.WithAddedAffinity(nil)}, node("a"))
	require.Equal(t, []string{"a"}, feasible(t, undone, pod("p")))
}

func TestStaleCheckpoints(t *testing.T) {
	s := unchanged(t)
	outer := s.Checkpoint()
	require.NoError(t, s.Place(compile(t, pod("p")), "a"))
	inner := s.Checkpoint()
	require.NoError(t, s.Rollback(outer))

	// Another checkpoint now stands where the inner one did.
	require.NoError(t, s.Place(compile(t, pod("q")), "a"))
	s.Checkpoint()
	require.NoError(t, s.Place(compile(t, pod("r")), "a"))
	for _, stale := range []fit.Checkpoint{{}, inner, s.Simulate().Checkpoint()} {
		require.ErrorIs(t, s.Rollback(stale), fit.ErrStaleCheckpoint)
		require.Len(t, s.Pods("a"), 3)
	}
	require.NoError(t, s.Rollback(outer))
}
