package store

import (
	"encoding/hex"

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
	text := [uuidLength]byte([]byte(uid))
	for dashes, g := range uuidGroups {
		_, _ = hex.Decode(u[g[0]:g[1]], text[2*g[0]+dashes:2*g[1]+dashes]) // a fault shows below
	}
	if u.text() != text {
		return uuid{}
	}
	return u
}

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
