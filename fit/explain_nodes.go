package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/taint"
)

// The findings of the rules that read only the node: its name, taints and labels.

const requiredPath = nodeaffinity.PodPath + "." + nodeaffinity.RequiredField

func (x *explainer) explainNodeName() {
	x.test(x.considered, func(nodes bitset.Set) { x.apply(NodeName, nodes) }, func() finding {
		const field = "spec.nodeName"
		return finding{
			Failure: Failure{
				Rule: NodeName, Field: field, Reason: "node(s) didn't match the requested node name",
				Needs: "the node " + x.pod.pinned, Found: "another node",
			},
			lift: x.lift(NodeName, field, "remove "+field, func(p *Pod) { p.pinned, p.waivers, p.waived = "", nil, taint.Tolerations{} }),
		}
	})
	x.apply(NodeName, x.considered)
}

func (x *explainer) tolerate(rule Rules, t corev1.Taint) *lift {
	action := fmt.Sprintf("add the toleration {key: %s, operator: Exists, effect: %s}", t.Key, t.Effect)
	return x.lift(rule, "spec.tolerations", action, func(p *Pod) {
		p.waive(corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, Effect: t.Effect})
	})
}

func (x *explainer) explainCordon() {
	x.test(x.considered, func(nodes bitset.Set) { x.apply(Cordon, nodes) }, func() finding {
		return finding{
			Failure: Failure{
				Rule: Cordon, Reason: "node(s) were unschedulable",
				Needs: "a schedulable node", Found: "a cordon (kubectl uncordon lifts it)",
			},
			lift: x.tolerate(Cordon, taint.Cordon()),
		}
	})
}

// explainTaints has a finding per key and effect, since values may be timestamps.
func (x *explainer) explainTaints() {
	type carriers struct {
		value string
		nodes *cow.Set
	}
	untolerated := map[corev1.Taint][]carriers{}
	for taints, nodes := range x.TaintGroups {
		for i, t := range taints {
			if !x.admits(taints[i : i+1]) {
				kind := corev1.Taint{Key: t.Key, Effect: t.Effect}
				untolerated[kind] = append(untolerated[kind], carriers{t.Value, nodes})
			}
		}
	}
	failing := x.Borrow(nil)
	for _, kind := range slices.SortedFunc(maps.Keys(untolerated), func(a, b corev1.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	}) {
		clear(failing)
		var values []string
		var found [][2]int // a slot, and the position of its value
		for i, c := range untolerated[kind] {
			values = append(values, c.value)
			for slot := range c.nodes.Common(x.considered) {
				if !failing.Has(slot) {
					found = append(found, [2]int{slot, i})
				}
				failing.Add(slot)
			}
		}
		if failing.Empty() {
			continue
		}
		valueOf := sync.OnceValue(func() map[int]string {
			bySlot := make(map[int]string, len(found))
			for _, f := range found {
				bySlot[f[0]] = values[f[1]]
			}
			return bySlot
		})
		x.file(failing, finding{
			Failure: Failure{
				Rule: Taints, Field: "spec.tolerations", Reason: "node(s) had untolerated taint(s)",
				Needs: "a toleration for " + kind.Key + " that matches in value and effect",
			},
			lift: x.tolerate(Taints, kind),
			detail: func(slot int, f *Failure) {
				f.Taint = &corev1.Taint{Key: kind.Key, Value: valueOf()[slot], Effect: kind.Effect}
				f.Found = "the taint " + f.Taint.ToString()
			},
		})
	}
}

// labelValues is every node's value of one label, at one time.
type labelValues struct {
	key    string
	values []string
	of     []int32 // by slot, counting from 1
}

func (x *explainer) labelValues(key string) labelValues {
	v, ok := x.values[key]
	if ok {
		return v
	}
	v.key = key
	if k := x.Key(key); k.Objects().Len() > 0 {
		v.of, v.values = make([]int32, len(x.e.classOf)), make([]string, 0, k.Len())
		for value, nodes := range k.Values() {
			v.values = append(v.values, value)
			for slot := range nodes.All() {
				v.of[slot] = int32(len(v.values))
			}
		}
	}
	x.values[key] = v
	return v
}

func (v labelValues) get(slot int) *string {
	if v.of == nil || v.of[slot] == 0 {
		return nil
	}
	return cloned(&v.values[v.of[slot]-1])
}

func (v labelValues) describe(slot int) string {
	if value := v.get(slot); value != nil {
		return v.key + "=" + *value
	}
	return "no label " + v.key
}

// labelDetail describes how nodes fail a requirement.
func (x *explainer) labelDetail(r match.Requirement) func(int, *Failure) {
	values := x.labelValues(r.Key)
	return func(slot int, f *Failure) {
		f.Label = &LabelMismatch{corev1.NodeSelectorRequirement{Key: r.Key}, values.get(slot)}
		f.Label.Wanted.Operator, f.Label.Wanted.Values = r.Operator()
		f.Found = values.describe(slot)
	}
}

// testLabel files the nodes that fail one requirement.
func (x *explainer) testLabel(among bitset.Set, r match.Requirement, f Failure, lift func() *lift) {
	x.test(among, func(nodes bitset.Set) { x.KeepMatching(nodes, match.All([]match.Requirement{r})) }, func() finding {
		if f.Needs == "" {
			f.Needs = wanted(r)
		}
		return finding{f, lift(), x.labelDetail(r)}
	})
}

// wanted puts a requirement in words, with no more than a few of its values.
func wanted(r match.Requirement) string {
	const few = 5
	switch more := len(r.Values) - few; {
	case more > 0:
		r.Values = append(r.Values[:few:few], fmt.Sprintf("... %d more", more))
	case r.Mode == match.AllBut && !r.Absent:
		return "the label " + r.Key
	case r.Mode == match.Listed && r.Absent:
		return "no label " + r.Key
	}
	return r.String()
}

func (x *explainer) explainNodeAffinity(rule Rules) {
	required, path := &x.pod.required, requiredPath
	f := Failure{Rule: rule, Reason: "node(s) didn't match Pod's node affinity/selector"}
	if rule == AddedAffinity {
		required, path = &x.profile.addedRequired, "addedAffinity."+nodeaffinity.RequiredField
		f.Reason = "node(s) didn't match scheduler-enforced node affinity"
	}
	for i, r := range required.NodeSelector {
		f.Field = "spec.nodeSelector[" + r.Key + "]"
		x.testLabel(x.considered, r, f, func() *lift {
			return x.lift(rule, f.Field, "remove "+wanted(r)+" from the nodeSelector", func(p *Pod) {
				p.required.NodeSelector = without(p.required.NodeSelector, i)
			})
		})
	}
	if required.Terms == nil {
		return
	}

	// Terms are alternatives, so they are at fault only where all of them fail.
	terms := nodeaffinity.Required{Terms: required.Terms}
	failing := x.failing(x.considered, func(nodes bitset.Set) { terms.Filter(&x.Query, nodes) })
	if failing.Empty() {
		return
	}
	liftAll := func() *lift {
		if rule == AddedAffinity {
			return nil
		}
		return x.lift(rule, path, "remove the required node affinity", func(p *Pod) { p.required.Terms = nil })
	}
	if len(required.Terms) == 0 {
		f.Field, f.Needs, f.Found = path, "one of its nodeSelectorTerms to match", "no terms"
		x.file(failing, finding{Failure: f, lift: liftAll()})
	}
	for i := range required.Terms {
		f.Field = fmt.Sprintf("%s.nodeSelectorTerms[%d]", path, i)
		x.explainNodeTerm(failing, &required.Terms[i], f, liftAll, rule == NodeAffinity && len(required.Terms) == 1)
	}
}

// explainNodeTerm offers to lift single requirements if the term stands alone.
func (x *explainer) explainNodeTerm(among bitset.Set, t *nodeaffinity.Term, f Failure, liftAll func() *lift, alone bool) {
	path := f.Field
	if t.Labels.IsNothing() {
		f.Needs, f.Found = "a well-formed term", "an empty one, which matches no node"
		if t.Err != nil {
			f.Found = "a malformed one, which matches no node"
		}
		x.file(among, finding{Failure: f, lift: liftAll()})
		return
	}
	liftOne := func(what string, edit func(*nodeaffinity.Term)) *lift {
		if !alone {
			return liftAll()
		}
		return x.lift(f.Rule, f.Field, "remove "+what+" from the required node affinity", func(p *Pod) {
			p.required.Terms = slices.Clone(p.required.Terms)
			edit(&p.required.Terms[0])
		})
	}
	for i, r := range t.Labels.Requirements() {
		f.Field = fmt.Sprintf("%s.matchExpressions[%d]", path, i)
		x.testLabel(among, r, f, func() *lift {
			return liftOne(wanted(r), func(t *nodeaffinity.Term) { t.Labels = match.All(without(t.Labels.Requirements(), i)) })
		})
	}
	for i, r := range t.Fields {
		field := nodeaffinity.Term{Labels: match.All(nil), Fields: t.Fields[i : i+1]}
		x.test(among, func(nodes bitset.Set) { field.Filter(&x.Query, nodes) }, func() finding {
			f.Field, f.Needs, f.Found = fmt.Sprintf("%s.matchFields[%d]", path, i), wanted(r), "another node"
			if r.Absent {
				f.Found = "that node"
			}
			return finding{Failure: f, lift: liftOne(wanted(r), func(t *nodeaffinity.Term) { t.Fields = without(t.Fields, i) })}
		})
	}
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
