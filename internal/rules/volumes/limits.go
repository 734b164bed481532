package volumes

import (
	"fmt"
	"math"
	"slices"
	"strings"

	csiplugins "k8s.io/csi-translation-lib/plugins"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/text"
)

// Limits keeps a pod from the nodes that cannot attach its disks: those whose
// driver has as many as it allows, and those that lack a driver that is required.
var Limits = rule.Rule{
	Name: "VolumeLimits", Plugin: "NodeVolumeLimits", Mirrors: "nodevolumelimits.CSILimits.Filter",
	Data: &data, Kinds: []*store.Kind{&Claims.Kind, &Volumes.Kind, &Classes.Kind, &CSINodes.Kind, &Drivers.Kind, &Attachments.Kind},
	Filter: filterLimits, Explain: explainLimits, Trial: newLimitTrial, Unchecked: uncheckedLimits,
	Without: func(q *rule.Query, kind string) rule.Loss {
		counted := kind == Drivers.Name() || kind == Attachments.Name() || kind == Claims.Name() || kind == Volumes.Name()
		return max(withoutClaims(q, kind), rule.LossIf(counted && len(wantedDisks(q).disks) > 0, rule.Doubtful))
	},
	Reach: func(q *rule.Query) rule.Reach { return rule.ReachesIf(len(wantedDisks(q).disks) > 0, rule.SameNode) },
}

const (
	limitReason   = "node(s) exceed max volume count"
	lackingReason = " CSI driver is not installed on the node" // follows its name
)

// lacksClaim returns the first mount whose claim is missing, or nil. With Binding on
// the scheduler never gets here with such a pod.
func lacksClaim(q *rule.Query) *use {
	uses := usesOf(q)
	if i := slices.IndexFunc(uses, func(u use) bool { return u.found == nil }); i >= 0 && !binds(q) {
		return &uses[i]
	}
	return nil
}

// wantedDisks returns the pod's disks in the order of its mounts, with any repeats.
// They are valid until the next call.
func wantedDisks(q *rule.Query) tally {
	list := mountsOf(&q.Pod.Spec)
	if len(list) == 0 {
		return tally{}
	}
	x := rule.Scratch[scratch](q)
	wanted := tally{disks: x.wanted[:0]}
	wanted.addPod(q.Store, q.Pod.Namespace, q.Pod.Name, list)
	x.wanted = wanted.disks
	return wanted
}

// firstOfDriver reports whether no earlier disk has the driver of disks[i].
func firstOfDriver(disks []heldDisk, i int) bool { return countOf(disks[:i], disks[i].id.driver) == 0 }

func filterLimits(q *rule.Query, nodes bitset.Set) {
	if lacksClaim(q) != nil {
		clear(nodes)
		return
	}
	wanted := wantedDisks(q)
	for i, d := range wanted.disks {
		filterInstalled(q, d.disk, nodes)
		if firstOfDriver(wanted.disks, i) {
			filterRoom(q, wanted, d.id.driver, nodes)
		}
	}
}

// required reports whether a driver must be on the node, and the cluster can tell where it is.
func required(q *rule.Query, driver string) bool {
	d := Drivers.Get(q.Store, "", driver)
	return d != nil && d.required && !q.Profile.Gates.NoDriverCheck && CSINodes.Len(q.Store) > 0
}

// filterInstalled removes the nodes that lack a disk's driver, if it is required.
func filterInstalled(q *rule.Query, d disk, nodes bitset.Set) {
	if !required(q, d.id.driver) {
		return
	}
	defer q.Release(q.Mark())
	t, lacking := attached.In(q.Store), q.Borrow(nodes)
	t.installed.Get(d.id.driver).RemoveFrom(lacking)
	if d.plugin != "" { // without a CSINode it stays an in-tree volume
		lacking.And(t.nodes.Used())
	}
	nodes.AndNot(lacking)
}

// filterRoom removes the nodes where the pod's disks of one driver pass its limit.
// The index settles all but the few where some of them do not count.
func filterRoom(q *rule.Query, wanted tally, driver string, nodes bitset.Set) {
	defer q.Release(q.Mark())
	t, full := attached.In(q.Store), q.Borrow(nil)
	for disks := range countNew(wanted.disks, driver, func(disk) bool { return true }) {
		t.rooms.Get(room{driver, disks}).AddTo(full)
	}
	if full.And(nodes); full.Empty() {
		return
	}
	unsure := q.Borrow(nil)
	for _, d := range wanted.disks {
		t.holders.Get(d.id).AddTo(unsure)
	}
	if q.Self >= 0 {
		unsure.Add(q.Host(q.Self))
	}
	if q.Profile.Gates.TranslateIfMigrated {
		if unsure.Or(t.inTree); wanted.inTree {
			unsure.Or(full)
		}
	}
	for slot := range unsure.Common(full) {
		if !loadOn(q, wanted.disks, driver, slot, changes{}).exceeds() {
			full.Remove(slot)
		}
	}
	nodes.AndNot(full)
}

// countNew counts the distinct disks of a driver that isNew accepts.
func countNew(disks []heldDisk, driver string, isNew func(disk) bool) (n int) {
	for i, d := range disks {
		if d.id.driver == driver && isNew(d.disk) && !slices.ContainsFunc(disks[:i], func(e heldDisk) bool { return e.id == d.id && isNew(e.disk) }) {
			n++
		}
	}
	return n
}

// A load is how a pod stands against one driver's limit on one node.
type load struct{ attached, added, limit int }

func (l load) exceeds() bool { return l.added > 0 && l.attached+l.added > l.limit }

const unlimited = math.MaxInt

// load is what the index has, with nothing added.
func (n *nodeDisks) load(driver string) load {
	for i, d := range n.drivers {
		if d.name == driver && d.limited {
			return load{attached: n.count[i], limit: d.limit}
		}
	}
	return load{limit: unlimited}
}

// loadOn counts the disks of a node that has a CSINode. A disk that only a VolumeAttachment holds counts as both attached
// and added, as it does upstream.
func loadOn(q *rule.Query, wanted []heldDisk, driver string, slot int, c changes) load {
	t := attached.In(q.Store)
	n := t.nodes.At(slot)
	l := n.load(driver)
	if l.limit == unlimited {
		return l
	}
	counts := func(d disk) bool {
		return d.plugin != csiplugins.PortworxVolumePluginName || !q.Profile.Gates.TranslateIfMigrated || slices.Contains(n.migrated, d.plugin)
	}
	if len(c.gone)+len(c.added) == 0 && (q.Self < 0 || q.Host(q.Self) != slot) && (!q.Profile.Gates.TranslateIfMigrated || !t.inTree.Has(slot)) {
		l.added = countNew(wanted, driver, func(d disk) bool { return counts(d) && !t.holders.Get(d.id).Has(slot) })
		return l
	}
	x := rule.Scratch[scratch](q)
	held := tally{disks: x.held[:0]}
	held.addBound(q.Store, slot, func(id int) bool { return id == q.Self || slices.Contains(c.gone, id) })
	for _, nominee := range c.added {
		held.addPod(q.Store, nominee.Namespace, nominee.Name, mountsOf(&nominee.Spec))
	}
	held.disks = slices.DeleteFunc(held.disks, func(d heldDisk) bool { return !counts(d.disk) })
	l.added = countNew(wanted, driver, func(d disk) bool {
		return counts(d) && !slices.ContainsFunc(held.disks, func(e heldDisk) bool { return e.id == d.id })
	})
	held.finish(q.Store, slot)
	l.attached, x.held = countOf(held.disks, driver), held.disks
	return l
}

func explainLimits(s *rule.Survey) {
	if u := lacksClaim(s.Query); u != nil && !s.Candidates.Empty() {
		f := u.finding(fmt.Sprintf("looking up PVC %s: %s", u.key, u.reason(noClaim, s.Pod)))
		f.Found = u.describe(noClaim)
		s.Record(s.Candidates, f)
	}
	wanted := wantedDisks(s.Query)
	for _, d := range wanted.disks {
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filterInstalled(s.Query, d.disk, nodes) }, func() rule.Finding {
			f := d.finding(d.id.driver + lackingReason)
			f.Needs, f.Found = "the CSI driver "+d.id.driver, "that the node's CSINode does not list it"
			return f
		})
	}
	for i, d := range wanted.disks {
		if firstOfDriver(wanted.disks, i) {
			explainRoom(s, wanted, d)
		}
	}
}

func explainRoom(s *rule.Survey, wanted tally, first heldDisk) {
	defer s.Release(s.Mark())
	driver := first.id.driver
	full := s.Rejected(s.Candidates, func(nodes bitset.Set) { filterRoom(s.Query, wanted, driver, nodes) })
	if full.Empty() {
		return
	}
	f := first.finding(limitReason)
	f.Needs = "room to attach " + text.Count(countNew(wanted.disks, driver, func(disk) bool { return true }), "volume") + " of " + driver
	loads := make([]load, len(full)*cow.PageSize)
	for slot := range full.All() {
		loads[slot] = loadOn(s.Query, wanted.disks, driver, slot, changes{})
	}
	f.Detail = func(slot int, f *rule.Failure) {
		l := loads[slot]
		f.Attach = &rule.AttachLimit{Driver: driver, Attached: l.attached, Added: l.added, Limit: l.limit}
		f.Found = fmt.Sprintf("%d attached, of a limit of %d", l.attached, l.limit)
	}
	s.Record(full, f)
}

func (d heldDisk) finding(reason string) rule.Finding {
	return rule.Finding{Field: d.mount.field(), Reason: reason, Claim: d.mount.claim, Resolvable: true}
}

// anyBroken reports whether a bound or nominated pod has a mount that makes the
// scheduler give up on others.
func anyBroken(s *store.Store) bool {
	var nominated tally
	for nominees := range s.Nominations {
		for _, n := range nominees {
			list := mountsOf(&n.Spec)
			for i := range list {
				nominated.diskOf(s, n.Namespace, n.Name, &list[i])
			}
		}
	}
	return nominated.broken || len(attached.In(s).broken) > 0
}

func uncheckedLimits(q *rule.Query) string {
	s, wanted := q.Store, wantedDisks(q)
	t, l := attached.In(s), links.In(s)
	// An in-tree provisioner that is not translated has a slash, and no CSINode lists it.
	csi := slices.ContainsFunc(wanted.disks, func(d heldDisk) bool { return !strings.Contains(d.id.driver, "/") })
	switch {
	case lacksClaim(q) != nil:
		return unsupplied(s, usesOf(q))
	case csi && CSINodes.Len(s) == 0:
		return "the pod has a CSI volume, and no CSINode was supplied with the nodes' limits"
	case wanted.broken || (len(wanted.disks) > 0 || wanted.byClass) && anyBroken(s):
		return "a pod has an ephemeral claim that is not its own, or an in-tree volume that cannot be translated, which may make the scheduler give up"
	case !csi:
	case t.installed.Get(unknownDrivers).Len() > 0:
		return "the pod has a CSI volume, and the template of a new node has no CSINode of its name"
	case Classes.Len(s) == 0 && len(t.byClass) > 0:
		return noClasses
	case Volumes.Len(s) == 0 && l.claimsOf.Len() > 0:
		return noVolumes
	case Claims.Len(s) == 0 && l.users.Len() > 0:
		return "other pods have claims, and no PersistentVolumeClaim was supplied"
	case Attachments.Len(s) == 0 && mayLinger(q, wanted.disks):
		return "a node near its limit has volumes attached that no pod uses, and no VolumeAttachment was supplied"
	}
	return ""
}
