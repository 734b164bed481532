// Package nodename holds the rule for a manifest that names its node.
package nodename

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
)

const field = "spec.nodeName"

// Rule keeps a manifest on the node that it names.
var Rule = rule.Rule{
	Name: "NodeName", Plugin: "NodeName", Mirrors: "nodename.Fits", Data: &data,
	Kubelet: true, Final: true,
	Narrow: narrow, Filter: filter, Explain: explain, Reach: rule.Reaches(rule.Nowhere),
}

var data = rule.Data{
	Hint: func(s *rule.Survey) {
		if s.Pod.Pinned != "" {
			s.HintNodeName(field, s.Pod.Pinned)
		}
	},
}

func narrow(q *rule.Query) map[string]bool {
	if q.Pod.Pinned == "" {
		return nil
	}
	return map[string]bool{q.Pod.Pinned: true}
}

func filter(q *rule.Query, nodes bitset.Set) {
	if q.Pod.Pinned != "" {
		q.KeepNamed(nodes, q.Pod.Pinned)
	}
}

func explain(s *rule.Survey) {
	s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filter(s.Query, nodes) }, func() rule.Finding {
		f := rule.Finding{
			Field: field, Reason: "node(s) didn't match the requested node name",
			Needs: "the node " + s.Pod.Pinned, Found: "another node",
		}
		if s.Pod.Controller.Kind != "DaemonSet" { // whose pod is there for that node
			f.Cure = s.Offer(rule.Change{Field: field, Action: "remove " + field, Apply: func(p *rule.Pod) { p.Pinned = "" }})
		}
		return f
	})
}
