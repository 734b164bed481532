// Package explain says why a pod fits where it does and not elsewhere. It sorts
// nodes into classes by what the rules find, searches for changes that would let
// the pod fit, and writes the text. It knows no rule by name.
package explain

import (
	"cmp"
	"slices"
	"sync"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// An explainer builds one Explanation.
type explainer struct {
	*rule.Survey
	e     *Explanation
	child []int32 // by class, its child for the finding being recorded
	fault string  // the first error that a plugin has met in a trial
}

// All explains every node. Its errors are those of scoring.
func All(q *rule.Query) (*Explanation, error) {
	x := survey(q, q.Nodes())
	if q.Err != nil {
		return nil, q.Err
	}
	e := x.e
	e.byName = sync.OnceValue(func() map[string]int {
		slots := make(map[string]int, e.nodes.Len())
		for slot := range e.nodes.All() {
			slots[e.roster.Name(slot)] = slot
		}
		return slots
	})
	e.near = sync.OnceValue(e.measure)
	x.noteUnchecked()
	x.findHints()
	if e.Feasible() == 0 {
		e.Preemption = preemption(q, func() *explainer { return x })
		x.noteOnClosest()
		x.findSuggestions()
	} else if err := x.noteScores(); err != nil {
		return nil, err
	}
	return e, nil
}

// One explains one node, without scores.
func One(q *rule.Query, slot int) NodeReport {
	node := q.Borrow(nil)
	node.Add(slot)
	return survey(q, node).e.report(slot)
}

// survey has each rule explain itself on some nodes.
func survey(q *rule.Query, nodes bitset.Set) *explainer {
	x := &explainer{e: &Explanation{
		Pod:       q.Pod.Namespace + "/" + cmp.Or(q.Pod.Name, q.Pod.GenerateName+"*"),
		nominated: q.Pod.Nominated,
		roster:    slices.Clone(q.Roster()),
		nodes:     slices.Clone(nodes),
		classes:   []class{{size: nodes.Len()}},
		classOf:   make([]int32, q.Words()*cow.PageSize),
	}}
	x.Survey = rule.NewSurvey(q, nodes, x.record)
	for r := range q.Rules {
		if r.Explain == nil {
			continue
		}
		mark := q.Mark()
		x.Rule = r
		if r.Explain(x.Survey); r.Trial != nil {
			x.explainNominees()
		}
		if r.Final {
			r.Filter(q, x.Candidates)
		}
		q.Release(mark)
	}
	x.e.handicap = x.Handicap
	x.noteContested()
	x.noteSearch()
	return x
}

// record moves each of nodes to the class that has one finding more.
func (x *explainer) record(nodes bitset.Set, f rule.Finding) {
	e, id := x.e, int32(len(x.e.findings))
	e.findings = append(e.findings, f)
	first := int32(len(e.classes))
	x.child = append(x.child, make([]int32, len(e.classes)-len(x.child))...)
	for slot := range nodes.All() {
		from := e.classOf[slot]
		if x.child[from] < first {
			x.child[from] = int32(len(e.classes))
			e.classes = append(e.classes, class{parent: from, finding: id})
		}
		e.classOf[slot] = x.child[from]
		e.classes[x.child[from]].size++
	}
	for _, c := range e.classes[first:] {
		e.classes[c.parent].size -= c.size
	}
}

// noteSearch notes which nodes the scheduler would not even look at.
func (x *explainer) noteSearch() {
	search := x.Search()
	if x.e.rejection = search.Rejection; search.Names == nil {
		return
	}
	// Upstream names the plugin that has refused the pod's nominated node with those that narrowed.
	if slot := x.FindNode(x.Pod.Nominated); slot >= 0 && x.e.classOf[slot] != 0 {
		first := x.e.findingsOf(x.e.classOf[slot])[0].Rule.Plugin
		search.Plugins = append(search.Plugins, cmp.Or(x.e.contested[slot].Plugin, first))
	}
	x.e.passedOver = search.PassedOver()
	x.e.searched = make(bitset.Set, x.Words())
	search.Names[x.Pod.Nominated] = true // it is tried before the search begins
	for name := range search.Names {
		if slot := x.FindNode(name); slot >= 0 {
			x.e.searched.Add(slot)
		}
	}
}

func (x *explainer) noteUnchecked() {
	var said string
	for r, kind := range x.Losses {
		if x.e.Unchecked |= r.ID; kind != said {
			x.e.notes, said = append(x.e.notes, note{r, "not every " + kind + " could be read"}), kind
		}
	}
	for r := range x.Rules {
		if r.Unchecked == nil {
			continue
		}
		if why := r.Unchecked(x.Query); why != "" {
			x.e.Unchecked |= r.ID
			x.e.notes = append(x.e.notes, note{r, why})
		}
	}
}

func (x *explainer) findHints() {
	if x.Nodes().Empty() {
		return // every label would be unknown
	}
	for _, d := range x.Profile.Data {
		if d.Hint != nil {
			d.Hint(x.Survey)
		}
	}
	x.e.Hints = x.Hints
}

// noteScores scores the feasible nodes by one plugin at a time.
func (x *explainer) noteScores() error {
	var set index.NodeSet
	set.Fill(x.Index)
	nodes := set.Bits(x.Index)
	x.Filter(nodes)
	listed := 0 // the last plugins are in few profiles
	for _, s := range x.Profile.Scores {
		listed = max(listed, int(slices.Max(s.Plugins))+1)
	}
	x.e.scores = make([]pluginScores, listed)
	if err := x.ScoreWith(&set, &score.Weights{}); err != nil && set.Len() > 1 { // some plugins fail even with no weight
		return err
	}
	for _, s := range x.Profile.Scores {
		for _, plugin := range s.Plugins {
			weight := x.Profile.Weights[plugin]
			if weight == 0 {
				continue
			}
			var alone score.Weights
			alone[plugin] = 1
			if err := x.ScoreWith(&set, &alone); err != nil {
				if clear(x.e.scores); set.Len() == 1 {
					return nil // as in Score
				}
				return err
			}
			x.e.scores[plugin] = x.copyScores(&set, int64(weight), s.Raw != nil)
		}
	}
	return nil
}

func (x *explainer) copyScores(set *index.NodeSet, weight int64, normalized bool) pluginScores {
	s := pluginScores{weight: weight, normalized: make([]int64, len(x.e.classOf))}
	for slot := range set.Bits(x.Index).All() {
		s.normalized[slot] = set.Total(slot)
	}
	if s.raw = s.normalized; normalized {
		s.raw = make([]int64, len(s.normalized))
		for slot, raw := range x.Raw.All {
			s.raw[slot] = raw
		}
	}
	return s
}
