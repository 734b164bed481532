package match

import (
	"hash/maphash"
	"slices"
	"unique"
)

var seed = maphash.MakeSeed()

func hashKey(key string) uint32 { return uint32(maphash.String(seed, key)) }

// A Label is a key and its value. It is plain data.
type Label struct {
	Key, Value string

	// The list of labels is its own hash table. Links count from 1.
	hash, bucket, next uint32
	pair               unique.Handle[pair] // see Labels.Intern
}

type pair struct{ key, value string }

// Labels is a set of labels whose keys are hashed ahead of matching. The zero
// value is empty. It is safe for concurrent reads.
type Labels struct {
	list     []Label
	interned bool
}

// NewLabels prepares a copy of m.
func NewLabels(m map[string]string) Labels {
	return Labels{list: make([]Label, 0, len(m))}.Refill(m)
}

// Refill is NewLabels in the memory of l, which is no longer valid afterwards.
func (l Labels) Refill(m map[string]string) Labels {
	list := slices.Grow(l.list[:0], len(m))
	for key, value := range m {
		list = append(list, Label{Key: key, Value: value, hash: hashKey(key)})
	}
	l = Labels{list: list}
	for i := range list {
		head := l.bucket(list[i].hash)
		list[i].next, *head = *head, uint32(i+1)
	}
	return l
}

// Intern gives each label of l, which must not be in use yet, an identity that
// an interned Selector can test in place of its text.
func (l Labels) Intern() Labels {
	for i := range l.list {
		l.list[i].pair = unique.Make(pair{l.list[i].Key, l.list[i].Value})
	}
	l.interned = len(l.list) > 0
	return l
}

// List returns the labels in no order. The caller must not change them.
func (l Labels) List() []Label { return l.list }

func (l Labels) bucket(hash uint32) *uint32 {
	return &l.list[uint64(hash)*uint64(len(l.list))>>32].bucket
}

func (l Labels) find(key string, hash uint32) (string, bool) {
	if len(l.list) == 0 {
		return "", false
	}
	for i := *l.bucket(hash); i != 0; {
		label := &l.list[i-1]
		if label.hash == hash && label.Key == key {
			return label.Value, true
		}
		i = label.next
	}
	return "", false
}

// has is for interned labels, and takes the hash of the key.
func (l Labels) has(p unique.Handle[pair], hash uint32) bool {
	for i := *l.bucket(hash); i != 0; i = l.list[i-1].next {
		if l.list[i-1].pair == p {
			return true
		}
	}
	return false
}
