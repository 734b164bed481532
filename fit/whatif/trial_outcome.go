package whatif

import (
	"slices"

	"github.com/podfit/podfit/internal/pack"
)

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

func (t *trial) nodes() []newNode {
	nodes, counts := make([]newNode, 0, len(t.layout.Bins)), make([]int, len(t.g.groups))
	for bin, b := range t.layout.Bins {
		if len(b.Loads) > 0 {
			nodes = append(nodes, newNode{bin, b.Shape, t.g.groups[b.Shape].name(counts[b.Shape])})
			counts[b.Shape]++
		}
	}
	return nodes
}

// appendStretches appends the placements: the tied pods in their order, and then the rest.
func (t *trial) appendStretches(stretches []stretch) []stretch {
	nodes, names := t.nodes(), make([]string, len(t.layout.Bins))
	for _, n := range nodes {
		names[n.bin] = n.name
	}
	stretches = slices.Grow(stretches, len(t.steps)+2*len(nodes))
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
