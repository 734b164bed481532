package rule

import (
	"github.com/podfit/podfit/internal/bitset"
)

// A configuration can turn off a plugin's preFilter or its filter alone.

// FilterOnly returns the rule of a plugin whose preFilter is off.
func (r *Rule) FilterOnly() *Rule {
	half := *r
	half.Reject, half.Narrow, half.Abort = nil, nil, nil
	return &half
}

// EarlyOnly returns the rule of a plugin whose filter is off. It can still turn
// the pod away, or confine it to some nodes.
func (r *Rule) EarlyOnly() *Rule {
	half := &Rule{
		ID: r.ID, Name: r.Name, Plugin: r.Plugin, Mirrors: r.Mirrors, Data: r.Data, Kinds: r.Kinds,
		Reject: r.Reject, Narrow: r.Narrow, Abort: r.Abort, Unchecked: r.Unchecked, PostFilter: r.PostFilter,
	}
	if r.Reject == nil && r.Narrow == nil {
		return half
	}
	half.Filter = func(q *Query, nodes bitset.Set) { r.settle(q, nodes) }
	half.Explain = func(s *Survey) {
		var reason string
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { reason = r.settle(s.Query, nodes) }, func() Finding {
			return Finding{Reason: reason, Needs: "to pass the preFilter of " + r.Plugin, Found: reason}
		})
	}
	return half
}

// settle removes the nodes that the rule's preFilter rules out, and says why.
func (r *Rule) settle(q *Query, nodes bitset.Set) string {
	if r.Reject != nil {
		if reason := r.Reject(q); reason != "" {
			clear(nodes)
			return reason
		}
	}
	if r.Narrow == nil {
		return ""
	}
	names := r.Narrow(q)
	if names == nil {
		return ""
	}
	for slot := range nodes.All() {
		if name := q.Roster().Name(slot); !names[name] && name != q.Pod.Nominated { // which is tried before the search begins
			nodes.Remove(slot)
		}
	}
	return "it is not among the nodes that the pod is confined to"
}
