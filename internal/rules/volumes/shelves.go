package volumes

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

// The index of offers. Those of one class that the same nodes can reach lie on one
// shelf, and each node lists its shelves. Nodes whose shelves hold the same are
// peers, so a claim is matched once for a zone, or for all nodes with like disks.

var shelves = store.NewTable((*shelfTable).fork)

// An offer is a free volume, or a driver's capacity for new ones.
type offer struct {
	goods                    // of a capacity, only the size of the largest volume
	key    store.Key         // breaks ties, where upstream has a map's order
	labels map[string]string // of a volume
	total  int64             // of a capacity
}

// A stock is the free volumes of a class, or its capacities.
type stock struct {
	class      string
	capacities bool
}

// compare puts first the offer that a claim takes first.
func (k stock) compare(a, b *offer) int {
	if !k.capacities && a.size != b.size {
		return cmp.Compare(a.size, b.size)
	}
	return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
}

type shelfKey struct {
	stock
	reach string // spells out the node affinity
}

type shelf struct {
	reach  nodeaffinity.Required
	nodes  cow.Set
	offers []*offer  // in the order of compare
	epoch  cow.Epoch // of offers
}

// A site is a node's part of the index.
type site struct {
	shelves []int32 // by stock, then by number; never changed in place
	peers   int32
}

type peerGroup struct {
	nodes cow.Set
	// Its nodes have volumes of their own, which are alike but for their labels.
	ownVolumes bool
}

type shelfTable struct {
	shelves cow.Table[shelfKey, shelf]
	byStock cow.Sets[stock]      // shelves
	placed  cow.Sets[stock]      // shelves that have a node affinity
	byLabel labelindex.Selectors // of each shelf, something that all its nodes match
	sites   cow.Vec[site]        // by slot, for the nodes that have shelves
	peers   cow.Table[string, peerGroup]

	text []byte // scratch for writes
}

func (t *shelfTable) fork() shelfTable {
	return shelfTable{
		shelves: t.shelves.Fork(), byStock: t.byStock.Fork(), placed: t.placed.Fork(), byLabel: t.byLabel.Fork(),
		sites: t.sites.Fork(), peers: t.peers.Fork(),
	}
}

func (t *shelfTable) has(k stock) bool { return t.byStock.Get(k).Len() > 0 }

// shelvesOn returns the numbers of a node's shelves, for reading.
func (t *shelfTable) shelvesOn(slot int) []int32 {
	if t.sites.Used().Has(slot) {
		return t.sites.At(slot).shelves
	}
	return nil
}

// putOffer adds an offer, or removes it.
func putOffer(s *store.Store, k stock, reach *nodeaffinity.Required, o *offer, present bool) {
	t := shelves.Edit(s)
	id, added := t.shelves.Intern(shelfKey{k, t.spell(reach)})
	sh := t.shelves.Edit(id)
	if sh.epoch != t.shelves.Epoch() {
		sh.offers, sh.epoch = slices.Clone(sh.offers), t.shelves.Epoch()
	}
	if at, _ := slices.BinarySearchFunc(sh.offers, o, k.compare); present {
		sh.offers = slices.Insert(sh.offers, at, o)
	} else {
		at += slices.Index(sh.offers[at:], o) // its update may stand before it
		sh.offers = bitset.Shrink(slices.Delete(sh.offers, at, at+1))
	}
	switch {
	case added:
		sh.reach = *reach
		t.openShelf(s, id)
	case len(sh.offers) == 0:
		t.closeShelf(id)
	case sh.nodes.Len() == 1:
		t.regroupAll(&sh.nodes)
	}
}

// spell gives equal text for equal affinities, which here have only labels.
func (t *shelfTable) spell(reach *nodeaffinity.Required) string {
	t.text = strconv.AppendBool(t.text, reach.Terms == nil)
	for _, term := range reach.Terms {
		t.text = strconv.AppendBool(t.text, term.Labels.IsNothing())
		for _, r := range term.Labels.Requirements() {
			op, values := r.Operator()
			t.text = match.AppendStrings(t.text, append(values, r.Key, string(op))...)
		}
	}
	return t.takeText()
}

func (t *shelfTable) takeText() (text string) {
	text, t.text = string(t.text), t.text[:0]
	return text
}

func (t *shelfTable) openShelf(s *store.Store, id int) {
	k, reach := t.shelves.Key(id).stock, t.shelves.At(id).reach
	t.byStock.Put(k, id, true)
	t.placed.Put(k, id, !reach.IsZero())
	alternatives, common := reach.Alternatives(""), match.All(nil)
	if len(alternatives) == 1 {
		common = alternatives[0]
	}
	t.byLabel.Add(id, common, nil)
	var selection labelindex.Selection
	for _, selector := range alternatives {
		selection.Reset(s.NodeLabels())
		selection.Require(selector)
		selection.Run()
		for slot := range selection.All() {
			t.link(id, slot, true)
		}
	}
}

func (t *shelfTable) closeShelf(id int) {
	for _, slot := range t.shelves.At(id).nodes.AppendTo(nil) {
		t.link(id, int(slot), false)
	}
	k := t.shelves.Key(id).stock
	t.byStock.Put(k, id, false)
	t.placed.Put(k, id, false)
	t.byLabel.Delete(id)
	t.shelves.Delete(id)
}

// shelveNode finds a node's shelves anew. A node without a name is being deleted.
func shelveNode(s *store.Store, slot int, node *corev1.Node) {
	if shelves.In(s).shelves.Len() == 0 {
		return
	}
	t := shelves.Edit(s)
	candidates := t.byLabel.Candidates(slices.Clone(t.shelvesOn(slot)), match.NewLabels(node.Labels), "")
	for _, id := range candidates {
		t.link(int(id), slot, node.Name != "" && t.shelves.At(int(id)).reach.Matches("", node.Labels))
	}
}

// link records whether a node reaches a shelf.
func (t *shelfTable) link(id, slot int, reaches bool) {
	if t.shelves.At(id).nodes.Has(slot) == reaches {
		return
	}
	nodes, list := &t.shelves.Edit(id).nodes, slices.Clone(t.shelvesOn(slot))
	at, _ := slices.BinarySearchFunc(list, int32(id), func(a, b int32) int {
		x, y := t.shelves.Key(int(a)), t.shelves.Key(int(b))
		return cmp.Or(cmp.Compare(x.class, y.class), cmp.Compare(strconv.FormatBool(x.capacities), strconv.FormatBool(y.capacities)), cmp.Compare(a, b))
	})
	if reaches {
		nodes.Add(slot, t.shelves.Epoch())
		list = slices.Insert(list, at, int32(id))
	} else {
		nodes.Remove(slot, t.shelves.Epoch())
		list = slices.Delete(list, at, at+1)
	}
	t.regroup(slot, list)
	if reaches && nodes.Len() == 2 || !reaches && nodes.Len() == 1 {
		t.regroupAll(nodes) // the shelf was one node's own, or now is
	}
}

func (t *shelfTable) regroupAll(nodes *cow.Set) {
	for slot := range nodes.All() {
		t.regroup(slot, t.shelvesOn(slot))
	}
}

// regroup gives a node its list of shelves, and moves it to its peers.
func (t *shelfTable) regroup(slot int, list []int32) {
	if t.sites.Used().Has(slot) {
		id := int(t.sites.At(slot).peers)
		if t.peers.Edit(id).nodes.Remove(slot, t.peers.Epoch()); t.peers.At(id).nodes.Len() == 0 {
			t.peers.Delete(id)
		}
		t.sites.Delete(slot)
	}
	if len(list) == 0 {
		return
	}
	signature, ownVolumes := t.signature(list)
	id, _ := t.peers.Intern(signature)
	group := t.peers.Edit(id)
	group.ownVolumes = ownVolumes
	group.nodes.Add(slot, t.peers.Epoch())
	*t.sites.Edit(slot) = site{list, int32(id)}
}

// maxSpelled is the most offers of a shelf that a signature spells out, which
// bounds the cost of a change to it.
const maxSpelled = 64

// signature is equal for nodes that give any claims the same sizes. It names a
// shelf by its number, or by what it holds if it is the node's own. It cannot do
// that beside another shelf of the stock, as names break ties between the two.
func (t *shelfTable) signature(list []int32) (signature string, ownVolumes bool) {
	for i, id := range list {
		k, sh := t.shelves.Key(int(id)).stock, t.shelves.At(int(id))
		alone := (i == 0 || t.shelves.Key(int(list[i-1])).stock != k) && (i == len(list)-1 || t.shelves.Key(int(list[i+1])).stock != k)
		if !alone || sh.nodes.Len() > 1 || len(sh.offers) > maxSpelled {
			t.text = binary.AppendVarint(t.text, -1-int64(id))
			continue
		}
		ownVolumes = ownVolumes || !k.capacities
		t.text = match.AppendStrings(binary.AppendVarint(t.text, int64(len(sh.offers))), k.class, strconv.FormatBool(k.capacities))
		for _, o := range sh.offers {
			t.text = append(binary.AppendVarint(binary.AppendVarint(t.text, o.size), o.total), byte(o.access))
			t.text = match.AppendStrings(t.text, o.attributes, o.scoredClass, strconv.FormatBool(o.block))
		}
	}
	return t.takeText(), ownVolumes
}
