package config

import (
	"fmt"
	"slices"

	"github.com/podfit/podfit/internal/release"
)

// The scheduler starts with a plugin that is enabled at one point and not at
// another that it depends on, and then fails as it schedules.

// Runs reports whether a plugin runs at a point.
func (p *Profile) Runs(name string, point Point) bool { return slices.Contains(p.Plugins[point], name) }

// HasFilter reports whether a plugin is built in and has a filter.
func HasFilter(name string) bool { return IsBuiltin(name) && mayRun(name, Filter, release.Gates{}) }

// needPreFilter lists the plugins that read what their preFilter has prepared.
var needPreFilter = []string{
	"NodePorts", NodeResourcesFit, "VolumeRestrictions", VolumeBinding, PodTopologySpread, InterPodAffinity, DynamicResources, declaredFeatures,
}

// Fault returns an error if the profile can schedule no pod at all.
func (p *Profile) Fault() error {
	for _, name := range needPreFilter {
		for _, point := range []Point{Filter, Reserve} {
			if err := p.needs(name, point, PreFilter); err != nil {
				return err
			}
		}
	}
	return nil
}

// ScoreFault returns an error if a plugin fails whenever there are nodes to choose among.
func (p *Profile) ScoreFault(name string, gates release.Gates) error {
	switch {
	case name == "TaintToleration" || name == PodTopologySpread || name == InterPodAffinity:
		return p.needs(name, Score, PreScore)
	case name == VolumeBinding && !gates.NoStorageScore:
		return first(p.needs(name, PreScore, PreFilter), p.needs(name, Score, PreFilter))
	case name == DynamicResources:
		return p.needs(name, Score, PreFilter)
	}
	return nil
}

func (p *Profile) needs(name string, point, needed Point) error {
	if p.Runs(name, point) && !p.Runs(name, needed) {
		return fmt.Errorf("the scheduler fails: profile %q enables %s under %s, but not under %s", p.SchedulerName, name, point, needed)
	}
	return nil
}
