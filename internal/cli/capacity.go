package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/text"
)

// groupKeys are the labels that tell node groups apart, unless -by gives others.
const groupKeys = corev1.LabelInstanceTypeStable + "," + corev1.LabelTopologyZone

func (o *Options) addPrice(arg string) error {
	name, amount, _ := strings.Cut(arg, "=")
	price, err := strconv.ParseFloat(amount, 64)
	if err != nil || !(price > 0) || math.IsInf(price, 1) {
		return errors.New("write NAME=PRICE, with a price above 0")
	}
	if o.Prices == nil {
		o.Prices = map[string]float64{}
	}
	o.Prices[name] = price
	return nil
}

// price returns what a node costs: by -price, or else its cores.
func (s *inquiry) price(node *corev1.Node) (float64, error) {
	if s.Prices == nil {
		return cmp.Or(node.Status.Allocatable.Cpu().AsApproximateFloat64(), 1), nil
	}
	kind := node.Labels[corev1.LabelInstanceTypeStable]
	if price := cmp.Or(s.Prices[node.Name], s.Prices[kind]); price > 0 {
		return price, nil
	}
	return 0, fmt.Errorf("-price: there is none for the node %q, nor for its instance type %q", node.Name, kind)
}

func (s *inquiry) cost(amount float64) string {
	figure := strconv.FormatFloat(math.Round(amount*1000)/1000, 'f', -1, 64)
	if s.Prices == nil {
		return figure + " cores"
	}
	return figure
}

// sureness gives the verdict of a plan, and whether its text may sound certain.
func sureness(plan whatif.Plan, certain, unsure string) (string, string) {
	switch {
	case plan.Unchecked() == 0 && plan.Uncertain == "":
		return verdict(plan.Pending == 0, 0), certain
	case plan.Pending > 0:
		return pending, unsure
	}
	return unchecked, unsure
}

func (s *inquiry) printDoubts(plan whatif.Plan) {
	if s.out.unchecked(plan.Unchecked()); plan.Uncertain != "" {
		s.out.line("  Uncertain: %s", plan.Uncertain)
	}
}

// printRows prints the start of a table.
func (s *inquiry) printRows(rows [][]string) {
	s.out.table("  ", shown(s, rows))
	s.out.more(len(rows) - len(shown(s, rows)))
}

func (s *inquiry) printMoves(plan whatif.Plan) {
	var rows [][]string
	for _, p := range plan.Placed {
		rows = append(rows, []string{p.Pod, "to " + p.Node + sure(p.Unchecked, "", " (unchecked)")})
	}
	s.printRows(rows)
}

// noteSubject keeps the pod or workload that the arguments name.
func (s *inquiry) noteSubject(object kinds.Object) {
	switch object.(type) {
	case *corev1.Pod, *corev1.ReplicationController, *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet, *appsv1.DaemonSet, *batchv1.Job:
		if len(s.args) > 0 && strings.HasSuffix(s.args[0], object.GetName()) && nameOf(object) == s.args[0] {
			s.subject = object
		}
	}
}

func (s *inquiry) room(args []string) (bool, error) {
	var planner whatif.Planner
	if s.Selector != "" {
		nodes, err := s.nodes(nil)
		if err != nil {
			return false, err
		}
		planner.Destinations = func(node string) bool { _, found := slices.BinarySearch(nodes, node); return found }
	}
	if s.subject == nil {
		return false, fmt.Errorf("the input has no pod or workload %q; write NAMESPACE/NAME", args[0])
	}
	plan, err := planner.Room(s.ctx, s.cluster.Simulate(), s.subject)
	if err != nil {
		return false, err
	}
	counts := map[string]int{}
	for _, p := range plan.Placed {
		counts[p.Node]++
	}
	a := struct {
		heading
		Replicas  int              `json:"replicas"`
		Nodes     map[string]int   `json:"nodes"`
		Unchecked fit.Rules        `json:"unchecked,omitempty"`
		Why       *fit.Explanation `json:"why,omitempty"`
	}{heading{"Room", args[0], pending}, len(plan.Placed), counts, plan.Unchecked(), s.brief(plan.Why)}
	judged, room := sureness(plan, "room", "perhaps room")
	if len(plan.Placed) > 0 {
		a.Verdict = judged
	}
	return a.Verdict == fits, s.report(a, func() {
		s.out.headline(a.Verdict, "There is %s for %s of %s", room, text.Count(a.Replicas, "more replica"), args[0])
		s.printDoubts(plan)
		var rows [][]string
		for _, node := range slices.Sorted(maps.Keys(counts)) {
			rows = append(rows, []string{node, strconv.Itoa(counts[node])})
		}
		s.printRows(rows)
		if len(plan.Problems) > 0 {
			s.out.line("  For the next, %s", causeOf(gravest(plan)))
		}
	})
}

// groups returns a group for each node that is named, or for each kind of node that
// -l selects.
func (s *inquiry) groups(named []string) (groups []whatif.NodeGroup, err error) {
	chosen, err := s.nodes(named)
	if err != nil {
		return nil, err
	}
	if s.Limit < 0 {
		return nil, fmt.Errorf("-limit %d: it is negative", s.Limit)
	}
	kindOf := func(node *corev1.Node) (kind string) {
		for key := range strings.SplitSeq(cmp.Or(s.By, groupKeys), ",") {
			kind += strconv.Quote(node.Labels[key])
		}
		return kind
	}
	sizes, peers := map[string]int{}, chosen
	if len(named) > 0 {
		peers = s.cluster.Nodes()
	}
	for _, name := range peers {
		if node, err := s.cluster.Node(name); err == nil {
			sizes[kindOf(node)]++
		}
	}
	seen := map[string]bool{}
	for _, name := range chosen {
		template, err := s.cluster.Node(name)
		if err != nil {
			return nil, err
		}
		kind, key := kindOf(template), name
		if len(named) == 0 {
			key = kind
		}
		if seen[key] {
			continue
		}
		// A new node has neither the old one's cordon nor its ailments, nor is it on its way out.
		template.Spec.Unschedulable, template.Status.Conditions, seen[key] = false, nil, true
		template.Spec.Taints = slices.DeleteFunc(template.Spec.Taints, func(t corev1.Taint) bool { return taints.IsPassing(t.Key) })
		price, err := s.price(template)
		if err != nil {
			return nil, err
		}
		groups = append(groups, whatif.NodeGroup{Template: template, DaemonSets: s.daemons.list, Cost: price, Size: sizes[kind], Limit: s.Limit})
	}
	return groups, nil
}

func (s *inquiry) scaleUp(args []string) (bool, error) {
	groups, err := s.groups(args)
	if err != nil {
		return false, err
	}
	pods := s.pending()
	growth, err := whatif.Planner{}.Estimate(s.ctx, s.cluster.Simulate(), groups, whatif.Demands(pods...))
	if err != nil {
		return false, err
	}
	var names, added []string
	for i, group := range groups {
		if names = append(names, group.Template.Name); len(growth.Groups[i]) > 0 || len(groups) == 1 {
			added = append(added, text.Count(len(growth.Groups[i]), "more node")+" like "+group.Template.Name)
		}
	}
	judged, room := sureness(growth.Plan, "room", "perhaps room")
	growth.Why = s.brief(growth.Why)
	a := struct {
		heading
		Growth whatif.Growth `json:"growth"`
	}{heading{"ScaleUp", strings.Join(names, ","), judged}, growth}
	return growth.Fits(), s.report(a, func() {
		s.out.headline(judged, "With %s, there is %s for %d of %s", cmp.Or(strings.Join(added, " and "), "no more nodes"), room,
			len(growth.Placed), text.Count(len(pods), "pending pod"))
		if len(growth.Nodes) > 0 {
			s.out.line("  Cost: %s; no less than %s would do", s.cost(growth.Cost), s.cost(growth.Bound))
		}
		s.printDoubts(growth.Plan)
		s.printMoves(growth.Plan)
		var rows [][]string
		for _, r := range growth.Refused {
			why := "a new node fails " + r.Failed.String()
			if r.Failed == 0 {
				why = "its group is at the limit"
			}
			rows = append(rows, []string{r.Pod, "stays pending: " + why})
		}
		s.printRows(rows)
	})
}
