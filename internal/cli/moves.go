package cli

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

func (s *inquiry) drain(args []string) (bool, error) {
	return s.empty("Drain", "drained", s.planner().Drain, args)
}

func (s *inquiry) remove(args []string) (bool, error) {
	return s.empty("Remove", "removed", s.planner().Remove, args)
}

func (s *inquiry) empty(kind, done string, ask func(context.Context, *fit.Simulation, []*corev1.Pod, ...string) (whatif.Plan, error), args []string) (bool, error) {
	nodes, err := s.nodes(args)
	if err != nil {
		return false, err
	}
	plan, err := ask(s.ctx, s.cluster.Simulate(), nil, nodes...)
	if err != nil {
		return false, err
	}
	judged, can := sureness(plan, "can", "can perhaps")
	if judged == fits && len(plan.Victims) > 0 {
		judged = preempts
	}
	plan.Why = s.brief(plan.Why)
	a := struct {
		heading
		Plan whatif.Plan `json:"plan"`
	}{heading{kind, strings.Join(nodes, ","), judged}, plan}
	return plan.Fits(), s.report(a, func() {
		if names := text.Some(nodes, len(nodes)); plan.Pending > 0 {
			p := gravest(plan)
			s.out.headline(judged, "%s cannot be %s, as %s is stuck: %s", names, done, p.Pod, causeOf(p))
		} else {
			s.out.headline(judged, "%s %s be %s: %s to move", names, can, done, text.Count(len(plan.Placed), "pod"))
		}
		s.printProblems(plan)
		s.printDoubts(plan)
		s.printMoves(plan)
		s.printVictims(plan)
	})
}
