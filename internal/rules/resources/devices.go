package resources

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// DeviceClasses keeps the extended resource that each class provides, or "". On a
// node that offers none of it, the scheduler looks for a device of the class.
var DeviceClasses = store.NewRecords(store.ClusterWide,
	func(class *resourcev1.DeviceClass, _ bool) (corev1.ResourceName, error) {
		return corev1.ResourceName(ptr.Deref(class.Spec.ExtendedResourceName, "")), nil
	},
	func(s *store.Store, id int, _ store.Key, old, now *corev1.ResourceName) {
		for i, name := range [...]*corev1.ResourceName{old, now} {
			if name != nil {
				providers.Edit(s).Put(*name, id, i == 1)
			}
		}
	},
)

var providers = store.NewTable((*cow.Sets[corev1.ResourceName]).Fork)

// provided mirrors shouldDelegateResourceToDRA, but for the node's part. A name made
// from a class's shows that there are classes, even if none was supplied.
func provided(q *rule.Query, name corev1.ResourceName) bool {
	if name == corev1.ResourcePods || name == corev1.ResourceCPU || name == corev1.ResourceMemory || q.Profile.Gates.NoDeviceResources || q.Pod.Pinned != "" {
		return false
	}
	if class, ok := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix); ok {
		return DeviceClasses.Len(q.Store) == 0 || DeviceClasses.Get(q.Store, "", class) != nil
	}
	return providers.In(q.Store).Get(name).Len() > 0 ||
		slices.Contains(q.Store.Withheld, DeviceClasses.Name()) && IsExtended(name) && table.In(q.Store).column(name).isZero()
}

// withoutClasses takes a resource that some node offers for a device plugin's, with a doubt.
func withoutClasses(q *rule.Query, kind string) rule.Loss {
	extended := slices.ContainsFunc(demandOf(&q.Pod.Spec).Wanted.Others, func(a Amount) bool { return IsExtended(a.Name) })
	return rule.LossIf(kind == DeviceClasses.Name() && extended && !q.Profile.Gates.NoDeviceResources, rule.Doubtful)
}

// FromClass reports whether the pod requests a resource that a class provides.
func FromClass(q *rule.Query) bool {
	return slices.ContainsFunc(demandOf(&q.Pod.Spec).Wanted.Others, func(a Amount) bool { return a.Value > 0 && provided(q, a.Name) })
}

// FromDevices reports whether the pod requests a resource that devices would have
// to supply on some node.
func FromDevices(q *rule.Query) bool {
	for _, amount := range demandOf(&q.Pod.Spec).Wanted.Others {
		if amount.Value == 0 || !provided(q, amount.Name) {
			continue
		}
		for slot := range q.Nodes().All() {
			if !offers(q, slot, amount.Name) {
				return true
			}
		}
	}
	return false
}

func offers(q *rule.Query, slot int, name corev1.ResourceName) bool {
	allocatable, _, _ := table.In(q.Store).column(name).get(slot)
	return allocatable > 0
}

// filterAmount removes the nodes that are short of an amount, unless devices may supply it.
func filterAmount(q *rule.Query, nodes bitset.Set, amount Amount, own *Own) {
	t := table.In(q.Store)
	if !provided(q, amount.Name) {
		t.Filter(nodes, amount, own)
		return
	}
	defer q.Release(q.Mark())
	short := q.Borrow(nodes)
	t.Filter(nodes, amount, own)
	short.AndNot(nodes)
	for slot := range short.All() {
		if !offers(q, slot, amount.Name) {
			nodes.Add(slot)
		}
	}
}
