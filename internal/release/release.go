// Package release says how the supported releases of Kubernetes differ in
// placing pods, each with its default feature gates.
package release

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// The range of minor versions that podfit is compared with.
const (
	Oldest = 34
	Newest = 37
)

// Gates lists the ways in which a release differs from the newest, which is
// therefore the zero value. It is a plain value.
type Gates struct {
	age int // in minor versions

	// Up to 1.36.

	NoStorageScore        bool // VolumeBinding gives no score
	NoDriverCheck         bool // a CSI driver that is missing on a node does not reject it
	ResizeByContainer     bool // a resizing pod is charged each container's largest request, not the largest sum
	UncountedImageVolumes bool // image volumes do not raise ImageLocality's ceiling
	NoBindMountOptions    bool // there is no such field, and so no node feature for it
	SilentPreemption      bool // a preemption that succeeds adds nothing to the message
	ChargeAllBudgets      bool // a victim is charged to all its disruption budgets, even past one that it violates
	DeallocationMessage   bool // DynamicResources puts its own words before those of preemption
	OneStatefulPodAtATime bool // a StatefulSet's update ignores maxUnavailable

	// Up to 1.35.

	BalanceAfter        bool // BalancedAllocation scores the balance with the pod, not the change in it
	NoImageVolumes      bool // ImageLocality ignores image volumes
	NoDeclaredFeatures  bool // nodes need not declare the features that a pod uses
	NoPodLevelResize    bool // the pod-level resources in a pod's status are ignored
	NoDeviceResources   bool // a DeviceClass provides no extended resource
	TranslateIfMigrated bool // attach limits count an in-tree Portworx volume only if the CSINode lists its plugin as migrated

	// 1.34.

	NoTopologyLabels     bool // binding does not copy the node's zone and region to the pod
	EmptyNamespaceLabels bool // a term of the incoming pod selects every namespace if its namespaceSelector matches no labels
}

// Of returns the gates of a minor version from Oldest to Newest.
func Of(minor int) Gates {
	to36, to35, to34 := minor <= 36, minor <= 35, minor <= 34
	return Gates{
		age: Newest - minor,

		NoStorageScore: to36, NoDriverCheck: to36, ResizeByContainer: to36, UncountedImageVolumes: to36,
		SilentPreemption: to36, ChargeAllBudgets: to36, DeallocationMessage: to36, OneStatefulPodAtATime: to36,
		NoBindMountOptions: to36,

		BalanceAfter: to35, NoImageVolumes: to35, NoDeclaredFeatures: to35, NoPodLevelResize: to35,
		NoDeviceResources: to35, TranslateIfMigrated: to35,

		NoTopologyLabels: to34, EmptyNamespaceLabels: to34,
	}
}

// Minor returns the minor version: 35 for 1.35.
func (g Gates) Minor() int { return Newest - g.age }

// String returns the release as "1.35".
func (g Gates) String() string { return fmt.Sprintf("1.%d", g.Minor()) }

// Nearest reads a version such as "1.35" or "v1.35.2-eks-1a2b3c". It returns
// the supported release nearest to it, and whether that is the one named.
func Nearest(text string) (g Gates, supported bool, err error) {
	v, err := version.ParseGeneric(strings.TrimSpace(text))
	if err != nil {
		return Gates{}, false, fmt.Errorf("%q is not a version of Kubernetes, such as 1.%d", text, Newest)
	}
	switch {
	case v.LessThan(version.MajorMinor(1, Oldest)):
		return Of(Oldest), false, nil
	case v.AtLeast(version.MajorMinor(1, Newest+1)):
		return Of(Newest), false, nil
	}
	return Of(int(v.Minor())), true, nil
}

// Parse is Nearest, but refuses a release outside the range.
func Parse(text string) (Gates, error) {
	g, supported, err := Nearest(text)
	if err == nil && !supported {
		return Gates{}, fmt.Errorf("%q is outside 1.%d to 1.%d; the nearest is %s", text, Oldest, Newest, g)
	}
	return g, err
}
