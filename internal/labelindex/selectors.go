package labelindex

import (
	"math"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// Selectors files each selector under one label that it needs, so that an
// object meets only the selectors that may match it. The zero value is empty.
// It is safe for concurrent reads; Fork counts as a write.
type Selectors struct {
	byLabel cow.Sets[pair]
	byKey   cow.Sets[string]
	loose   cow.Set // selectors that need no label
	anchors cow.Vec[anchor]
	// keys counts the anchors by the hash of their key, which spares a look-up for most
	// of an object's labels.
	keys [keyBuckets]int32
}

const keyBuckets = 128

var namespaceBucket = match.HashKey(NamespaceKey) % keyBuckets

type pair struct{ key, value string }

// An anchor is the label that a selector is filed under: key with one of the
// values, or with any value if there are none.
type anchor struct {
	key    string
	values []string
	filed  bool
}

// Fork returns an independent copy.
func (x *Selectors) Fork() Selectors {
	return Selectors{x.byLabel.Fork(), x.byKey.Fork(), x.loose, x.anchors.Fork(), x.keys}
}

// Add files a selector under an unused number, and keeps the arguments. If
// namespaces is not empty, the selector applies to those distinct ones alone.
func (x *Selectors) Add(id int, selector match.Selector, namespaces []string) {
	if selector.IsNothing() {
		return
	}
	// The least crowded anchor wins: a label that many selectors share loses
	// to one that tells them apart. Broad anchors lose ties.
	best, least := anchor{}, math.MaxInt
	consider := func(a anchor, broad int) {
		if crowd := 2*x.crowd(a) + broad; crowd < least {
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
	x.put(id, best, true)
}

// Delete removes a selector if it is known.
func (x *Selectors) Delete(id int) {
	if x.anchors.Used().Has(id) {
		x.put(id, *x.anchors.At(id), false)
		x.anchors.Delete(id)
	}
}

// put files a selector under an anchor, or takes it out.
func (x *Selectors) put(id int, a anchor, member bool) {
	switch {
	case !a.filed && member:
		x.loose.Add(id, x.anchors.Epoch())
	case !a.filed:
		x.loose.Remove(id, x.anchors.Epoch())
	case len(a.values) == 0:
		x.byKey.Put(a.key, id, member)
	}
	if count := &x.keys[match.HashKey(a.key)%keyBuckets]; a.filed && member {
		*count++
	} else if a.filed {
		*count--
	}
	for _, value := range a.values {
		x.byLabel.Put(pair{a.key, value}, id, member)
	}
}

func (x *Selectors) crowd(a anchor) (n int) {
	if len(a.values) == 0 {
		return x.byKey.Get(a.key).Len()
	}
	for _, value := range a.values {
		n += x.byLabel.Get(pair{a.key, value}).Len()
	}
	return n
}

// Candidates appends, once each, the selectors that may match an object. The
// caller tests them.
func (x *Selectors) Candidates(list []int32, labels match.Labels, namespace string) []int32 {
	list = x.loose.AppendTo(list)
	if x.keys[namespaceBucket] > 0 {
		list = x.byLabel.Get(pair{NamespaceKey, namespace}).AppendTo(list)
	}
	for i := range labels.List() {
		if label := &labels.List()[i]; x.keys[label.KeyHash()%keyBuckets] > 0 {
			list = x.byLabel.Get(pair{label.Key, label.Value}).AppendTo(list)
			list = x.byKey.Get(label.Key).AppendTo(list)
		}
	}
	return list
}
