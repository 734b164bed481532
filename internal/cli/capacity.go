package cli

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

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
	a := struct {
		heading
		Growth whatif.Growth `json:"growth"`
	}{heading{"ScaleUp", args[0], verdict(growth.Pending == 0, growth.Unchecked())}, growth}
	return growth.Fits(), s.report(a, func() { s.printGrowth(growth, args[0], len(pods)) })
}

func (s *inquiry) printGrowth(growth whatif.Growth, like string, pods int) {
	s.out.line("With %s like %s, there is %s for %d of %s", text.Count(len(growth.Nodes), "more node"), like,
		sure(growth.Unchecked(), "room", "perhaps room"), len(growth.Placed), text.Count(pods, "pending pod"))
	s.printPlacements(growth.Plan)
	var rows [][]string
	for _, r := range growth.Refused {
		rows = append(rows, []string{r.Pod, "stays pending: a new node fails " + r.Failed.String()})
	}
	s.out.table("  ", rows)
}
