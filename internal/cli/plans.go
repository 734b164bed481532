package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/text"
)

// planner returns the Planner that the flags ask for.
func (s *inquiry) planner() whatif.Planner {
	return whatif.Planner{Accept: s.Accept, Force: s.Force, DeleteEmptyDirData: s.DeleteEmptyDirData, DisableEviction: s.DisableEviction}
}

// leads are the ways past what keeps a pod on its node.
var leads = map[whatif.Cause]string{
	whatif.NoController: "; --force deletes it for good",
	whatif.LocalData:    "; --delete-emptydir-data lets it go",
}

// causeOf says in a clause why a pod is stuck, and what to do if that is known.
func causeOf(p whatif.Problem) string {
	if p.Why != nil && p.Cause == whatif.Unschedulable && p.Why.Message() != "" {
		return opaque.Open(p.Why).Cause()
	}
	return p.Message + leads[p.Cause]
}

// gravest returns the problem that the others are most likely to follow from.
func gravest(plan whatif.Plan) whatif.Problem {
	return plan.Problems[max(0, slices.IndexFunc(plan.Problems, func(p whatif.Problem) bool { return p.Cause != whatif.Waiting }))]
}

// printProblems explains the gravest problem of a plan, whose cause the first line
// has given, and gives each other one a line. Pods that are stuck alike share it.
func (s *inquiry) printProblems(plan whatif.Plan) {
	if len(plan.Problems) == 0 {
		return
	}
	first := gravest(plan)
	causes, pods, counts := []string{causeOf(first)}, map[string][]string{}, map[string]int{}
	for _, p := range plan.Problems {
		cause := causeOf(p)
		if counts[cause] == 0 && cause != causes[0] {
			causes = append(causes, cause)
		}
		pods[cause], counts[cause] = append(pods[cause], p.Pod), counts[cause]+max(1, p.Count)
	}
	for i, cause := range shown(s, causes) {
		names := text.Some(pods[cause], counts[cause])
		if s.All && len(pods[cause]) == counts[cause] {
			names = strings.Join(pods[cause], ", ")
		}
		if i > 0 {
			s.out.line("  Also stuck, %s: %s", names, cause)
		} else if s.out.line("  Stuck: %s", names); first.Why != nil && first.Cause == whatif.Unschedulable {
			s.out.details("  ", first.Why)
		}
	}
	s.out.more(len(causes) - len(shown(s, causes)))
}

func (s *inquiry) printVictims(plan whatif.Plan) {
	var rows [][]string
	for _, v := range plan.Victims {
		fate := "and finds no other node"
		if v.Node != "" {
			fate = "and moves to " + v.Node
		}
		rows = append(rows, []string{v.Pod, "is evicted from " + v.From + " " + fate})
	}
	for _, pod := range plan.Lost {
		rows = append(rows, []string{pod, "is deleted, and nothing recreates it"})
	}
	s.printRows(rows)
}

func victimsOf(plan whatif.Plan) string {
	names := make([]string, len(plan.Victims))
	for i, v := range plan.Victims {
		names[i] = v.Pod
	}
	return text.And(names)
}

// printOutcome tells what becomes of an applied workload.
func (s *inquiry) printOutcome(verdict string, o *whatif.Outcome) {
	_, room := sureness(o.Plan, "room", "perhaps room")
	if o.Pending > 0 && !o.MayStick {
		room = "room"
	}
	count := fmt.Sprintf("%s for %d of %s", room, max(0, o.Wanted-o.Pending), text.Count(o.Wanted, "replica"))
	switch {
	case o.Deadlock != nil:
		ends, cure := "never ends", "no change of strategy cures it"
		if o.MayStick {
			ends = "may stick"
		}
		if o.Deadlock.Cure != "" {
			cure = "set " + o.Deadlock.Cure
		}
		count = fmt.Sprintf("the rollout %s, as its next pod fits only without the old %s; %s", ends, text.And(o.Deadlock.Blockers), cure)
	case o.Pending > 0:
		count += ": " + causeOf(gravest(o.Plan))
	case len(o.Victims) > 0:
		count += ", after evicting " + victimsOf(o.Plan)
	case len(o.Placed) == 0 && o.Fits():
		count = fmt.Sprintf("it needs no new pod, with %d of %s on nodes", o.Running, text.Count(o.Wanted, "replica"))
	}
	s.out.headline(verdict, "%s %s: %s", o.Kind, o.Name, count)
	if o.Deadlock != nil {
		s.out.line("  %d of %s are updated; for the next, %s", o.Updated, text.Count(o.Wanted, "replica"), causeOf(gravest(o.Plan)))
	}
	s.printDoubts(o.Plan)
	s.printPlaced(o.Plan)
	s.printVictims(o.Plan)
	s.printProblems(o.Plan)
}

func (s *inquiry) printPlaced(plan whatif.Plan) {
	if s.All {
		s.printMoves(plan)
		return
	}
	counts := map[string]int{}
	for _, p := range plan.Placed {
		counts[p.Node]++
	}
	const few = 5
	var parts []string
	for _, node := range slices.Sorted(maps.Keys(counts))[:min(len(counts), few)] {
		parts = append(parts, fmt.Sprintf("%d on %s", counts[node], node))
	}
	if len(counts) > few {
		parts = append(parts, "and the rest on "+text.Count(len(counts)-few, "other node"))
	}
	if parts != nil {
		s.out.line("  Placed: %s", strings.Join(parts, ", "))
	}
}
