package fit

import (
	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/rule"
)

// From the engine's reports to their public twins.

// convert keeps nil apart from empty, as JSON does.
func convert[From, To any](from []From, one func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = one(from[i])
	}
	return to
}

func nodeReport(from explain.NodeReport) NodeReport {
	return NodeReport{
		Name: from.Name, Failed: Rules(from.Failed), Failures: convert(from.Failures, failure), MoreFailures: from.MoreFailures, Resolvable: from.Resolvable,
		Total: from.Total, Scores: convert(from.Scores, func(s explain.PluginScore) PluginScore { return PluginScore(s) }),
	}
}

func failure(f explain.Failure) Failure {
	return Failure{
		Rules(f.Rule), f.Field, f.Needs, f.Found, f.Reason, f.Resolvable,
		(*LabelMismatch)(f.Label), f.Taint, (*Shortfall)(f.Resource), f.HostPort, f.Claim, f.Volume,
		f.Class, (*AttachLimit)(f.Attach),
		(*Domain)(f.Domain), (*Skew)(f.Skew), convert(f.Pods, func(b rule.Blocker) Blocker { return Blocker(b) }), f.MorePods,
	}
}

func change(c *rule.Change) Change { return Change{Rules(c.Rule.ID), c.Field, c.Action} }

func hint(h rule.Hint) Hint { return Hint{HintKind(h.Kind), h.Field, h.Text, h.NearMiss} }
