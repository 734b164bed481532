package volumes

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
)

// A Cause is why a mount stands in the way of its pod. It is a plain value.
type Cause uint8

// The causes. Those before InUse reject the pod before any node is looked at.
const (
	NoClaim Cause = iota
	NoEphemeralClaim
	Lost
	Terminating
	NotOwner
	Unbound
	NoClass
	NoVolume

	InUse
	VolumeGone
	WrongNode
	WrongZone
)

// A Demand is what one mount asks of a node. It is valid for reading until the
// Table changes.
type Demand struct {
	Mount  Mount
	Cause  Cause
	Volume string
	Nodes  *nodeaffinity.Required // nil if no node will do
	Zone   *Zone                  // for WrongZone
}

// Filter removes the nodes that do not meet the demand.
func (d Demand) Filter(q *index.Query, nodes bitset.Set) {
	if d.Nodes == nil {
		clear(nodes)
	} else {
		d.Nodes.Filter(q, nodes)
	}
}

// RejectsPod reports whether the scheduler gives the reason in place of a
// count of nodes.
func (d Demand) RejectsPod() bool { return d.Cause < InUse }

// Reason returns the scheduler's words for a failed demand.
func (d Demand) Reason(pod *index.Pod) string {
	claim := d.Mount.Claim
	switch d.Cause {
	case NoClaim:
		return fmt.Sprintf("persistentvolumeclaim %q not found", claim)
	case NoEphemeralClaim:
		return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", claim)
	case Lost:
		return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim, d.Volume)
	case Terminating:
		return fmt.Sprintf("persistentvolumeclaim %q is being deleted", claim)
	case NotOwner:
		return fmt.Sprintf("PVC %s/%s was not created for pod %[1]s/%[3]s (pod is not owner)", pod.Namespace, claim, pod.Name)
	case Unbound:
		return "pod has unbound immediate PersistentVolumeClaims"
	case NoClass:
		return "PersistentVolumeClaim had no pv name and storageClass name"
	case NoVolume:
		return fmt.Sprintf("persistentvolume %q not found", d.Volume)
	case InUse:
		return "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
	case VolumeGone:
		return "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
	case WrongNode:
		return "node(s) didn't match PersistentVolume's node affinity"
	}
	return "node(s) had no available volume zone"
}

func claimKey(q *index.Query, m Mount) types.NamespacedName {
	return types.NamespacedName{Namespace: q.Pod.Namespace, Name: m.Claim}
}

// claim returns the claim of a mount. The ephemeral claim of a pod that is not
// created yet is still to come.
func (t *Table) claim(q *index.Query, m Mount) (c *Claim, toCome bool) {
	if m.ephemeral && m.owner == "" {
		return nil, true
	}
	return t.Claims.Get(claimKey(q, m)), false
}

// Waiting reports whether a claim is left for the scheduler to bind.
func (t *Table) Waiting(q *index.Query, mounts []Mount) bool {
	for _, m := range mounts {
		if c, toCome := t.claim(q, m); toCome || c != nil && c.mayWait {
			return true
		}
	}
	return false
}

// SelectUsers selects the pods that name the claim of a mount.
func (t *Table) SelectUsers(q *index.Query, m Mount) { q.SelectSet(t.users.Get(claimKey(q, m))) }

// Restrictions appends the demands of the VolumeRestrictions plugin.
func (t *Table) Restrictions(list []Demand, q *index.Query, mounts []Mount) []Demand {
	for _, m := range mounts {
		switch c, _ := t.claim(q, m); {
		case m.ephemeral:
		case c == nil:
			list = append(list, Demand{Mount: m, Cause: NoClaim})
		case c.exclusive:
			if t.SelectUsers(q, m); q.SelectedAny() {
				list = append(list, Demand{Mount: m, Cause: InUse})
			}
		}
	}
	return list
}

// Binding appends the demands of the VolumeBinding plugin.
func (t *Table) Binding(list []Demand, q *index.Query, mounts []Mount) []Demand {
	for _, m := range mounts {
		c, toCome := t.claim(q, m)
		d := Demand{Mount: m}
		if c != nil {
			d.Volume = c.volume
		}
		switch {
		case toCome:
			continue
		case c == nil && m.ephemeral:
			d.Cause = NoEphemeralClaim
		case c == nil:
			d.Cause = NoClaim
		case c.lost:
			d.Cause = Lost
		case c.terminating:
			d.Cause = Terminating
		case m.ephemeral && (c.controller == nil || *c.controller != m.owner):
			d.Cause = NotOwner
		case c.mayWait:
			continue
		case !c.bound:
			d.Cause = Unbound
		default:
			d.Cause = VolumeGone
			if v := t.Volumes.Get(c.volume); v != nil {
				d.Cause, d.Nodes = WrongNode, &v.Affinity
			}
		}
		list = append(list, d)
	}
	return list
}

// Zones appends the demands of the VolumeZone plugin.
func (t *Table) Zones(list []Demand, q *index.Query, mounts []Mount) []Demand {
	for _, m := range mounts {
		switch c, _ := t.claim(q, m); {
		case m.ephemeral, c != nil && c.mayWait:
		case c == nil:
			list = append(list, Demand{Mount: m, Cause: NoClaim})
		case c.volume == "":
			list = append(list, Demand{Mount: m, Cause: NoClass})
		default:
			v := t.Volumes.Get(c.volume)
			if v == nil {
				list = append(list, Demand{Mount: m, Cause: NoVolume, Volume: c.volume})
				continue
			}
			for i := range v.Zones {
				list = append(list, Demand{m, WrongZone, c.volume, &v.Zones[i].Nodes, &v.Zones[i]})
			}
		}
	}
	return list
}
