package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/score"
)

func configured(text string) fit.Option {
	return fit.WithConfig([]byte("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + text))
}

func scheduledBy(name string) podEdit { return func(p *corev1.Pod) { p.Spec.SchedulerName = name } }

// .ci/releases makes the recordings.
func TestRecordedReleases(t *testing.T) { answer.ReplayReleases(t, "testdata/releases") }

func packable() []runtime.Object {
	return []runtime.Object{
		with(node("busy"), offering(gpu, "4"), offering("ephemeral-storage", "9Gi")), with(node("empty"), offering(gpu, "2")),
		pod("old", on("busy"), requests("cpu", "2", "memory", "1Gi", gpu, "1")),
	}
}

func TestOptionsEqualTheirConfigurations(t *testing.T) {
	strategy := func(text string) string { return "{name: NodeResourcesFit, args: {scoringStrategy: " + text + "}}" }
	weights, listed := map[corev1.ResourceName]int64{"cpu": 1, gpu: 3}, "resources: [{name: cpu}, {name: "+gpu+", weight: 3}]"
	asked := pod("p", requests("cpu", "1", "memory", "1Gi", gpu, "1"))
	for text, option := range map[string]fit.Option{
		strategy("{type: MostAllocated}"):                  fit.WithMostAllocated(nil),
		strategy("{type: MostAllocated, " + listed + "}"):  fit.WithMostAllocated(weights),
		strategy("{type: LeastAllocated, " + listed + "}"): fit.WithLeastAllocated(weights),
		strategy("{type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 0}, {utilization: 80, score: 9}]}}"): fit.WithRequestedToCapacityRatio(score.Shape{{}, {Utilization: 80, Score: 9}}, nil),
		"{name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu}, {name: ephemeral-storage}, {name: " + gpu + "}]}}":      fit.WithBalancedResources("cpu", "ephemeral-storage", gpu),
	} {
		c := loadWith(t, []fit.Option{option}, packable()...)
		require.Equal(t, ranked(t, loadWith(t, []fit.Option{configured("profiles: [{pluginConfig: [" + text + "]}]")}, packable()...), asked), ranked(t, c, asked), text)
		require.NotEqual(t, ranked(t, load(t, packable()...), asked), ranked(t, c, asked), text)

		p, r := compile(t, asked), new(fit.Result)
		testkit.NoAllocs(t, "Rank", func() bool { return c.Rank(p, r) == nil && r.Len() == 2 })
	}
}

func TestOtherOptionsApplyOnTopOfEveryProfileInAnyOrder(t *testing.T) {
	file := configured("profiles: [{schedulerName: a}, {schedulerName: b, pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}]}]")
	asked := pod("p", requests("cpu", "1"))
	want := ranked(t, loadWith(t, []fit.Option{fit.WithMostAllocated(nil), fit.WithRelease("1.35")}, packable()...), asked)
	for _, options := range [][]fit.Option{{fit.WithRelease("1.35"), fit.WithMostAllocated(nil), file}, {file, fit.WithMostAllocated(nil), fit.WithRelease("1.35")}} {
		for _, profile := range []string{"a", "b"} {
			require.Equal(t, want, ranked(t, loadWith(t, options, packable()...), with(asked, scheduledBy(profile))))
		}
	}
}

func TestWhatTheSchedulerAlsoAsksIsUnchecked(t *testing.T) {
	plain, wantsGPU := pod("p"), pod("p", requests(gpu, "1"))
	unchecked := func(c *fit.Cluster, p *corev1.Pod) (inCheck, inRank fit.Rules) {
		var r fit.Result
		require.NoError(t, c.Rank(compile(t, p), &r))
		require.Equal(t, check(t, c, p, "empty").Unchecked, explain(t, c, p).Unchecked())
		return check(t, c, p, "empty").Unchecked, r.Unchecked()
	}
	for text, want := range map[string][3]fit.Rules{ // checking a plain pod, ranking it, and checking one with a GPU
		"extenders: [{urlPrefix: 'http://localhost', filterVerb: filter}]": {fit.Plugins, fit.Plugins, fit.Plugins},
		"extenders: [{managedResources: [{name: " + gpu + "}]}]":           {0, 0, fit.Plugins},
		"profiles: [{plugins: {filter: {enabled: [{name: Mine}]}}}]":       {fit.Plugins, fit.Plugins, fit.Plugins},
		"profiles: [{plugins: {permit: {enabled: [{name: Mine}]}}}]":       {fit.Plugins, fit.Plugins, fit.Plugins},
		"profiles: [{plugins: {multiPoint: {enabled: [{name: Mine}]}}}]":   {fit.Plugins, fit.Plugins, fit.Plugins},
		"profiles: [{plugins: {score: {enabled: [{name: Mine}]}}}]":        {0, fit.Plugins, 0},
		"profiles: [{plugins: {postBind: {enabled: [{name: Mine}]}}}]":     {},
		"profiles: [{schedulerName: other}]":                               {fit.SchedulerName, fit.SchedulerName, fit.SchedulerName},
	} {
		c := loadWith(t, []fit.Option{configured(text)}, packable()...)
		var got [3]fit.Rules
		got[0], got[1] = unchecked(c, plain)
		got[2], _ = unchecked(c, wantsGPU)
		require.Equal(t, want, got, text)

		accepting := loadWith(t, []fit.Option{configured(text), fit.WithoutRules(fit.Plugins | fit.SchedulerName)}, packable()...)
		inCheck, inRank := unchecked(accepting, wantsGPU)
		require.Zero(t, inCheck|inRank, text)
	}
	scored := loadWith(t, []fit.Option{configured("profiles: [{plugins: {score: {enabled: [{name: Mine}]}}}]")}, packable()...)
	require.Contains(t, explain(t, scored, plain).String(), `the totals leave out the plugin "Mine"`)
}

func TestAProfileHasNoSayOnAPodThatNamesItsNode(t *testing.T) {
	c := loadWith(t, []fit.Option{configured("profiles: [{plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}}]")}, node("a"))
	require.True(t, check(t, c, pod("p", unstored, requests("cpu", "9")), "a").Fits())
	require.Equal(t, fit.Resources, check(t, c, pod("p", unstored, requests("cpu", "9"), on("a")), "a").Failed)
}

func TestAProfileThatCanScheduleNothingSaysWhy(t *testing.T) {
	c := loadWith(t, []fit.Option{configured("profiles: [{plugins: {preFilter: {disabled: [{name: NodePorts}]}}}]")}, node("a"))
	require.ErrorContains(t, c.Filter(compile(t, pod("p")), new(fit.Result)), "enables NodePorts under filter, but not under preFilter")
}

func TestBadConfigurationsAndReleasesAreRefused(t *testing.T) {
	for want, options := range map[string][]fit.Option{
		`KubeSchedulerConfiguration: kind: ""`:                    {fit.WithConfig(nil)},
		"KubeSchedulerConfiguration: profiles[0].plugins.bind":    {configured("profiles: [{plugins: {bind: {disabled: [{name: '*'}]}}}]")},
		"args.shape: is not allowed in 1.36":                      {configured("profiles: [{pluginConfig: [{name: VolumeBinding, args: {shape: []}}]}]"), fit.WithRelease("1.36")},
		"WithSchedulerName: the configuration has several":        {configured("profiles: [{schedulerName: a}, {schedulerName: b}]"), fit.WithSchedulerName("c")},
		`WithRelease: "1.33" is outside 1.34 to 1.37`:             {fit.WithRelease("1.33")},
		`WithMostAllocated: resources[0].weight: 0, for "cpu"`:    {fit.WithMostAllocated(map[corev1.ResourceName]int64{"cpu": 0})},
		"WithRequestedToCapacityRatio: requestedToCapacityRatio.": {fit.WithRequestedToCapacityRatio(nil, nil)},
		`WithBalancedResources: resources[1].name: "cpu"`:         {fit.WithBalancedResources("cpu", "cpu")},
	} {
		_, err := fit.NewCluster(options...)
		require.ErrorContains(t, err, want)
	}
}

func TestConfigureChargesALoadedClustersPodsAnew(t *testing.T) {
	// One container is to grow as much as the other is to shrink.
	resizing := pod("old", on("a"), func(p *corev1.Pod) {
		p.Spec.Containers = nil
		for name, cpu := range map[string][2]string{"up": {"1", "2"}, "down": {"2", "1"}} {
			p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: amounts("cpu", cpu[1])}})
			p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, corev1.ContainerStatus{Name: name, Resources: &corev1.ResourceRequirements{Requests: amounts("cpu", cpu[0])}})
		}
	})
	c, asked := load(t, node("a"), resizing), pod("p", requests("cpu", "1"))
	before := c.Simulate()
	require.NoError(t, c.Configure(fit.WithRelease("1.36")))
	require.Empty(t, feasible(t, c, asked))
	require.Equal(t, []string{"a"}, feasible(t, before, asked))

	require.Error(t, c.Configure(fit.WithRelease("1.37"), fit.WithConfig(nil)))
	require.Empty(t, feasible(t, c, asked))
	require.NoError(t, c.Configure())
	require.Equal(t, []string{"a"}, feasible(t, c, asked))
	remove(t, c, resizing, node("a"))
	require.Empty(t, c.Leftovers())
}
