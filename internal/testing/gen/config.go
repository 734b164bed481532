package gen

import (
	"math"
	"slices"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// OtherScheduler is the name of the second profile that Config may draw.
const OtherScheduler = otherScheduler

// fields is a part of a configuration, in which any field can be misspelt.
type fields = map[string]any

// A configurer draws configurations. Each choice is a bad one so many times in a hundred.
type configurer struct{ faults float64 }

// Config draws a KubeSchedulerConfiguration, as YAML, of upstream's plugins only.
// The newest release accepts most of them. No extender in it concerns any pod.
func Config() *rapid.Generator[string] { return rapid.Custom(configurer{}.config) }

// FaultyConfig is Config with a mistake in about half of them.
func FaultyConfig() *rapid.Generator[string] { return rapid.Custom(configurer{faults: 2.5}.config) }

// maybe sets a field, so many times in a hundred.
func maybe[T any](t *rapid.T, f fields, percent float64, name string, value func(*rapid.T) T) {
	if chance(t, percent) {
		f[name] = value(t)
	}
}

// or draws a good value, or now and then a bad one.
func (c configurer) or(good func(*rapid.T) any, bad ...any) func(*rapid.T) any {
	return func(t *rapid.T) any {
		if chance(t, 3*c.faults) {
			return pick(t, bad...)
		}
		return good(t)
	}
}

// spoil now and then adds a field that the scheduler does not know.
func (c configurer) spoil(t *rapid.T, f fields) fields {
	maybe(t, f, c.faults/8, pick(t, "extra", "Name"), oneOf("x"))
	return f
}

func (c configurer) config(t *rapid.T) string {
	f := fields{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
	maybe(t, f, c.faults/4, "apiVersion", oneOf("kubescheduler.config.k8s.io/v1beta3", "v1", ""))
	maybe(t, f, c.faults/4, "kind", oneOf("Pod", "NodeAffinityArgs", ""))
	if c.faults > 0 {
		c.setProcess(t, f)
	}
	profiles := []fields{c.profile(t)}
	maybe(t, profiles[0], 50, "schedulerName", oneOf("default-scheduler"))
	if chance(t, 40) {
		profiles = append(profiles, c.profile(t))
		profiles[0]["schedulerName"], profiles[1]["schedulerName"] = "default-scheduler", OtherScheduler
		maybe(t, profiles[1], 2*c.faults, "schedulerName", oneOf[any]("default-scheduler", "", nil))
	}
	maybe(t, f, 97, "profiles", oneOf(profiles))
	maybe(t, f, 10, "extenders", func(t *rapid.T) []fields { return several(t, 10*c.faults, 3, c.extender) })
	text, err := yaml.Marshal(c.spoil(t, f))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (c configurer) setProcess(t *rapid.T, f fields) {
	maybe(t, f, 10, "parallelism", c.or(oneOf[any](1, 32, nil), 0, -1, "many", 1.5))
	maybe(t, f, 10, "percentageOfNodesToScore", c.or(oneOf[any](0, 100), -1, 101))
	maybe(t, f, 10, "podInitialBackoffSeconds", c.or(oneOf[any](1, 10), 0, 11))
	maybe(t, f, 10, "podMaxBackoffSeconds", c.or(oneOf[any](10, 60), 0))
	maybe(t, f, 10, pick(t, "enableProfiling", "enableContentionProfiling", "delayCacheUntilActive"), c.or(oneOf[any](true, false), "on"))
	maybe(t, f, 10, "clientConnection", func(t *rapid.T) fields {
		return c.spoil(t, fields{"kubeconfig": "/etc/kubernetes/scheduler.conf", "qps": 0.5, "burst": c.or(oneOf[any](0, 9), -1)(t)})
	})
	maybe(t, f, 20, "leaderElection", func(t *rapid.T) fields {
		l := fields{}
		maybe(t, l, 50, "leaderElect", oneOf(true, false))
		maybe(t, l, 40, "leaseDuration", c.or(oneOf[any]("0s", "1m"), "10s", "-1s", "soon", 15))
		maybe(t, l, 40, "renewDeadline", c.or(oneOf[any]("0s", "14s"), "15s", "-1s"))
		maybe(t, l, 40, "retryPeriod", c.or(oneOf[any]("0s", "1h"), "-1s", ""))
		maybe(t, l, 40, "resourceLock", c.or(oneOf[any]("", "leases"), "endpoints"))
		maybe(t, l, 20, pick(t, "resourceName", "resourceNamespace"), oneOf("", "x"))
		return c.spoil(t, l)
	})
}

func (c configurer) extender(t *rapid.T) fields {
	// Were the scheduler ever to call it, it would find no address to go to.
	f := fields{"urlPrefix": "", "filterVerb": "filter"}
	managed := []fields{{"name": "example.com/unrequested", "ignoredByScheduler": chance(t, 50)}}
	if c.faults > 0 {
		managed = some(t, 60, 2, func(t *rapid.T) fields {
			return fields{"name": c.or(oneOf[any](gpu, fpga, "a.io/b", "a.io/c"), "cpu", battery, "")(t), "ignoredByScheduler": chance(t, 50)}
		})
		maybe(t, f, 40, "prioritizeVerb", oneOf("prioritize"))
		maybe(t, f, 90, "weight", c.or(oneOf[any](1, 5), 0, -1))
		maybe(t, f, 40, "bindVerb", oneOf("bind"))
		maybe(t, f, 30, "httpTimeout", c.or(oneOf[any]("30s"), "30"))
		maybe(t, f, 30, pick(t, "ignorable", "nodeCacheCapable", "enableHTTPS"), oneOf(true))
		maybe(t, f, 10, "tlsConfig", oneOf(fields{"insecure": true, "serverName": "x"}))
	}
	f["managedResources"] = managed
	return c.spoil(t, f)
}

var (
	filters = []string{"NodeName", "NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit",
		"VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity", "DynamicResources"}
	scorers = []string{"TaintToleration", "NodeAffinity", "NodeResourcesFit", "VolumeBinding", "PodTopologySpread",
		"InterPodAffinity", "NodeResourcesBalancedAllocation", "ImageLocality"}
	placing    = slices.Concat(filters, scorers, []string{"NodeDeclaredFeatures", "DefaultPreemption", "SchedulingGates"})
	everyPoint = []string{"preEnqueue", "queueSort", "preFilter", "filter", "postFilter", "preScore", "score", "reserve", "permit",
		"preBind", "bind", "postBind", "multiPoint", "placementGenerate", "placementScore", "podGroupPostFilter", "Filter"}
)

// named draws one plugin of a list, with or without a weight.
func (c configurer) named(from ...string) func(*rapid.T) fields {
	return func(t *rapid.T) fields {
		f := fields{"name": pick(t, from...)}
		maybe(t, f, 60, "weight", c.or(oneOf[any](0, 1, 2, 7, 100, math.MaxInt32, -1), -50, math.MaxInt32+1))
		return c.spoil(t, f)
	}
}

// distinct draws up to so many plugins, which only a fault repeats.
func (c configurer) distinct(t *rapid.T, percent float64, limit int, from ...string) []fields {
	var list []fields
	for _, f := range some(t, percent, limit, c.named(from...)) {
		if !slices.ContainsFunc(list, func(g fields) bool { return f["name"] == g["name"] }) || chance(t, 10*c.faults) {
			list = append(list, f)
		}
	}
	return list
}

func (c configurer) plugins(t *rapid.T) fields {
	f := fields{}
	set := func(percent, clears float64, from ...string) fields {
		s := fields{"enabled": c.distinct(t, percent, 5, from...), "disabled": c.distinct(t, 40, 3, from...)}
		if chance(t, clears) {
			s["disabled"] = []fields{{"name": "*"}}
		}
		return c.spoil(t, s)
	}
	if chance(t, 45) {
		f["multiPoint"] = set(50, 0, placing...)
	}
	if chance(t, 8) { // a profile from scratch, in any order
		enabled := append(c.distinct(t, 95, 24, placing...), fields{"name": "PrioritySort"}, fields{"name": "DefaultBinder"})
		f["multiPoint"] = fields{"enabled": enabled, "disabled": []fields{{"name": "*"}}}
	}
	maybe(t, f, 45, "score", func(*rapid.T) fields { return set(60, 25, scorers...) })
	maybe(t, f, 35, "filter", func(*rapid.T) fields { return set(50, 5, filters...) })
	maybe(t, f, 12, "preFilter", func(*rapid.T) fields { return set(50, 2, filters[3:]...) })
	maybe(t, f, 8, "preScore", func(*rapid.T) fields { return set(40, 10, scorers[:7]...) })
	maybe(t, f, 10, "postFilter", func(*rapid.T) fields { return set(40, 10, "DefaultPreemption", "DynamicResources") })
	maybe(t, f, 8*c.faults, pick(t, everyPoint...), func(*rapid.T) fields {
		return set(40, 25, slices.Concat(placing, []string{"PrioritySort", "PrioritySort", "DefaultBinder", "EBSLimits", "", "*"})...)
	})
	maybe(t, f, c.faults, "queueSort", func(*rapid.T) fields { return set(70, 50, "PrioritySort") })
	return f
}

func (c configurer) profile(t *rapid.T) fields {
	f := fields{}
	maybe(t, f, 70, "plugins", c.plugins)
	maybe(t, f, 3*c.faults, "percentageOfNodesToScore", c.or(oneOf[any](0, 100), -1, 101))
	var list []fields
	for _, plugin := range []struct {
		name    string
		percent float64
		args    func(*rapid.T, fields)
	}{
		{"NodeResourcesFit", 65, c.setFitArgs},
		{"NodeResourcesBalancedAllocation", 35, c.setBalanceArgs},
		{"NodeAffinity", 15, func(t *rapid.T, a fields) { a["addedAffinity"] = nodeAffinity(t, c.faults) }},
		{"InterPodAffinity", 20, c.setPodAffinityArgs},
		{"PodTopologySpread", 20, c.setSpreadArgs},
		{"VolumeBinding", 12, c.setVolumeArgs},
		{"DefaultPreemption", 4 * c.faults, c.setPreemptionArgs},
		{"DynamicResources", 4 * c.faults, c.setDeviceArgs},
		{pick(t, "NodePorts", "NodeAffinity", "NodeResourcesFitArgs", "GCEPDLimits"), c.faults, func(_ *rapid.T, a fields) { a["x"] = 1 }},
	} {
		if !chance(t, plugin.percent) {
			continue
		}
		args, entry := fields{}, fields{"name": plugin.name}
		plugin.args(t, args)
		maybe(t, args, 10, "kind", c.or(oneOf[any](plugin.name+"Args"), "NodeAffinityArgs", "Args"))
		maybe(t, args, 10, "apiVersion", c.or(oneOf[any]("kubescheduler.config.k8s.io/v1"), "v1", "kubescheduler.config.k8s.io/v1beta3"))
		maybe(t, entry, 96, "args", oneOf(c.spoil(t, args)))
		maybe(t, entry, c.faults/2, "args", oneOf[any](nil, "x", []int{1}))
		list = append(list, entry)
	}
	f["pluginConfig"] = list
	return c.spoil(t, f)
}
