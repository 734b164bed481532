package answer

import (
	"encoding/json"
	"fmt"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/cycle"
	"github.com/podfit/podfit/score"
)

// VerifyLoading reports how podfit's reading of a configuration differs from the
// scheduler's: whether it starts, and then with which plugins and arguments.
func VerifyLoading(r cycle.Recording) error {
	gates, err := release.Parse(r.Response.Release)
	if err != nil {
		return err
	}
	c, err := config.Read([]byte(r.Request.Config), gates)
	if err != nil || r.Response.Refusal != "" {
		if err == nil || r.Response.Refusal == "" {
			return fmt.Errorf("podfit says %q, and the scheduler %q", fmt.Sprint(err), r.Response.Refusal)
		}
		return nil
	}
	var want []config.Profile
	for i, said := range r.Response.Profiles {
		p := config.Profile{SchedulerName: said.SchedulerName, Plugins: map[config.Point][]string{}, Weights: said.Weights}
		for point, names := range said.Plugins {
			p.Plugins[config.Point(point)] = names
		}
		if i < len(c.Profiles) {
			p.Args, p.RawArgs = c.Profiles[i].Args, c.Profiles[i].RawArgs // stands where the scheduler has no such plugin
		}
		if err := setArgs(&p, said.Args); err != nil {
			return err
		}
		want = append(want, p)
	}
	if diff := cmp.Diff(want, c.Profiles, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("the profiles differ (-scheduler +podfit):\n%s", diff)
	}
	return nil
}

// setArgs writes over p the arguments of each plugin that it runs.
func setArgs(p *config.Profile, said map[string]json.RawMessage) error {
	running := map[string]bool{}
	for _, names := range p.Plugins {
		for _, name := range names {
			running[name] = true
		}
	}
	for name, text := range said {
		var a struct {
			AddedAffinity                           *corev1.NodeAffinity
			IgnoredResources, IgnoredResourceGroups []string
			ScoringStrategy                         struct {
				config.Strategy
				RequestedToCapacityRatio struct{ Shape score.Shape }
			}
			Resources                          []config.Resource
			DefaultingType                     string
			DefaultConstraints                 []corev1.TopologySpreadConstraint
			HardPodAffinityWeight              int32
			IgnorePreferredTermsOfExistingPods bool
			Shape                              score.Shape
			FilterTimeout, BindingTimeout      *metav1.Duration
		}
		if !running[name] {
			continue
		}
		if err := json.Unmarshal(text, &a); err != nil {
			return fmt.Errorf("the arguments of %s: %w", name, err)
		}
		switch name {
		case config.NodeAffinity:
			p.AddedAffinity = a.AddedAffinity
		case config.NodeResourcesFit:
			p.IgnoredResources, p.IgnoredResourceGroups, p.Strategy = a.IgnoredResources, a.IgnoredResourceGroups, a.ScoringStrategy.Strategy
			if p.Strategy.Type == config.RequestedToCapacityRatio {
				p.Strategy.Shape = a.ScoringStrategy.RequestedToCapacityRatio.Shape
			}
		case config.BalancedAllocation:
			p.Balanced = a.Resources
		case config.PodTopologySpread:
			p.ListsConstraints, p.DefaultConstraints = a.DefaultingType == "List", a.DefaultConstraints
		case config.InterPodAffinity:
			p.HardPodAffinityWeight, p.IgnoreExistingTerms = a.HardPodAffinityWeight, a.IgnorePreferredTermsOfExistingPods
		case config.VolumeBinding:
			p.VolumeShape = a.Shape
		case config.DynamicResources:
			if p.FilterTimeout = a.FilterTimeout.Duration; a.BindingTimeout != nil {
				p.BindingTimeout = a.BindingTimeout.Duration
			}
		}
	}
	return nil
}
