package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
)

// The conformance module compares Read with upstream's loader. These tests hold
// what that cannot: the words of the errors, and plugins that upstream lacks.

func TestMain(m *testing.M) { testkit.Main(m) }

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func plugins(text string) string { return header + "profiles: [{plugins: {" + text + "}}]" }

func args(plugin, text string) string {
	return header + "profiles: [{pluginConfig: [{name: " + plugin + ", args: {" + text + "}}]}]"
}

func read(t *testing.T, text string) *config.Config {
	c, err := config.Read([]byte(text), release.Gates{})
	require.NoError(t, err)
	return c
}

func TestRefusalsNameTheirField(t *testing.T) {
	strategy := func(text string) string { return args("NodeResourcesFit", "scoringStrategy: {"+text+"}") }
	constraints := func(text string) string {
		return args("PodTopologySpread", "defaultingType: List, defaultConstraints: ["+text+"]")
	}
	const zone = "{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}"
	for text, want := range map[string]string{
		"":                         `kind: "" is not KubeSchedulerConfiguration`,
		"[1]":                      `kind: "" is not`,
		"kind: Pod\nspec: {}":      `kind: "Pod" is not`,
		"a: [":                     "yaml: line 1",
		header + "kind: Pod":       `key "kind" already set`,
		strings.Repeat("#", 1<<21): "more than the limit",
		"kind: KubeSchedulerConfiguration\napiVersion: kubescheduler.config.k8s.io/v1beta3": "apiVersion: ",

		header + "profile: []":                              `unknown field "profile"`,
		header + "parallelism: many":                        "parallelism",
		header + "parallelism: 0":                           "parallelism: 0 is not positive",
		header + "percentageOfNodesToScore: 101":            "percentageOfNodesToScore: 101 is outside",
		header + "podInitialBackoffSeconds: 0":              "podInitialBackoffSeconds: 0",
		header + "podInitialBackoffSeconds: 11":             "podMaxBackoffSeconds: 10 is less",
		header + "clientConnection: {burst: -1}":            "clientConnection.burst",
		header + "leaderElection: {leaseDuration: soon}":    `leaderElection.leaseDuration: "soon" is not a duration`,
		header + "leaderElection: {leaseDuration: 10s}":     "leaderElection.leaseDuration: 10s is not longer",
		header + "leaderElection: {renewDeadline: -1s}":     "leaderElection.renewDeadline",
		header + "leaderElection: {retryPeriod: -1s}":       "leaderElection.retryPeriod",
		header + "leaderElection: {resourceLock: endpoint}": "leaderElection.resourceLock",

		header + "extenders: [{prioritizeVerb: p}]":                                                                                                  "extenders[0].weight",
		header + "extenders: [{bindVerb: a}, {bindVerb: b}]":                                                                                         "extenders[1].bindVerb",
		header + "extenders: [{managedResources: [{name: cpu}]}]":                                                                                    "extenders[0].managedResources[0].name",
		header + "extenders: [{managedResources: [{name: a/b}, {name: a/b}]}]":                                                                       `managedResources[1].name: "a/b" is repeated`,
		header + "profiles: [{}, {}]":                                                                                                                "profiles[0].schedulerName: is required",
		header + "profiles: [{schedulerName: a}, {schedulerName: a}]":                                                                                `profiles[1].schedulerName: "a" is repeated`,
		header + "profiles: [{percentageOfNodesToScore: -1}]":                                                                                        "profiles[0].percentageOfNodesToScore",
		header + "profiles: [{pluginConfig: [{name: Mine}, {name: Mine}]}]":                                                                          `profiles[0].pluginConfig[1].name: "Mine" is repeated`,
		header + "profiles: [{schedulerName: a}, {schedulerName: b, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]":                       "profiles[1].plugins.queueSort",
		plugins("multiPoint: {disabled: [{name: NodeResourcesFit}]}") + "\nextenders: [{managedResources: [{name: a/b, ignoredByScheduler: true}]}]": "needs NodeResourcesFit",

		plugins("scoring: {}"):                                                                    `plugins."scoring": is not an extension point`,
		plugins("score: {enable: []}"):                                                            `unknown field "profiles[0].plugins.score.enable"`,
		plugins("score: {enabled: [{name: NodePorts}]}"):                                          `profiles[0].plugins.score.enabled[0].name: "NodePorts" has no such extension point`,
		plugins("filter: {enabled: [{name: '*'}]}"):                                               `"*" is not the name of a plugin`,
		plugins("filter: {enabled: [{name: EBSLimits}]}"):                                         "has been removed",
		plugins("filter: {enabled: [{name: NodePorts}, {name: NodePorts}]}"):                      `filter.enabled[1].name: "NodePorts" is repeated`,
		plugins("multiPoint: {enabled: [{name: NodeName}, {name: NodeName}]}"):                    `multiPoint.enabled: "NodeName" is repeated`,
		plugins("multiPoint: {disabled: [{name: '*'}]}"):                                          "queueSort: has 0 plugins",
		plugins("queueSort: {enabled: [{name: Mine}]}"):                                           "queueSort: has 2 plugins",
		plugins("queueSort: {enabled: [{name: Mine}, {name: PrioritySort}]}"):                     "queueSort.enabled[1].name",
		plugins("bind: {disabled: [{name: '*'}]}"):                                                "bind: needs a plugin",
		plugins("score: {enabled: [{name: ImageLocality, weight: -1}]}"):                          "add up to -1",
		args("GCEPDLimits", ""):                                                                   `pluginConfig[0].name: "GCEPDLimits"`,
		args("NodeAffinity", "kind: VolumeBindingArgs"):                                           "args.kind",
		args("NodeAffinity", "apiVersion: v1"):                                                    "args.apiVersion",
		args("NodeAffinity", "affinity: {}"):                                                      `profiles[0].pluginConfig[0].args: unknown field "affinity"`,
		args("DefaultPreemption", "minCandidateNodesAbsolute: -1"):                                "args.minCandidateNodesAbsolute: -1",
		args("DynamicResources", "filterTimeout: x"):                                              "args.filterTimeout",
		args("DynamicResources", "filterTimeout: -1s"):                                            "args.filterTimeout",
		args("DynamicResources", "bindingTimeout: 1ms"):                                           "args.bindingTimeout",
		args("InterPodAffinity", "hardPodAffinityWeight: 101"):                                    "args.hardPodAffinityWeight",
		args("VolumeBinding", "bindTimeoutSeconds: -1"):                                           "args.bindTimeoutSeconds",
		args("VolumeBinding", "shape: [{score: 11}]"):                                             "args.shape[0].score",
		args("NodeResourcesFit", "ignoredResources: ['a b']"):                                     "args.ignoredResources[0]",
		args("NodeResourcesFit", "ignoredResourceGroups: [a/b]"):                                  "args.ignoredResourceGroups[0]",
		args("PodTopologySpread", "defaultingType: None"):                                         "args.defaultingType",
		args("PodTopologySpread", "defaultConstraints: ["+zone+"]"):                               "must be List",
		args("NodeResourcesBalancedAllocation", "resources: [{weight: 2}]"):                       "args.resources[0].weight",
		args("NodeResourcesBalancedAllocation", "resources: [{name: a}, {name: a}]"):              "args.resources[1].name",
		args("DefaultPreemption", "minCandidateNodesAbsolute: 0, minCandidateNodesPercentage: 0"): "is 0, and so is",
		args("NodeAffinity", "addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a}]}]}}"): "args.addedAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]",

		strategy(""): `args.scoringStrategy.type: "" is not`,
		strategy("type: RequestedToCapacityRatio"):                    "scoringStrategy.requestedToCapacityRatio.shape: needs",
		strategy("type: MostAllocated, requestedToCapacityRatio: {}"): "requestedToCapacityRatio: is set, but",
		strategy("type: MostAllocated, resources: [{weight: 101}]"):   "scoringStrategy.resources[0].weight",
		constraints("{}"):                                                  "args.defaultConstraints[0].maxSkew",
		constraints("{maxSkew: 1}"):                                        "topologyKey",
		constraints("{maxSkew: 1, topologyKey: zone}"):                     "whenUnsatisfiable",
		constraints(zone + "," + zone):                                     "defaultConstraints[1].topologyKey",
		constraints(strings.Replace(zone, "{", "{labelSelector: {}, ", 1)): "labelSelector",
	} {
		_, err := config.Read([]byte(text), release.Gates{})
		require.ErrorContains(t, err, want, "%.300s", text)
	}
}

func TestOlderReleasesRefuseWhatTheyLack(t *testing.T) {
	for text, lastRefusing := range map[string]int{
		args("VolumeBinding", "shape: [{score: 1}]"):                 36,
		args("DynamicResources", "bindingTimeout: 1m"):               35,
		plugins("preFilter: {enabled: [{name: NodeName}]}"):          36,
		plugins("score: {enabled: [{name: DynamicResources}]}"):      34,
		plugins("filter: {enabled: [{name: NodeDeclaredFeatures}]}"): 34,
		plugins("placementScore: {}"):                                35,
	} {
		_, err := config.Read([]byte(text), release.Of(lastRefusing))
		require.ErrorContains(t, err, release.Of(lastRefusing).String(), text)
		_, err = config.Read([]byte(text), release.Of(lastRefusing+1))
		require.NoError(t, err, text)
	}
}

func TestFilesAsPeopleSaveThemGiveTheDefaults(t *testing.T) {
	var utf16 strings.Builder
	for _, c := range header {
		utf16.WriteString(string(c) + "\x00")
	}
	for _, text := range []string{
		header, "---\n" + header + "---\n", "\ufeff" + header, "\xff\xfe" + utf16.String(), strings.ReplaceAll(header, "\n", " \r\n"),
		"{\n\t\"apiVersion\": \"kubescheduler.config.k8s.io/v1\",\n\t\"kind\": \"KubeSchedulerConfiguration\"\n}",
	} {
		require.Equal(t, []config.Profile{config.Default(release.Gates{})}, read(t, text).Profiles, "%q", text)
	}
	require.Equal(t, 10*time.Second, config.Default(release.Gates{}).FilterTimeout)
}

func TestPluginsThatUpstreamLacksAreKept(t *testing.T) {
	p := read(t, plugins(`multiPoint: {enabled: [{name: Coscheduling}]}, score: {enabled: [{name: Load, weight: 5}]},
 queueSort: {enabled: [{name: Coscheduling}], disabled: [{name: "*"}]}`)).Profiles[0]
	require.Equal(t, []string{"Coscheduling"}, p.Plugins[config.QueueSort])
	require.Contains(t, p.Plugins[config.Filter], "Coscheduling")
	require.NotContains(t, p.Plugins[config.Filter], "Load")
	require.EqualValues(t, 5, p.Weights["Load"])
	require.False(t, config.IsBuiltin("Load"))
}

func TestAnExtenderConcernsThePodsThatNameItsResources(t *testing.T) {
	c := read(t, header+"extenders: [{}, {managedResources: [{name: a/b, ignoredByScheduler: true}]}]")
	none := func(corev1.ResourceName) bool { return false }
	require.True(t, c.Extenders[0].Concerns(none))
	require.False(t, c.Extenders[1].Concerns(none))
	require.True(t, c.Extenders[1].Concerns(func(name corev1.ResourceName) bool { return name == "a/b" }))
	require.Equal(t, []string{"a/b"}, c.Profiles[0].IgnoredResources)
}

func FuzzRead(f *testing.F) {
	for seed := range 8 {
		f.Add(rapid.OneOf(gen.Config(), gen.FaultyConfig()).Example(seed), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, text string, age uint8) {
		c, err := config.Read([]byte(text), release.Of(release.Newest-int(age%4)))
		if err != nil {
			return
		}
		require.NotEmpty(t, c.Profiles)
		for _, p := range c.Profiles {
			require.NoError(t, p.Strategy.Check())
			require.Len(t, p.Weights, len(p.Plugins[config.Score]))
		}
	})
}
