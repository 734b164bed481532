package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// Restrictions keeps a pod from a ReadWriteOncePod claim that is in use, and from
// the nodes where another pod has one of its inline disks.
var Restrictions = rule.Rule{
	Name: "VolumeRestrictions", Plugin: "VolumeRestrictions", Mirrors: "volumerestrictions.VolumeRestrictions.Filter",
	Data: &data, Kinds: []*store.Kind{&Claims.Kind},
	Reject: check(exists).reject, Filter: filterRestrictions, Explain: explainRestrictions, Trial: newRestrictionTrial,
	Without: func(q *rule.Query, kind string) rule.Loss {
		return rule.LossIf(kind == Claims.Name() && len(usesOf(q)) > 0, rule.Blind)
	},
	Reach: func(q *rule.Query) rule.Reach {
		if slices.ContainsFunc(usesOf(q), func(u use) bool { return u.exclusive() }) {
			return rule.Anywhere
		}
		return rule.ReachesIf(slices.ContainsFunc(mountsOf(&q.Pod.Spec), func(m mount) bool { return m.inline != nil }), rule.SameNode)
	},
}

const (
	diskReason  = "node(s) had no available disk"
	inUseReason = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)

func exists(u *use) fault {
	if u.found == nil && !u.ephemeral {
		return noClaim
	}
	return sound
}

// An inlineDisk is a volume that the pod's spec describes itself.
type inlineDisk struct {
	name           string      // in words
	uses           []inlineUse // nil for a type that never clashes
	disk           disk        // zero unless a CSI driver attaches it
	untranslatable bool
}

// An inlineUse is one name by which two pods may turn out to have the same disk.
type inlineUse struct {
	kind, id, pool, monitor string
	readOnly                bool
}

// readInline returns nil for a volume that placement does not read.
func readInline(v *corev1.Volume, namespace string) *inlineDisk {
	var uses []inlineUse
	switch {
	case v.AWSElasticBlockStore != nil: // it cannot be shared, even for reading
		uses = []inlineUse{{kind: "EBS volume", id: v.AWSElasticBlockStore.VolumeID}}
	case v.GCEPersistentDisk != nil:
		uses = []inlineUse{{kind: "GCE disk", id: v.GCEPersistentDisk.PDName, readOnly: v.GCEPersistentDisk.ReadOnly}}
	case v.ISCSI != nil:
		uses = []inlineUse{{kind: "iSCSI target", id: v.ISCSI.IQN, readOnly: v.ISCSI.ReadOnly}}
	case v.RBD != nil:
		uses = []inlineUse{}
		for _, monitor := range v.RBD.CephMonitors {
			uses = append(uses, inlineUse{"RBD image", v.RBD.RBDImage, v.RBD.RBDPool, monitor, v.RBD.ReadOnly})
		}
	}
	d, err := translateInline(v, namespace)
	if uses == nil && d == (disk{}) && err == nil {
		return nil
	}
	inline := &inlineDisk{name: "the disk " + v.Name, uses: uses, disk: d, untranslatable: err != nil}
	if len(uses) > 0 {
		inline.name = "the " + uses[0].kind + " " + uses[0].id
	}
	return inline
}

// rivals yields the sets of pods that may not share a node with the disk.
func (d *inlineDisk) rivals(s *store.Store, yield func(*cow.Set)) {
	for _, use := range d.uses {
		if !use.readOnly {
			yield(links.In(s).inline.Get(use))
		}
		use.readOnly = !use.readOnly
		yield(links.In(s).inline.Get(use))
	}
}

func (d *inlineDisk) filter(q *rule.Query, nodes bitset.Set) {
	defer q.Release(q.Mark())
	taken := q.Borrow(nil)
	d.rivals(q.Store, func(pods *cow.Set) {
		q.SelectSetOn(pods, nodes)
		q.AddHosts(taken)
	})
	nodes.AndNot(taken)
}

func (u *use) exclusive() bool { return !u.ephemeral && u.found != nil && u.found.access&onePod != 0 }

// taken reports whether the claim is for one pod and others have it, and selects those.
func (u *use) taken(q *rule.Query) bool {
	if !u.exclusive() {
		return false
	}
	q.SelectSet(links.In(q.Store).users.Get(claimUse{Key: u.key}))
	return q.SelectedAny()
}

func filterRestrictions(q *rule.Query, nodes bitset.Set) {
	uses := usesOf(q)
	for i := range uses {
		if exists(&uses[i]) != sound || uses[i].taken(q) {
			clear(nodes)
			return
		}
	}
	for _, m := range mountsOf(&q.Pod.Spec) {
		if m.inline != nil {
			m.inline.filter(q, nodes)
		}
	}
}

func explainRestrictions(s *rule.Survey) {
	check(exists).explain(s)
	for _, m := range mountsOf(&s.Pod.Spec) {
		if m.inline == nil {
			continue
		}
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { m.inline.filter(s.Query, nodes) }, func() rule.Finding {
			var holders rule.Blockers
			m.inline.rivals(s.Store, func(pods *cow.Set) {
				s.SelectSet(pods)
				holders.AddSelected(s.Query, "")
			})
			onNode := holders.By(func(slot int) int { return slot })
			return rule.Finding{
				Field: m.field(), Reason: diskReason, Needs: m.inline.name, Resolvable: true,
				Detail: func(slot int, f *rule.Failure) { f.Found = "it used by " + f.SetPods(onNode(slot)) },
			}
		})
	}
	for _, u := range usesOf(s.Query) {
		if s.Candidates.Empty() || !u.taken(s.Query) {
			continue
		}
		var users rule.Blockers
		users.AddSelected(s.Query, "")
		anywhere := users.By(func(int) int { return 0 })
		f := u.finding(inUseReason)
		f.Needs, f.Resolvable, f.Volume = "the ReadWriteOncePod claim "+u.claim, true, ""
		f.Detail = func(slot int, f *rule.Failure) { f.Found = "it used by " + f.SetPods(anywhere(slot)) }
		s.Record(s.Candidates, f)
	}
}
