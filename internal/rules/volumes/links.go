package volumes

import (
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/store"
)

var links = store.NewTable((*linkTable).fork)

// A linkTable leads from a name to the objects that refer to it, by their numbers,
// whether or not anything has that name.
type linkTable struct {
	users         cow.Sets[claimUse]  // pods
	inline        cow.Sets[inlineUse] // pods
	podsOn        cow.Sets[int]       // by slot, the pods that have mounts
	claimsOf      cow.Sets[string]    // by volume
	reserved      cow.Sets[store.Key] // volumes, by their claimRef
	attachmentsOf cow.Sets[string]    // by volume
	attachmentsOn cow.Sets[string]    // by node

	defaultClass string
}

// A claimUse sets ephemeral volumes apart, as ReadWriteOncePod does not count them.
type claimUse struct {
	store.Key
	ephemeral bool
}

func (l *linkTable) fork() linkTable {
	return linkTable{
		l.users.Fork(), l.inline.Fork(), l.podsOn.Fork(), l.claimsOf.Fork(), l.reserved.Fork(),
		l.attachmentsOf.Fork(), l.attachmentsOn.Fork(), l.defaultClass,
	}
}
