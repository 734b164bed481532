package main

import (
	"fmt"
	"strings"

	"github.com/podfit/podfit/internal/testing/workload"
)

// A row compares two series of benchmarks. In their names, which leave out
// "Benchmark", * stands for each of the row's cases.
type row struct {
	id            string // for the -rows flag
	work, against string
	ours, theirs  string
	unit          string // "ns/op" if empty
	cost          bool   // the ratio is ours to theirs, and lower is better
	goal          goal
	dearPeer      bool // theirs gets as few runs as a row without a goal
	extra         bool // it runs only when -rows selects it
}

// A goal bounds a row's ratios. The zero goal asks for nothing.
type goal struct {
	mean, worst float64
	limit       float64 // on our own value, in the row's unit
	text        string  // for a goal that has no number to check
}

// versus compares podfit with another impl on the benchmarks of one name.
func versus(impl, id, work, against, name string, g goal) row {
	return row{id: id, work: work, against: against, ours: name + "/impl=podfit", theirs: name + "/impl=" + impl, goal: g}
}

// rows lists the table for a main cluster of the given size.
func rows(nodes int) []row {
	main, large := fmt.Sprintf("/nodes=%d/", nodes), fmt.Sprintf("/nodes=%d/", 10*nodes)
	upstream := func(id, work, against, name string, g goal) row {
		return versus("upstream", id, work, against, strings.TrimSuffix(name, "/"), g)
	}
	growth := func(id, work, benchmark, cases string, g goal) row {
		return row{
			id: id, work: fmt.Sprintf("%s at %s nodes", work, count(10*nodes)), against: "podfit at " + count(nodes),
			ours: benchmark + large + cases + "impl=podfit", theirs: benchmark + main + cases + "impl=podfit", cost: true, goal: g,
		}
	}
	inMB := func(r row) row { r.unit = "MB"; return r }
	dear := func(r row) row { r.dearPeer = true; return r }
	const (
		filters = "the scheduler's filters on every node"
		cycle   = "`SchedulePod` on every node"
		scan    = "a scan with converted selectors"
		failing = "a failing `SchedulePod` and its message"
	)

	devices := fmt.Sprintf("Devices/nodes=%d/case=*", nodes/5)

	all := []row{
		upstream("filter", "Compile and Filter", filters, "Filter"+main+"shape=*", goal{mean: 1000, worst: 300}),
		upstream("rank", "Compile, Rank and Best", cycle, "Rank"+main+"shape=*", goal{mean: 500, worst: 200}),
		upstream("most-allocated", "The same under `MostAllocated`", cycle, "MostAllocated"+main+"strategy=most/shape=*", goal{mean: 500}),
		dear(upstream("devices", "The same with device claims, on "+count(nodes/5)+" GPU nodes", cycle, devices, goal{worst: 10})),
		upstream("rank-small", "Compile, Rank and Best at 100 nodes", cycle, "Rank/nodes=100/shape=*", goal{worst: 50}),
		growth("large-filter", "Filter", "Filter", "shape=*/", goal{worst: 12}),
		growth("large-rank", "Rank", "Rank", "shape=*/", goal{worst: 12}),
		inMB(growth("large-memory", "Memory", "Memory", "", goal{worst: 12})),
		upstream("load", "Loading with `Set`", "filling the scheduler's cache", "Load"+main, goal{worst: 2}),
		dear(inMB(upstream("memory", "Memory", "the scheduler's cache and the objects that it keeps", "Memory"+main, goal{limit: 60}))),
		dear(upstream("update", "One pod or node added, changed or removed", "the cache update and `UpdateSnapshot`", "Update"+main+"event=*", goal{worst: 2})),
		growth("large-update", "One such update", "Update", "event=*/", goal{text: "no dearer"}),
		dear(upstream("check", "Compile and Check on one node", "PreFilter and Filter on one node", "Check"+main+"shape=*", goal{mean: 100})),

		upstream("selector-compile", "`selector.Compile`", "`LabelSelectorAsSelector`", "Selector/op=Compile", goal{worst: 5}),
		upstream("selector-match", "`selector.Match`", "converting, then matching", "Selector/op=Match", goal{worst: 12}),
		upstream("selector-matches", "`Selector.Matches`", "a converted selector", "Selector/op=Matches", goal{worst: 1.1}),
		upstream("selector-labels", "`Selector.MatchesLabels`", "a converted selector", "Selector/op=MatchesLabels", goal{worst: 3}),
		upstream("selector-index", "`selector.Index` of 100,000 objects and 10,000 selectors, each way", scan, "SelectorIndex/selectors=usual/op=*", goal{worst: 100}),
		upstream("selector-index-negating", "The same with selectors that only negate", scan, "SelectorIndex/selectors=negating/op=*", goal{worst: 1}),
		upstream("affinity-compile", "`affinity.CompileRequired`", "`GetRequiredNodeAffinity`", "Affinity/op=CompileRequired", goal{worst: 5}),
		upstream("affinity-matches", "`Required.Matches`", "`RequiredNodeAffinity.Match`", "Affinity/op=Matches", goal{worst: 2}),
		upstream("affinity-weight", "`Preferred.Weight`", "`PreferredSchedulingTerms.Score`", "Affinity/op=Weight", goal{worst: 2}),
		upstream("taint-admits", "`Tolerations.Admits`, on tainted nodes", "`FindMatchingUntoleratedTaint`", "Taint/op=Admits", goal{worst: 4}),

		dear(upstream("explain", "Compile, Explain and Message", failing, "Explain"+main+"as=message/shape=*", goal{worst: 10})),
		dear(upstream("place", "Placing "+count(nodes/5)+" replicas", "`SchedulePod` and the cache update", "Place"+main, goal{worst: 300})),
		{
			id: "simulate", work: "`Simulate`, alone or with the first write", against: "loading podfit",
			ours: "Simulate" + main + "then=*/impl=podfit", theirs: "Load" + main + "impl=podfit", goal: goal{worst: 50},
		},
		dear(upstream("drain", "Drain check of one node", "the same moves through the scheduler", "Drain"+main, goal{worst: 300})),
		{
			id: "audit", work: "Audit of every running pod", against: "loading podfit", cost: true,
			ours: "Audit" + main + "impl=podfit", theirs: "Load" + main + "impl=podfit", goal: goal{worst: 5},
		},
		growth("large-rollback", "Checkpoint, Place and Rollback", "Rollback", "changes=*/", goal{text: "no dearer"}),

		upstream("rollback", "Checkpoint, Place and Rollback", "adding to the cache, then removing", "Rollback"+main+"changes=*", goal{}),
		versus("fastpath", "fastpath-filter", "Compile and Filter", "the filters with the hostname fast path", "Filter"+main+"shape=*", goal{}),
		versus("fastpath", "fastpath-rank", "Compile, Rank and Best", "`SchedulePod` with the hostname fast path", "Rank"+main+"shape=*", goal{}),
		versus("sampling", "sampling-rank", "Compile, Rank and Best", "`SchedulePod` with its default sampling", "Rank"+main+"shape=*", goal{}),
		versus("sampling", "sampling-devices", "Rank with device claims", "`SchedulePod` with its default sampling", devices, goal{}),
		upstream("scheduler-perf", "Rank on the `scheduler_perf` cases", cycle, "SchedulerPerf"+main+"case=*", goal{}),
	}
	inUse, full := "InUse"+main+"mix=in-use/", "Preempt"+main+"mix=in-use-full"
	all = append(all,
		upstream("in-use-filter", "Filter in a cluster in use, half of the pods with a claim", filters, inUse+"op=Filter/claims=half/shape=*", goal{}),
		upstream("in-use-rank", "Rank in a cluster in use, half of the pods with a claim", cycle, inUse+"op=Rank/claims=half/shape=*", goal{}),
		upstream("claims-rank", "Rank with a bound, zonal, local or pooled claim", cycle, inUse+"op=Rank/claims=all/shape=*", goal{}),
		upstream("preempt", "Compile and Preempt in a full cluster", "a failing cycle with preemption on every node", full, goal{}),
		versus("sampling", "sampling-preempt", "Compile and Preempt in a full cluster", "the same on its default tenth of the nodes", full, goal{}),
	)
	for _, as := range [][2]string{{"text", "String"}, {"json", "MarshalJSON"}} {
		all = append(all, row{
			id: "explain-" + as[0], work: "Compile, Explain and " + as[1], against: failing,
			ours: "Explain" + main + "as=" + as[0] + "/shape=*/impl=podfit", theirs: "Explain" + main + "as=message/shape=*/impl=upstream",
		})
	}
	for _, with := range [][2]string{{"reader", "another reader"}, {"writer", "a busy writer"}, {"both", "another reader and a busy writer"}} {
		all = append(all, row{
			id: "readers-" + with[0], work: "Rank beside " + with[1], against: "Rank alone", cost: true,
			ours: "Readers" + main + "with=" + with[0] + "/impl=podfit", theirs: "Readers" + main + "with=nobody/impl=podfit",
		})
	}
	variant := func(id, work, name string) {
		filter := upstream("variant-"+id+"-filter", "Filter, "+work, filters, name+"op=Filter/shape=*", goal{})
		filter.extra = true // Rank filters too
		all = append(all, filter, upstream("variant-"+id+"-rank", "Rank, "+work, cycle, name+"op=Rank/shape=*", goal{}))
	}
	variant("in500", "`In` with 500 values", "LongList"+main)
	for _, mix := range workload.Variants() {
		variant(string(mix), mixNames[mix], "Variant"+main+"mix="+string(mix)+"/")
	}
	return all
}

var mixNames = map[workload.Mix]string{
	workload.Heavy:            "three times as many rules",
	workload.ManyLabels:       "87 labels a node",
	workload.NearlyFull:       "a nearly full cluster",
	workload.Jobs:             "a cluster of Job pods",
	workload.DefaultSpreading: "default spreading on every pod",
}
