package whatif

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/taint"
)

// outlivesOutage reports whether a pod of an unreachable node gets a replacement.
func (r *replacer) outlivesOutage(pod *corev1.Pod) bool {
	if _, evicted := taint.Compile(pod.Spec.Tolerations).Eviction(unreachable); !evicted || !r.comesBack(pod) {
		return false
	}
	// With no kubelet to confirm it, the pod neither goes nor fails.
	job := r.templateOf(pod).job
	return !isControlledBy(pod, statefulSetKind) && (job == nil || ptr.Deref(job.Spec.PodReplacementPolicy, "") != batchv1.Failed && job.Spec.PodFailurePolicy == nil)
}

// cutOff plays the outage of some nodes, which are sorted.
func (s *scheduler) cutOff(nodes []string) (Plan, error) {
	residents, err := residentsOf(s.sim, nil, nodes)
	for i := 0; i < len(nodes) && err == nil; i++ {
		var node *corev1.Node
		if node, err = s.sim.Node(nodes[i]); err == nil {
			node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }), unreachable...)
			err = s.sim.Set(node)
		}
	}
	if err != nil {
		return Plan{}, err
	}
	p, err := s.rehearse(staging{brief: true, explains: 4}, func(p *plane) error {
		a := &account{status: func() (s status) {
			for _, c := range p.controllers {
				if r, ok := c.(*replicaSet); ok && r.alive() == 0 {
					s.blocked = append(s.blocked, r.blocked()...)
				}
			}
			return s
		}}
		p.accounts, p.others = []*account{a}, a
		p.closed = func(node string) bool {
			_, found := slices.BinarySearch(nodes, node)
			return found
		}
		a.doubtWithout(p.sim, "ResourceQuota")
		for i := range residents {
			if err := p.abandon(&residents[i], a); err != nil {
				return err
			}
		}
		return p.settle()
	})
	if err != nil {
		return Plan{}, err
	}
	if s.haltsEvictions(nodes) {
		p.accounts[0].doubt("Kubernetes evicts nothing while most, but not all, of a zone of up to 50 nodes is down")
	}
	return p.report(p.accounts[0])
}

// abandon does to a pod what the loss of its node does.
func (p *plane) abandon(r *resident, a *account) error {
	if stays(r.pod) || isLeaving(r.pod) {
		return nil
	}
	if !p.replacer.outlivesOutage(r.pod) {
		a.lost = append(a.lost, r.String())
	} else {
		set, err := p.replace(r.pod, false, a)
		if err != nil {
			return err
		}
		if d := set.design; d.pod != nil { // it runs beside the old pod, not in its place
			d.candidate, d.key.Name = d.renamed(""), ""
		}
		p.controllers = append(p.controllers, set)
	}
	if _, evicted := taint.Compile(r.pod.Spec.Tolerations).Eviction(unreachable); !evicted {
		return nil
	}
	p.quotas.refund(r.Namespace, r.spec) // once its grace period is over
	return cmp.Or(p.ctx.Err(), markTerminating(p.sim, r.Key))
}

// haltsEvictions mirrors the node lifecycle controller's defaults for a zone that
// is partly down.
func (s *scheduler) haltsEvictions(lost []string) bool {
	const fewestDown, shareDown, smallZone = 3, 0.55, 50
	if len(lost) < fewestDown {
		return false
	}
	held, all, down := storeOf(s.sim), map[string]int{}, map[string]int{}
	zones := map[int]string{}
	for zone, slots := range held.NodeLabels().Key(corev1.LabelTopologyZone).Values() {
		for slot := range slots.All() {
			zones[slot] = zone
		}
	}
	for slot := range held.Nodes().All() {
		all[zones[slot]]++
	}
	for _, node := range lost {
		down[zones[held.FindNode(node)]]++
	}
	for zone, n := range down {
		if n >= fewestDown && n < all[zone] && all[zone] <= smallZone && float64(n) >= shareDown*float64(all[zone]) {
			return true
		}
	}
	return false
}
