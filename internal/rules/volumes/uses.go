package volumes

import (
	"fmt"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A use is a mount with the objects that it leads to, each nil if it is missing.
// It is valid for one query.
type use struct {
	*mount
	key       store.Key // of the claim
	found     *claim
	className string
	class     *class
	volume    *volume

	bound bool // it has its volume, or is about to
	waits bool
	// early is set if the volume controller will bind it without regard to the pod.
	// It then counts as waiting, which passes each node that it may end up on.
	early bool
}

// unknownClass stands for every class while the cluster has been given none. It
// rejects no node.
var unknownClass = class{provisions: true, waits: true}

// scratch is the memory of the storage rules, and what they share within a query.
type scratch struct {
	serial uint64
	uses   []use
	binder binder

	wanted, held []heldDisk
}

// usesOf returns the pod's mounts that stand for claims.
func usesOf(q *rule.Query) []use {
	list := mountsOf(&q.Pod.Spec)
	if len(list) == 0 {
		return nil
	}
	x := rule.Scratch[scratch](q)
	if x.serial != q.Serial {
		clear(x.uses)
		x.serial, x.uses = q.Serial, x.uses[:0]
		for i := range list {
			if list[i].inline == nil {
				x.uses = append(x.uses, resolve(q.Store, q.Pod.Namespace, &list[i]))
			}
		}
	}
	return x.uses
}

func resolve(s *store.Store, namespace string, m *mount) use {
	c := m.find(s, namespace)
	u := use{mount: m, key: store.Key{Namespace: namespace, Name: m.claim}, found: c}
	if c == nil {
		return u
	}
	u.className = c.classIn(s)
	if c.volume != "" {
		u.volume = Volumes.Get(s, "", c.volume)
		u.bound = c.bound || c.fresh && u.volume != nil && u.willBind()
		return u
	}
	switch u.class = Classes.Get(s, "", u.className); {
	case Classes.Len(s) == 0 && (u.className != "" || c.defaulted):
		u.class, u.waits = &unknownClass, true
	case u.class != nil && u.class.waits:
		u.waits = true
	case c.fresh:
		u.early = u.class != nil && u.class.provisions || shelves.In(s).has(stock{class: u.className}) ||
			links.In(s).reserved.Get(u.key).Len() > 0
		u.waits = u.early
	}
	return u
}

// willBind reports whether the volume controller gives a claim the volume that it names.
func (u *use) willBind() bool {
	v, c := u.volume, u.found
	if v.claimed {
		return v.reservedFor(u.key, c)
	}
	return !v.terminating && v.class == u.className && v.holds(&c.goods) && c.access&^v.access == 0
}

// A fault is why the scheduler turns a pod away over a claim, before it looks at
// any node.
type fault uint8

const (
	sound fault = iota
	noClaim
	noEphemeralClaim
	lost
	terminating
	notOwner
	unbound
	noClassName
	noClass
	notWaiting
	noVolume
)

// reason returns the scheduler's words for a fault.
func (u *use) reason(f fault, pod *rule.Pod) string {
	switch f {
	case noClaim:
		return fmt.Sprintf("persistentvolumeclaim %q not found", u.claim)
	case noEphemeralClaim:
		return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", u.claim)
	case lost:
		return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", u.claim, u.found.volume)
	case terminating:
		return fmt.Sprintf("persistentvolumeclaim %q is being deleted", u.claim)
	case notOwner:
		return fmt.Sprintf("PVC %s was not created for pod %s/%s (pod is not owner)", u.key, pod.Namespace, pod.Name)
	case unbound:
		return "pod has unbound immediate PersistentVolumeClaims"
	case noClassName:
		return "PersistentVolumeClaim had no pv name and storageClass name"
	case noClass:
		return fmt.Sprintf("storageclass.storage.k8s.io %q not found", u.className)
	case notWaiting:
		return "PersistentVolume had no name"
	case noVolume:
		return fmt.Sprintf("persistentvolume %q not found", u.found.volume)
	}
	return ""
}

// describe says what was found in place of a usable claim.
func (u *use) describe(f fault) string {
	switch {
	case f == noClaim:
		return "no such claim"
	case f == noEphemeralClaim:
		return "no such claim yet"
	case f == lost:
		return "that it has lost its volume"
	case f == terminating:
		return "that it is being deleted"
	case f == notOwner:
		return "that it belongs to another pod"
	case f == noVolume:
		return "that its volume is missing"
	case u.found.volume != "" || u.className == "":
		return "that it is not bound to a volume"
	case u.class == nil:
		return "that it is not bound to a volume, and no class " + u.className
	}
	return "that it is not bound to a volume, though its class " + u.className + " binds at once"
}

// A check is one plugin's test of a claim.
type check func(*use) fault

func (c check) reject(q *rule.Query) string {
	uses := usesOf(q)
	for _, last := range [...]bool{false, true} { // every claim is looked up before any is found unbound
		for i := range uses {
			if f := c(&uses[i]); f != sound && (f == unbound) == last {
				return uses[i].reason(f, q.Pod)
			}
		}
	}
	return ""
}

func (c check) passes(uses []use) bool {
	for i := range uses {
		if c(&uses[i]) != sound {
			return false
		}
	}
	return true
}

func (c check) explain(s *rule.Survey) {
	uses := usesOf(s.Query)
	for i := range uses {
		if fault := c(&uses[i]); fault != sound && !s.Candidates.Empty() {
			f := uses[i].finding(uses[i].reason(fault, s.Pod))
			f.Found, f.Distance, f.Lead = uses[i].describe(fault), rule.Unwanted, "see kubectl describe pvc "+uses[i].claim
			if fault == noClaim {
				f.Lead = "create it, or correct its name"
			}
			s.Record(s.Candidates, f)
		}
	}
}

// finding is what all findings about a claim have in common. None has a cure, as a pod
// without its data is not the pod that was wanted.
func (u *use) finding(reason string) rule.Finding {
	f := rule.Finding{Field: u.field(), Reason: reason, Claim: u.claim, Needs: "the claim " + u.claim}
	if u.found != nil {
		f.Volume = u.found.volume
	}
	return f
}

// withoutClaims is what a rule loses with the claims or the volumes. The rules notice
// for themselves if there is no class, CSINode or capacity.
func withoutClaims(q *rule.Query, kind string) rule.Loss {
	return rule.LossIf((kind == Claims.Name() || kind == Volumes.Name()) && len(usesOf(q)) > 0, rule.Blind)
}

// unsupplied names a kind that the pod's claims lead to, if the cluster has none
// of it although other objects show that some exist.
func unsupplied(s *store.Store, uses []use) string {
	l := links.In(s)
	for i := range uses {
		switch u := &uses[i]; {
		case u.found == nil:
			if Claims.Len(s) == 0 && l.users.Len()+l.reserved.Len() > 0 {
				return noClaims
			}
		case u.class == &unknownClass:
			return noClasses
		case Volumes.Len(s) == 0 && (u.found.bound || u.waits && !u.provisions() && l.claimsOf.Len() > 0):
			return noVolumes
		}
	}
	return ""
}

func (u *use) provisions() bool { return u.class != nil && u.class.provisions }

const (
	noClaims  = "the pod has a claim, and no PersistentVolumeClaim was supplied"
	noClasses = "a claim has no volume yet, and no StorageClass was supplied"
	noVolumes = "a claim needs a volume, and no PersistentVolume was supplied"
)
