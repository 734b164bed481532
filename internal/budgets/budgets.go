// Package budgets holds PodDisruptionBudgets, and finds those of a pod.
package budgets

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"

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
	// Failure is why the controller could not work out the status, or "".
	Failure string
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
		if c := meta.FindStatusCondition(pdb.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
			b.Failure = cmp.Or(c.Message, c.Reason)
		}
		b.Status.DisruptedPods, b.Status.Conditions = nil, nil
	}
	return b, nil
}

var selectors = store.NewTable((*labelindex.Selectors).Fork)

// Versions are unique in the process, so none comes back after a rollback.
var (
	version  = store.NewTable(func(v *uint64) uint64 { return *v })
	versions atomic.Uint64
)

// Version changes whenever a budget comes, goes or selects other pods.
func Version(s *store.Store) uint64 { return *version.In(s) }

func reindex(s *store.Store, id int, key store.Key, old, now *Budget) {
	if old != nil && now != nil && reflect.DeepEqual(old.Selector, now.Selector) {
		return // most updates are of the status
	}
	*version.Edit(s) = versions.Add(1)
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

// Numbers returns the numbers of the budgets that select a pod, for All.At, in the
// order of their names. It is valid until the next call or write.
func (f *Finder) Numbers(s *store.Store, namespace string, labels match.Labels) []int32 {
	f.candidates = slices.DeleteFunc(selectors.In(s).Candidates(f.candidates[:0], labels, namespace), func(id int32) bool {
		key, b := All.At(s, int(id))
		return key.Namespace != namespace || !b.Selector.MatchesLabels(labels)
	})
	slices.SortFunc(f.candidates, func(a, b int32) int {
		keyA, _ := All.At(s, int(a))
		keyB, _ := All.At(s, int(b))
		return strings.Compare(keyA.Name, keyB.Name)
	})
	return f.candidates
}

// Of is Numbers with the budgets themselves.
func (f *Finder) Of(s *store.Store, namespace string, labels match.Labels) []*Budget {
	f.found = f.found[:0]
	for _, id := range f.Numbers(s, namespace, labels) {
		_, b := All.At(s, int(id))
		f.found = append(f.found, b)
	}
	return f.found
}
