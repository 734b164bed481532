package fit

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/explain"
)

// A Preemption is what the scheduler does for a pod that fits nowhere. It is a plain
// value that encodes to JSON, and the zero value is that of a pod that fits.
type Preemption struct {
	// Node is where the pod runs once the victims are gone. It is "" if the pod fits
	// as it is, or no eviction helps.
	Node string `json:"node,omitempty"`
	// Victims are the pods to evict, the most important first.
	Victims []types.NamespacedName `json:"victims,omitempty"`
	// Violations is how many of them a disruption budget does not allow. The
	// scheduler keeps to budgets where it can, and breaks them where it must.
	Violations int `json:"violations,omitempty"`
	// Message is what the scheduler adds to the Explanation's, after a space.
	Message string `json:"message,omitempty"`
	// Unchecked are the rules by which the scheduler may choose otherwise.
	Unchecked Rules `json:"unchecked,omitempty"`
}

// Preempt returns the node and the victims that the scheduler would choose if it tried
// every node: the fewest broken budgets, then the lowest priorities, the fewest pods,
// and the youngest. Ties go to the smallest name. It changes nothing, and its errors
// are Filter's.
func (s *state) Preempt(p *Pod) (Preemption, error) {
	found, unchecked, err := s.engine().Preempt(p.compiled())
	return preemption(found, Rules(unchecked)), err
}

// Preemption returns what Preempt would have.
func (e *Explanation) Preemption() Preemption { return preemption(e.inner().Preemption, e.Unchecked()) }

func preemption(p explain.Preemption, unchecked Rules) Preemption {
	if p.Message == "" && p.Node == "" {
		return Preemption{}
	}
	return Preemption{p.Node, append([]types.NamespacedName(nil), p.Victims...), p.Violations, p.Message, unchecked}
}
