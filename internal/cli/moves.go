package cli

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

// A planAnswer is a plan that concerns some nodes.
type planAnswer struct {
	heading
	Plan whatif.Plan `json:"plan"`
}

func (s *inquiry) drain(args []string) (bool, error) {
	return s.empty("Drain", "drained", whatif.Drain, args)
}

func (s *inquiry) remove(args []string) (bool, error) {
	return s.empty("Remove", "removed", whatif.Remove, args)
}

func (s *inquiry) empty(kind, done string, ask func(*fit.Simulation, []*corev1.Pod, ...string) (whatif.Plan, error), args []string) (bool, error) {
	nodes, err := s.nodes(args)
	if err != nil {
		return false, err
	}
	plan, err := ask(s.cluster.Simulate(), nil, nodes...)
	if err != nil {
		return false, err
	}
	judged, _ := sureness(plan, "", "")
	a := planAnswer{heading{kind, strings.Join(nodes, ","), judged}, plan}
	return plan.Fits(), s.report(a, func() { s.printDrain(plan, nodes, done) })
}

func (s *inquiry) printDrain(plan whatif.Plan, nodes []string, done string) {
	names, pods := text.Some(nodes, len(nodes)), text.Count(len(plan.Placed)+plan.Pending, "pod")
	if plan.Pending > 0 {
		s.out.line("%s cannot be %s: %d of %s cannot move", names, done, plan.Pending, pods)
	} else {
		_, can := sureness(plan, "can", "can perhaps")
		s.out.line("%s %s be %s: %s to move", names, can, done, pods)
	}
	s.printPlacements(plan)
	if s.out.stuck(plan); plan.Why != nil && plan.Why.Message() == "" {
		s.out.line("  It tolerates the cordon, and would come back.")
	}
}

func (s *inquiry) printPlacements(plan whatif.Plan) {
	s.printDoubts(plan)
	var rows [][]string
	for _, p := range plan.Placed {
		rows = append(rows, []string{p.Pod, "to " + p.Node + sure(p.Unchecked, "", " (unchecked)")})
	}
	s.out.table("  ", rows)
}
