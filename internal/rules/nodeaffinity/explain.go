package nodeaffinity

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

const (
	requiredPath  = PodPath + "." + RequiredField
	preferredPath = PodPath + "." + PreferredField
)

func selectorPath(key string) string { return "spec.nodeSelector[" + key + "]" }
func termPath(path string, term int) string {
	return fmt.Sprintf("%s.nodeSelectorTerms[%d]", path, term)
}
func labelPath(path string, label int) string {
	return fmt.Sprintf("%s.matchExpressions[%d]", path, label)
}
func fieldPath(path string, field int) string { return fmt.Sprintf("%s.matchFields[%d]", path, field) }

// An explainer explains one Required: the pod's own, or the profile's.
type explainer struct {
	*rule.Survey
	required     *Required
	path, reason string
	own          bool // only then can a change to the pod help
}

func explainOwn(s *rule.Survey) {
	x := explainer{s, &affinityOf(s.Query).required, requiredPath, "node(s) didn't match Pod's node affinity/selector", true}
	for i, r := range x.required.NodeSelector {
		path := selectorPath(r.Key)
		s.RecordLabel(s.Candidates, r, x.finding(path, 0), func() *rule.Change {
			return x.offerOnLabel(path, "nodeSelector", r, func(r *Required, with []match.Requirement) {
				r.NodeSelector = slices.Replace(slices.Clone(r.NodeSelector), i, i+1, with...)
			})
		})
	}
	x.explainTerms()
}

func explainAdded(s *rule.Survey) {
	x := explainer{s, &argsOf(s.Query).Required, "addedAffinity." + RequiredField, "node(s) didn't match scheduler-enforced node affinity", false}
	x.explainTerms()
}

func (x *explainer) finding(field string, alternative int) rule.Finding {
	return rule.Finding{Field: field, Reason: x.reason, Distance: rule.Unwanted, Alternative: alternative}
}

// offer makes no change to a DaemonSet's pod, which is there for one node.
func (x *explainer) offer(kind rule.ChangeKind, field, action string, edit func(*Required)) *rule.Change {
	if !x.own || x.Pod.Controller.Kind == "DaemonSet" {
		return nil
	}
	return x.Offer(rule.Change{Kind: kind, Field: field, Action: action, Apply: func(p *rule.Pod) { edit(&parts.Edit(&p.Parts, affinity{}).required) }})
}

func (x *explainer) offerAllTerms() *rule.Change {
	if slices.ContainsFunc(x.required.Terms, func(t Term) bool { return slices.ContainsFunc(t.Labels.Requirements(), isPlatform) }) {
		return nil
	}
	return x.offer(rule.DropConstraint, x.path, "remove the required node affinity", func(r *Required) { r.Terms = nil })
}

// offerOnLabel corrects a requirement if it looks misspelt, and else removes it.
func (x *explainer) offerOnLabel(field, where string, r match.Requirement, replace func(*Required, []match.Requirement)) *rule.Change {
	if meant, ok := x.CorrectNodeLabel(r); ok {
		action := fmt.Sprintf("change %s to %s in the %s", rule.Wanted(r), rule.Wanted(meant), where)
		return x.offer(rule.Correct, field, action, func(r *Required) { replace(r, []match.Requirement{meant}) })
	} else if isPlatform(r) {
		return nil
	}
	return x.offer(rule.DropConstraint, field, "remove "+rule.Wanted(r)+" from the "+where, func(r *Required) { replace(r, nil) })
}

// isPlatform reports whether the pod's images would not run without a requirement.
func isPlatform(r match.Requirement) bool {
	return r.Key == corev1.LabelOSStable || r.Key == corev1.LabelArchStable
}

func (r *Required) editTerms() []Term {
	r.Terms = slices.Clone(r.Terms)
	return r.Terms
}

// explainTerms blames terms only where all of them fail, as they are alternatives.
func (x *explainer) explainTerms() {
	if x.required.Terms == nil {
		return
	}
	terms := Required{Terms: x.required.Terms}
	failing := x.Rejected(x.Candidates, func(nodes bitset.Set) { terms.Filter(&x.Query.Query, nodes) })
	if failing.Empty() {
		return
	}
	if len(terms.Terms) == 0 {
		f := x.finding(x.path, 0)
		f.Needs, f.Found, f.Cure = "one of its nodeSelectorTerms to match", "no terms", x.offerAllTerms()
		x.Record(failing, f)
	}
	for i := range terms.Terms {
		x.explainTerm(failing, i)
	}
}

func (x *explainer) explainTerm(among bitset.Set, position int) {
	t, path := &x.required.Terms[position], termPath(x.path, position)
	if t.Labels.IsNothing() {
		f := x.finding(path, position+1)
		f.Needs, f.Found, f.Cure = "a well-formed term", "an empty one, which matches no node", x.offerAllTerms()
		if t.Err != nil {
			f.Found = "a malformed one, which matches no node"
		}
		x.Record(among, f)
		return
	}
	for i, r := range t.Labels.Requirements() {
		f := x.finding(labelPath(path, i), position+1)
		x.RecordLabel(among, r, f, func() *rule.Change {
			if len(x.required.Terms) > 1 {
				return x.offerAllTerms()
			}
			return x.offerOnLabel(f.Field, "required node affinity", r, func(r *Required, with []match.Requirement) {
				t := &r.editTerms()[0]
				t.Labels = match.All(slices.Replace(slices.Clone(t.Labels.Requirements()), i, i+1, with...))
			})
		})
	}
	for i, r := range t.Fields {
		alone := Term{Labels: match.All(nil), Fields: t.Fields[i : i+1]}
		x.RecordRejected(among, func(nodes bitset.Set) { alone.Filter(&x.Query.Query, nodes) }, func() rule.Finding {
			f := x.finding(fieldPath(path, i), position+1)
			if f.Needs, f.Found = rule.Wanted(r), "another node"; r.Absent {
				f.Found = "that node"
			}
			if len(x.required.Terms) > 1 {
				f.Cure = x.offerAllTerms()
			} else {
				f.Cure = x.offer(rule.DropConstraint, f.Field, "remove "+rule.Wanted(r)+" from the required node affinity", func(r *Required) {
					t := &r.editTerms()[0]
					t.Fields = rule.Without(t.Fields, i)
				})
			}
			return f
		})
	}
}

func hint(s *rule.Survey) {
	a := affinityOf(s.Query)
	for _, r := range a.required.NodeSelector {
		s.HintNodeLabel(selectorPath(r.Key), r)
	}
	for i := range a.required.Terms {
		hintTerm(s, termPath(requiredPath, i), &a.required.Terms[i], a.required.NodeSelector)
	}
	for i := range a.preferred {
		hintTerm(s, fmt.Sprintf("%s[%d].preference", preferredPath, a.preferred[i].Position), &a.preferred[i], nil)
	}
	s.HintMalformed(preferredPath, a.preferredErr)
}

func hintTerm(s *rule.Survey, path string, t *Term, nodeSelector []match.Requirement) {
	if s.HintMalformed(path, t.Err); t.Labels.IsNothing() {
		if t.Err == nil {
			s.Hint(rule.MalformedTerm, path, "", "an empty term matches no node")
		}
		return
	}
	if !s.HintContradiction(path, t.Labels) && !s.HintContradiction(path, match.All(t.Fields)) && len(nodeSelector) > 0 {
		if _, ok := match.Witness(t.Labels, match.All(nodeSelector)); !ok {
			s.Hint(rule.ContradictoryTerm, path, "", "no node can have both %s and the nodeSelector's %s", t.Labels, match.All(nodeSelector))
		}
	}
	for i, r := range t.Labels.Requirements() {
		s.HintNodeLabel(labelPath(path, i), r)
	}
	for i, r := range t.Fields {
		if r.Key == metav1.ObjectNameField && !r.Absent {
			s.HintNodeName(fieldPath(path, i), r.Values[0])
		}
	}
}
