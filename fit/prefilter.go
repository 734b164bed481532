package fit

import (
	"slices"

	"github.com/podfit/podfit/internal/rules/volumes"
)

// prefilter returns the error that aborts the scheduler's cycle, unless the
// scheduler would have turned the pod away before it got there.
func (q *query) prefilter() error {
	if q.pod.hard.Err == nil || !q.rules.Has(Spread) || q.Nodes().Empty() || q.earlyRejection() != "" {
		return nil
	}
	return q.pod.hard.Err
}

// narrowing returns the nodes that the scheduler confines its search to, and
// the plugins that make it. With no plugins it searches all.
func (q *query) narrowing() (names map[string]bool, plugins []string) {
	if q.rules.Has(NodeAffinity) {
		var narrows bool
		if names, narrows = q.pod.required.Narrowing(); narrows {
			plugins = append(plugins, "NodeAffinity")
		}
	}
	if pinned := q.pod.pinned; pinned != "" && q.rules.Has(NodeName) && (plugins == nil || len(names) > 0) {
		allowed := plugins == nil || names[pinned]
		names, plugins = map[string]bool{}, append(plugins, "NodeName")
		if allowed {
			names[pinned] = true
		}
	}
	return names, plugins
}

// earlyRejection returns the reason, if any, for which a plugin ahead of spread
// turns the pod away without looking at a node.
func (q *query) earlyRejection() string {
	switch names, plugins := q.narrowing(); {
	case len(names) > 0:
	case len(plugins) == 1:
		return "pod affinity terms conflict"
	case len(plugins) == 2:
		return "node(s) didn't satisfy plugin(s) [NodeAffinity NodeName] simultaneously"
	}
	for rule := range (q.rules & volumeRules).All() {
		demands := q.demands(rule)
		// Every claim is looked up before any is found unbound.
		at := slices.IndexFunc(demands, func(d volumes.Demand) bool { return d.RejectsPod() && d.Cause != volumes.Unbound })
		if at < 0 {
			at = slices.IndexFunc(demands, volumes.Demand.RejectsPod)
		}
		if at >= 0 {
			return demands[at].Reason(q.Pod)
		}
	}
	return ""
}
