// Package budgets holds PodDisruptionBudgets, and finds those of a pod.
package budgets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/internal/labelindex"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/store"
)

// A Budget is what is kept of a PodDisruptionBudget. It is immutable.
type Budget struct {
	Name     string
	Selector match.Selector // matches nothing if it is malformed
	// Spec has no selector. Of a manifest, Status is zero, as the controller has yet
	// to fill it in. Its DisruptedPods are in Disrupted, sorted.
	Spec      policyv1.PodDisruptionBudgetSpec
	Status    policyv1.PodDisruptionBudgetStatus
	Disrupted []string
	Manifest  bool
}

// All holds the budgets.
var All = store.NewRecords(store.Namespaced, read, reindex)

func read(pdb *policyv1.PodDisruptionBudget, manifest bool) (Budget, error) {
	selector, err := match.Compile(pdb.Spec.Selector)
	if err != nil && manifest { // the scheduler passes over a stored one
		return Budget{}, fmt.Errorf("spec.selector: %w", err)
	}
	spec := pdb.Spec
	spec.Selector = nil
	b := Budget{Name: pdb.Name, Selector: selector.Interned(), Spec: *spec.DeepCopy(), Manifest: manifest}
	if !manifest {
		b.Status, b.Disrupted = pdb.Status, slices.Sorted(maps.Keys(pdb.Status.DisruptedPods))
		b.Status.DisruptedPods, b.Status.Conditions = nil, nil
	}
	return b, nil
}

var selectors = store.NewTable((*labelindex.Selectors).Fork)

func reindex(s *store.Store, id int, key store.Key, _, now *Budget) {
	index := selectors.Edit(s)
	if index.Delete(id); now != nil {
		index.Add(id, now.Selector, []string{key.Namespace})
	}
}

// A Finder finds the budgets of pods. The zero value is ready, for one goroutine.
type Finder struct {
	candidates []int32
	found      []*Budget
}

// Of returns the budgets that select a pod, by name, until the next call or write.
func (f *Finder) Of(s *store.Store, namespace string, labels match.Labels) []*Budget {
	f.candidates, f.found = selectors.In(s).Candidates(f.candidates[:0], labels, namespace), f.found[:0]
	for _, id := range f.candidates {
		if key, b := All.At(s, int(id)); key.Namespace == namespace && b.Selector.MatchesLabels(labels) {
			f.found = append(f.found, b)
		}
	}
	slices.SortFunc(f.found, func(a, b *Budget) int { return strings.Compare(a.Name, b.Name) })
	return f.found
}
