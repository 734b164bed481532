package whatif

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/taint"
)

// DaemonPod returns the pod that a DaemonSet's controller would create for a
// node: that of [Pod], with its required node affinity replaced by the node's name.
func DaemonPod(set *appsv1.DaemonSet, node string) (*corev1.Pod, error) {
	w, err := readWorkload(set)
	if err != nil {
		return nil, err
	}
	return w.daemonPod(node), nil
}

// DaemonNodes returns the nodes, sorted, for which a DaemonSet's controller would
// create a pod. Whether those pods then fit is for [Place] to say.
//
// It changes nothing.
func DaemonNodes(sim *fit.Simulation, set *appsv1.DaemonSet) ([]string, error) {
	if sim == nil {
		return nil, errNilSimulation
	}
	w, err := readWorkload(set)
	if err != nil {
		return nil, err
	}
	nodes, err := w.daemonNodes(sim)
	return nodes, w.wrap(err)
}

func (w *workload) daemonNodes(sim *fit.Simulation) ([]string, error) {
	d, err := newDaemon(sim, w)
	if err != nil {
		return nil, err
	}
	return d.nodes(sim), nil
}

// A daemon is the controller's own choice of nodes, in which the scheduler's
// profile has no part.
type daemon struct {
	*workload
	required    affinity.Required
	tolerations taint.Tolerations
}

func newDaemon(sim *fit.Simulation, w *workload) (daemon, error) {
	pod, err := fit.CompileAs(w.pod(0), fit.Manifest)
	return daemon{w, affinity.CompileRequired(&w.template.Spec), sim.Tolerations(pod)}, err
}

func (d daemon) nodes(sim *fit.Simulation) []string {
	return slices.DeleteFunc(sim.Nodes(), func(name string) bool {
		node, err := sim.Node(name)
		return err != nil || !d.wants(node)
	})
}

func (d daemon) selects(node *corev1.Node) bool {
	named := d.template.Spec.NodeName
	return (named == "" || named == node.Name) && d.required.Matches(node.Name, node.Labels)
}

// wants reports whether the controller creates a pod for a node.
func (d daemon) wants(node *corev1.Node) bool {
	return d.selects(node) && d.tolerations.Admits(node.Spec.Taints)
}

// keeps reports whether the controller leaves a pod on a node, which a NoSchedule
// taint does not change.
func (d daemon) keeps(node *corev1.Node) bool {
	evicting := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	return d.selects(node) && d.tolerations.Admits(evicting)
}

// pinnedNode returns the node that a DaemonSet's pending pod is for, or "".
func pinnedNode(pod *corev1.Pod) string {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
				return term.MatchFields[0].Values[0]
			}
		}
	}
	return ""
}

func (w *workload) daemonPod(node string) *corev1.Pod {
	pod := w.pod(0)
	var all corev1.Affinity
	var nodes corev1.NodeAffinity
	if pod.Spec.Affinity != nil {
		all = *pod.Spec.Affinity
	}
	if all.NodeAffinity != nil {
		nodes = *all.NodeAffinity
	}
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	all.NodeAffinity, pod.Spec.Affinity = &nodes, &all
	return pod
}

// addDaemonTolerations also takes the seconds off a toleration that is there already.
func addDaemonTolerations(spec *corev1.PodSpec) {
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			t, found := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}, false
			for i := range spec.Tolerations {
				if t.MatchToleration(&spec.Tolerations[i]) {
					spec.Tolerations[i], found = t, true
				}
			}
			if !found {
				spec.Tolerations = append(spec.Tolerations, t)
			}
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

// placeDaemon places the pod for one node, and returns it if it does not fit.
func (s *scheduler) placeDaemon(w *workload, node string) (stuck *candidate, err error) {
	c, err := candidateAs(s.sim, w.daemonPod(node), fit.Manifest)
	if err != nil {
		return nil, err
	}
	c.node = node
	if placed, err := s.place(c, s.best); placed || err != nil {
		return nil, err
	}
	return c, nil
}

func (s *placer) placeDaemons(w *workload, running []*member, most int) error {
	nodes, err := w.daemonNodes(s.sim)
	served := map[string]bool{}
	for _, m := range running {
		served[m.node] = true
	}
	nodes = slices.DeleteFunc(nodes, func(node string) bool { return served[node] })
	for i := 0; i < min(len(nodes), most) && err == nil; i++ {
		var d *design
		if d, err = newDesign(s.sim, w.daemonPod(nodes[i])); err == nil {
			d.node, d.kin = nodes[i], w
			_, err = s.placeAlike(d, 1, 0)
		}
	}
	return err
}
