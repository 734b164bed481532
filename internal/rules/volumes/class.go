package volumes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

const noProvisioner = "kubernetes.io/no-provisioner"

// A class is what is kept of a StorageClass.
type class struct {
	provisioner    string
	driver, plugin string // as driverOf gives them
	topologies     nodeaffinity.Required
	created        int64

	provisions, waits, isDefault bool
}

func readClass(sc *storagev1.StorageClass, manifest bool) (class, error) {
	c := class{
		provisioner: sc.Provisioner,
		provisions:  sc.Provisioner != "" && sc.Provisioner != noProvisioner,
		waits:       ptr.Deref(sc.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		isDefault: sc.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			sc.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
		created: sc.CreationTimestamp.Unix(),
	}
	if manifest && sc.CreationTimestamp.IsZero() {
		c.created = store.NotStarted // it is created after all that are stored
	}
	c.driver, c.plugin = driverOf(sc.Provisioner)
	if len(sc.AllowedTopologies) > 0 {
		terms := make([]corev1.NodeSelectorTerm, len(sc.AllowedTopologies))
		for i, t := range sc.AllowedTopologies {
			for _, e := range t.MatchLabelExpressions {
				in := corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values}
				terms[i].MatchExpressions = append(terms[i].MatchExpressions, in)
			}
		}
		c.topologies = nodeaffinity.Compile(nil, &corev1.NodeSelector{NodeSelectorTerms: terms}, "allowedTopologies")
	}
	return c, nil
}

func classChanged(s *store.Store, _ int, _ store.Key, old, now *class) {
	before, after := *cmp.Or(old, &class{}), *cmp.Or(now, &class{})
	l := links.Edit(s)
	wasDefault := l.defaultClass
	if before.isDefault || after.isDefault {
		l.defaultClass = defaultClass(s)
	}
	if before.provisioner != after.provisioner || l.defaultClass != wasDefault {
		for slot := range slices.Clone(attached.In(s).byClass).All() {
			recount(s, slot)
		}
	}
}

// defaultClass mirrors GetDefaultClass: of several the newest wins, then the first by name.
func defaultClass(s *store.Store) (name string) {
	var created int64
	for key, c := range Classes.All(s) {
		if c.isDefault && (name == "" || c.created > created || c.created == created && key.Name < name) {
			name, created = key.Name, c.created
		}
	}
	return name
}
