package resources

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A trial follows what a node has free of each resource that the pod needs.
type trial struct {
	q     *rule.Query
	table *Table
	own   Own
	needs []need
}

type need struct {
	Amount
	column            column
	provided          bool // by devices, where the node offers none
	allocatable, free int64
	held              int64 // by the pods last given to Passes
}

func newTrial(q *rule.Query) rule.Trial {
	t := rule.Scratch[trial](q)
	t.q, t.table, t.own, t.needs = q, table.In(q.Store), ownOf(q.Store, q.Self), t.needs[:0]
	for amount := range demandOf(&q.Pod.Spec).Wanted.Amounts {
		if amount.Value = enforced(q, amount); amount.Value > 0 {
			t.needs = append(t.needs, need{Amount: amount, column: t.table.column(amount.Name), provided: provided(q, amount.Name)})
		}
	}
	return t
}

func (*trial) Heeds(*store.Nominee) bool { return true }

func (t *trial) Start(slot int) {
	for i := range t.needs {
		n := &t.needs[i]
		allocatable, used, _ := n.column.get(slot)
		if n.allocatable, n.free = allocatable, allocatable-used; slot == t.own.Slot {
			n.free += t.own.of(n.Name)
		}
	}
}

func (t *trial) Shift(id int, sign int64) {
	usage := demandOf(t.q.Store.Spec(id)).BoundIn(&t.q.Store.Gates)
	for i := range t.needs {
		t.needs[i].free -= sign * usage.of(t.needs[i].Name)
	}
}

func (t *trial) Passes(added []*store.Nominee) bool {
	passes := true
	for i := range t.needs {
		n := &t.needs[i]
		n.held = 0
		for _, pod := range added {
			n.held += demandOf(&pod.Spec).BoundIn(&t.q.Store.Gates).of(n.Name)
		}
		passes = passes && !n.short()
	}
	return passes
}

func (n *need) short() bool { return n.Value > n.free-n.held && (n.allocatable > 0 || !n.provided) }

func (t *trial) Status() rule.Status {
	status := rule.Status{Resolvable: true}
	for i := range t.needs {
		if n := &t.needs[i]; n.short() {
			status.Reasons = append(status.Reasons, reason(n.Name))
			status.Resolvable = status.Resolvable && resolvable(n.Amount, n.allocatable)
		}
	}
	return status
}

func reason(name corev1.ResourceName) string {
	if name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(name)
}

// resolvable reports whether evictions could make room for a request.
func resolvable(request Amount, allocatable int64) bool {
	return request.Name == corev1.ResourcePods || request.Value <= allocatable
}

func (t *trial) Size(spec *store.Spec) rule.Size {
	plain := demandOf(spec).BoundIn(&t.q.Store.Gates).Plain
	return rule.Size{plain.CPU, plain.Memory}
}

func (t *trial) Lack() (lack rule.Size) {
	for i := range t.needs {
		if n := &t.needs[i]; n.Name == corev1.ResourceCPU {
			lack[0] = n.Value - n.free
		} else if n.Name == corev1.ResourceMemory {
			lack[1] = n.Value - n.free
		}
	}
	return lack
}

func (t *trial) Free(sum rule.Size, pods int) bool {
	if len(demandOf(&t.q.Pod.Spec).Wanted.Others) > 0 {
		return false
	}
	for i := range t.needs {
		switch n := &t.needs[i]; n.Name {
		case corev1.ResourceCPU:
			n.free += sum[0]
		case corev1.ResourceMemory:
			n.free += sum[1]
		default:
			n.free += int64(pods)
		}
	}
	return true
}
