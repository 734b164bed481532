package nodeaffinity

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// PodPath is where a pod has its node affinity.
const PodPath = "spec.affinity.nodeAffinity"

// The lists of a node affinity.
const (
	RequiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	PreferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

// Required is a nodeSelector and required node affinity. The zero value matches
// every node. It is immutable.
type Required struct {
	NodeSelector []match.Requirement
	Terms        []Term // one must match, unless this is nil
}

// OfPod returns the node affinity of a pod, or nil.
func OfPod(spec *corev1.PodSpec) *corev1.NodeAffinity {
	if spec == nil || spec.Affinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity
}

// CompilePod compiles the nodeSelector and required node affinity of a pod.
func CompilePod(spec *corev1.PodSpec) Required {
	if spec == nil {
		return Required{}
	}
	var terms *corev1.NodeSelector
	if a := OfPod(spec); a != nil {
		terms = a.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return Compile(spec.NodeSelector, terms, PodPath+"."+RequiredField)
}

// Compile compiles a plain selector and terms, which stand at path. Either may
// be nil.
func Compile(nodeSelector map[string]string, terms *corev1.NodeSelector, path string) (r Required) {
	if len(nodeSelector) == 0 && terms == nil {
		return r
	}
	var list []corev1.NodeSelectorTerm
	if terms != nil {
		list = terms.NodeSelectorTerms
		r.Terms = make([]Term, len(list))
	}
	requirements, values := len(nodeSelector), len(nodeSelector)
	for i := range list {
		size(&list[i], &requirements, &values)
	}
	b := match.NewBuilder(requirements, values)
	b.AddMap(nodeSelector)
	r.NodeSelector = b.Selector().Requirements()
	for i := range list {
		var ok bool
		if r.Terms[i], ok = compileTerm(&b, &list[i]); !ok {
			r.Terms[i].Err = whyMalformed(&list[i], field.NewPath(path, "nodeSelectorTerms").Index(i))
		}
	}
	return r
}

// IsZero reports whether r demands nothing.
func (r *Required) IsZero() bool { return len(r.NodeSelector) == 0 && r.Terms == nil }

// Err returns the faults of the malformed terms.
func (r *Required) Err() error {
	var errs []error
	for i := range r.Terms {
		if err := r.Terms[i].Err; err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Matches reports whether a node matches.
func (r *Required) Matches(name string, labels map[string]string) bool {
	if !match.All(r.NodeSelector).Matches(labels) {
		return false
	}
	for i := range r.Terms {
		if r.Terms[i].Matches(name, labels) {
			return true
		}
	}
	return r.Terms == nil
}

// Filter removes from nodes those that do not match.
func (r *Required) Filter(q *index.Query, nodes bitset.Set) {
	if len(r.NodeSelector) > 0 {
		q.KeepMatching(nodes, match.All(r.NodeSelector))
	}
	if r.Terms == nil {
		return
	}
	if slot, ok := q.Single(nodes); ok {
		for i, candidate := 0, nodes.Has(slot); candidate && i < len(r.Terms); i++ {
			nodes.Add(slot)
			if r.Terms[i].Filter(q, nodes); nodes.Has(slot) {
				return
			}
		}
		nodes.Remove(slot)
		return
	}
	defer q.Release(q.Mark())
	candidates, matching := q.Borrow(nodes), q.Borrow(nil)
	clear(nodes)
	for i := range r.Terms {
		matching.Copy(candidates)
		r.Terms[i].Filter(q, matching)
		nodes.Or(matching)
	}
}

// narrowing returns the names that the scheduler confines its search to, or nil
// unless every term asks for some.
func (r *Required) narrowing() map[string]bool {
	if len(r.Terms) == 0 {
		return nil
	}
	names := map[string]bool{}
	for _, t := range r.Terms {
		var common map[string]bool
		for _, f := range t.Fields {
			if f.Key != metav1.ObjectNameField || f.Mode != match.Listed {
				continue
			}
			both := map[string]bool{}
			for _, name := range f.Values {
				if common == nil || common[name] {
					both[name] = true
				}
			}
			common = both
		}
		if common == nil {
			return nil
		}
		maps.Copy(names, common)
	}
	return names
}

// Nameless returns r as it applies to a node whose name is not looked at.
func (r Required) Nameless() Required {
	r.Terms = slices.Clone(r.Terms)
	for i := range r.Terms {
		r.Terms[i].Fields = nil
	}
	return r
}

// nameKey stands for a node's name among its labels. No real label has it.
const nameKey = "\x00name"

// Alternatives returns r as selectors of which a node must match one. If the
// name is empty it is left open, as the value of a label of its own.
func (r *Required) Alternatives(name string) []match.Selector {
	if r.Terms == nil {
		return []match.Selector{match.All(r.NodeSelector)}
	}
	var selectors []match.Selector
	for _, t := range r.Terms {
		all, possible := slices.Concat(r.NodeSelector, t.Labels.Requirements()), !t.Labels.IsNothing()
		for _, f := range t.Fields {
			if f.Key == metav1.ObjectNameField && name == "" {
				f.Key = nameKey
				all = append(all, f)
			} else {
				possible = possible && acceptsField(&f, name)
			}
		}
		if possible {
			selectors = append(selectors, match.All(all))
		}
	}
	return selectors
}
