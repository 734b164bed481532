package match

import (
	"math/bits"
	"strings"
)

// A packedLabel has its key and value in one string, and the strings of one pack
// share a buffer, so that testing for it takes one comparison in nearby memory.
type packedLabel struct {
	text      string
	hash      uint32 // of text; never 0
	keyLength uint32
}

// A pack is some packedLabels: a Selector's as a list, or Labels as a hash table.
type pack struct {
	labels []packedLabel
	sieve  uint64         // one bit for each label, by its hash
	room   [3]packedLabel // spares the usual selector an allocation
}

func (p *pack) add(buffer *strings.Builder, key, value string) packedLabel {
	start := buffer.Len()
	buffer.WriteString(key)
	buffer.WriteString(value)
	text := buffer.String()[start:]
	hash := HashKey(text)
	p.sieve |= 1 << (hash >> 24 & 63)
	return packedLabel{text, hash | 1<<31, uint32(len(key))}
}

// Pack returns l made ready for a packed Selector.
func (l Labels) Pack() Labels {
	size := 0
	for _, label := range l.list {
		size += len(label.Key) + len(label.Value)
	}
	var buffer strings.Builder
	buffer.Grow(size)
	table := make([]packedLabel, 1<<bits.Len(uint(2*len(l.list))))
	l.packed = &pack{labels: table}
	for _, label := range l.list {
		packed := l.packed.add(&buffer, label.Key, label.Value)
		at := int(packed.hash) & (len(table) - 1)
		for table[at].hash != 0 {
			at = (at + 1) & (len(table) - 1)
		}
		table[at] = packed
	}
	return l
}

// Pack returns s with its equalities packed, which makes MatchesLabels faster
// and compiling slower.
func (s Selector) Pack() Selector {
	size := 0
	for i := range s.requirements {
		if r := &s.requirements[i]; r.IsEquality() {
			size += len(r.Key) + len(r.Values[0])
		}
	}
	if size == 0 {
		return s
	}
	var buffer strings.Builder
	buffer.Grow(size)
	p := new(pack)
	s.packed, p.labels = p, p.room[:0]
	for i := range s.requirements {
		if r := &s.requirements[i]; r.IsEquality() {
			p.labels = append(p.labels, p.add(&buffer, r.Key, r.Values[0]))
		}
	}
	return s
}

// has is for a hash table.
func (p *pack) has(wanted *packedLabel) bool {
	table := p.labels
	for at := int(wanted.hash); ; at++ {
		label := &table[at&(len(table)-1)]
		if label.hash == wanted.hash && label.keyLength == wanted.keyLength && label.text == wanted.text {
			return true
		}
		if label.hash == 0 {
			return false
		}
	}
}
