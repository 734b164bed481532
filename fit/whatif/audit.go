package whatif

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
)

const volumeRules = fit.VolumeRestrictions | fit.VolumeBinding | fit.VolumeZone

// A Violation is a running pod that breaks a rule on its node. It is plain data
// that encodes to JSON.
type Violation struct {
	Pod  string `json:"pod"` // "namespace/name"
	Node string `json:"node"`
	// Failed are the broken rules: NodeName if the node is gone, and none if the
	// scheduler would give up on the pod with Error.
	Failed fit.Rules `json:"failed,omitempty"`
	Error  string    `json:"error,omitempty"`

	// Evicted reports whether Kubernetes removes the pod, and After how long: for
	// a NoExecute taint, a node that is gone, or a node that a DaemonSet's
	// template no longer selects. About all else it does nothing.
	Evicted bool          `json:"evicted"`
	After   time.Duration `json:"after,omitempty"`

	// Elsewhere is the best other node for the pod, if it alone moved, or "". That
	// node may still refuse it by the Unchecked rules.
	Elsewhere string    `json:"elsewhere,omitempty"`
	Unchecked fit.Rules `json:"unchecked,omitempty"`
}

// Audit returns, in the order given, the pods that the scheduler would not put on
// their spec.nodeName now, or that a NoExecute taint will evict. Change a node in
// the Simulation first to preview a kubectl label, taint or cordon. If pods is nil,
// it judges every stored pod, in the order of their names.
//
// Resources, attach limits and a cordon, with its taint, are no violation, nor are the
// volumes of a pod whose claims the Simulation lacks. Pending, terminating, finished and
// static pods are passed over.
//
// Each pod is judged alone and does not count itself. So one with affinity to its
// own kind is in order if it is the only one, but not if the others are all
// elsewhere; both sides of an anti-affinity are reported; and so is every pod of a
// domain beyond maxSkew, although moving a few would cure the rest.
//
// It changes nothing.
func Audit(sim *fit.Simulation, pods []*corev1.Pod) ([]Violation, error) {
	return Planner{}.Audit(context.Background(), sim, pods)
}

// Audit is [Audit] with the Planner's options.
func (p Planner) Audit(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod) ([]Violation, error) {
	if sim == nil {
		return nil, errNilSimulation
	}
	if err := checkPods(pods); err != nil {
		return nil, err
	}
	a := auditor{p.scheduler(ctx, sim), replacer{sim: sim}, map[string]*corev1.Node{}, map[*template]daemon{}}
	all := slices.Values(pods)
	if pods == nil {
		all = storedPods(sim)
	}
	var violations []Violation
	for pod := range all {
		if pod.Spec.NodeName == "" || isLeaving(pod) || isStatic(pod) {
			continue
		}
		v, err := a.judge(pod)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if v.Failed != 0 || v.Error != "" {
			v.Pod = nameOf(pod)
			violations = append(violations, v)
		}
	}
	return violations, nil
}

type auditor struct {
	scheduler
	replacer replacer
	nodes    map[string]*corev1.Node // without the cordon's taint; nil if gone
	daemons  map[*template]daemon
}

func (a *auditor) node(name string) *corev1.Node {
	node, known := a.nodes[name]
	if !known {
		if node, _ = a.sim.Node(name); node != nil {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isCordon)
		}
		a.nodes[name] = node
	}
	return node
}

func (a *auditor) judge(pod *corev1.Pod) (Violation, error) {
	v := Violation{Node: pod.Spec.NodeName}
	compiled, err := a.sim.Compile(unpinned(pod))
	if err != nil && isManifest(a.sim, pod) {
		return v, err
	} else if err != nil { // one malformed stored pod stops no other
		v.Error = err.Error()
		return v, nil
	}
	if node := a.node(v.Node); node == nil {
		v.Failed, v.Evicted = fit.NodeName, true
	} else {
		a.check(&v, pod, compiled, node)
	}
	if v.Failed == 0 || isDaemon(pod) {
		return v, nil
	}
	c, err := recreated(a.sim, pod)
	if err != nil {
		return v, err
	}
	// A pod that the scheduler gives up on has nowhere to go.
	if v.Elsewhere, _ = a.bestExcept(c, func(node string) bool { return node == v.Node }); v.Elsewhere != "" {
		v.Unchecked = a.unchecked(c)
	}
	return v, nil
}

// unpinned keeps a manifest's spec.nodeName from bypassing the scheduler.
func unpinned(pod *corev1.Pod) *corev1.Pod {
	if pod.UID != "" {
		return pod
	}
	free := *pod
	free.Spec.NodeName = ""
	return &free
}

func (a *auditor) check(v *Violation, pod *corev1.Pod, compiled *fit.Pod, node *corev1.Node) {
	taints := node.Spec.Taints
	if verdict, err := a.sim.Check(compiled, v.Node); err != nil {
		v.Error = err.Error()
	} else {
		v.Failed = verdict.Failed &^ (fit.Resources | fit.VolumeLimits | fit.Cordon | fit.Admission)
	}
	if v.Failed.Has(volumeRules) && !a.hasClaims(pod) {
		v.Failed &^= volumeRules
	}
	tolerations := a.sim.Tolerations(compiled)
	if v.After, v.Evicted = tolerations.Eviction(taints); v.Evicted {
		v.Failed |= fit.Taints // even if they are tolerated for a while
	} else if tolerations.Admits(taints) {
		v.Failed &^= fit.Taints
	}
	if isDaemon(pod) {
		a.checkDaemon(v, pod, node)
	}
}

// checkDaemon asks whether the controller deletes its pod. That goes by the template,
// as the pod's own affinity names only its node.
func (a *auditor) checkDaemon(v *Violation, pod *corev1.Pod, node *corev1.Node) {
	t := a.replacer.templateOf(pod)
	d, known := a.daemons[t]
	if !known && t.workload != nil {
		var err error
		if d, err = newDaemon(a.sim, t.workload); err == nil {
			a.daemons[t], known = d, true
		}
	}
	switch {
	case known && !d.selects(node), !known && v.Failed.Has(fit.NodeAffinity):
		v.Failed, v.Evicted, v.After = v.Failed|fit.NodeAffinity, true, 0
	case known && !d.keeps(node):
		v.Failed, v.Evicted, v.After = v.Failed|fit.Taints, true, 0
	}
}

func (a *auditor) hasClaims(pod *corev1.Pod) bool {
	var claim corev1.PersistentVolumeClaim
	claim.Namespace = namespaceOf(pod)
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claim.Name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			claim.Name = pod.Name + "-" + v.Name
		default:
			continue
		}
		if !a.sim.Has(&claim) {
			return false
		}
	}
	return true
}
