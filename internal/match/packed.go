package match

import "strings"

// Packing lays the keys and values of Labels, or of a Selector's equalities, end to
// end in one string. Testing for a label then takes one comparison in nearby memory.

// packedLabels is what Labels have once they are packed.
type packedLabels struct {
	text  string
	sieve sieve
}

// A packedSelector is the equalities of a Selector.
type packedSelector struct {
	equalities []equality
	sieve      sieve
	room       [3]equality // spares the usual selector an allocation
}

type equality struct {
	text                       string
	hash, valueHash, keyLength uint32
}

// A sieve has one bit for each label, so most that are absent need no look-up.
type sieve uint64

func (s *sieve) add(keyHash, valueHash uint32) { *s |= 1 << ((keyHash ^ valueHash) & 63) }

// Pack makes Labels that have just been made ready for a packed Selector.
func (l Labels) Pack() Labels {
	size := 0
	for i := range l.list {
		size += len(l.list[i].Key) + len(l.list[i].Value)
	}
	var buffer strings.Builder
	buffer.Grow(size)
	l.packed = new(packedLabels)
	for i := range l.list {
		label := &l.list[i]
		label.at, label.valueHash = uint32(buffer.Len()), Hash(label.Value)
		buffer.WriteString(label.Key)
		buffer.WriteString(label.Value)
		l.packed.sieve.add(label.hash, label.valueHash)
	}
	l.packed.text = buffer.String()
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
	p := new(packedSelector)
	s.packed, p.equalities = p, p.room[:0]
	for i := range s.requirements {
		if r := &s.requirements[i]; r.IsEquality() {
			start, valueHash := buffer.Len(), Hash(r.Values[0])
			buffer.WriteString(r.Key)
			buffer.WriteString(r.Values[0])
			p.equalities = append(p.equalities, equality{buffer.String()[start:], r.hash, valueHash, uint32(len(r.Key))})
			p.sieve.add(r.hash, valueHash)
		}
	}
	return s
}

// has is for packed Labels that are not empty.
func (l *Labels) has(e *equality) bool {
	for i := *l.bucket(e.hash); i != 0; {
		label := &l.list[i-1]
		if label.valueHash == e.valueHash && len(label.Key) == int(e.keyLength) &&
			l.packed.text[label.at:][:len(label.Key)+len(label.Value)] == e.text {
			return true
		}
		i = label.next
	}
	return false
}
