package store

import (
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A uuid is a UID as the API server makes them, in a quarter of the memory that its
// string takes. The zero value is none.
type uuid [16]byte

const uuidLength = 36

// uuidGroups are the runs of bytes that dashes separate in a UUID's text.
var uuidGroups = [...][2]int{{0, 4}, {4, 6}, {6, 8}, {8, 10}, {10, 16}}

// packUUID returns none unless the uuid would give the same text back.
func packUUID(uid types.UID) (u uuid) {
	if len(uid) != uuidLength {
		return uuid{}
	}
	var faults byte
	for dashes, g := range uuidGroups {
		if dashes > 0 && uid[2*g[0]+dashes-1] != '-' {
			return uuid{}
		}
		for i := g[0]; i < g[1]; i++ {
			high, low := digits[uid[2*i+dashes]], digits[uid[2*i+dashes+1]]
			u[i], faults = high<<4|low, faults|high|low
		}
	}
	if faults > 0xf {
		return uuid{}
	}
	return u
}

// digits has the value of each character that text writes, and 0xff for the others.
// Package hex would also take capitals.
var digits = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte("0123456789abcdef", byte(c)))
	}
	return values
}()

func (u uuid) text() (text [uuidLength]byte) {
	for dashes, g := range uuidGroups {
		if dashes > 0 {
			text[2*g[0]+dashes-1] = '-'
		}
		hex.Encode(text[2*g[0]+dashes:], u[g[0]:g[1]])
	}
	return text
}

func (u uuid) uid() types.UID {
	if u == (uuid{}) {
		return ""
	}
	text := u.text()
	return types.UID(text[:])
}
