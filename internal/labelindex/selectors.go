package labelindex

import (
	"math"
	"slices"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/match"
)

// Selectors files each selector under one label that it needs, so that an
// object meets only the selectors that may match it. The zero value is empty.
// It is safe for concurrent reads; Fork counts as a write.
//
// It knows labels by their hashes alone, since the caller tests each candidate anyway.
type Selectors struct {
	byLabel cow.Sets[pair]
	byKey   cow.Sets[uint32]
	loose   cow.Set // selectors that need no label
	anchors cow.Vec[anchor]
	// keys counts the anchors by their key, which spares a look-up for most of an
	// object's labels.
	keys [keyBuckets]struct{ withValues, without int32 }
}

const keyBuckets = 128

var namespaceHash = match.Hash(NamespaceKey)

// A pair is the hashes of a key and a value.
type pair uint64

func pairOf(key, value uint32) pair { return pair(key)<<32 | pair(value) }

// An anchor is the label that a selector is filed under: key with one of the
// values, or with any value if there are none.
type anchor struct {
	values []string
	key    uint32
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
	consider := func(key string, values []string, broad int) {
		a := anchor{values, match.Hash(key), true}
		if crowd := 2*x.crowd(a) + broad; crowd < least {
			best, least = a, crowd
		}
	}
	for _, r := range selector.Requirements() {
		switch {
		case r.Absent:
		case r.Mode == match.Listed:
			consider(r.Key, r.Values, 0)
		default:
			consider(r.Key, nil, 1)
		}
	}
	if len(namespaces) > 0 {
		consider(NamespaceKey, namespaces, 1)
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
	counts, change := &x.keys[a.key%keyBuckets], int32(-1)
	if member {
		change = 1
	}
	switch {
	case !a.filed && member:
		x.loose.Add(id, x.anchors.Epoch())
	case !a.filed:
		x.loose.Remove(id, x.anchors.Epoch())
	case len(a.values) == 0:
		counts.without += change
		x.byKey.Put(a.key, id, member)
	default:
		counts.withValues += change
		for _, value := range a.values {
			x.byLabel.Put(pairOf(a.key, match.Hash(value)), id, member)
		}
	}
}

func (x *Selectors) crowd(a anchor) (n int) {
	if len(a.values) == 0 {
		return x.byKey.Get(a.key).Len()
	}
	for _, value := range a.values {
		n += x.byLabel.Get(pairOf(a.key, match.Hash(value))).Len()
	}
	return n
}

// Candidates appends, once each, the selectors that may match an object. The
// caller tests them.
func (x *Selectors) Candidates(list []int32, labels match.Labels, namespace string) []int32 {
	list = x.loose.AppendTo(list)
	start, all := len(list), labels.List()
	if x.keys[namespaceHash%keyBuckets].withValues > 0 {
		list = x.byLabel.Get(pairOf(namespaceHash, match.Hash(namespace))).AppendTo(list)
	}
	for i := range all {
		key := all[i].KeyHash()
		counts := x.keys[key%keyBuckets]
		if counts.withValues > 0 {
			list = x.byLabel.Get(pairOf(key, all[i].ValueHash())).AppendTo(list)
		}
		if counts.without > 0 {
			list = x.byKey.Get(key).AppendTo(list)
		}
	}
	// Two keys may have one hash.
	slices.Sort(list[start:])
	return list[:start+len(slices.Compact(list[start:]))]
}
