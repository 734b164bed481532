// Package plugins holds the rules and scores for what podfit does not have built
// in: a caller's plugins, and the plugins and extenders that a configuration only names.
package plugins

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/score"
)

// Rule runs a caller's filters. It is unchecked for a pod that an extender or an
// unknown plugin may keep from a node. A profile with none of these lacks the rule.
var Rule = own.fill(rule.Rule{
	Name: "Plugins", Mirrors: "runtime.frameworkImpl.RunFilterPlugins", Data: &data,
	Unchecked: func(q *rule.Query) string {
		if q.Pod.Object == nil && len(own.of(q.Profile)) > 0 {
			return "plugins read only the pods that their own cluster has compiled"
		}
		return cmp.Or(own.unchecked(q), unknownFilter(q))
	},
})

// Score is the weighted sum of a caller's scores.
var Score = rule.Score{
	Plugins: []score.Plugin{score.Custom}, Mirrors: "runtime.frameworkImpl.RunScorePlugins", Raw: own.rawScores,
}

// DeviceScore is the score of the plugin for devices.
var DeviceScore = rule.Score{
	Plugins: []score.Plugin{score.DynamicResources}, Mirrors: "dynamicresources.DynamicResources.Score", Raw: devices.rawScores,
}

var data = rule.Data{Hint: hint}

// Replace returns the row that stands for one of the table's in a cluster of these
// plugins. Where the plugin for devices cannot be asked, the table's row still speaks.
func (l List) Replace(row *rule.Rule) *rule.Rule {
	if row.Plugin != config.DynamicResources || !l.Has(row.Plugin) {
		return row
	}
	r := devices.fill(*row)
	r.Unchecked = func(q *rule.Query) string {
		if len(devices.started(q)) == 0 {
			return row.Unchecked(q)
		}
		return devices.unchecked(q)
	}
	r.PostFilter = func(q *rule.Query) string {
		switch list := devices.started(q); {
		case len(list) == 0:
			return row.PostFilter(q)
		case list[0].PostFilter != nil:
			return list[0].PostFilter()
		}
		return NothingToDeallocate(q)
	}
	return &r
}

// NothingToDeallocate returns the words of DynamicResources for a pod that fits
// nowhere and has no claims.
func NothingToDeallocate(q *rule.Query) string {
	if q.Profile.Gates.DeallocationMessage {
		return "no new claims to deallocate"
	}
	return ""
}

// AddTo gives a profile its plugins, and takes out the rows that it has no use for.
func (l List) AddTo(p *rule.Profile, given *config.Profile, file *config.Config) {
	u := l.usesOf(given, file)
	if len(u.own)+len(u.devices) > 0 {
		parts.Add(&p.Args, u)
	}
	if !l.addUnknown(p, given, file.Extenders) && len(u.own) == 0 {
		idle := func(r *rule.Rule) bool { return r == &Rule }
		p.Rules, p.Early = slices.DeleteFunc(p.Rules, idle), slices.DeleteFunc(p.Early, idle)
	}
	p.Scores = slices.DeleteFunc(p.Scores, func(s *rule.Score) bool {
		return s == &Score && len(u.own) == 0 || s == &DeviceScore && len(u.devices) == 0
	})
	if p.Weights[score.Custom] = 1; len(u.devices) > 0 {
		parts.Edit(&p.Args, resources.Scoring{}).Devices = stock
	}
}

// fill gives a row the functions that run the group's plugins.
func (g group) fill(r rule.Rule) rule.Rule {
	name := r.Name
	r.Reject, r.Abort, r.Reach = g.reject, g.abort, g.reach
	r.Judge = func(q *rule.Query, slot int) (string, error) {
		v := g.verdict(q, slot)
		return v.reason, v.err
	}
	r.Filter = func(q *rule.Query, nodes bitset.Set) { g.filter(q, name, nodes) }
	r.Explain = func(s *rule.Survey) { g.explain(s, name) }
	return r
}

func (g group) rejection(q *rule.Query) verdict {
	for _, c := range g.started(q) {
		if c.Rejection != "" {
			return verdict{plugin: c.Name, reason: c.Rejection}
		}
	}
	return verdict{}
}

func (g group) reject(q *rule.Query) string { return g.rejection(q).reason }

func (g group) abort(q *rule.Query) (err error) {
	for _, c := range g.started(q) {
		err = cmp.Or(err, c.err)
	}
	return err
}

func (g group) unchecked(q *rule.Query) (why string) {
	for _, c := range g.started(q) {
		why = cmp.Or(why, c.Unchecked)
	}
	return why
}

func (g group) filters(q *rule.Query) bool {
	return slices.ContainsFunc(g.started(q), func(c cycle) bool { return c.Filter != nil })
}

// reach cannot know what a plugin's state makes of a placement.
func (g group) reach(q *rule.Query) rule.Reach {
	return rule.ReachesIf(g.filters(q) || g.reject(q) != "", rule.Anywhere)
}

// filter asks about only the nodes that the scheduler would: those that pass the
// rules ahead of the named one.
func (g group) filter(q *rule.Query, name string, nodes bitset.Set) {
	if g.reject(q) != "" {
		clear(nodes)
	}
	if !g.filters(q) || nodes.Empty() {
		return
	}
	defer q.Release(q.Mark())
	reaching := q.Borrow(nodes)
	q.FilterAhead(name, reaching)
	for slot := range reaching.All() {
		switch v := g.verdict(q, slot); {
		case v.err != nil:
			q.Err = cmp.Or(q.Err, v.err)
			clear(nodes)
			return
		case v.reason != "":
			nodes.Remove(slot)
		}
	}
}

func (g group) rawScores(q *rule.Query, nodes bitset.Set) (applies bool, err error) {
	for _, c := range g.started(q) {
		if c.err != nil {
			return false, c.err
		}
		if c.Score == nil || c.weight == 0 {
			continue
		}
		applies = true
		for slot := range nodes.All() {
			raw := c.Score(Node(q.Store, q.Roster().Name(slot)))
			if g == own {
				if err := c.check(raw); err != nil {
					return false, err
				}
				raw *= c.weight
			}
			q.Raw.AddNode(slot, float64(raw))
		}
	}
	return applies, nil
}

func stock(q *rule.Query, slot int, name corev1.ResourceName) (allocatable, used int64) {
	if list := devices.started(q); len(list) > 0 && list[0].Stock != nil {
		return list[0].Stock(Node(q.Store, q.Roster().Name(slot)), name)
	}
	return 0, 0
}
