package whatif

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/pack"
)

// A trial is one way to put the pods on new nodes. Each bin of its layout is a
// node. Tied pods are checked and placed in a Simulation of its own; the others
// only take room in the layout.
type trial struct {
	scheduler // whose sim is nil if no pod is tied
	g         *grower
	layout    *pack.Layout
	lots      []pack.Lot // in the order of packing
	left      []int      // by item
	steps     []step     // of the tied pods

	names   []string // by bin, in sim
	slots   []int    // the same
	counts  []int    // by group, the bins
	markers map[int]string
	shut    []bool // by site, whether it gets no more nodes

	suitable bitset.Set // the nodes that passed the last Filter
	looked   int        // how many bins there were then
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
	for _, lot := range lots {
		t.left[lot.Item] = lot.Count
	}
	if slices.ContainsFunc(g.families, func(f *family) bool { return f.tied }) {
		t.sim = g.sim.Simulate()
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
	var node corev1.Node
	for site, name := range t.markers {
		node.Name, t.shut[site] = name, true
		err = cmp.Or(err, t.sim.Delete(&node))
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
		if !t.layout.Full(bins[i].Shape) {
			_, err = t.open(bins[i].Shape, nil)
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
		if _, err := t.open(b.Shape, nil); err != nil {
			return err
		}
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
			s.node = t.names[s.bin]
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
		for bin := len(t.names); t.sim != nil && bin < len(t.layout.Bins) && err == nil; bin++ {
			_, err = t.add(t.layout.Bins[bin].Shape, nil)
		}
		return effort{t.left[item] < before, true}, cmp.Or(err, t.ctx.Err())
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
	s.bin = t.layout.First(item, func(bin int) bool { return bin >= t.looked || t.suitable.Has(t.slots[bin]) })
	for refused := []int(nil); s.bin < 0; {
		group := t.layout.Choose(item, func(site int) bool { return t.isOpen(site) && !slices.Contains(refused, site) })
		if group < 0 {
			return false, nil
		}
		s.bin, err = t.open(group, func(node string) (bool, error) {
			verdict, err := t.sim.Check(c.pod, node)
			s.unchecked = verdict.Unchecked
			return verdict.Failed == 0, err
		})
		if err != nil {
			return false, err
		}
		refused = append(refused, t.site(group))
	}
	s.node = t.names[s.bin]
	return true, t.take(c, s)
}

// look finds the nodes that take a pod. It returns the best of those that were there
// before, as one may have come to fit since other pods were placed, or else "".
func (t *trial) look(c *candidate) (string, error) {
	if err := t.sim.Filter(c.pod, &t.result); err != nil {
		return "", err
	}
	t.suitable, t.looked = append(t.suitable[:0], t.feasible()...), len(t.layout.Bins)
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

// open adds a node of a group and returns its bin, or -1 if useful, which may be
// nil, says that it is not.
func (t *trial) open(group int, useful func(node string) (bool, error)) (bin int, err error) {
	if t.sim != nil {
		if kept, err := t.add(group, useful); !kept {
			return -1, err
		}
	}
	return t.layout.Open(group), nil
}

// add is the part of open that changes the Simulation.
func (t *trial) add(group int, useful func(node string) (bool, error)) (kept bool, err error) {
	name, start := t.g.groups[group].name(t.counts[group]), fit.Checkpoint{}
	if useful != nil {
		start = t.sim.Checkpoint()
		defer t.sim.Release(start)
	}
	if err := t.g.groups[group].add(t.ctx, t.sim, name); err != nil {
		return false, err
	}
	if useful != nil {
		if kept, err := useful(name); !kept || err != nil {
			return false, errors.Join(err, t.sim.Rollback(start))
		}
	}
	t.names, t.slots = append(t.names, name), append(t.slots, storeOf(t.sim).FindNode(name))
	t.counts[group]++
	return true, nil
}

// limited reports whether some pod may be left out for the limit of a group.
func (t *trial) limited() bool {
	for group := range t.g.groups {
		if t.layout.Full(group) {
			return slices.Max(append(t.left, 0)) > 0
		}
	}
	return false
}

// onPresentNodes returns how many tied pods came to fit a node that was there.
func (t *trial) onPresentNodes() (n int) {
	for _, s := range t.steps {
		if s.bin < 0 {
			n++
		}
	}
	return n
}

// packed returns the pods that are on new nodes. If sited, tied ones keep their site.
func (t *trial) packed(sited bool) (lots []pack.Lot) {
	byItem := make([][]int, len(t.g.classes)) // positions in lots
	for _, bin := range t.layout.Bins {
		for _, load := range bin.Loads {
			site, known := pack.AnySite, &byItem[load.Item]
			if sited && t.g.classes[load.Item].tied {
				site = t.site(bin.Shape)
			}
			if i := slices.IndexFunc(*known, func(i int) bool { return lots[i].Site == site }); i >= 0 {
				lots[(*known)[i]].Count += load.Count
			} else {
				*known, lots = append(*known, len(lots)), append(lots, pack.Lot{Item: load.Item, Site: site, Count: load.Count})
			}
		}
	}
	return lots
}

// A newNode is a bin that holds something, under its final name.
type newNode struct {
	bin, group int
	name       string
}

func (t *trial) nodes() (nodes []newNode) {
	counts := make([]int, len(t.g.groups))
	for bin, b := range t.layout.Bins {
		if len(b.Loads) > 0 {
			nodes = append(nodes, newNode{bin, b.Shape, t.g.groups[b.Shape].name(counts[b.Shape])})
			counts[b.Shape]++
		}
	}
	return nodes
}

// stretches returns the placements: the tied pods in their order, and then the rest.
func (t *trial) stretches() []stretch {
	nodes, names := t.nodes(), make([]string, len(t.layout.Bins))
	for _, n := range nodes {
		names[n.bin] = n.name
	}
	stretches := make([]stretch, 0, len(t.steps)+len(nodes))
	for _, s := range t.steps {
		if s.bin >= 0 {
			s.node = names[s.bin]
		}
		stretches = append(stretches, stretch{t.g.classes[s.item], 1, s.node, s.unchecked})
	}
	for _, n := range nodes {
		for _, load := range t.layout.Bins[n.bin].Loads {
			if k := t.g.classes[load.Item]; !k.tied {
				stretches = append(stretches, stretch{k, load.Count, n.name, t.g.verdict(k.family, n.group).Unchecked})
			}
		}
	}
	return stretches
}
