package volumes

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A binder finds volumes for a pod's waiting claims, node by node. It mirrors
// volumeBinder.FindPodVolumes. It is valid until the query releases what start borrowed.
type binder struct {
	table    *shelfTable
	requests []request     // in the order that upstream provisions them
	reserved []reservation // of all requests
	// splits are the sets that tell nodes apart besides their shelves.
	splits             []bitset.Set
	shelved, selective bool // whether any request has offers to look at, or a selector
}

// A request is a waiting claim, and what it gets on the node that was tried last.
type request struct {
	*use
	slot     int        // of its selected node, or -1
	allowed  bitset.Set // by its class; nil for all
	from, to int        // its part of reserved
	volumes  bool       // whether its class has free ones anywhere
	tracked  bool       // whether a new volume needs a capacity

	outcome          outcome
	volume, capacity *offer // either may be nil
}

// A reservation is a volume whose claimRef is the claim, and its nodes.
type reservation struct {
	offer
	nodes bitset.Set
}

type outcome uint8

const (
	served     outcome = iota
	otherNode          // it is being provisioned elsewhere
	noMatch            // no volume matches, and its class makes none
	notAllowed         // no volume matches, and its class makes none there
	noRoom             // the driver has too little capacity there
	outcomes
)

// startBinder returns nil if no claim waits. It borrows sets.
func startBinder(q *rule.Query, uses []use) *binder {
	if !slices.ContainsFunc(uses, func(u use) bool { return u.waits }) {
		return nil
	}
	b := &rule.Scratch[scratch](q).binder
	*b = binder{table: shelves.In(q.Store), requests: b.requests[:0], reserved: b.reserved[:0], splits: b.splits[:0]}
	for i := range uses {
		if uses[i].waits {
			b.add(q, &uses[i])
		}
	}
	order := func(r *request) int64 {
		if r.found.node != nil {
			return -1
		}
		return r.found.size
	}
	slices.SortStableFunc(b.requests, func(x, y request) int { return cmp.Compare(order(&x), order(&y)) })
	return b
}

func (b *binder) add(q *rule.Query, u *use) {
	r := request{use: u, slot: -1, from: len(b.reserved), volumes: b.table.has(stock{class: u.className})}
	r.tracked = u.tracked(q.Store) && Capacities.Len(q.Store) > 0
	b.shelved, b.selective = b.shelved || r.volumes || r.tracked, b.selective || u.found.selector != nil
	split := func() bitset.Set {
		b.splits = append(b.splits, q.Borrow(q.Nodes()))
		return b.splits[len(b.splits)-1]
	}
	if u.found.node != nil {
		r.slot = q.FindNode(*u.found.node)
		q.KeepNamed(split(), *u.found.node)
	}
	if u.provisions() && !u.class.topologies.IsZero() {
		r.allowed = split()
		u.class.topologies.Filter(&q.Query, r.allowed)
	}
	for id := range links.In(q.Store).reserved.Get(u.key).All() {
		if key, v := Volumes.At(q.Store, id); u.owns(v) {
			nodes := split()
			v.affinity.Filter(&q.Query, nodes)
			b.reserved = append(b.reserved, reservation{offer{goods: v.goods, key: key}, nodes})
		}
	}
	r.to = len(b.reserved)
	slices.SortFunc(b.reserved[r.from:], func(x, y reservation) int { return cmp.Compare(x.key.Name, y.key.Name) })
	b.requests = append(b.requests, r)
}

// owns reports whether a volume is reserved for the claim, and will do for it.
func (u *use) owns(v *volume) bool {
	return v.class == u.className && v.reservedFor(u.key, u.found) && !v.terminating && v.holds(&u.found.goods)
}

// tracked reports whether the claim's driver says where it has room for it.
func (u *use) tracked(s *store.Store) bool {
	if !u.provisions() || !u.found.sized {
		return false
	}
	d := Drivers.Get(s, "", u.class.provisioner)
	return d != nil && d.reportsCapacity
}

// try settles every request on one node, and reports whether all are served.
func (b *binder) try(slot int) bool {
	ok := true
	for i := range b.requests {
		r := &b.requests[i]
		r.volume, r.capacity = nil, nil
		if r.found.node == nil {
			r.volume = b.match(r, b.requests[:i], slot)
		}
		if r.outcome = served; r.volume == nil {
			r.outcome = b.provision(r, slot)
		}
		ok = ok && r.outcome == served
	}
	return ok
}

// match mirrors FindMatchingVolume: a volume that is reserved for the claim settles
// the matter, and otherwise the smallest that will do wins.
func (b *binder) match(r *request, earlier []request, slot int) (best *offer) {
	chosen := func(o *offer) bool {
		for i := range earlier {
			if v := earlier[i].volume; v != nil && v.key.Name == o.key.Name {
				return true
			}
		}
		return false
	}
	for i := r.from; i < r.to; i++ {
		if own := &b.reserved[i]; !chosen(&own.offer) {
			if own.nodes.Has(slot) {
				return &own.offer
			}
			return nil
		}
	}
	if !r.volumes {
		return nil
	}
	c, k := r.found, stock{class: r.className}
	for _, id := range b.table.shelvesOn(slot) {
		if b.table.shelves.Key(int(id)).stock != k {
			continue
		}
		offers := b.table.shelves.At(int(id)).offers
		for _, o := range offers[sort.Search(len(offers), func(i int) bool { return offers[i].size >= c.size }):] {
			if o.holds(&c.goods) && c.access&^o.access == 0 && !chosen(o) && (c.selector == nil || c.selector.Matches(o.labels)) {
				if best == nil || k.compare(o, best) < 0 {
					best = o
				}
				break
			}
		}
	}
	return best
}

// provision mirrors checkVolumeProvisions, for one claim. Claims take nothing from
// a capacity, so two may count on the same.
func (b *binder) provision(r *request, slot int) outcome {
	switch {
	case r.found.node != nil && r.slot != slot:
		return otherNode
	case !r.provisions():
		return noMatch
	case r.allowed != nil && !r.allowed.Has(slot):
		return notAllowed
	case !r.tracked:
		return served
	}
	k := stock{r.className, true}
	for _, id := range b.table.shelvesOn(slot) {
		if b.table.shelves.Key(int(id)).stock != k {
			continue
		}
		for _, o := range b.table.shelves.At(int(id)).offers {
			if o.size >= r.found.size {
				if r.capacity == nil || k.compare(o, r.capacity) < 0 {
					r.capacity = o
				}
				break
			}
		}
	}
	if r.capacity == nil {
		return noRoom
	}
	return served
}

// each divides nodes into groups that fare alike, and calls visit with one node of
// each. For a group of one, alike is nil. visit may remove that group from nodes.
func (b *binder) each(q *rule.Query, nodes bitset.Set, visit func(slot int, alike bitset.Set)) {
	defer q.Release(q.Mark())
	pending, alike := q.Borrow(nodes), q.Borrow(nil)
	for w := range pending {
		for pending[w] != 0 {
			slot := w<<6 | bits.TrailingZeros64(pending[w])
			if !b.gather(alike, pending, slot) {
				pending.Remove(slot)
				visit(slot, nil)
				continue
			}
			pending.AndNot(alike)
			visit(slot, alike)
		}
	}
}

// gather sets alike to those of pending that fare as slot does. It reports false
// instead if they are too few to be worth whole bitsets.
func (b *binder) gather(alike, pending bitset.Set, slot int) bool {
	switch t := b.table; {
	case !b.shelved:
		alike.Copy(pending)
	case !t.sites.Used().Has(slot):
		alike.Copy(pending)
		alike.AndNot(t.sites.Used())
	default:
		group := t.peers.At(int(t.sites.At(slot).peers))
		if group.nodes.Len() < max(2, len(pending)/8) || group.ownVolumes && b.selective {
			return false
		}
		alike.Copy(pending)
		group.nodes.Narrow(alike)
	}
	for _, split := range b.splits {
		if split.Has(slot) {
			alike.And(split)
		} else {
			alike.AndNot(split)
		}
	}
	return true
}
