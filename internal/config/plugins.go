package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/release"
)

// givenPlugins is the plugins field of a profile.
type givenPlugins map[Point]pluginSet

type pluginSet struct {
	Enabled  []plugin `json:"enabled"`
	Disabled []plugin `json:"disabled"`
}

type plugin struct {
	Name   string `json:"name"`
	Weight int32  `json:"weight"`
}

// everyPlugin disables all that a point would have by default.
const everyPlugin = "*"

func namesOf(plugins []plugin) []string {
	names := make([]string, len(plugins))
	for i, p := range plugins {
		names[i] = p.Name
	}
	return names
}

func (s pluginSet) sameAs(t pluginSet) bool {
	return slices.Equal(s.Enabled, t.Enabled) && slices.Equal(namesOf(s.Disabled), namesOf(t.Disabled))
}

// merged returns the plugins under multiPoint. A default that is enabled again
// keeps its place, and others go last. It mirrors mergePluginSet.
func (g givenPlugins) merged(gates release.Gates) []plugin {
	var kept []plugin
	added, disabled := slices.Clone(g[multiPoint].Enabled), sets.New(namesOf(g[multiPoint].Disabled)...)
	for _, p := range defaultPlugins(gates) {
		if disabled.HasAny(everyPlugin, p.Name) {
			continue
		}
		for i, again := range slices.Backward(added) {
			if again.Name == p.Name {
				p, added = again, slices.Delete(added, i, i+1)
				break
			}
		}
		kept = append(kept, p)
	}
	return append(kept, added...)
}

// builds reports whether the scheduler makes an instance of a plugin, which it
// does even if every point then disables it.
func (g givenPlugins) builds(name string, gates release.Gates) bool {
	plugins := g.merged(gates)
	for _, set := range g {
		plugins = append(plugins, set.Enabled...)
	}
	return slices.Contains(namesOf(plugins), name)
}

// resolve returns the plugins at each point, and the weights. It mirrors NewFramework.
func (g givenPlugins) resolve(gates release.Gates) (map[Point][]string, map[string]int32, error) {
	points := pointsOf(gates)
	for _, point := range slices.Sorted(maps.Keys(g)) {
		if point != multiPoint && !slices.Contains(points, point) {
			return nil, nil, fmt.Errorf("%q: is not an extension point of %s", point, gates)
		}
		if err := g.checkEnabled(point, gates); err != nil {
			return nil, nil, err
		}
	}
	everywhere, running := g.merged(gates), map[Point][]string{}
	for _, point := range points {
		names, err := g.at(point, everywhere, gates)
		if err != nil {
			return nil, nil, err
		}
		if len(names) > 0 {
			running[point] = names
		}
	}
	sorters := slices.DeleteFunc(slices.Clone(running[QueueSort]), func(name string) bool {
		return !IsBuiltin(name) && !slices.Contains(namesOf(g[QueueSort].Enabled), name)
	})
	switch {
	case len(sorters) > 1 || len(running[QueueSort]) == 0:
		return nil, nil, fmt.Errorf("queueSort: has %d plugins, and needs exactly one", len(sorters))
	case len(running[Bind]) == 0:
		return nil, nil, errors.New("bind: needs a plugin")
	}
	weights, err := weigh(slices.Concat(g[Score].Enabled, everywhere), sets.New(running[Score]...), gates)
	return running, weights, err
}

func (g givenPlugins) checkEnabled(point Point, gates release.Gates) error {
	seen := sets.New[string]()
	for i, p := range g[point].Enabled {
		var fault string
		switch {
		case p.Name == "" || p.Name == everyPlugin:
			fault = "is not the name of a plugin"
		case slices.Contains(removed, p.Name):
			fault = "has been removed; NodeVolumeLimits does its work"
		case p.Name == declaredFeatures && !mayRun(p.Name, Filter, gates):
			fault = "is not a plugin of " + gates.String()
		case point == multiPoint:
			continue
		case !mayRun(p.Name, point, gates):
			fault = "has no such extension point in " + gates.String()
		case seen.Has(p.Name):
			fault = "is repeated"
		case point == QueueSort && i > 0:
			fault = "is a second plugin, and there must be exactly one"
		default:
			seen.Insert(p.Name)
			continue
		}
		return fmt.Errorf("%s.enabled[%d].name: %q %s", point, i, p.Name, fault)
	}
	return nil
}

// at returns the plugins of one point: those that are enabled both there and
// under multiPoint, then the rest of multiPoint's, then the rest of its own. It
// mirrors expandMultiPointPlugins.
func (g givenPlugins) at(point Point, everywhere []plugin, gates release.Gates) ([]string, error) {
	own, disabled := namesOf(g[point].Enabled), sets.New(namesOf(g[point].Disabled)...)
	isOwn, offered := sets.New(own...), sets.New[string]()
	var both, inherited, rest []string
	for _, p := range everywhere {
		if disabled.HasAny(everyPlugin, p.Name) || !mayRun(p.Name, point, gates) {
			continue
		}
		if !isOwn.Has(p.Name) {
			if offered.Has(p.Name) {
				return nil, fmt.Errorf("multiPoint.enabled: %q is repeated", p.Name)
			}
			inherited = append(inherited, p.Name)
		}
		offered.Insert(p.Name)
	}
	for _, name := range own {
		if offered.Has(name) {
			both = append(both, name)
		} else {
			rest = append(rest, name)
		}
	}
	return slices.Concat(both, inherited, rest), nil
}

// weigh gives each running score the first weight listed for it, with 0 read as
// 1. It mirrors getValidScoreWeights, whose test for overflow takes a negative
// sum for one.
func weigh(listed []plugin, running sets.Set[string], gates release.Gates) (map[string]int32, error) {
	weights, sum := map[string]int32{}, int64(0)
	for _, p := range listed {
		if _, known := weights[p.Name]; known || !mayRun(p.Name, Score, gates) {
			continue
		}
		if sum < 0 {
			return nil, fmt.Errorf("score: the weights before that of %q add up to %d", p.Name, sum)
		}
		weights[p.Name] = cmp.Or(p.Weight, 1)
		sum += int64(weights[p.Name])
	}
	maps.DeleteFunc(weights, func(name string, _ int32) bool { return !running.Has(name) })
	return weights, nil
}
