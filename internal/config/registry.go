package config

import (
	"slices"

	"github.com/podfit/podfit/internal/release"
)

// A Point is an extension point of the scheduler, by its name in a configuration.
type Point string

// The points at which a plugin can bear on a pod's placement.
const (
	PreEnqueue Point = "preEnqueue"
	QueueSort  Point = "queueSort"
	PreFilter  Point = "preFilter"
	Filter     Point = "filter"
	PostFilter Point = "postFilter"
	PreScore   Point = "preScore"
	Score      Point = "score"
	Reserve    Point = "reserve"
	Permit     Point = "permit"
	PreBind    Point = "preBind"
	Bind       Point = "bind"
)

const (
	postBind           Point = "postBind"
	placementGenerate  Point = "placementGenerate"
	placementScore     Point = "placementScore"
	podGroupPostFilter Point = "podGroupPostFilter"

	// multiPoint stands for every point that a plugin has.
	multiPoint Point = "multiPoint"
)

// pointsOf returns the points that a release has.
func pointsOf(gates release.Gates) []Point {
	points := []Point{PreEnqueue, QueueSort, PreFilter, Filter, PostFilter, PreScore, Score, Reserve, Permit, PreBind, Bind, postBind}
	if gates.Minor() >= 36 {
		points = append(points, placementGenerate, placementScore)
	}
	if gates.Minor() >= 37 {
		points = append(points, podGroupPostFilter)
	}
	return points
}

// The plugins that take arguments.
const (
	DefaultPreemption  = "DefaultPreemption"
	DynamicResources   = "DynamicResources"
	InterPodAffinity   = "InterPodAffinity"
	NodeAffinity       = "NodeAffinity"
	BalancedAllocation = "NodeResourcesBalancedAllocation"
	NodeResourcesFit   = "NodeResourcesFit"
	PodTopologySpread  = "PodTopologySpread"
	VolumeBinding      = "VolumeBinding"
)

// A builtin is a plugin of upstream's default profile.
type builtin struct {
	name   string
	weight int32
	// points holds the minor version from which it has each, or 0 for all.
	points map[Point]int
}

// builtins is in the order of the newest release's default profile.
var builtins = []builtin{
	{"SchedulingGates", 0, map[Point]int{PreEnqueue: 0}},
	{"PrioritySort", 0, map[Point]int{QueueSort: 0}},
	{"NodeName", 0, map[Point]int{PreFilter: 37, Filter: 0}},
	{"NodeUnschedulable", 0, map[Point]int{PreFilter: 37, Filter: 0}},
	{"TaintToleration", 3, map[Point]int{PreFilter: 37, Filter: 0, PreScore: 0, Score: 0}},
	{NodeAffinity, 2, map[Point]int{PreFilter: 0, Filter: 0, PreScore: 0, Score: 0}},
	{"NodePorts", 0, map[Point]int{PreFilter: 0, Filter: 0}},
	{NodeResourcesFit, 1, map[Point]int{PreFilter: 0, Filter: 0, PreScore: 0, Score: 0, placementScore: 36}},
	{"VolumeRestrictions", 0, map[Point]int{PreFilter: 0, Filter: 0}},
	{"NodeVolumeLimits", 0, map[Point]int{PreFilter: 0, Filter: 0}},
	{VolumeBinding, 0, map[Point]int{PreFilter: 0, Filter: 0, PreScore: 0, Score: 0, Reserve: 0, PreBind: 0}},
	{"VolumeZone", 0, map[Point]int{PreFilter: 0, Filter: 0}},
	{PodTopologySpread, 2, map[Point]int{PreFilter: 0, Filter: 0, PreScore: 0, Score: 0}},
	{InterPodAffinity, 2, map[Point]int{PreFilter: 0, Filter: 0, PreScore: 0, Score: 0}},
	{DynamicResources, 2, map[Point]int{
		PreEnqueue: 0, PreFilter: 0, Filter: 0, PostFilter: 0, Score: 35, Reserve: 0, PreBind: 0, podGroupPostFilter: 37,
	}},
	{DefaultPreemption, 0, map[Point]int{PreEnqueue: 0, PostFilter: 0, podGroupPostFilter: 37}},
	{BalancedAllocation, 1, map[Point]int{PreScore: 0, Score: 0}},
	{"ImageLocality", 1, map[Point]int{Score: 0}},
	{"DefaultBinder", 0, map[Point]int{Bind: 0}},
	{declaredFeatures, 0, map[Point]int{PreFilter: 35, Filter: 35}},
}

const declaredFeatures = "NodeDeclaredFeatures"

// removed lists the plugins that no supported release has, and that all refuse by name.
var removed = []string{"AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits"}

// IsBuiltin reports whether a plugin is one of upstream's default profile.
func IsBuiltin(name string) bool { return findBuiltin(name) != nil }

func findBuiltin(name string) *builtin {
	if i := slices.IndexFunc(builtins, func(b builtin) bool { return b.name == name }); i >= 0 {
		return &builtins[i]
	}
	return nil
}

// mayRun reports whether a plugin has a point. One that is not built in may have any.
func mayRun(name string, point Point, gates release.Gates) bool {
	b := findBuiltin(name)
	if b == nil {
		return true
	}
	since, ok := b.points[point]
	return ok && gates.Minor() >= since
}

// defaultPlugins returns what a release enables under multiPoint.
func defaultPlugins(gates release.Gates) []plugin {
	var list []plugin
	for _, b := range builtins {
		if b.name != declaredFeatures || !gates.NoDeclaredFeatures {
			list = append(list, plugin{b.name, b.weight})
		}
	}
	if gates.Minor() < 37 {
		list[2], list[3] = list[3], list[2] // NodeName came after NodeUnschedulable
	}
	return list
}
