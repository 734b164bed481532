package whatif

import (
	"cmp"
	"errors"
	"slices"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/pack"
)

// A trial is one way to put the pods on new nodes. Each bin of its layout is a
// node. Tied pods are checked and placed in a Simulation of its own; the others
// only take room in the layout. A node enters the Simulation with its first tied pod.
type trial struct {
	scheduler // whose sim is nil if no pod is tied
	g         *grower
	layout    *pack.Layout
	lots      []pack.Lot // in the order of packing
	left      []int      // by item
	steps     []step     // of the tied pods

	slots   []int // by bin, its slot in sim plus 1, or 0
	counts  []int // by group, the bins that are in sim
	markers map[int]string
	shut    []bool // by site, whether it gets no more nodes

	suitable bitset.Set // the nodes that passed the last Filter, or a Check since
}

// A step is one tied pod on a bin, or else on a present node.
type step struct {
	item, bin int
	node      string
	unchecked fit.Rules
}

// try packs the lots first-fit, after start, if there is one, has begun.
func (g *grower) try(problem *pack.Problem, lots []pack.Lot, start func(*trial) error) (*trial, error) {
	t := &trial{
		scheduler: g.Planner.scheduler(g.ctx, nil), g: g, layout: problem.NewLayout(lots, pack.Mixed), lots: lots,
		left: make([]int, len(g.classes)), counts: make([]int, len(g.groups)), shut: make([]bool, len(g.groups)), markers: map[int]string{},
	}
	tied := 0
	for _, lot := range lots {
		if t.left[lot.Item] = lot.Count; g.classes[lot.Item].tied {
			tied += lot.Count
		}
	}
	if slices.ContainsFunc(g.families, func(f *family) bool { return f.tied }) {
		t.sim, t.steps = g.sim.Simulate(), make([]step, 0, tied)
	}
	err := t.mark()
	if err == nil && start != nil {
		err = start(t)
	}
	if err == nil {
		err = t.fill()
	}
	// A site that got no node will be no domain, and so holds no pod back.
	if err == nil && slices.Max(append(t.left, 0)) > 0 && len(t.markers) > 0 {
		for _, bin := range t.layout.Bins {
			delete(t.markers, t.site(bin.Shape))
		}
		if err = t.unmark(); err == nil {
			err = t.fill()
		}
	}
	return t, err
}

func (t *trial) site(group int) int { return t.layout.Shapes[group].Site }

// mark adds a node to each site, which takes no pod. The new nodes come up
// together, so a spread must reckon with every zone and with an empty node from the
// start, or a node that is added later could make an earlier placement wrong.
func (t *trial) mark() error {
	if !slices.ContainsFunc(t.g.families, func(f *family) bool { return len(f.spreads) > 0 }) {
		return nil
	}
	for i, group := range t.g.groups {
		if _, marked := t.markers[t.site(i)]; !marked && group.max > 0 {
			t.markers[t.site(i)] = group.probe
			if err := group.addBare(t.sim, group.probe); err != nil {
				return err
			}
		}
	}
	return nil
}

// unmark removes the markers, and shuts their sites.
func (t *trial) unmark() (err error) {
	for site, name := range t.markers {
		t.shut[site], err = true, cmp.Or(err, deleteNode(t.sim, name))
	}
	clear(t.markers)
	return err
}

// confine starts with the shapes of some bins, and allows no others.
func (t *trial) confine(bins []pack.Bin) error {
	err := t.unmark()
	for site := range t.shut {
		t.shut[site] = true
	}
	for i := 0; i < len(bins) && err == nil; i++ {
		if group := bins[i].Shape; !t.layout.Full(group) {
			if bin := t.layout.Open(group); t.sim != nil {
				err = t.add(bin, group) // at once, as no marker stands for it
			}
		}
	}
	return err
}

// follow starts with a layout. The tied pods go in the order of an earlier trial,
// and each to the same site, so that rules about zones hold as they did there.
func (t *trial) follow(layout *pack.Layout, earlier *trial) error {
	type lot struct{ item, site int }
	planned := map[lot][]int{}
	for bin := range layout.Bins {
		b := &layout.Bins[bin]
		t.layout.Open(b.Shape)
		for _, load := range b.Loads {
			if key := (lot{load.Item, t.site(b.Shape)}); t.g.classes[load.Item].tied {
				planned[key] = append(planned[key], slices.Repeat([]int{bin}, load.Count)...)
			} else {
				t.layout.Put(bin, load)
				t.left[load.Item] -= load.Count
			}
		}
	}
	for _, s := range earlier.steps {
		if s.bin >= 0 {
			key := lot{s.item, t.site(earlier.layout.Bins[s.bin].Shape)}
			s.bin, planned[key] = planned[key][0], planned[key][1:]
			if err := t.add(s.bin, layout.Bins[s.bin].Shape); err != nil {
				return err
			}
			s.node = t.name(s.bin)
		}
		c, err := t.next(s.item)
		if err != nil {
			return err
		}
		verdict, err := t.sim.Check(c.pod, s.node)
		if err = cmp.Or(err, t.ctx.Err()); err == nil && verdict.Failed == 0 {
			s.unchecked = verdict.Unchecked
			err = t.take(c, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fill packs what is left.
func (t *trial) fill() error {
	_, err := retry(len(t.lots), func(i int) int32 { return t.g.priority(t.lots[i].Item) }, func(i int) (e effort, err error) {
		item := t.lots[i].Item
		before := t.left[item]
		if t.g.classes[item].tied {
			for placed := true; placed && err == nil && t.left[item] > 0; {
				// The first may be the first of its kind, which affinity treats apart.
				steady := before-t.left[item] > 1 && t.steps[len(t.steps)-1].bin >= 0 && t.g.classes[item].onlyAttracts()
				placed, err = t.placeTied(item, steady)
			}
			return effort{t.left[item] < before, t.left[item] == 0}, err
		}
		t.left[item] = t.layout.Fill(pack.Lot{Item: item, Site: pack.AnySite, Count: before}, t.isOpen)
		return effort{t.left[item] < before, true}, t.ctx.Err()
	})
	return err
}

func (t *trial) isOpen(site int) bool { return !t.shut[site] }

// next returns the next pod of an item.
func (t *trial) next(item int) (*candidate, error) {
	k := t.g.classes[item]
	return k.standIn(t.sim, k.count-t.left[item])
}

// placeTied puts one pod on a present node, on the first new one that takes it, or
// on one more. If steady, the nodes that the last pod could take still serve.
func (t *trial) placeTied(item int, steady bool) (placed bool, err error) {
	c, err := t.next(item)
	s := step{item: item, bin: -1}
	if err = cmp.Or(err, t.ctx.Err()); err == nil && !steady {
		s.node, err = t.look(c)
	}
	if err != nil {
		return false, err
	}
	if s.unchecked = t.result.Unchecked(); s.node != "" {
		return true, t.take(c, s)
	}
	var refused []int // the sites in which a node without tied pods will not do
	tryEmpty := func(bin, group int) bool {
		if err != nil || slices.Contains(refused, t.site(group)) {
			return false
		}
		var verdict fit.Verdict
		if verdict, err = t.audition(c, bin, group); verdict.Failed != 0 || err != nil {
			refused = append(refused, t.site(group))
			return false
		}
		s.unchecked = verdict.Unchecked
		return true
	}
	s.bin = t.layout.First(item, func(bin int) bool {
		if slot := t.slot(bin); slot >= 0 {
			return t.suitable.Has(slot)
		}
		return tryEmpty(bin, t.layout.Bins[bin].Shape)
	})
	for s.bin < 0 {
		group := t.layout.Choose(item, func(site int) bool { return t.isOpen(site) && !slices.Contains(refused, site) })
		if group < 0 || err != nil {
			return false, err
		}
		if tryEmpty(len(t.layout.Bins), group) {
			s.bin = t.layout.Open(group)
		}
	}
	s.node = t.name(s.bin)
	return true, cmp.Or(err, t.take(c, s))
}

// look finds the nodes that take a pod. It returns the best of those that were there
// before, as one may have come to fit since other pods were placed, or else "".
func (t *trial) look(c *candidate) (string, error) {
	if err := t.sim.Filter(c.pod, &t.result); err != nil {
		return "", err
	}
	t.suitable = append(t.suitable[:0], t.feasible()...)
	if !t.suitable.Intersects(storeOf(t.g.sim).Nodes()) {
		return "", nil
	}
	t.result.Keep(func(node string) bool {
		return hasNode(t.g.sim, node) && (t.Destinations == nil || t.Destinations(node))
	})
	err := t.sim.Score(c.pod, &t.result)
	node, _ := t.result.Best()
	return node, err
}

func (t *trial) take(c *candidate, s step) error {
	if s.bin >= 0 {
		t.layout.Put(s.bin, pack.Load{Item: s.item, Count: 1})
	}
	s.unchecked = (s.unchecked | c.unchecked) &^ t.Accept
	t.steps = append(t.steps, s)
	t.left[s.item]--
	return placePod(t.sim, c.pod, s.node)
}

// slot returns the slot of a bin's node, or -1 if the Simulation does not have it yet.
func (t *trial) slot(bin int) int {
	if bin >= len(t.slots) {
		return -1
	}
	return t.slots[bin] - 1
}

func (t *trial) name(bin int) string { return storeOf(t.sim).Roster().Name(t.slot(bin)) }

// add gives the Simulation the node of a bin, unless it has it.
func (t *trial) add(bin, group int) error {
	if t.slot(bin) >= 0 {
		return nil
	}
	name := t.g.groups[group].name(t.counts[group])
	err := t.g.groups[group].add(t.ctx, t.sim, name)
	t.slots = bitset.Resize(t.slots, max(len(t.slots), bin+1))
	t.slots[bin] = storeOf(t.sim).FindNode(name) + 1
	t.counts[group]++
	return err
}

// audition adds the node of a bin, and takes it away again unless a pod passes there.
func (t *trial) audition(c *candidate, bin, group int) (verdict fit.Verdict, err error) {
	start := t.sim.Checkpoint()
	defer t.sim.Release(start)
	if err := t.add(bin, group); err != nil {
		return verdict, err
	}
	if verdict, err = t.sim.Check(c.pod, t.name(bin)); verdict.Failed == 0 {
		t.suitable = t.suitable.With(t.slot(bin))
		return verdict, err
	}
	t.slots[bin], t.counts[group] = 0, t.counts[group]-1
	return verdict, errors.Join(err, t.sim.Rollback(start))
}
