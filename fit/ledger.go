package fit

import (
	"hash/maphash"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rules/ports"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/volumes"
)

// A charge is what a pod holds on its node.
type charge struct {
	uid    uint64 // hashed
	usage  resources.Usage
	ports  []ports.Port
	mounts []volumes.Mount
}

var uidSeed = maphash.MakeSeed()

// hashUID stands in for a UID, which is only ever compared. 0 is for none.
func hashUID(uid types.UID) uint64 {
	if uid == "" {
		return 0
	}
	return maphash.String(uidSeed, string(uid)) | 1
}

// A ledger holds the charge of each bound pod, by its number, in 12 bytes for most.
type ledger struct {
	entries cow.Vec[ledgerEntry]
	sizes   cow.Table[podSize, int] // to the number of pods of that size
	extras  cow.Map[int, extras]
}

type ledgerEntry struct {
	uid  [2]uint32 // a uint64 would be padded
	size int32     // its complement if the pod has extras
}

func (e *ledgerEntry) hasExtras() bool { return e.size < 0 }
func (e *ledgerEntry) sizeID() int     { return int(max(e.size, ^e.size)) }

type podSize struct{ plain, padded resources.Pair }

type extras struct {
	others []resources.Amount
	ports  []ports.Port
	mounts []volumes.Mount
}

func (l *ledger) fork() ledger { return ledger{l.entries.Fork(), l.sizes.Fork(), l.extras.Fork()} }

func (l *ledger) get(id int) charge {
	e := l.entries.At(id)
	size := l.sizes.Key(e.sizeID())
	c := charge{uid: uint64(e.uid[0])<<32 | uint64(e.uid[1]), usage: resources.Usage{Plain: size.plain, Padded: size.padded}}
	if e.hasExtras() {
		x := l.extras.Get(id)
		c.usage.Others, c.ports, c.mounts = x.others, x.ports, x.mounts
	}
	return c
}

func (l *ledger) add(id int, c *charge) {
	size, _ := l.sizes.Intern(podSize{c.usage.Plain, c.usage.Padded})
	*l.sizes.Edit(size)++
	if len(c.usage.Others)+len(c.ports)+len(c.mounts) > 0 {
		l.extras.Put(id, &extras{c.usage.Others, c.ports, c.mounts})
		size = ^size
	}
	*l.entries.Edit(id) = ledgerEntry{[2]uint32{uint32(c.uid >> 32), uint32(c.uid)}, int32(size)}
}

func (l *ledger) remove(id int) {
	e := *l.entries.At(id)
	pods := l.sizes.Edit(e.sizeID())
	if *pods--; *pods == 0 {
		l.sizes.Delete(e.sizeID())
	}
	if e.hasExtras() {
		l.extras.Put(id, nil)
	}
	l.entries.Delete(id)
}
