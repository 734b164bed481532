// Package taints holds the rules and the score that a pod's tolerations meet:
// cordons and taints.
package taints

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/trim"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/taint"
)

// Cordon keeps pods off a node that is marked unschedulable.
var Cordon = rule.Rule{
	Name: "Cordon", Plugin: "NodeUnschedulable", Mirrors: "nodeunschedulable.NodeUnschedulable.Filter", Data: &data,
	Filter: filterCordon, Explain: explainCordon, Reach: rule.Reaches(rule.Nowhere),
}

// Rule keeps pods off nodes with NoSchedule or NoExecute taints that they do not tolerate.
var Rule = rule.Rule{
	Name: "Taints", Plugin: "TaintToleration", Mirrors: "tainttoleration.TaintToleration.Filter", Data: &data,
	Kubelet: true,
	Filter:  Filter, Explain: explainTaints, Reach: rule.Reaches(rule.Nowhere),
}

// Score counts the PreferNoSchedule taints that a pod does not tolerate.
var Score = rule.Score{
	Plugins: []score.Plugin{score.TaintToleration}, Mirrors: "tainttoleration.TaintToleration.Score", Data: &data,
	Static: true,
	Raw:    rawScores,
}

var data = rule.Data{Compile: compile, Validate: validate, ReadNode: readConditions, WriteNode: writeConditions}

// Args are the profile's settings for tolerations. The zero value is the default.
type Args struct {
	Comparisons bool // the feature gate TaintTolerationComparisonOperators
}

// tolerations is what is compiled of a pod.
type tolerations struct {
	plain taint.Tolerations

	// For a pod with Gt or Lt, since only the cluster knows whether those are on:
	// its tolerations if they are, and the API server's error if they are not.
	comparing *taint.Tolerations
	refusal   error

	static  bool           // a static pod, whose kubelet checks no taint
	assumed []corev1.Taint // keys and effects that a suggestion takes to be tolerated
}

var (
	noTolerations tolerations
	// Most pods have only what the API server gives them.
	usual = tolerations{plain: taint.Compile(admit.AppendDefaultTolerations(nil))}
)

func compile(p *rule.Pod, pod *corev1.Pod) error {
	list := pod.Spec.Tolerations
	source, sourced := p.Annotations[trim.ConfigSource]
	static := sourced && source != "api"
	if len(list) == 0 && !static {
		return nil
	}
	if own, ok := admit.CutDefaultTolerations(list); ok && len(own) == 0 && !static {
		parts.Add(&p.Parts, &usual)
		return nil
	}
	t := &tolerations{plain: taint.Compile(list), static: static}
	for i := range list {
		if op := list[i].Operator; op == corev1.TolerationOpGt || op == corev1.TolerationOpLt {
			comparing := taint.Compile(list, taint.WithComparisons())
			if t.comparing = &comparing; p.Manifest {
				t.refusal = fmt.Errorf("spec.tolerations[%d].operator: %q needs the feature gate TaintTolerationComparisonOperators", i, op)
			}
			break
		}
	}
	parts.Add(&p.Parts, t)
	return nil
}

func compares(profile *rule.Profile) bool {
	args := parts.Get[Args](profile.Args)
	return args != nil && args.Comparisons
}

func validate(q *rule.Query) error {
	if t := parts.Or(q.Pod.Parts, &noTolerations); t.refusal != nil && !compares(q.Profile) {
		return t.refusal
	}
	return nil
}

// Of returns a pod's tolerations as a profile reads them.
func Of(profile *rule.Profile, p *rule.Pod) taint.Tolerations {
	t := parts.Or(p.Parts, &noTolerations)
	if t.comparing != nil && compares(profile) {
		return *t.comparing
	}
	return t.plain
}

// A judge decides which taints stand in one pod's way.
type judge struct {
	*tolerations
	active taint.Tolerations
	pinned bool
}

func judgeOf(q *rule.Query) judge {
	return judge{parts.Or(q.Pod.Parts, &noTolerations), Of(q.Profile, q.Pod), q.Pod.Pinned != ""}
}

func (j *judge) admits(taints []corev1.Taint) bool {
	for i := range taints {
		if !j.active.Admits(taints[i:i+1]) && !j.overlooks(&taints[i]) {
			return false
		}
	}
	return true
}

// overlooks reports whether a taint is not asked about. A kubelet checks only
// NoExecute taints.
func (j *judge) overlooks(t *corev1.Taint) bool {
	for i := range j.assumed {
		if j.assumed[i].MatchTaint(t) {
			return true
		}
	}
	return j.pinned && (j.static || t.Effect == corev1.TaintEffectNoSchedule)
}

// Filter removes the nodes whose taints the pod does not tolerate.
func Filter(q *rule.Query, nodes bitset.Set) {
	j := judgeOf(q)
	q.KeepAdmitted(nodes, j.admits)
}

func filterCordon(q *rule.Query, nodes bitset.Set) {
	if len(q.Cordoned()) == 0 {
		return
	}
	if j, cordon := judgeOf(q), taint.Cordon(); !j.active.ToleratesCordon() && !j.overlooks(&cordon) {
		nodes.AndNot(q.Cordoned())
	}
}

func rawScores(q *rule.Query, _ bitset.Set) (bool, error) {
	active := Of(q.Profile, q.Pod)
	for taints, group := range q.TaintGroups {
		if n := active.CountPreferNoSchedule(taints); n > 0 {
			q.Raw.AddSet(group, float64(n))
		}
	}
	return true, nil
}
