package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/pack"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/spread"
)

// describe puts the pods that are left, and the groups, in the terms of package
// pack. What it says of tied pods is only a guide, as a trial checks each of them.
func (g *grower) describe() error {
	g.probes = g.sim.Simulate()
	probes := namer{sim: g.sim, prefix: "probe.new-"}
	for _, group := range g.groups {
		group.probe = probes.next()
		if err := group.add(g.ctx, g.probes, group.probe); err != nil {
			return err
		}
	}
	for _, k := range g.classes {
		if k.verdicts == nil {
			k.verdicts, k.number = make([]*fit.Verdict, len(g.groups)), len(g.families)
			g.families = append(g.families, k.family)
		}
	}
	g.tie()
	g.limit()

	var dimensions []corev1.ResourceName
	g.problem = pack.Problem{Items: make([]pack.Item, len(g.classes)), Admits: g.admits}
	for i, k := range g.classes {
		needs, err := needsOf(g.sim, k.any)
		if err != nil {
			return err
		}
		size := make([]int64, len(dimensions))
		for _, need := range needs {
			if d := slices.Index(dimensions, need.Name); d >= 0 {
				size[d] = need.Value
			} else {
				dimensions, size = append(dimensions, need.Name), append(size, need.Value)
			}
		}
		g.problem.Items[i] = pack.Item{Size: size, Family: k.number, Rules: k.limits}
	}
	for i := range g.problem.Items {
		size := &g.problem.Items[i].Size
		*size = append(*size, make([]int64, len(dimensions)-len(*size))...)
	}
	for i, site := range g.sites() {
		group := g.groups[i]
		g.problem.Shapes = append(g.problem.Shapes, pack.Shape{
			Room: roomOn(g.probes, group.probe, dimensions), Cost: group.cost, Max: group.max, Site: site, Present: group.size,
		})
	}
	return nil
}

// verdict judges a family on a new node of a group, but for its size and for what
// other pods may yet put right.
func (g *grower) verdict(f *family, group int) fit.Verdict {
	if f.verdicts[group] == nil {
		v, err := g.probes.Check(f.first.pod, g.groups[group].probe)
		g.err = cmp.Or(g.err, err)
		if v.Failed &^= fit.Resources; f.tied {
			v.Failed &^= fit.Spread | fit.PodAffinity
		}
		v.Unchecked = (v.Unchecked | f.first.unchecked) &^ g.Accept
		f.verdicts[group] = &v
	}
	return *f.verdicts[group]
}

func (g *grower) admits(family, group int) bool {
	return g.verdict(g.families[family], group).Failed == 0
}

// A term is one that several families may have.
type term struct {
	match.Term
	id       int
	selected []*family
}

// terms finds the families that a term selects, once for all terms like it.
type terms struct {
	families []*family
	byKey    map[string]*term
}

func (ts *terms) find(t match.Term) (found *term, isNew bool) {
	t.Position = 0
	key := string(t.AppendIdentity(nil))
	if found = ts.byKey[key]; found != nil {
		return found, false
	}
	found = &term{Term: t, id: len(ts.byKey)}
	for _, f := range ts.families {
		if f.isSelectedBy(&t) {
			found.selected = append(found.selected, f)
		}
	}
	ts.byKey[key] = found
	return found, true
}

// tie marks the families that a trial must place in its Simulation. To be counted
// by a spread is no reason: such pods come last in the plan, where they upset none.
// Nor is anti-affinity by hostname, which limit states exactly.
func (g *grower) tie() {
	all := terms{g.families, map[string]*term{}}
	for _, f := range g.families {
		ties := slices.Concat(f.attracts, slices.DeleteFunc(slices.Clone(f.repels), func(t match.Term) bool {
			return t.TopologyKey == corev1.LabelHostname && !rule.SeesNode(t.Selector)
		}))
		f.tied = f.tied || f.opaque() || f.first.from != "" || len(ties)+len(f.spreads)+len(f.ports) > 0
		for _, t := range ties {
			if found, isNew := all.find(t); isNew {
				for _, other := range found.selected {
					other.tied = true
				}
			}
		}
	}
}

// limit turns ports, and anti-affinity and spreads by hostname, into limits on
// the pods of one node.
func (g *grower) limit() {
	all := terms{g.families, map[string]*term{}}
	// impose returns the family's own rule under a term.
	impose := func(f *family, t match.Term) *pack.Rule {
		found, isNew := all.find(t)
		for i := 0; isNew && i < len(found.selected); i++ {
			if other := found.selected[i]; other.tied || t.Kind == match.RequiredAntiAffinity {
				other.limits = append(other.limits, pack.Rule{ID: found.id, Counted: true, Limit: pack.NoLimit})
			}
		}
		i := slices.IndexFunc(f.limits, func(r pack.Rule) bool { return r.ID == found.id })
		if i < 0 {
			i, f.limits = len(f.limits), append(f.limits, pack.Rule{ID: found.id})
		}
		return &f.limits[i]
	}
	for _, f := range all.families {
		for _, port := range f.ports {
			r := impose(f, match.Term{TopologyKey: port}) // which selects none
			r.Counted, r.Limit = true, 1
		}
		for _, t := range f.repels {
			if t.TopologyKey == corev1.LabelHostname {
				if r := impose(f, t); r.Counted {
					r.Limit = 1
				}
			}
		}
		for i, s := range f.spreads {
			if s.TopologyKey == corev1.LabelHostname {
				r := impose(f, s.Term)
				r.Limit, f.spreads[i].limit = s.maxSkew, slices.IndexFunc(f.limits, func(other pack.Rule) bool { return other.ID == r.ID })
			}
		}
	}
}

// loosen marks the spreads by hostname under which a node might take more than
// maxSkew pods. It cannot while a present node that counts is left without.
func (g *grower) loosen() (loose bool, err error) {
	for _, f := range g.families {
		for i, s := range f.spreads {
			if s.TopologyKey == corev1.LabelHostname && f.limits[s.limit].Counted {
				err = cmp.Or(err, ask(g.best.sim, f.first, func(q *rule.Query) {
					f.limits[s.limit].Loose = !spread.Vacant(q, i).Intersects(storeOf(g.sim).Nodes())
				}))
				loose = loose || f.limits[s.limit].Loose
			}
		}
	}
	return loose, err
}

// sites numbers the groups so that two have the same number if they lie in the
// same domains, and count for the same spreads.
func (g *grower) sites() []int {
	keys, taints := map[string]bool{}, false
	for _, f := range g.families {
		for _, t := range slices.Concat(f.attracts, f.repels) {
			keys[t.TopologyKey] = true
		}
		if f.opaque() {
			keys[corev1.LabelTopologyZone] = true
		}
		for _, s := range f.spreads {
			keys[s.TopologyKey], taints = true, true
			for _, key := range nodeKeys(&f.source.Spec) {
				keys[key] = true
			}
		}
	}
	delete(keys, corev1.LabelHostname)
	sorted, numbers, sites := slices.Sorted(maps.Keys(keys)), map[string]int{}, make([]int, len(g.groups))
	for i, group := range g.groups {
		var site []byte
		for _, key := range sorted {
			value, ok := group.template.Labels[key]
			site = fmt.Appendf(site, "%t%q", ok, value)
		}
		for j := 0; taints && j < len(group.template.Spec.Taints); j++ {
			site = fmt.Appendf(site, "%q", group.template.Spec.Taints[j].ToString())
		}
		if _, ok := numbers[string(site)]; !ok {
			numbers[string(site)] = len(numbers)
		}
		sites[i] = numbers[string(site)]
	}
	return sites
}

// nodeKeys returns the labels that a pod requires anything of.
func nodeKeys(spec *corev1.PodSpec) []string {
	keys := slices.Collect(maps.Keys(spec.NodeSelector))
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, t := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, r := range t.MatchExpressions {
				keys = append(keys, r.Key)
			}
		}
	}
	return keys
}
