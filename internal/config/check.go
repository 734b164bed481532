package config

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

// These checks serve the options of package fit too. Each error starts with a
// field of the plugin's arguments.

// Check mirrors the part of ValidateNodeResourcesFitArgs that is about scoring.
func (s *Strategy) Check() error {
	for i, r := range s.Resources {
		if r.Weight < 1 || r.Weight > 100 {
			return fmt.Errorf("resources[%d].weight: %d, for %q, is outside 1 to 100", i, r.Weight, r.Name)
		}
	}
	switch s.Type {
	case LeastAllocated, MostAllocated:
		return nil
	case RequestedToCapacityRatio:
		return within("requestedToCapacityRatio", s.Shape.Check())
	}
	return fmt.Errorf("type: %q is not %s, %s or %s", s.Type, LeastAllocated, MostAllocated, RequestedToCapacityRatio)
}

// CheckIgnored mirrors the rest of ValidateNodeResourcesFitArgs.
func CheckIgnored(names, groups []string) error {
	for i, name := range names {
		if !match.ValidKey(name) {
			return fmt.Errorf("ignoredResources[%d]: %q is not a resource name", i, name)
		}
	}
	for i, group := range groups {
		if strings.Contains(group, "/") || !match.ValidKey(group) {
			return fmt.Errorf("ignoredResourceGroups[%d]: %q is not the part of a resource name before its slash", i, group)
		}
	}
	return nil
}

// CheckBalanced mirrors ValidateNodeResourcesBalancedAllocationArgs.
func CheckBalanced(resources []Resource) error {
	seen := sets.New[corev1.ResourceName]()
	for i, r := range resources {
		switch {
		case seen.Has(r.Name):
			return fmt.Errorf("resources[%d].name: %q is repeated", i, r.Name)
		case r.Weight != 1:
			return fmt.Errorf("resources[%d].weight: %d is not 1", i, r.Weight)
		}
		seen.Insert(r.Name)
	}
	return nil
}

// CheckAffinity mirrors ValidateNodeAffinityArgs.
func CheckAffinity(affinity *corev1.NodeAffinity) error {
	if affinity == nil {
		return nil
	}
	const path = "addedAffinity"
	required := nodeaffinity.Compile(nil, affinity.RequiredDuringSchedulingIgnoredDuringExecution, path+"."+nodeaffinity.RequiredField)
	_, err := nodeaffinity.CompilePreferred(affinity, path)
	return errors.Join(required.Err(), err)
}

// CheckConstraints mirrors ValidatePodTopologySpreadArgs.
func CheckConstraints(constraints []corev1.TopologySpreadConstraint) error {
	seen := sets.New[[2]string]()
	for i, c := range constraints {
		var fault string
		switch key := [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}; {
		case c.MaxSkew <= 0:
			fault = fmt.Sprintf("maxSkew: %d is not positive", c.MaxSkew)
		case !match.ValidKey(c.TopologyKey):
			fault = fmt.Sprintf("topologyKey: %q is not a label key", c.TopologyKey)
		case c.WhenUnsatisfiable != corev1.DoNotSchedule && c.WhenUnsatisfiable != corev1.ScheduleAnyway:
			fault = fmt.Sprintf("whenUnsatisfiable: %q is neither DoNotSchedule nor ScheduleAnyway", c.WhenUnsatisfiable)
		case c.LabelSelector != nil:
			fault = "labelSelector: must be unset, as each pod gets its own"
		case seen.Has(key):
			fault = fmt.Sprintf("topologyKey: %q is repeated for %s", c.TopologyKey, c.WhenUnsatisfiable)
		default:
			seen.Insert(key)
			continue
		}
		return fmt.Errorf("defaultConstraints[%d].%s", i, fault)
	}
	return nil
}
