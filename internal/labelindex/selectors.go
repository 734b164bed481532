package labelindex

import (
	"iter"
	"math"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// Selectors files each selector under one label that it needs, so that an
// object meets only the selectors that may match it. The zero value is empty.
// It is safe for concurrent reads; Fork counts as a write.
type Selectors struct {
	// Selectors that accept any value of a key are kept apart from those that
	// list values, so that an index with none of them costs no look-ups.
	byLabel, byKey cow.Table[pair, cow.Set]
	anchors        cow.Vec[anchor]
	loose          cow.Set // selectors that need no label
}

// An anchor is the label that a selector is filed under: key with one of the
// values, or with any value if there are none.
type anchor struct {
	key    string
	values []string
	filed  bool
}

// Fork returns an independent copy.
func (x *Selectors) Fork() Selectors {
	return Selectors{x.byLabel.Fork(), x.byKey.Fork(), x.anchors.Fork(), x.loose}
}

// Add files a selector under an unused number, and keeps the arguments. If
// namespaces is not empty, the selector applies to those distinct ones alone.
func (x *Selectors) Add(id int, selector match.Selector, namespaces []string) {
	if selector.IsNothing() {
		return
	}
	// The least crowded anchor wins: a label that many selectors share loses
	// to one that tells them apart.
	best, least := anchor{}, math.MaxInt
	consider := func(a anchor, penalty int) {
		if crowd := 2*x.crowd(a) + penalty; crowd < least {
			best, least = a, crowd
		}
	}
	for _, r := range selector.Requirements() {
		switch {
		case r.Absent:
		case r.Mode == match.Listed:
			consider(anchor{r.Key, r.Values, true}, 0)
		default:
			consider(anchor{r.Key, nil, true}, 1)
		}
	}
	if len(namespaces) > 0 {
		consider(anchor{NamespaceKey, namespaces, true}, 1)
	}

	*x.anchors.Edit(id) = best
	if !best.filed {
		x.loose.Add(id, x.anchors.Epoch())
	}
	for table, p := range x.buckets(best) {
		bucket, _ := table.Intern(p)
		table.Edit(bucket).Add(id, table.Epoch())
	}
}

// Delete removes a selector if it is known.
func (x *Selectors) Delete(id int) {
	if !x.anchors.Used().Has(id) {
		return
	}
	a := *x.anchors.At(id)
	x.anchors.Delete(id)
	if !a.filed {
		x.loose.Remove(id, x.anchors.Epoch())
	}
	for table, p := range x.buckets(a) {
		bucket := table.Find(p)
		if table.Edit(bucket).Remove(id, table.Epoch()); table.At(bucket).Len() == 0 {
			table.Delete(bucket)
		}
	}
}

func (x *Selectors) buckets(a anchor) iter.Seq2[*cow.Table[pair, cow.Set], pair] {
	return func(yield func(*cow.Table[pair, cow.Set], pair) bool) {
		if a.filed && len(a.values) == 0 {
			yield(&x.byKey, pair{key: a.key})
		}
		for _, value := range a.values {
			if !yield(&x.byLabel, pair{a.key, value}) {
				return
			}
		}
	}
}

func (x *Selectors) crowd(a anchor) (n int) {
	for table, p := range x.buckets(a) {
		if bucket := table.Get(p); bucket != nil {
			n += bucket.Len()
		}
	}
	return n
}

// Candidates appends, once each, the selectors that may match an object. The
// caller tests them.
func (x *Selectors) Candidates(list []int32, labels match.Labels, namespace string) []int32 {
	add := func(bucket *cow.Set) {
		if bucket != nil {
			list = bucket.AppendTo(list)
		}
	}
	add(&x.loose)
	add(x.byLabel.Get(pair{NamespaceKey, namespace}))
	for _, label := range labels.List() {
		add(x.byLabel.Get(pair{label.Key, label.Value}))
		add(x.byKey.Get(pair{key: label.Key}))
	}
	return list
}
