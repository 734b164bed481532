package conformance

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

// reasons holds a telling part of each reason that a generated pod can be given.
var reasons = []string{
	"no nodes available", "pod affinity terms conflict", "parsing pod", "didn't satisfy plugin(s) [NodeAffinity]",
	"were unschedulable", "untolerated taint", "scheduler-enforced node affinity", "Pod's node affinity/selector",
	"free ports", "Too many pods", "Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage",
	"Insufficient example.com/gpu", "Insufficient hugepages-2Mi", "missing required label", "spread constraints.",
	"match pod affinity rules", "match pod anti-affinity rules", "existing pods anti-affinity rules",
	`persistentvolumeclaim "c0" not found`, "waiting for ephemeral volume", "bound to non-existent persistentvolume",
	"is being deleted", "pod is not owner", "unbound immediate", `persistentvolume "v0" not found`, "ReadWriteOncePod",
	"bound to non-existent pv(s)", "PersistentVolume's node affinity", "no available volume zone",
	"no available disk", "exceed max volume count", "CSI driver is not installed", "find available persistent volumes",
	"enough free storage", "Pod's required features",
}

// census counts the answers in which each thing happens.
type census map[string]int

func (c census) count(event string, happened bool) {
	n := c[event]
	if happened {
		n++
	}
	c[event] = n
}

// missing is the number of things that have not happened yet.
func (c census) missing() int {
	missing := 0
	for _, n := range c {
		if n == 0 {
			missing++
		}
	}
	return missing
}

func (c census) countRules(a answer.Answer) {
	for _, rules := range answer.Filters {
		for rule := range rules.All() {
			alone := slices.ContainsFunc(a.Nodes, func(n answer.Node) bool { return n.Failed.Rules == rule })
			c.count(rule.String()+" alone rejects a node", alone)
			c.count(rule.String()+" rejects one node and accepts another",
				slices.ContainsFunc(a.Nodes, func(n answer.Node) bool { return n.Failed.Has(rule) }) &&
					slices.ContainsFunc(a.Nodes, func(n answer.Node) bool { return !n.Failed.Has(rule) }))
		}
	}
	for name, plugin := range scorePlugins {
		seen := map[int64]bool{}
		for _, n := range a.Nodes {
			if n.Feasible {
				seen[n.Normalized[plugin]] = true
			}
		}
		c.count(name+" scores nodes differently", len(seen) > 1)
	}
}

func (c census) countRarities(a answer.Answer) {
	c.count("filtering aborts", a.FilterError)
	c.count("scoring aborts", a.ScoreError)
	c.countPreemption(a)
	for _, reason := range reasons {
		c.count("message has "+reason, strings.Contains(a.Message, reason))
	}
}

// preemptions holds a telling part of each thing that the scheduler says of preemption.
var preemptions = []string{
	"preempting 1 victims", "preempting 2 victims", "preempting 3 victims", "preemptionPolicy=Never", "terminating pod on the nominated node",
	"No preemption victims found", "Preemption is not helpful", "Insufficient cpu", "anti-affinity rules", "not found",
}

func (c census) countPreemption(a answer.Answer) {
	c.count("the pod's nominated node is feasible", a.Nominated != "")
	c.count("preemption violates a budget", a.Preemption.Violations > 0)
	for _, part := range preemptions {
		c.count("preemption says "+part, strings.Contains(a.Preemption.Message, part))
	}
}

func (c census) countOptions(p gen.Profile) {
	for plugin := range answer.Filters {
		c.count(plugin+" does not filter", slices.Contains(p.Off, plugin))
	}
	for plugin := range scorePlugins {
		weight, set := p.Weights[plugin]
		c.count(plugin+" does not score", set && weight == 0)
		c.count(plugin+" has another weight", weight != 0)
	}
	for field, value := range reflect.ValueOf(p).Fields() {
		c.count(field.Name+" is set", !value.IsZero())
	}
}

// Agreement says little of a branch that the generators seldom reach.
func TestGeneratorsReachEveryBranch(t *testing.T) {
	rules, rarities := census{}, census{}
	total, ranked, pending := 0, 0, 0
	for seed := range 400 {
		s := scenarios(podsPerCluster / 2).Example(seed)
		answers, err := s.answers()
		require.NoError(t, err)
		for _, a := range answers {
			total++
			if len(a.Totals()) > 1 {
				ranked++
			} else if a.Message != "" {
				pending++
			}
			rules.countRules(a)
			rarities.countRarities(a)
			rarities.countOptions(s.profile)
		}
	}
	t.Logf("%d of %d pods have several feasible nodes", ranked, total)
	// Scores need pods with a choice of nodes, and preemption pods with none.
	assert.Greater(t, ranked, total/3, "too few pods have several feasible nodes")
	assert.Greater(t, pending, total/5, "too few pods fit nowhere")
	for _, group := range []struct {
		census
		least int
	}{{rules, total / 200}, {rarities, total / 2000}} {
		for _, event := range slices.Sorted(maps.Keys(group.census)) {
			t.Logf("%5d %s", group.census[event], event)
			assert.GreaterOrEqual(t, group.census[event], group.least, event)
		}
	}
}
