// Package engine lists every rule, score and kind, and runs them on a store under
// a lock. Package fit puts the public names on it.
package engine

import (
	"slices"

	"github.com/podfit/podfit/internal/budgets"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/admission"
	"github.com/podfit/podfit/internal/rules/devices"
	"github.com/podfit/podfit/internal/rules/images"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/nodefeatures"
	"github.com/podfit/podfit/internal/rules/nodename"
	"github.com/podfit/podfit/internal/rules/nodeos"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/rules/ports"
	"github.com/podfit/podfit/internal/rules/queue"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// Rules is the table of rules, in the scheduler's order. The number is the bit of
// the rule's fit.Rules constant: a new rule takes the next free one, wherever it
// stands. It must not be changed.
var Rules = []*rule.Rule{
	bit(18, &admission.Rule),
	bit(0, &nodename.Rule),
	bit(19, &nodeos.Rule),
	bit(1, &taints.Cordon),
	bit(2, &taints.Rule),
	bit(3, &nodeaffinity.Added),
	bit(4, &nodeaffinity.Rule),
	bit(5, &ports.Rule),
	bit(6, &resources.Rule),
	bit(7, &volumes.Restrictions),
	bit(20, &volumes.Limits),
	bit(8, &volumes.Binding),
	bit(9, &volumes.Zones),
	bit(10, &spread.Rule),
	bit(11, &interpod.Affinity),
	bit(12, &interpod.AntiAffinity),
	bit(13, &interpod.Existing),
	bit(14, &devices.Rule),
	bit(15, &nodefeatures.Rule),
	bit(16, &queue.Gates),
	bit(17, &queue.SchedulerName),
	bit(21, &plugins.Rule),
}

// Scores is the table of scores. It must not be changed.
var Scores = []*rule.Score{
	&resources.Score,
	&taints.Score,
	&nodeaffinity.Score,
	&spread.Score,
	&interpod.Score,
	&images.Score,
	&volumes.Score,
	&plugins.DeviceScore,
	&plugins.Score,
}

// Kinds is the table of the kinds that are stored, the commonest first. It must
// not be changed.
var Kinds = []*store.Kind{
	&podKind,
	&nodeKind,
	&namespaces.Kind,
	&volumes.Claims.Kind,
	&volumes.Volumes.Kind,
	&budgets.All.Kind,
	&volumes.Attachments.Kind,
	&volumes.CSINodes.Kind,
	&volumes.Capacities.Kind,
	&volumes.Classes.Kind,
	&volumes.Drivers.Kind,
	&resources.DeviceClasses.Kind,
	&owners.Services.Kind,
	&owners.ReplicationControllers.Kind,
	&owners.ReplicaSets.Kind,
	&owners.StatefulSets.Kind,
	&owners.Deployments.Kind,
	&owners.DaemonSets.Kind,
	&owners.Jobs.Kind,
	&admission.LimitRanges.Kind,
	&admission.Quotas.Kind,
	&admission.PriorityClasses.Kind,
	&admission.RuntimeClasses.Kind,
}

func bit(n int, r *rule.Rule) *rule.Rule {
	if r.ID = 1 << n; r.Data != nil {
		r.Data.Rules |= r.ID
	}
	return r
}

// data has the Data of every rule and score, once each. A rule that is turned off
// still compiles and keeps its part, since a pod is compiled for any cluster.
var data = func() (list []*rule.Data) {
	add := func(d *rule.Data) {
		if d != nil && !slices.Contains(list, d) {
			list = append(list, d)
		}
	}
	for _, r := range Rules {
		add(r.Data)
	}
	for _, s := range Scores {
		add(s.Data)
	}
	add(&protection)
	return list
}()
