package volumes

import (
	"fmt"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

// A cause is why a mount stands in the way of its pod.
type cause uint8

// The causes. Those before inUse reject the pod before any node is looked at.
const (
	noClaim cause = iota
	noEphemeralClaim
	lost
	terminating
	notOwner
	unbound
	noClass
	noVolume

	inUse
	volumeGone
	wrongNode
	wrongZone
)

// A demand is what one mount asks of a node. It is valid for reading until the
// store changes.
type demand struct {
	mount  mount
	cause  cause
	volume string
	nodes  *nodeaffinity.Required // nil if no node will do
	zone   *zone                  // for wrongZone
}

// filter removes the nodes that do not meet the demand.
func (d demand) filter(q *rule.Query, nodes bitset.Set) {
	if d.nodes == nil {
		clear(nodes)
	} else {
		d.nodes.Filter(&q.Query, nodes)
	}
}

// rejectsPod reports whether the scheduler gives the reason in place of a
// count of nodes.
func (d demand) rejectsPod() bool { return d.cause < inUse }

// reason returns the scheduler's words for a failed demand.
func (d demand) reason(pod *index.Meta) string {
	claim := d.mount.claim
	switch d.cause {
	case noClaim:
		return fmt.Sprintf("persistentvolumeclaim %q not found", claim)
	case noEphemeralClaim:
		return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", claim)
	case lost:
		return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim, d.volume)
	case terminating:
		return fmt.Sprintf("persistentvolumeclaim %q is being deleted", claim)
	case notOwner:
		return fmt.Sprintf("PVC %s/%s was not created for pod %[1]s/%[3]s (pod is not owner)", pod.Namespace, claim, pod.Name)
	case unbound:
		return "pod has unbound immediate PersistentVolumeClaims"
	case noClass:
		return "PersistentVolumeClaim had no pv name and storageClass name"
	case noVolume:
		return fmt.Sprintf("persistentvolume %q not found", d.volume)
	case inUse:
		return "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
	case volumeGone:
		return "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
	case wrongNode:
		return "node(s) didn't match PersistentVolume's node affinity"
	}
	return "node(s) had no available volume zone"
}

// claimOf returns the claim of a mount. The ephemeral claim of a pod that is not
// created yet is still to come.
func claimOf(q *rule.Query, m mount) (c *claim, toCome bool) {
	if m.ephemeral && m.owner == "" {
		return nil, true
	}
	return Claims.Get(q.Store, q.Pod.Namespace, m.claim), false
}

// waiting reports whether a claim is left for the scheduler to bind.
func waiting(q *rule.Query) bool {
	for _, m := range volumesOf(&q.Pod.Spec).mounts {
		if c, toCome := claimOf(q, m); toCome || c != nil && c.mayWait {
			return true
		}
	}
	return false
}

// selectUsers selects the pods that name the claim of a mount.
func selectUsers(q *rule.Query, m mount) {
	q.SelectSet(users.In(q.Store).Get(store.Key{Namespace: q.Pod.Namespace, Name: m.claim}))
}

// restrictions appends the demands of the VolumeRestrictions plugin.
func restrictions(list []demand, q *rule.Query, mounts []mount) []demand {
	for _, m := range mounts {
		switch c, _ := claimOf(q, m); {
		case m.ephemeral:
		case c == nil:
			list = append(list, demand{mount: m, cause: noClaim})
		case c.exclusive:
			if selectUsers(q, m); q.SelectedAny() {
				list = append(list, demand{mount: m, cause: inUse})
			}
		}
	}
	return list
}

// binding appends the demands of the VolumeBinding plugin.
func binding(list []demand, q *rule.Query, mounts []mount) []demand {
	for _, m := range mounts {
		c, toCome := claimOf(q, m)
		d := demand{mount: m}
		if c != nil {
			d.volume = c.volume
		}
		switch {
		case toCome:
			continue
		case c == nil && m.ephemeral:
			d.cause = noEphemeralClaim
		case c == nil:
			d.cause = noClaim
		case c.lost:
			d.cause = lost
		case c.terminating:
			d.cause = terminating
		case m.ephemeral && (c.controller == nil || *c.controller != m.owner):
			d.cause = notOwner
		case c.mayWait:
			continue
		case !c.bound:
			d.cause = unbound
		default:
			d.cause = volumeGone
			if v := Volumes.Get(q.Store, "", c.volume); v != nil {
				d.cause, d.nodes = wrongNode, &v.affinity
			}
		}
		list = append(list, d)
	}
	return list
}

// zones appends the demands of the VolumeZone plugin.
func zones(list []demand, q *rule.Query, mounts []mount) []demand {
	for _, m := range mounts {
		switch c, _ := claimOf(q, m); {
		case m.ephemeral, c != nil && c.mayWait:
		case c == nil:
			list = append(list, demand{mount: m, cause: noClaim})
		case c.volume == "":
			list = append(list, demand{mount: m, cause: noClass})
		default:
			v := Volumes.Get(q.Store, "", c.volume)
			if v == nil {
				list = append(list, demand{mount: m, cause: noVolume, volume: c.volume})
				continue
			}
			for i := range v.zones {
				list = append(list, demand{m, wrongZone, c.volume, &v.zones[i].nodes, &v.zones[i]})
			}
		}
	}
	return list
}
