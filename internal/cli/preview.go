package cli

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
	"github.com/podfit/podfit/taint"
)

func (s *inquiry) audit([]string) (bool, error) {
	violations, err := whatif.Audit(s.cluster.Simulate(), s.pods.list)
	if err == nil {
		s.printViolations("Running pods that break a rule", violations)
	}
	return len(violations) == 0, err
}

func (s *inquiry) printViolations(title string, violations []whatif.Violation) {
	s.out.line("%s: %d", title, len(violations))
	if len(violations) == 0 {
		return
	}
	rows := [][]string{{"Pod", "Node", "Rule", "Kubernetes will", "Could move to"}}
	for _, v := range violations {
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
}

func (s *inquiry) cordon(args []string) (bool, error) {
	return s.preview(func(sim *fit.Simulation) error { return whatif.Cordon(sim, args[0]) })
}

func (s *inquiry) taint(args []string) (bool, error) {
	return s.previewEdit(args[0], func(node *corev1.Node) error {
		edit, err := taint.ParseEdit(args[1:]...)
		if err == nil {
			node.Spec.Taints, err = edit.Overwrite(node.Spec.Taints)
		}
		return err
	})
}

func (s *inquiry) label(args []string) (bool, error) {
	return s.previewEdit(args[0], func(node *corev1.Node) error {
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

func (s *inquiry) previewEdit(name string, edit func(*corev1.Node) error) (bool, error) {
	return s.preview(func(sim *fit.Simulation) error {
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
func (s *inquiry) preview(change func(*fit.Simulation) error) (bool, error) {
	before, after := s.cluster.Simulate(), s.cluster.Simulate()
	if err := change(after); err != nil {
		return false, err
	}
	known, err := whatif.Audit(before, s.pods.list)
	if err != nil {
		return false, err
	}
	violations, err := whatif.Audit(after, s.pods.list)
	if err != nil {
		return false, err
	}
	old := map[string]whatif.Violation{}
	for _, v := range known {
		old[v.Pod] = v
	}
	violations = slices.DeleteFunc(violations, func(v whatif.Violation) bool {
		was := old[v.Pod]
		return v.Failed&^was.Failed == 0 && (!v.Evicted || was.Evicted && v.After >= was.After)
	})
	s.printViolations("Running pods that it puts in breach of a rule", violations)
	stranded, err := s.printPending(before, after)
	return len(violations) == 0 && !stranded, err
}

func (s *inquiry) printPending(before, after *fit.Simulation) (stranded bool, err error) {
	var rows [][]string
	var was, is fit.Result
	for _, pod := range s.pending() {
		compiled, err := fit.Compile(pod)
		if err != nil {
			return false, err
		}
		// A pod that the scheduler gives up on has an empty result.
		_, _ = before.Filter(compiled, &was), after.Filter(compiled, &is)
		if was.Len() != is.Len() {
			fits := sure(is.Unchecked(), "fits", "may fit")
			rows = append(rows, []string{nameOf(pod), fmt.Sprintf("%s %s instead of %d", fits, text.Count(is.Len(), "node"), was.Len())})
			stranded = stranded || is.Len() == 0
		}
	}
	s.out.line("Pending pods that it affects: %d", len(rows))
	s.out.table("  ", rows)
	return stranded, nil
}
