package volumes

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A restrictionTrial follows what stands in the way on a node under Restrictions.
type restrictionTrial struct {
	q     *rule.Query
	inUse int // the pod's ReadWriteOncePod claims that others have, anywhere

	clashes, conflicts int
	clashed            bool // in the last call of Passes
}

func newRestrictionTrial(q *rule.Query) rule.Trial {
	uses, inUse := usesOf(q), 0
	for i := range uses {
		if exists(&uses[i]) != sound {
			return nil
		}
		if uses[i].taken(q) && !slices.ContainsFunc(uses[:i], func(u use) bool { return u.exclusive() && u.claim == uses[i].claim }) {
			inUse++
		}
	}
	// Upstream skips the plugin then, so it overlooks a nominated pod that has the claim.
	if inUse == 0 && !slices.ContainsFunc(mountsOf(&q.Pod.Spec), func(m mount) bool { return m.inline != nil && m.inline.uses != nil }) {
		return nil
	}
	t := rule.Scratch[restrictionTrial](q)
	t.q, t.inUse = q, inUse
	return t
}

// weigh counts another pod's inline disks that clash with this one's, and its mounts
// of this one's ReadWriteOncePod claims. Like upstream it ignores their namespace.
func (t *restrictionTrial) weigh(other *store.Spec) (clashes, conflicts int) {
	for _, theirs := range mountsOf(other) {
		switch {
		case theirs.inline != nil:
			if slices.ContainsFunc(mountsOf(&t.q.Pod.Spec), func(m mount) bool { return m.inline != nil && m.inline.clashes(theirs.inline) }) {
				clashes++
			}
		case !theirs.ephemeral && slices.ContainsFunc(usesOf(t.q), func(u use) bool { return u.exclusive() && u.claim == theirs.claim }):
			conflicts++
		}
	}
	return clashes, conflicts
}

func (d *inlineDisk) clashes(other *inlineDisk) bool {
	for _, use := range d.uses {
		for _, theirs := range other.uses {
			shared := use.readOnly && theirs.readOnly
			if theirs.readOnly = use.readOnly; use == theirs && !shared {
				return true
			}
		}
	}
	return false
}

func (t *restrictionTrial) Heeds(n *store.Nominee) bool {
	clashes, conflicts := t.weigh(&n.Spec)
	return clashes+conflicts > 0
}

func (t *restrictionTrial) Start(slot int) {
	t.clashes = 0
	for id := range links.In(t.q.Store).podsOn.Get(slot).All() {
		if id != t.q.Self {
			t.Shift(id, 1)
		}
	}
	t.conflicts = t.inUse
}

func (t *restrictionTrial) Shift(id int, sign int64) {
	clashes, conflicts := t.weigh(t.q.Store.Spec(id))
	t.clashes, t.conflicts = t.clashes+int(sign)*clashes, t.conflicts+int(sign)*conflicts
}

func (t *restrictionTrial) Passes(added []*store.Nominee) bool {
	clashes, conflicts := t.clashes, t.conflicts
	for _, n := range added {
		moreClashes, moreConflicts := t.weigh(&n.Spec)
		clashes, conflicts = clashes+moreClashes, conflicts+moreConflicts
	}
	t.clashed = clashes > 0
	return clashes == 0 && conflicts <= 0
}

func (t *restrictionTrial) Status() rule.Status {
	if t.clashed {
		return rule.Status{Reasons: []string{diskReason}, Resolvable: true}
	}
	return rule.Status{Reasons: []string{inUseReason}, Resolvable: true}
}

// A limitTrial follows which pods with mounts have left a node, and counts its disks anew.
type limitTrial struct {
	q      *rule.Query
	wanted []heldDisk

	slot    int
	lacking string // the first required driver that the node does not have
	roomy   bool   // whether it has room whichever of its pods are there
	changes changes
}

// changes are the pods that a count of a node's disks leaves out, and those that it adds.
type changes struct {
	gone  []int
	added []*store.Nominee
}

func newLimitTrial(q *rule.Query) rule.Trial {
	wanted := wantedDisks(q).disks
	if len(wanted) == 0 || lacksClaim(q) != nil {
		return nil
	}
	t := rule.Scratch[limitTrial](q)
	t.q, t.wanted = q, wanted
	return t
}

func (t *limitTrial) Heeds(n *store.Nominee) bool {
	var theirs tally
	list := mountsOf(&n.Spec)
	for i := range list {
		if countOf(t.wanted, theirs.diskOf(t.q.Store, n.Namespace, n.Name, &list[i]).id.driver) > 0 {
			return true
		}
	}
	return false
}

// AddSwayed adds the nodes that are not roomy.
func (t *limitTrial) AddSwayed(nodes bitset.Set) {
	for _, d := range t.wanted {
		for disks := range len(t.wanted) {
			attached.In(t.q.Store).rooms.Get(room{d.id.driver, disks}).AddTo(nodes)
		}
	}
}

func (t *limitTrial) Start(slot int) {
	t.slot, t.lacking, t.roomy, t.changes.gone = slot, "", true, t.changes.gone[:0]
	table := attached.In(t.q.Store)
	for _, d := range t.wanted {
		known := table.nodes.Used().Has(slot)
		if t.lacking == "" && required(t.q, d.id.driver) && !table.installed.Get(d.id.driver).Has(slot) && (known || d.plugin == "") {
			t.lacking = d.id.driver
		}
		if known {
			l := table.nodes.At(slot).load(d.id.driver)
			t.roomy = t.roomy && l.attached+len(t.wanted) <= l.limit
		}
	}
}

func (t *limitTrial) Shift(id int, sign int64) {
	if at := slices.Index(t.changes.gone, id); at >= 0 {
		t.changes.gone = slices.Delete(t.changes.gone, at, at+1)
	} else if sign < 0 && len(mountsOf(t.q.Store.Spec(id))) > 0 {
		t.changes.gone = append(t.changes.gone, id)
	}
}

func (t *limitTrial) Passes(added []*store.Nominee) bool {
	if t.lacking != "" {
		return false
	}
	if t.roomy && len(added) == 0 || !attached.In(t.q.Store).nodes.Used().Has(t.slot) {
		return true
	}
	for i, d := range t.wanted {
		if firstOfDriver(t.wanted, i) && loadOn(t.q, t.wanted, d.id.driver, t.slot, changes{t.changes.gone, added}).exceeds() {
			return false
		}
	}
	return true
}

func (t *limitTrial) Status() rule.Status {
	if t.lacking != "" {
		return rule.Status{Reasons: []string{t.lacking + lackingReason}, Resolvable: true}
	}
	return rule.Status{Reasons: []string{limitReason}, Resolvable: true}
}
