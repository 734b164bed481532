// Package score does kube-scheduler's score arithmetic over plain numbers: each
// plugin's normalisation with its rounding, the weights, and the two resource
// scores. Nothing here allocates, except to return an error.
package score

import (
	"fmt"
	"math"
	"slices"
)

// Max is the highest normalised score. The lowest is 0.
const Max = 100

// Ignored is the raw PodTopologySpread score of a node that lacks a topology
// key. It is normalised to 0, and has no effect on the other nodes.
const Ignored = -1

// A Plugin is one of the scheduler's score plugins. It is a plain value, and
// the zero value is TaintToleration.
type Plugin uint8

// The plugins.
const (
	TaintToleration Plugin = iota
	NodeAffinity
	NodeResourcesFit
	PodTopologySpread
	InterPodAffinity
	NodeResourcesBalancedAllocation
	ImageLocality
	VolumeBinding
	DynamicResources // given by the module fit/dra
	Custom           // the weighted sum of the scores of a caller's plugins, which may exceed Max
)

var names = [len(Weights{})]string{
	"TaintToleration", "NodeAffinity", "NodeResourcesFit",
	"PodTopologySpread", "InterPodAffinity", "NodeResourcesBalancedAllocation",
	"ImageLocality", "VolumeBinding", "DynamicResources", "Custom",
}

// String returns the plugin's name in a scheduler configuration.
func (p Plugin) String() string {
	if int(p) < len(names) {
		return names[p]
	}
	return fmt.Sprintf("Plugin(%d)", uint8(p))
}

// MarshalText encodes the plugin as its name.
func (p Plugin) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a plugin's name. On an error p stays as it was.
func (p *Plugin) UnmarshalText(text []byte) error {
	i := slices.Index(names[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown score plugin %q", text)
	}
	*p = Plugin(i)
	return nil
}

// Normalize turns the plugin's raw scores for all feasible nodes into scores
// from 0 to Max, in place.
func (p Plugin) Normalize(scores []int64) {
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, raw := range scores {
		if p != PodTopologySpread || raw != Ignored {
			lowest, highest = min(lowest, raw), max(highest, raw)
		}
	}
	for i, raw := range scores {
		scores[i] = p.Scale(raw, lowest, highest)
	}
}

// Scale normalises one raw score, given the extremes over all feasible nodes.
// The scores for resources, images and volumes need no normalising, and are returned
// as they are.
func (p Plugin) Scale(raw, lowest, highest int64) int64 {
	switch p {
	case TaintToleration:
		if highest <= 0 {
			return Max
		}
		return Max - Max*raw/highest
	case NodeAffinity, DynamicResources:
		if highest > 0 {
			return Max * raw / highest
		}
	case PodTopologySpread:
		if raw == Ignored {
			return 0
		}
		if highest <= 0 {
			return Max
		}
		return Max * (highest + lowest - raw) / highest
	case InterPodAffinity:
		if highest <= lowest {
			return 0
		}
		// Upstream divides floats, which makes 28 of 29/100.
		return int64(Max * (float64(raw-lowest) / float64(highest-lowest)))
	}
	return raw
}

// Check returns an error for a normalised score outside 0 to Max, which makes
// the scheduler give up on the pod. Only malformed objects lead to one.
func (p Plugin) Check(normalized int64) error {
	if p != Custom && (normalized < 0 || normalized > Max) {
		return fmt.Errorf("plugin %s gives the score %d, outside 0 to %d", p, normalized, Max)
	}
	return nil
}

// Weights holds a weight for each Plugin. It is a plain value, and the zero
// value turns every score off.
type Weights [Custom + 1]int32

// DefaultWeights returns the weights of the default profile.
func DefaultWeights() Weights {
	return Weights{
		TaintToleration:                 3,
		NodeAffinity:                    2,
		NodeResourcesFit:                1,
		PodTopologySpread:               2,
		InterPodAffinity:                2,
		NodeResourcesBalancedAllocation: 1,
		ImageLocality:                   1,
		VolumeBinding:                   1,
		DynamicResources:                2,
		Custom:                          1,
	}
}

// Add adds a plugin's normalised scores, weighted, to the totals of the same
// nodes. On an error it changes nothing.
func (w Weights) Add(totals []int64, p Plugin, scores []int64) error {
	if int(p) >= len(w) {
		return fmt.Errorf("unknown score plugin %s", p)
	}
	if len(scores) != len(totals) {
		return fmt.Errorf("plugin %s has %d scores for %d totals", p, len(scores), len(totals))
	}
	for _, s := range scores {
		if err := p.Check(s); err != nil {
			return err
		}
	}
	for i, s := range scores {
		totals[i] += int64(w[p]) * s
	}
	return nil
}
