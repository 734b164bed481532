package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

// nodesOrAll is nodes, but takes all if none is named or selected.
func (s *inquiry) nodesOrAll(named []string) ([]string, error) {
	if len(named) == 0 && s.Selector == "" {
		return s.cluster.Nodes(), nil
	}
	return s.nodes(named)
}

func (s *inquiry) scaleDown(args []string) (bool, error) {
	nodes, err := s.nodesOrAll(args)
	if err != nil {
		return false, err
	}
	costs := map[string]float64{}
	for _, name := range nodes {
		node, err := s.cluster.Node(name)
		if err == nil {
			costs[name], err = s.price(node)
		}
		if err != nil {
			return false, err
		}
	}
	reduction, err := whatif.Planner{}.ScaleDown(s.ctx, s.cluster.Simulate(), costs)
	if err != nil {
		return false, err
	}
	judged, can := sureness(reduction.Plan, "can", "can perhaps")
	if len(reduction.Nodes) == 0 {
		judged = pending
	}
	a := struct {
		heading
		Reduction whatif.Reduction `json:"reduction"`
	}{heading{"ScaleDown", cmp.Or(s.Selector, strings.Join(args, ",")), judged}, reduction}
	return judged == fits, s.report(a, func() {
		s.out.line("%d of %s %s go together, which saves %s", len(reduction.Nodes), text.Count(len(costs), "node"), can, s.cost(reduction.Saving))
		s.printDoubts(reduction.Plan)
		var gone, kept [][]string
		for _, name := range reduction.Nodes {
			gone = append(gone, []string{name, "goes"})
		}
		for _, p := range reduction.Kept {
			kept = append(kept, []string{p.Node, "stays for " + p.Pod + ": " + p.Message})
		}
		s.printRows(gone)
		s.printMoves(reduction.Plan)
		s.printRows(kept)
	})
}

func (s *inquiry) outage(args []string) (bool, error) {
	var key, what = "", "node"
	if len(args) > 0 {
		key, what, args = args[0], "domain", args[1:]
	}
	if s.Selector != "" {
		nodes, err := s.nodes(args)
		if err != nil {
			return false, err
		}
		if args = s.domainsOf(nodes, key); len(args) == 0 {
			return false, fmt.Errorf("no node that matches -l %q has the label %q", s.Selector, key)
		}
	}
	losses, err := whatif.Planner{}.Outages(s.ctx, s.cluster.Simulate(), key, args...)
	if err != nil {
		return false, err
	}
	return s.tellLosses("Outage", "Every replacement is sure to run after the loss of %d of %s", what, losses)
}

func (s *inquiry) removable(args []string) (bool, error) {
	nodes, err := s.nodesOrAll(args)
	if err != nil {
		return false, err
	}
	losses, err := s.planner().Removable(s.ctx, s.cluster.Simulate(), nodes...)
	if err != nil {
		return false, err
	}
	return s.tellLosses("Removal", "%d of %s can each be removed, while the others stay", "node", losses)
}

// tellLosses leads with a line that takes the number of sound losses, and of all.
func (s *inquiry) tellLosses(kind, lead, what string, losses []whatif.Loss) (bool, error) {
	var rows [][]string
	sound := 0
	for _, loss := range losses {
		judged := verdict(len(loss.Problems) == 0, loss.Unchecked)
		if loss.Fits() {
			sound++
		} else if judged == fits {
			judged = unchecked
		}
		a := struct {
			heading
			Loss whatif.Loss `json:"loss"`
		}{heading{kind, loss.Domain, judged}, loss}
		if err := s.report(a, func() { rows = append(rows, lossRows(loss)...) }); err != nil {
			return false, err
		}
	}
	if s.Format != "json" {
		s.out.line(lead, sound, text.Count(len(losses), what))
		slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[2], b[2]) })
		for i := range rows {
			rows[i] = rows[i][:2]
		}
		s.printRows(rows)
	}
	return sound == len(losses), nil
}

func (s *inquiry) domainsOf(nodes []string, key string) (domains []string) {
	if key == "" {
		return nodes
	}
	for _, name := range nodes {
		if node, err := s.cluster.Node(name); err == nil {
			if value, ok := node.Labels[key]; ok {
				domains = append(domains, value)
			}
		}
	}
	return domains
}

// lossRows has a third cell by which the gravest rows come first.
func lossRows(loss whatif.Loss) (rows [][]string) {
	if n := len(loss.Problems); n > 0 {
		first := loss.Problems[0]
		rows = append(rows, []string{loss.Domain, fmt.Sprintf("leaves %s pending, such as %s: %s", text.Count(n, "pod"), first.Pod, first.Message), "1"})
	} else if loss.Uncertain != "" {
		rows = append(rows, []string{loss.Domain, "is uncertain: " + loss.Uncertain, "2"})
	} else if loss.Unchecked != 0 {
		rows = append(rows, []string{loss.Domain, "has rules that were not checked: " + loss.Unchecked.String(), "2"})
	}
	if n := len(loss.Lost); n > 0 {
		rows = append(rows, []string{loss.Domain, "takes down what nothing replaces: " + text.Some(loss.Lost, n), "3"})
	}
	return rows
}
