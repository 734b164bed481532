package main

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/examples/internal/cli"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

func (s *inquiry) drain(nodes []string) (bool, error) {
	plan, err := whatif.Drain(s.cluster.Simulate(), s.pods.list, nodes...)
	if err == nil {
		s.printDrain(plan, nodes, "drained")
	}
	return plan.Fits(), err
}

func (s *inquiry) remove(nodes []string) (bool, error) {
	plan, err := whatif.Remove(s.cluster.Simulate(), s.pods.list, nodes...)
	if err == nil {
		s.printDrain(plan, nodes, "removed")
	}
	return plan.Fits(), err
}

func (s *inquiry) printDrain(plan whatif.Plan, nodes []string, done string) {
	names, pods := text.Some(nodes, len(nodes)), text.Count(len(plan.Placed)+plan.Pending, "pod")
	if plan.Pending > 0 {
		s.out.Line("%s cannot be %s: no other node for %d of %s", names, done, plan.Pending, pods)
	} else {
		s.out.Line("%s %s be %s: %s to move", names, cli.Sure(plan.Unchecked(), "can", "can perhaps"), done, pods)
	}
	s.printPlacements(plan)
	if s.out.Stuck(plan); plan.Why != nil && plan.Why.Message() == "" {
		s.out.Line("  It tolerates the cordon, and would come back.")
	}
}

func (s *inquiry) printPlacements(plan whatif.Plan) {
	s.out.Unchecked(plan.Unchecked())
	var rows [][]string
	for _, p := range plan.Placed {
		rows = append(rows, []string{p.Pod, "to " + p.Node + cli.Sure(p.Unchecked, "", " (unchecked)")})
	}
	s.out.Table("  ", rows)
}

func (s *inquiry) scaleUp(args []string) (bool, error) {
	template, err := s.cluster.Node(args[0])
	if err != nil {
		return false, err
	}
	// A new node has neither the old one's cordon nor its ailments.
	template.Spec.Unschedulable = false
	template.Spec.Taints = slices.DeleteFunc(template.Spec.Taints, func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/")
	})
	pods := s.pending()
	growth, err := whatif.ScaleUp(s.cluster.Simulate(), whatif.NodeGroup{Template: template, DaemonSets: s.daemons.list}, pods)
	if err != nil {
		return false, err
	}
	s.out.Line("With %s like %s, there is %s for %d of %s", text.Count(len(growth.Nodes), "more node"), args[0],
		cli.Sure(growth.Unchecked(), "room", "perhaps room"), len(growth.Placed), text.Count(len(pods), "pending pod"))
	s.printPlacements(growth.Plan)
	var rows [][]string
	for _, r := range growth.Refused {
		rows = append(rows, []string{r.Pod, "stays pending: a new node fails " + r.Failed.String()})
	}
	s.out.Table("  ", rows)
	return growth.Fits(), nil
}
