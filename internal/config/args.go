package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/score"
)

// Args holds the arguments of the built-in plugins that bear on placement, with
// their defaults. It is plain data.
type Args struct {
	AddedAffinity *corev1.NodeAffinity

	IgnoredResources, IgnoredResourceGroups []string
	Strategy                                Strategy
	Balanced                                []Resource

	// ListsConstraints is set if DefaultConstraints replace the system's.
	ListsConstraints   bool
	DefaultConstraints []corev1.TopologySpreadConstraint

	HardPodAffinityWeight int32
	IgnoreExistingTerms   bool

	VolumeShape score.Shape // nil if the release has no such score

	// FilterTimeout, unless 0, limits the search for devices on one node.
	// BindingTimeout limits the wait for a device's binding conditions.
	FilterTimeout, BindingTimeout time.Duration
}

// A Strategy is how NodeResourcesFit scores a node. It is plain data.
type Strategy struct {
	Type      string
	Resources []Resource
	Shape     score.Shape // of RequestedToCapacityRatio
}

// The types of Strategy.
const (
	LeastAllocated           = "LeastAllocated"
	MostAllocated            = "MostAllocated"
	RequestedToCapacityRatio = "RequestedToCapacityRatio"
)

// A Resource is one that a score counts. It is a plain value.
type Resource struct {
	Name   corev1.ResourceName `json:"name"`
	Weight int64               `json:"weight"`
}

// Weigh returns a copy of the resources with a weight of 0 read as 1, or cpu and
// memory if there are none.
func Weigh(resources []Resource) []Resource {
	if len(resources) == 0 {
		return []Resource{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}
	}
	resources = slices.Clone(resources)
	for i, r := range resources {
		resources[i].Weight = cmp.Or(r.Weight, 1)
	}
	return resources
}

func defaultArgs(gates release.Gates) Args {
	a := Args{
		Strategy: Strategy{Type: LeastAllocated, Resources: Weigh(nil)}, Balanced: Weigh(nil),
		HardPodAffinityWeight: 1, FilterTimeout: 10 * time.Second, BindingTimeout: 10 * time.Minute,
	}
	if !gates.NoStorageScore {
		a.VolumeShape = score.Shape{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
	}
	return a
}

type givenArgs struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

// pluginArgs is one plugin's arguments as a configuration writes them.
type pluginArgs interface {
	typeMeta() metav1.TypeMeta
	// apply checks them, and sets its part of a.
	apply(a *Args, gates release.Gates) error
}

type typed struct {
	metav1.TypeMeta `json:",inline"`
}

func (t *typed) typeMeta() metav1.TypeMeta { return t.TypeMeta }

// argsOf returns nil for a plugin whose arguments the scheduler does not know.
func argsOf(name string) pluginArgs {
	switch name {
	case DefaultPreemption:
		return &preemptionArgs{}
	case DynamicResources:
		return &deviceArgs{}
	case InterPodAffinity:
		return &podAffinityArgs{}
	case NodeAffinity:
		return &nodeAffinityArgs{}
	case BalancedAllocation:
		return &balanceArgs{}
	case NodeResourcesFit:
		return &fitArgs{}
	case PodTopologySpread:
		return &spreadArgs{}
	case VolumeBinding:
		return &volumeArgs{}
	}
	return nil
}

// resolveArgs reads a profile's pluginConfig. Unlike the others, the arguments
// of NodeResourcesFit are checked only if the plugin is built, and only after
// the extenders' ignored resources have replaced its own.
func resolveArgs(list []givenArgs, gates release.Gates, buildsFit bool, ignored []string) (Args, error) {
	a, seen := defaultArgs(gates), sets.New[string]()
	a.IgnoredResources = ignored
	for i, given := range list {
		args, err := given.decode()
		if seen.Has(given.Name) {
			err = fmt.Errorf("name: %q is repeated", given.Name)
		}
		seen.Insert(given.Name)
		if err == nil && args != nil && (buildsFit || given.Name != NodeResourcesFit) {
			err = within("args", args.apply(&a, gates))
		}
		if err != nil {
			return a, fmt.Errorf("pluginConfig[%d].%w", i, err)
		}
	}
	if len(ignored) > 0 && !buildsFit && !seen.Has(NodeResourcesFit) {
		return a, errors.New("plugins: an extender has a resource that is ignoredByScheduler, which needs NodeResourcesFit")
	}
	return a, nil
}

func (g givenArgs) decode() (pluginArgs, error) {
	if slices.Contains(removed, g.Name) || g.Name == NodeResourcesFit+"Args" {
		return nil, fmt.Errorf("name: %q is not a plugin", g.Name)
	}
	args := argsOf(g.Name)
	if args == nil || len(g.Args) == 0 {
		return args, nil
	}
	if err := unmarshal(g.Args, args); err != nil {
		return nil, fmt.Errorf("args: %w", err)
	}
	switch t := args.typeMeta(); {
	case t.Kind != "" && t.Kind != g.Name+"Args":
		return nil, fmt.Errorf("args.kind: %q is not %sArgs", t.Kind, g.Name)
	case t.APIVersion != "" && t.APIVersion != apiVersion:
		return nil, fmt.Errorf("args.apiVersion: %q is not %s", t.APIVersion, apiVersion)
	}
	return args, nil
}

type preemptionArgs struct {
	typed
	Percentage *int32 `json:"minCandidateNodesPercentage"`
	Absolute   *int32 `json:"minCandidateNodesAbsolute"`
}

// apply keeps nothing: these say how few nodes to try, and podfit tries all.
func (p *preemptionArgs) apply(*Args, release.Gates) error {
	percent, absolute := ptr.Deref(p.Percentage, 10), ptr.Deref(p.Absolute, 100)
	switch {
	case absolute < 0:
		return fmt.Errorf("minCandidateNodesAbsolute: %d is negative", absolute)
	case percent == 0 && absolute == 0:
		return errors.New("minCandidateNodesAbsolute: is 0, and so is minCandidateNodesPercentage")
	}
	return percentage("minCandidateNodesPercentage", percent)
}

type deviceArgs struct {
	typed
	FilterTimeout  *string `json:"filterTimeout"`
	BindingTimeout *string `json:"bindingTimeout"`
}

func (d *deviceArgs) apply(a *Args, gates release.Gates) error {
	var filterErr, bindingErr error
	a.FilterTimeout, filterErr = duration("filterTimeout", d.FilterTimeout, a.FilterTimeout)
	a.BindingTimeout, bindingErr = duration("bindingTimeout", d.BindingTimeout, a.BindingTimeout)
	switch err := first(filterErr, bindingErr); {
	case err != nil:
		return err
	case a.FilterTimeout < 0:
		return fmt.Errorf("filterTimeout: %s is negative", a.FilterTimeout)
	case d.BindingTimeout != nil && gates.Minor() < 36:
		return fmt.Errorf("bindingTimeout: is not allowed in %s", gates)
	case a.BindingTimeout < time.Second:
		return fmt.Errorf("bindingTimeout: %s is less than a second", a.BindingTimeout)
	}
	return nil
}

type podAffinityArgs struct {
	typed
	HardWeight     *int32 `json:"hardPodAffinityWeight"`
	IgnoreExisting bool   `json:"ignorePreferredTermsOfExistingPods"`
}

func (p *podAffinityArgs) apply(a *Args, _ release.Gates) error {
	a.HardPodAffinityWeight, a.IgnoreExistingTerms = ptr.Deref(p.HardWeight, a.HardPodAffinityWeight), p.IgnoreExisting
	return percentage("hardPodAffinityWeight", a.HardPodAffinityWeight)
}

type nodeAffinityArgs struct {
	typed
	AddedAffinity *corev1.NodeAffinity `json:"addedAffinity"`
}

func (n *nodeAffinityArgs) apply(a *Args, _ release.Gates) error {
	a.AddedAffinity = n.AddedAffinity
	return CheckAffinity(n.AddedAffinity)
}

type balanceArgs struct {
	typed
	Resources []Resource `json:"resources"`
}

func (b *balanceArgs) apply(a *Args, _ release.Gates) error {
	a.Balanced = Weigh(b.Resources)
	return CheckBalanced(a.Balanced)
}

type fitArgs struct {
	typed
	IgnoredResources      []string `json:"ignoredResources"`
	IgnoredResourceGroups []string `json:"ignoredResourceGroups"`
	ScoringStrategy       *struct {
		Type      string     `json:"type"`
		Resources []Resource `json:"resources"`
		Ratio     *struct {
			Shape score.Shape `json:"shape"`
		} `json:"requestedToCapacityRatio"`
	} `json:"scoringStrategy"`
}

func (f *fitArgs) apply(a *Args, gates release.Gates) error {
	if a.IgnoredResourceGroups = f.IgnoredResourceGroups; len(a.IgnoredResources) == 0 {
		a.IgnoredResources = f.IgnoredResources
	}
	if err := CheckIgnored(a.IgnoredResources, a.IgnoredResourceGroups); err != nil || f.ScoringStrategy == nil {
		return err
	}
	given := f.ScoringStrategy
	a.Strategy = Strategy{Type: given.Type, Resources: Weigh(given.Resources)}
	switch {
	case given.Ratio == nil:
	case given.Type == RequestedToCapacityRatio:
		a.Strategy.Shape = given.Ratio.Shape
	case gates.Minor() >= 36:
		return fmt.Errorf("scoringStrategy.requestedToCapacityRatio: is set, but the type is %q", given.Type)
	case given.Ratio.Shape.Check() != nil: // older releases check the shape, and then ignore it
		return within("scoringStrategy.requestedToCapacityRatio", given.Ratio.Shape.Check())
	}
	return within("scoringStrategy", a.Strategy.Check())
}

type spreadArgs struct {
	typed
	DefaultConstraints []corev1.TopologySpreadConstraint `json:"defaultConstraints"`
	DefaultingType     string                            `json:"defaultingType"`
}

func (s *spreadArgs) apply(a *Args, _ release.Gates) error {
	a.ListsConstraints, a.DefaultConstraints = s.DefaultingType == "List", s.DefaultConstraints
	switch {
	case a.ListsConstraints:
		return CheckConstraints(s.DefaultConstraints)
	case cmp.Or(s.DefaultingType, "System") != "System":
		return fmt.Errorf("defaultingType: %q is neither System nor List", s.DefaultingType)
	case len(s.DefaultConstraints) > 0:
		return errors.New("defaultingType: must be List if there are defaultConstraints")
	}
	return nil
}

type volumeArgs struct {
	typed
	BindTimeoutSeconds int64       `json:"bindTimeoutSeconds"`
	Shape              score.Shape `json:"shape"`
}

func (v *volumeArgs) apply(a *Args, gates release.Gates) error {
	switch {
	case v.BindTimeoutSeconds < 0:
		return fmt.Errorf("bindTimeoutSeconds: %d is negative", v.BindTimeoutSeconds)
	case gates.NoStorageScore && v.Shape != nil:
		return fmt.Errorf("shape: is not allowed in %s", gates)
	case len(v.Shape) > 0:
		a.VolumeShape = v.Shape
		return v.Shape.Check()
	}
	return nil
}
