package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// Restrictions keeps a pod from a ReadWriteOncePod claim that another uses.
var Restrictions = newRule("VolumeRestrictions", "volumerestrictions.VolumeRestrictions.Filter", restrictions, func(q *rule.Query) string {
	if !volumesOf(&q.Pod.Spec).inlineDisk {
		return ""
	}
	return "an inline disk may clash with another pod's"
})

// Binding keeps a pod to the nodes that its claims' volumes can reach.
var Binding = newRule("VolumeBinding", "volumebinding.VolumeBinding.Filter", binding, func(q *rule.Query) string {
	if !waiting(q) {
		return ""
	}
	return "a claim is not bound yet, and its volume may limit the nodes"
})

// Zones keeps a pod to the zones and regions that its volumes are labelled with.
var Zones = newRule("VolumeZone", "volumezone.VolumeZone.Filter", zones, nil)

// The kinds that the rules read.
var (
	Claims  = store.NewRecords(store.Namespaced, readClaim, nil)
	Volumes = store.NewRecords(store.ClusterWide, readVolume, nil)
)

// users lists the pods that name each claim.
var users = store.NewTable((*cow.Sets[store.Key]).Fork)

var data = rule.Data{
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if mounts, inlineDisk := mountsOf(pod); mounts != nil || inlineDisk {
			parts.Add(&p.Parts, &podVolumes{mounts, inlineDisk})
		}
		return nil
	},
	Hold: func(s *store.Store, id int, spec *store.Spec, holds bool) {
		for _, m := range volumesOf(spec).mounts {
			if !m.ephemeral {
				namespace, _ := s.PodName(id)
				users.Edit(s).Put(store.Key{Namespace: namespace, Name: m.claim}, id, holds)
			}
		}
	},
}

// podVolumes is what is compiled of a pod.
type podVolumes struct {
	mounts     []mount
	inlineDisk bool
}

var noVolumes podVolumes

func volumesOf(spec *store.Spec) *podVolumes { return parts.Or(spec.Parts, &noVolumes) }

// newRule makes the rule of a plugin, given the function that appends its demands.
func newRule(plugin, mirrors string, appendDemands func([]demand, *rule.Query, []mount) []demand, unchecked func(*rule.Query) string) rule.Rule {
	demands := func(q *rule.Query) []demand {
		mounts := volumesOf(&q.Pod.Spec).mounts
		if len(mounts) == 0 {
			return nil
		}
		list := rule.Scratch[[]demand](q)
		*list = appendDemands((*list)[:0], q, mounts)
		return *list
	}
	return rule.Rule{
		Name: plugin, Plugin: plugin, Mirrors: mirrors, Data: &data, Kinds: []*store.Kind{&Claims.Kind, &Volumes.Kind},
		Reject: func(q *rule.Query) string { return rejection(q, demands(q)) },
		Filter: func(q *rule.Query, nodes bitset.Set) {
			for _, d := range demands(q) {
				d.filter(q, nodes)
			}
		},
		Explain:   func(s *rule.Survey) { explain(s, demands(s.Query)) },
		Unchecked: unchecked,
		Reach: func(q *rule.Query) rule.Reach {
			return rule.ReachesIf(len(volumesOf(&q.Pod.Spec).mounts) > 0, rule.Anywhere)
		},
		Without: func(q *rule.Query, kind string) rule.Loss {
			return rule.LossIf(len(volumesOf(&q.Pod.Spec).mounts) > 0 && (kind == "PersistentVolumeClaim" || kind == "PersistentVolume"), rule.Blind)
		},
	}
}

func rejection(q *rule.Query, demands []demand) string {
	// Every claim is looked up before any is found unbound.
	at := slices.IndexFunc(demands, func(d demand) bool { return d.rejectsPod() && d.cause != unbound })
	if at < 0 {
		at = slices.IndexFunc(demands, demand.rejectsPod)
	}
	if at < 0 {
		return ""
	}
	return demands[at].reason(&q.Pod.Meta)
}
