package engine

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/score"
)

// compile turns the plugins of a profile into rules and scores.
func (s *Setup) compile(given *config.Profile, file *config.Config) *rule.Profile {
	p := &rule.Profile{SchedulerName: given.SchedulerName, Gates: s.Gates, Data: data}
	p.PreFilters, p.PostFilters = given.Plugins[config.PreFilter], given.Plugins[config.PostFilter]
	p.Rules, p.Early = s.rulesOf(given)
	p.Fault = given.Fault()
	for _, row := range Scores {
		for _, plugin := range row.Plugins {
			p.Weights[plugin] = given.Weights[plugin.String()]
		}
		name := row.Plugins[0].String()
		if fault := given.ScoreFault(name, s.Gates); fault != nil {
			row = &rule.Score{Plugins: row.Plugins, PreScore: func(*rule.Query) error { return fault }}
		} else if row.PreScore != nil && (p.Weights[row.Plugins[0]] != 0 || !given.Runs(name, config.PreScore)) {
			scored := *row
			scored.PreScore, row = nil, &scored // Raw meets the same faults
		}
		p.Scores = append(p.Scores, row)
	}
	if !given.Runs(config.VolumeBinding, config.Filter) {
		p.Weights[score.VolumeBinding] = 0 // it rates the volumes that its filter has found
	}
	args := given.Args
	for _, edit := range s.Args {
		edit(&args)
	}
	addArgs(&p.Args, &args)
	s.Plugins.AddTo(p, given, file)
	for _, edit := range s.Edits {
		edit(p)
	}
	return p
}

// addArgs gives each rule its arguments, which have been checked. It leaves out
// those that say nothing, which keeps the list short.
func addArgs(list *parts.List, a *config.Args) {
	if added := nodeaffinity.NewArgs(a.AddedAffinity); added != nil {
		parts.Add(list, added)
	}
	if own := (interpod.Args{HardWeight: int64(a.HardPodAffinityWeight), IgnoreExisting: a.IgnoreExistingTerms}); own != interpod.DefaultArgs {
		parts.Add(list, &own)
	}
	if a.ListsConstraints {
		parts.Add(list, spread.NewArgs(a.DefaultConstraints))
	}
	if len(a.IgnoredResources)+len(a.IgnoredResourceGroups) > 0 {
		parts.Add(list, &resources.Args{Ignored: slices.Clone(a.IgnoredResources), IgnoredGroups: slices.Clone(a.IgnoredResourceGroups)})
	}
	if a.VolumeShape != nil {
		parts.Add(list, &volumes.Args{Shape: slices.Clone(a.VolumeShape)})
	}
	scoring := &resources.Scoring{Most: a.Strategy.Type == config.MostAllocated, Shape: slices.Clone(a.Strategy.Shape)}
	for _, r := range a.Strategy.Resources {
		scoring.Fit = append(scoring.Fit, resources.Amount{Name: r.Name, Value: r.Weight})
	}
	for _, r := range a.Balanced {
		scoring.Balanced = append(scoring.Balanced, resources.Amount{Name: r.Name, Value: r.Weight})
	}
	parts.Add(list, scoring)
}

// rulesOf returns the rules in the order of their plugins' filters, and those that
// settle something early in the order of their preFilters. A rule that no
// configuration controls stays behind the one that it follows in the table.
func (s *Setup) rulesOf(given *config.Profile) (rules, early []*rule.Rule) {
	filterAt, earlyAt := map[*rule.Rule]int{}, map[*rule.Rule]int{}
	lastFilter, lastEarly := -1, -1
	for _, r := range Rules {
		if r = s.Plugins.Replace(r); config.HasFilter(r.Plugin) {
			filter, pre := slices.Index(given.Plugins[config.Filter], r.Plugin), slices.Index(given.Plugins[config.PreFilter], r.Plugin)
			switch {
			case filter < 0 && pre < 0:
				continue
			case filter < 0:
				r = r.EarlyOnly()
			case pre < 0 && !r.Final: // of NodeName's preFilter the filter is the whole effect
				r = r.FilterOnly()
			}
			lastFilter, lastEarly = filter, pre
		}
		rules, filterAt[r] = append(rules, r), lastFilter
		if r.Reject != nil || r.Narrow != nil || r.Abort != nil {
			early, earlyAt[r] = append(early, r), lastEarly
		}
	}
	slices.SortStableFunc(rules, func(a, b *rule.Rule) int { return cmp.Compare(filterAt[a], filterAt[b]) })
	slices.SortStableFunc(early, func(a, b *rule.Rule) int { return cmp.Compare(earlyAt[a], earlyAt[b]) })
	return rules, early
}
