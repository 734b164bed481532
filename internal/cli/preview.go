package cli

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
	"github.com/podfit/podfit/taint"
)

// An auditAnswer lists what is wrong with running pods, or what a change would do.
// Its verdict is pending if anything is amiss.
type auditAnswer struct {
	heading
	Violations []whatif.Violation `json:"violations"`
	Affected   []affectedPod      `json:"affected,omitempty"`
}

// An affectedPod is a pending pod, with the number of its nodes before and after a change.
type affectedPod struct {
	Pod       string    `json:"pod"`
	Before    int       `json:"before"`
	After     int       `json:"after"`
	Unchecked fit.Rules `json:"unchecked,omitempty"`
}

func (s *inquiry) audit([]string) (bool, error) {
	violations, err := s.auditAll(s.cluster.Simulate())
	if err != nil {
		return false, err
	}
	a := auditAnswer{heading: heading{"Audit", "", s.auditVerdict(len(violations) == 0)}, Violations: violations}
	return a.Verdict == fits, s.report(a, func() { s.printViolations("Running pods that break a rule", violations) })
}

// auditVerdict finds nothing wrong only if nothing that an audit reads is missing.
func (s *inquiry) auditVerdict(clean bool) string {
	if clean && slices.ContainsFunc([]string{"Pod", "Node", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "DaemonSet"}, func(kind string) bool { return s.missing[kind] }) {
		return unchecked
	}
	return verdict(clean, 0)
}

// auditAll reads the pods back a node at a time, so that they are never all in memory.
func (s *inquiry) auditAll(sim *fit.Simulation) ([]whatif.Violation, error) {
	all := []whatif.Violation{}
	for node := range s.hosts {
		violations, err := s.auditPods(sim, sim.Pods(node))
		if err != nil {
			return nil, err
		}
		all = append(all, violations...)
	}
	slices.SortFunc(all, func(a, b whatif.Violation) int { return strings.Compare(a.Pod, b.Pod) })
	return all, nil
}

func (s *inquiry) auditPods(sim *fit.Simulation, names []types.NamespacedName) ([]whatif.Violation, error) {
	pods := make([]*corev1.Pod, len(names))
	for i, name := range names {
		pods[i], _ = sim.Pod(name.Namespace, name.Name)
	}
	return whatif.Planner{}.Audit(s.ctx, sim, pods)
}

func (s *inquiry) printViolations(title string, violations []whatif.Violation) {
	s.out.line("%s: %d", title, len(violations))
	if len(violations) == 0 {
		return
	}
	rows := [][]string{{"Pod", "Node", "Rule", "Kubernetes will", "Could move to"}}
	for _, v := range shown(s, violations) {
		rule, action, elsewhere := v.Failed.String(), "do nothing", "nowhere"
		if v.Error != "" {
			rule = strings.TrimSpace(rule + " " + v.Error)
		} else if v.Failed == fit.NodeName {
			rule = "its node is not in the input"
		}
		if v.After > 0 {
			action = "evict it after " + v.After.String()
		} else if v.Evicted {
			action = "evict it"
		}
		if v.Elsewhere != "" {
			elsewhere = v.Elsewhere + sure(v.Unchecked, "", " (unchecked: "+v.Unchecked.String()+")")
		}
		rows = append(rows, []string{v.Pod, v.Node, rule, action, elsewhere})
	}
	s.out.table("  ", rows)
	s.out.more(len(violations) - len(rows) + 1)
}

func (s *inquiry) cordon(args []string) (bool, error) {
	return s.preview("Cordon", args[0], func(sim *fit.Simulation) error { return whatif.Cordon(sim, args[0]) })
}

func (s *inquiry) taint(args []string) (bool, error) {
	return s.previewEdit("Taint", args[0], func(node *corev1.Node) error {
		edit, err := taint.ParseEdit(args[1:]...)
		if err == nil {
			node.Spec.Taints, err = edit.Overwrite(node.Spec.Taints)
		}
		return err
	})
}

func (s *inquiry) label(args []string) (bool, error) {
	return s.previewEdit("Label", args[0], func(node *corev1.Node) error {
		for _, arg := range args[1:] {
			key, value, sets := strings.Cut(arg, "=")
			key, removes := strings.CutSuffix(key, "-")
			if sets == removes {
				return fmt.Errorf("label %q: write KEY=VALUE to set a label, or KEY- to remove one", arg)
			}
			if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
				return fmt.Errorf("label %q: %s", arg, faults[0])
			}
			if _, has := node.Labels[key]; removes && !has {
				return fmt.Errorf("label %q: the node has no such label", arg)
			}
			if delete(node.Labels, key); sets {
				metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
			}
		}
		return nil
	})
}

func (s *inquiry) previewEdit(kind, name string, edit func(*corev1.Node) error) (bool, error) {
	return s.preview(kind, name, func(sim *fit.Simulation) error {
		node, err := sim.Node(name)
		if err != nil {
			return err
		}
		if err := edit(node); err != nil {
			return err
		}
		return sim.Set(node)
	})
}

// preview prints what a change does to running pods and to pending ones.
func (s *inquiry) preview(kind, node string, change func(*fit.Simulation) error) (bool, error) {
	before, after := s.cluster.Simulate(), s.cluster.Simulate()
	if err := change(after); err != nil {
		return false, err
	}
	violations, err := s.newViolations(before, after)
	if err != nil {
		return false, err
	}
	affected := s.affected(before, after)
	stranded := slices.ContainsFunc(affected, func(p affectedPod) bool { return p.After == 0 })
	a := auditAnswer{heading{kind, node, s.auditVerdict(len(violations) == 0 && !stranded)}, violations, affected}
	return a.Verdict == fits, s.report(a, func() {
		s.printViolations("Running pods that it puts in breach of a rule", violations)
		s.out.line("Pending pods that it affects: %d", len(affected))
		var rows [][]string
		for _, p := range shown(s, affected) {
			rows = append(rows, []string{p.Pod, fmt.Sprintf("%s %s instead of %d", sure(p.Unchecked, "fits", "may fit"), text.Count(p.After, "node"), p.Before)})
		}
		s.out.table("  ", rows)
		s.out.more(len(affected) - len(rows))
	})
}

func (s *inquiry) newViolations(before, after *fit.Simulation) ([]whatif.Violation, error) {
	all, err := s.auditAll(after)
	violations := all[:0]
	for i := 0; i < len(all) && err == nil; i++ {
		var known []whatif.Violation
		namespace, name, _ := strings.Cut(all[i].Pod, "/")
		known, err = s.auditPods(before, []types.NamespacedName{{Namespace: namespace, Name: name}})
		v, was := all[i], append(known, whatif.Violation{})[0]
		if v.Failed&^was.Failed != 0 || v.Evicted && (!was.Evicted || v.After < was.After) {
			violations = append(violations, v)
		}
	}
	return violations, err
}

func (s *inquiry) affected(before, after *fit.Simulation) (list []affectedPod) {
	var was, is fit.Result
	for _, pod := range s.pending() {
		// A pod that the scheduler gives up on fits nowhere, before or after.
		if compiled, err := before.Compile(pod); err == nil {
			if _, _ = before.Filter(compiled, &was), after.Filter(compiled, &is); was.Len() != is.Len() {
				list = append(list, affectedPod{nameOf(pod), was.Len(), is.Len(), is.Unchecked()})
			}
		}
	}
	return list
}
