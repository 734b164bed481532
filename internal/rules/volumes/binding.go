package volumes

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

var bindingKinds = []*store.Kind{&Claims.Kind, &Volumes.Kind, &Classes.Kind, &CSINodes.Kind, &Drivers.Kind, &Capacities.Kind}

// Binding keeps a pod where its bound volumes reach, and where its waiting claims
// find a volume or can have one made.
var Binding = rule.Rule{
	Name: "VolumeBinding", Plugin: "VolumeBinding", Mirrors: "volumebinding.volumeBinder.FindPodVolumes",
	Data: &data, Kinds: bindingKinds, Costly: true, ReportsAll: true,
	Reject: check(usable).reject, Filter: filterBinding, Explain: explainBinding, Unchecked: uncheckedBinding, Reserve: reserve,
	Without: func(q *rule.Query, kind string) rule.Loss {
		provisioned := slices.ContainsFunc(usesOf(q), func(u use) bool { return u.waits && u.provisions() })
		return max(withoutClaims(q, kind), rule.LossIf(kind == Drivers.Name() && provisioned, rule.Doubtful))
	},
	Reach: func(q *rule.Query) rule.Reach {
		// Another pod may take a free volume, or settle a claim that the two share.
		contested := func(u use) bool {
			return u.waits && (u.template == nil || shelves.In(q.Store).has(stock{class: u.className}))
		}
		return rule.ReachesIf(slices.ContainsFunc(usesOf(q), contested), rule.Anywhere)
	},
}

func binds(q *rule.Query) bool {
	return slices.ContainsFunc(q.Profile.Rules, func(r *rule.Rule) bool { return r.ID == Binding.ID && r.Filter != nil })
}

func usable(u *use) fault {
	switch c := u.found; {
	case c == nil && u.ephemeral:
		return noEphemeralClaim
	case c == nil:
		return noClaim
	case c.lost:
		return lost
	case c.terminating:
		return terminating
	case u.foreign(c):
		return notOwner
	case !u.bound && !u.waits:
		return unbound
	}
	return sound
}

func filterBinding(q *rule.Query, nodes bitset.Set) {
	uses := usesOf(q)
	if !check(usable).passes(uses) {
		clear(nodes)
		return
	}
	for i := range uses {
		if uses[i].bound {
			uses[i].filterBound(q, nodes)
		}
	}
	defer q.Release(q.Mark())
	if b := startBinder(q, uses); b != nil {
		b.each(q, nodes, func(slot int, alike bitset.Set) {
			if !b.try(slot) {
				nodes.Remove(slot)
				nodes.AndNot(alike)
			}
		})
	}
}

// filterBound removes the nodes that the claim's volume does not reach.
func (u *use) filterBound(q *rule.Query, nodes bitset.Set) {
	v := u.volume
	switch {
	case v == nil:
		clear(nodes)
	case v.migrated == nil:
		v.affinity.Filter(&q.Query, nodes)
	default:
		defer q.Release(q.Mark())
		migrated := q.Borrow(nodes)
		if CSINodes.Len(q.Store) > 0 { // or else any node may see the volume either way
			attached.In(q.Store).migrated.Get(v.migrated.plugin).Narrow(migrated)
			nodes.AndNot(migrated)
		}
		v.migrated.affinity.Filter(&q.Query, migrated)
		v.affinity.Filter(&q.Query, nodes)
		nodes.Or(migrated)
	}
}

func uncheckedBinding(q *rule.Query) string {
	s, uses := q.Store, usesOf(q)
	if why := unsupplied(s, uses); why != "" {
		return why
	}
	for i := range uses {
		switch u := &uses[i]; {
		case u.bound && u.volume != nil && u.volume.migrated != nil:
			if CSINodes.Len(s) == 0 {
				return "a claim has an in-tree volume, and no CSINode was supplied to say whether it is migrated"
			}
			if m := u.volume.migrated; m.failed && attached.In(s).migrated.Get(m.plugin).Len() > 0 {
				return untranslatable
			}
		case !u.waits:
		case u.early && u.mayBeConfined(s):
			return "a new claim is bound before the pod is scheduled, to a volume that may not reach every node"
		case u.tracked(s) && Capacities.Len(s) == 0:
			return "a claim's driver reports its capacity, and no CSIStorageCapacity was supplied"
		case Drivers.Len(s) == 0 && shelves.In(s).has(stock{u.className, true}):
			return "a claim's class has a CSIStorageCapacity, and no CSIDriver was supplied"
		}
	}
	return ""
}

const untranslatable = "an in-tree volume cannot be translated to CSI, which may make the scheduler give up on the pod"

// mayBeConfined reports whether the volume controller has a choice of where the
// claim's volume will be.
func (u *use) mayBeConfined(s *store.Store) bool {
	if shelves.In(s).placed.Get(stock{class: u.className}).Len() > 0 {
		return true
	}
	t := attached.In(s)
	return u.provisions() && (t.installed.Get(u.class.driver).Len() == 0 || t.zonal.Get(u.class.driver).Len() > 0)
}

// reserve mirrors AssumePodVolumes: it gives each waiting claim its volume, or the
// node to have one made on. If any claim is not served it changes nothing.
func reserve(q *rule.Query, slot int, name string) {
	uses := usesOf(q)
	defer q.Release(q.Mark())
	b := startBinder(q, uses)
	if b == nil {
		return
	}
	node := q.Borrow(nil)
	node.Add(slot)
	if filterBinding(q, node); !node.Has(slot) {
		return
	}
	b = startBinder(q, uses)
	b.try(slot)
	host := q.Roster().Name(slot)
	// Writing to the store moves what the requests point to, so they are read first.
	var writes []func()
	for _, r := range b.requests {
		key, c := r.key, *r.found
		if r.template != nil {
			key.Name = name + "-" + r.name
		}
		if r.volume != nil {
			volumeKey, v := r.volume.key, *Volumes.Get(q.Store, "", r.volume.key.Name)
			v.claim, v.claimUID, v.claimed, v.free = key, c.uid, true, nil
			writes = append(writes, func() { Volumes.Put(q.Store, volumeKey, v) })
		} else if r.template == nil && !r.early && r.class != &unknownClass {
			c.node = &host
			writes = append(writes, func() { Claims.Put(q.Store, key, c) })
		}
	}
	for _, write := range writes {
		write()
	}
}
