package fit

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/score"
)

// Explain applies every rule to every node, and keeps the reasons. Its errors
// are Rank's.
func (s *state) Explain(p *Pod) (*Explanation, error) {
	var e *Explanation
	err := s.ask(p, func(q *query) (err error) {
		if err = q.prefilter(); err == nil {
			e, err = explain(q)
		}
		return err
	})
	return e, err
}

// An explainer runs the parts of each rule one at a time, as the filter runs
// them together, and files the nodes that each part removes.
type explainer struct {
	*query
	e          *Explanation
	considered bitset.Set
	values     map[string]labelValues
	lifts      []*lift
	liftOf     map[Change]*lift
	split      []int32 // by class, its child for the finding being filed
}

func explain(q *query) (*Explanation, error) {
	e := &Explanation{
		pod:       q.Pod.Namespace + "/" + cmp.Or(q.Pod.Name, q.pod.generateName+"*"),
		unchecked: q.unchecked(),
		roster:    slices.Clone(q.Roster()),
		nodes:     slices.Clone(q.Nodes()),
		classes:   []class{{size: q.Nodes().Len()}},
		classOf:   make([]int32, q.Words()*cow.PageSize),
	}
	e.byName = sync.OnceValue(func() map[string]int {
		slots := make(map[string]int, e.nodes.Len())
		for slot := range e.nodes.All() {
			slots[e.roster.Name(slot)] = slot
		}
		return slots
	})
	x := &explainer{query: q, e: e, considered: q.Borrow(q.Nodes()), values: map[string]labelValues{}, liftOf: map[Change]*lift{}}
	q.inclusion() // borrowed here, so that it outlives the loans of each rule
	for rule := range (q.rules & evaluatedRules).All() {
		mark := q.Mark()
		x.explainRule(rule)
		q.Release(mark)
	}
	x.noteSchedulerSearch()
	x.findHints()
	if e.feasible() == 0 {
		x.findSuggestions()
	} else if err := x.noteScores(); err != nil {
		return nil, err
	}
	return e, nil
}

func (x *explainer) explainRule(rule Rules) {
	switch rule {
	case NodeName:
		x.explainNodeName()
	case Cordon:
		x.explainCordon()
	case Taints:
		x.explainTaints()
	case AddedAffinity, NodeAffinity:
		x.explainNodeAffinity(rule)
	case HostPorts:
		x.explainPorts()
	case Resources:
		x.explainResources()
	case VolumeRestrictions, VolumeBinding, VolumeZone:
		x.explainVolumes(rule)
	case Spread:
		x.explainSpread()
	case PodAffinity:
		x.explainPodAffinity()
	case PodAntiAffinity:
		x.explainAntiAffinity()
	case ExistingAntiAffinity:
		x.explainExisting()
	}
}

// test files a finding for those of among that filter removes. It calls
// describe only if there are any.
func (x *explainer) test(among bitset.Set, filter func(bitset.Set), describe func() finding) {
	defer x.Release(x.Mark())
	if failing := x.failing(among, filter); !failing.Empty() {
		x.file(failing, describe())
	}
}

// failing borrows the set of those of among that filter removes.
func (x *explainer) failing(among bitset.Set, filter func(bitset.Set)) bitset.Set {
	failing, passing := x.Borrow(among), x.Borrow(among)
	filter(passing)
	failing.AndNot(passing)
	return failing
}

// file moves each of nodes to the class that has one finding more.
func (x *explainer) file(nodes bitset.Set, f finding) {
	e, id := x.e, int32(len(x.e.findings))
	e.findings = append(e.findings, f)
	first := int32(len(e.classes))
	x.split = append(x.split, make([]int32, len(e.classes)-len(x.split))...)
	for slot := range nodes.All() {
		from := e.classOf[slot]
		if x.split[from] < first {
			x.split[from] = int32(len(e.classes))
			e.classes = append(e.classes, class{parent: from, finding: id})
		}
		e.classOf[slot] = x.split[from]
		e.classes[x.split[from]].size++
	}
	for _, c := range e.classes[first:] {
		e.classes[c.parent].size -= c.size
	}
}

// noteSchedulerSearch notes which nodes the scheduler would not even look at,
// since its message and status codes follow that.
func (x *explainer) noteSchedulerSearch() {
	x.e.rejection = x.earlyRejection()
	if x.e.rejection == "" && slices.ContainsFunc(x.e.findings, func(f finding) bool { return f.Needs == wellFormedPodTerm }) {
		x.e.rejection = x.pod.terms.Reason()
	}
	if names, plugins := x.narrowing(); plugins != nil {
		x.e.narrowing = fmt.Sprintf("node(s) didn't satisfy plugin(s) %v", plugins)
		x.e.searched = make(bitset.Set, x.Words())
		for name := range names {
			if slot := x.FindNode(name); slot >= 0 {
				x.e.searched.Add(slot)
			}
		}
	}
}

func (x *explainer) noteScores() error {
	var set index.NodeSet
	set.Fill(x.Index)
	nodes := set.Bits(x.Index)
	x.filter(nodes)
	for plugin, weight := range x.profile.weights {
		if weight == 0 {
			continue
		}
		var alone score.Weights
		alone[plugin] = 1
		if err := x.scoreWith(&set, &alone); err != nil {
			if clear(x.e.scores[:]); set.Len() == 1 {
				return nil // as in Score
			}
			return err
		}
		s := pluginScores{weight: int64(weight), normalized: make([]int64, len(x.e.classOf))}
		for slot := range nodes.All() {
			s.normalized[slot] = set.Total(slot)
		}
		s.raw = s.normalized
		if slices.Contains(normalizedPlugins[:], score.Plugin(plugin)) {
			s.raw = make([]int64, len(s.normalized))
			for slot, raw := range x.Raw.All {
				s.raw[slot] = raw
			}
		}
		x.e.scores[plugin] = s
	}
	return nil
}
