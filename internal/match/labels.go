package match

import (
	"hash/maphash"
	"slices"
)

var seed = maphash.MakeSeed()

// Hash hashes a key or a value, alike throughout one process.
func Hash(text string) uint32 { return uint32(maphash.String(seed, text)) }

// A Label is a key and its value.
type Label struct {
	Key, Value string

	// The list of labels is its own hash table. Links count from 1.
	hash, bucket, next uint32
	valueHash, at      uint32 // once it is packed
}

// KeyHash returns the Hash of the key of a label that came from List.
func (l *Label) KeyHash() uint32 { return l.hash }

// ValueHash returns the Hash of the value.
func (l *Label) ValueHash() uint32 {
	if l.valueHash != 0 {
		return l.valueHash
	}
	return Hash(l.Value)
}

// Labels is a set of labels whose keys are hashed ahead of matching. The zero
// value is empty. It is safe for concurrent reads.
type Labels struct {
	list   []Label
	packed *packedLabels // see Pack
}

// NewLabels prepares a copy of m.
func NewLabels(m map[string]string) Labels {
	return Labels{list: make([]Label, 0, len(m))}.Refill(m)
}

// Refill is NewLabels in the memory of l, which is no longer valid afterwards.
func (l Labels) Refill(m map[string]string) Labels {
	list := slices.Grow(l.list[:0], len(m))
	for key, value := range m {
		list = append(list, Label{Key: key, Value: value})
	}
	return LabelsOf(list)
}

// LabelsOf prepares a list that has only distinct keys and their values, and keeps it.
func LabelsOf(list []Label) Labels {
	for i := range list { // apart, so that the keys are fetched from memory together
		list[i].hash = Hash(list[i].Key)
	}
	return linked(list)
}

// Merge returns base with some more labels, which win, in the memory of l. l is no
// longer valid afterwards.
func (l Labels) Merge(base Labels, more []Label) Labels {
	list := l.list[:0]
	for _, label := range more {
		list = append(list, Label{Key: label.Key, Value: label.Value, hash: Hash(label.Key)})
	}
	for _, label := range base.list {
		if !slices.ContainsFunc(more, func(m Label) bool { return m.Key == label.Key }) {
			list = append(list, Label{Key: label.Key, Value: label.Value, hash: label.hash})
		}
	}
	return linked(list)
}

func linked(list []Label) Labels {
	l := Labels{list: list}
	for i := range list {
		head := l.bucket(list[i].hash)
		list[i].next, *head = *head, uint32(i+1)
	}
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
