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
	weight        weight
	dearPeer      bool // theirs gets as few runs as a minor row
	extra         bool // it runs only when -rows selects it
}

// A weight says which table a row stands in, and how often it is run.
type weight bool

const major, minor weight = true, false

// versus compares podfit with another impl on the benchmarks of one name.
func versus(impl, id, work, against, name string, w weight) row {
	return row{id: id, work: work, against: against, ours: name + "/impl=podfit", theirs: name + "/impl=" + impl, weight: w}
}

// rows lists the table for a main cluster of the given size.
func rows(nodes int) []row {
	main, large := fmt.Sprintf("/nodes=%d/", nodes), fmt.Sprintf("/nodes=%d/", 10*nodes)
	upstream := func(id, work, against, name string, w weight) row {
		return versus("upstream", id, work, against, strings.TrimSuffix(name, "/"), w)
	}
	growth := func(id, work, benchmark, cases string) row {
		return row{
			id: id, work: fmt.Sprintf("%s at %s nodes", work, count(10*nodes)), against: "podfit at " + count(nodes),
			ours: benchmark + large + cases + "impl=podfit", theirs: benchmark + main + cases + "impl=podfit", cost: true, weight: major,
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
		upstream("filter", "Compile and Filter", filters, "Filter"+main+"shape=*", major),
		upstream("rank", "Compile, Rank and Best", cycle, "Rank"+main+"shape=*", major),
		upstream("most-allocated", "The same under `MostAllocated`", cycle, "MostAllocated"+main+"strategy=most/shape=*", major),
		dear(upstream("devices", "The same with device claims, on "+count(nodes/5)+" GPU nodes", cycle, devices, major)),
		upstream("rank-small", "Compile, Rank and Best at 100 nodes", cycle, "Rank/nodes=100/shape=*", major),
		growth("large-filter", "Filter", "Filter", "shape=*/"),
		growth("large-rank", "Rank", "Rank", "shape=*/"),
		inMB(growth("large-memory", "Memory", "Memory", "")),
		upstream("load", "Loading with `Set`", "filling the scheduler's cache", "Load"+main, major),
		dear(inMB(upstream("memory", "Memory", "the scheduler's cache and the objects that it keeps", "Memory"+main, major))),
		dear(upstream("update", "One pod or node added, changed or removed", "the cache update and `UpdateSnapshot`", "Update"+main+"event=*", major)),
		growth("large-update", "One such update", "Update", "event=*/"),
		dear(upstream("check", "Compile and Check on one node", "PreFilter and Filter on one node", "Check"+main+"shape=*", major)),

		growth("large-check", "Check", "Check", "shape=*/"),
		{
			id: "check-filter", work: "Compile and Check on one node", against: "Compile and Filter", cost: true,
			ours: "Check" + main + "shape=*/impl=podfit", theirs: "Filter" + main + "shape=*/impl=podfit", weight: major,
		},
		upstream("selector-compile", "`selector.Compile`", "`LabelSelectorAsSelector`", "Selector/op=Compile", major),
		upstream("selector-match", "`selector.Match`", "converting, then matching", "Selector/op=Match", major),
		upstream("selector-matches", "`Selector.Matches`", "a converted selector", "Selector/op=Matches", major),
		upstream("selector-labels", "`Selector.MatchesLabels`", "a converted selector", "Selector/op=MatchesLabels", major),
		upstream("selector-index", "`selector.Index` of 100,000 objects and 10,000 selectors, each way", scan, "SelectorIndex/selectors=usual/op=*", major),
		upstream("selector-index-negating", "The same with selectors that only negate", scan, "SelectorIndex/selectors=negating/op=*", major),
		upstream("affinity-compile", "`affinity.CompileRequired`", "`GetRequiredNodeAffinity`", "Affinity/op=CompileRequired", major),
		upstream("affinity-matches", "`Required.Matches`", "`RequiredNodeAffinity.Match`", "Affinity/op=Matches", major),
		upstream("affinity-weight", "`Preferred.Weight`", "`PreferredSchedulingTerms.Score`", "Affinity/op=Weight", major),
		upstream("taint-admits", "`Tolerations.Admits`, on tainted nodes", "`FindMatchingUntoleratedTaint`", "Taint/op=Admits", major),

		dear(upstream("explain", "Compile, Explain and Message", failing, "Explain"+main+"as=message/shape=*", major)),
		dear(upstream("place", "Placing "+count(nodes/5)+" replicas", "`SchedulePod` and the cache update", "Place"+main, major)),
		{
			id: "simulate", work: "`Simulate`, alone or with the first write", against: "loading podfit",
			ours: "Simulate" + main + "then=*/impl=podfit", theirs: "Load" + main + "impl=podfit", weight: major,
		},
		dear(upstream("drain", "Drain check of one node", "the same moves through the scheduler", "Drain"+main, major)),
		{
			id: "audit", work: "Audit of every running pod", against: "loading podfit", cost: true,
			ours: "Audit" + main + "impl=podfit", theirs: "Load" + main + "impl=podfit", weight: major,
		},
		growth("large-rollback", "Checkpoint, Place and Rollback", "Rollback", "changes=*/"),

		upstream("rollback", "Checkpoint, Place and Rollback", "adding to the cache, then removing", "Rollback"+main+"changes=*", minor),
		versus("fastpath", "fastpath-filter", "Compile and Filter", "the filters with the hostname fast path", "Filter"+main+"shape=*", minor),
		versus("fastpath", "fastpath-rank", "Compile, Rank and Best", "`SchedulePod` with the hostname fast path", "Rank"+main+"shape=*", minor),
		versus("sampling", "sampling-rank", "Compile, Rank and Best", "`SchedulePod` with its default sampling", "Rank"+main+"shape=*", minor),
		versus("sampling", "sampling-devices", "Rank with device claims", "`SchedulePod` with its default sampling", devices, minor),
		upstream("scheduler-perf", "Rank on the `scheduler_perf` cases", cycle, "SchedulerPerf"+main+"case=*", minor),
	}
	inUse, full := "InUse"+main+"mix=in-use/", "Preempt"+main+"mix=in-use-full/shape=*"
	all = append(all,
		dear(upstream("in-use-filter", "Filter in a cluster in use, half of the pods with a claim", filters, inUse+"op=Filter/claims=half/shape=*", major)),
		dear(upstream("in-use-rank", "Rank in a cluster in use, half of the pods with a claim", cycle, inUse+"op=Rank/claims=half/shape=*", major)),
		upstream("claims-rank", "Rank with a bound, zonal, local or pooled claim", cycle, inUse+"op=Rank/claims=all/shape=*", minor),
		dear(upstream("preempt", "Compile and Preempt in a full cluster", "a failing cycle with preemption on every node", full, major)),
		dear(versus("sampling", "sampling-preempt", "Compile and Preempt in a full cluster", "the same on its default tenth of the nodes", full, major)),
		dear(inMB(upstream("in-use-memory", "Memory of a cluster in use", "the scheduler's cache and the objects that it keeps", "Memory"+main+"mix=in-use", major))),
	)
	for _, as := range [][2]string{{"text", "String"}, {"brief", "JSON, `Brief` as the commands print it"}, {"json", "JSON of every node"}} {
		all = append(all, row{
			id: "explain-" + as[0], work: "Compile, Explain and " + as[1], against: failing,
			ours: "Explain" + main + "as=" + as[0] + "/shape=*/impl=podfit", theirs: "Explain" + main + "as=message/shape=*/impl=upstream",
			weight: major, dearPeer: true,
		})
	}
	for _, with := range [][2]string{{"reader", "another reader"}, {"writer", "a busy writer"}, {"both", "another reader and a busy writer"}} {
		all = append(all, row{
			id: "readers-" + with[0], work: "Rank beside " + with[1], against: "Rank alone", cost: true,
			ours: "Readers" + main + "with=" + with[0] + "/impl=podfit", theirs: "Readers" + main + "with=nobody/impl=podfit",
		})
	}
	variant := func(id, work, name string) {
		filter := upstream("variant-"+id+"-filter", "Filter, "+work, filters, name+"op=Filter/shape=*", minor)
		filter.extra = true // Rank filters too
		all = append(all, filter, upstream("variant-"+id+"-rank", "Rank, "+work, cycle, name+"op=Rank/shape=*", minor))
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
