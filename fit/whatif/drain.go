package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/trim"
	"github.com/podfit/podfit/taint"
)

// Cordon marks a node unschedulable as kubectl cordon does, and adds the taint
// that Kubernetes then gives it, which nodeTaintsPolicy reads.
//
// It leaves that change in the Simulation.
func Cordon(sim *fit.Simulation, name string) error { return cordon(sim, name) }

func cordon(sim *fit.Simulation, name string, conditions ...corev1.NodeCondition) error {
	if sim == nil {
		return errNilSimulation
	}
	node, err := sim.Node(name)
	if err != nil {
		return err
	}
	node.Spec.Unschedulable, node.Status.Conditions = true, append(node.Status.Conditions, conditions...)
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isCordon), taint.Cordon())
	return sim.Set(node)
}

func isCordon(t corev1.Taint) bool {
	mark := taint.Cordon()
	return t.MatchTaint(&mark)
}

// Drain asks whether kubectl drain --ignore-daemonsets would empty some nodes, with
// every pod running elsewhere afterwards. The nodes are kept and cordoned, so their
// domains still count for skew.
//
// DaemonSet and static pods stay. A pod with no controller or with an emptyDir
// blocks the drain, unless a [Planner] allows it. The rest are evicted as fast as
// their disruption budgets let them, and each replacement is made from its
// controller's template, if that is known. It may preempt, and is taken to become
// ready. None is put back on a drained node, even if it tolerates the cordon; Why
// may list that node as feasible. The Plan's Problems have every pod that cannot
// leave, or whose replacement or victim cannot run.
//
// pods may be nil. One that differs from the stored pod of its name stands for that
// pod and its replacement, as when trying smaller requests.
//
// If the Plan Fits, it leaves the cordons and the moves in the Simulation.
// Otherwise it changes nothing.
func Drain(sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return Planner{}.Drain(context.Background(), sim, pods, nodes...)
}

// Drain is [Drain] with the Planner's options.
func (p Planner) Drain(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	s := p.scheduler(ctx, sim)
	return s.drain(staging{}, pods, nodes, false)
}

// Remove is [Drain] as an autoscaler does it: each node is deleted once it is empty,
// along with its DaemonSet and static pods. It also heeds the pod annotations
// cluster-autoscaler.kubernetes.io/safe-to-evict and safe-to-evict-local-volumes,
// and karpenter.sh/do-not-disrupt. A node with that last one, or with
// cluster-autoscaler.kubernetes.io/scale-down-disabled, is a Problem named "node/NAME".
//
// If the Plan Fits, it leaves the deletions and the moves in the Simulation.
// Otherwise it changes nothing.
func Remove(sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	return Planner{}.Remove(context.Background(), sim, pods, nodes...)
}

// Remove is [Remove] with the Planner's options.
func (p Planner) Remove(ctx context.Context, sim *fit.Simulation, pods []*corev1.Pod, nodes ...string) (Plan, error) {
	s := p.scheduler(ctx, sim)
	return s.drain(staging{}, pods, nodes, true)
}

func (s *scheduler) drain(how staging, pods []*corev1.Pod, nodes []string, remove bool) (Plan, error) {
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	return atomically(s.sim, func() (Plan, error) {
		start := s.sim.Checkpoint()
		defer s.sim.Release(start)
		residents, err := residentsOf(s.sim, pods, nodes)
		for i := 0; i < len(nodes) && err == nil; i++ {
			// This also finds an unknown node.
			err = cordon(s.sim, nodes[i], corev1.NodeCondition{Type: taints.Draining, Status: corev1.ConditionTrue})
		}
		if err != nil {
			return Plan{}, err
		}
		p, err := s.rehearse(how, func(p *plane) error { return p.newDrainer(nodes, residents, remove).run() })
		if err != nil {
			return Plan{}, err
		}
		plan, err := p.report(p.accounts[0])
		if kept := plan.Fits() || how.hasty && len(plan.Problems) == 0; err == nil && !kept {
			return plan, s.sim.Rollback(start)
		}
		return plan, errors.Join(err, p.quotas.save())
	})
}

// A resident is a pod of a node that is drained.
type resident struct {
	member             // as it is stored
	pod    *corev1.Pod // with the node that the Simulation has it on
	given  bool        // whether the caller's pod stands for it
}

func residentsOf(sim *fit.Simulation, pods []*corev1.Pod, nodes []string) (residents []resident, err error) {
	if err := checkPods(pods); err != nil {
		return nil, err
	}
	held, position := storeOf(sim), map[store.Key]int{}
	var reader engine.Reader
	for _, node := range nodes {
		for _, name := range sim.Pods(node) {
			id := held.FindPod(name.Namespace, name.Name)
			position[name], residents = len(residents), append(residents, resident{member: *memberAt(held, id), pod: reader.Pod(held, id)})
		}
	}
	for _, pod := range pods {
		if i, ok := position[keyOf(pod)]; ok && residents[i].differs(pod) {
			moved := *pod
			moved.Spec.NodeName = residents[i].node
			residents[i].pod, residents[i].given = &moved, true
		}
	}
	return residents, nil
}

func (r *resident) differs(pod *corev1.Pod) bool {
	source, err := store.Encode(pod, r.node)
	return err != nil || source != r.spec.Source || !maps.Equal(pod.Labels, r.pod.Labels) ||
		store.FactsOf(pod).Controller != r.controller || isLeaving(pod) != isLeaving(r.pod)
}

// stays reports whether a drain leaves a pod where it is.
func stays(pod *corev1.Pod) bool { return isDaemon(pod) || isStatic(pod) }

// objection returns why a pod is not evicted, whatever its budgets allow, or "".
func (p Planner) objection(pod *corev1.Pod, remove bool) (Cause, string) {
	safe, safeVolumes := "", ""
	if remove {
		safe, safeVolumes = pod.Annotations[trim.SafeToEvict], pod.Annotations[trim.SafeToEvictVolumes]
	}
	isLocal := func(v corev1.Volume) bool {
		return v.EmptyDir != nil && (safeVolumes == "" || !slices.Contains(strings.Split(safeVolumes, ","), v.Name))
	}
	switch local := slices.IndexFunc(pod.Spec.Volumes, isLocal); {
	case isLeaving(pod):
	case remove && pod.Annotations[trim.DoNotDisrupt] == "true":
		return Protected, "it has the annotation " + trim.DoNotDisrupt
	case stays(pod) || safe == "true":
	case safe == "false":
		return Protected, "its annotation " + trim.SafeToEvict + " is false"
	case metav1.GetControllerOfNoCopy(pod) == nil && !p.Force:
		return NoController, "it has no controller, so nothing would recreate it"
	case local >= 0 && !p.DeleteEmptyDirData:
		return LocalData, fmt.Sprintf("the data in its emptyDir volume %q would be lost", pod.Spec.Volumes[local].Name)
	}
	return "", ""
}

// A drainer is the controller that evicts the pods of some nodes.
type drainer struct {
	*plane
	account    account
	remove     bool
	nodes      []string // those that are not deleted
	allowances allowances

	leaving []*evictee   // those that are yet to be tried
	held    [][]*evictee // those that wait, by their budget
	staying []*resident
	blocked []obstacle
}

type evictee struct {
	*resident
	budgets []*allowance
}

func (p *plane) newDrainer(nodes []string, residents []resident, remove bool) *drainer {
	d := &drainer{plane: p, remove: remove, nodes: slices.Clone(nodes), allowances: allowances{sim: p.sim, known: map[store.Key]*allowance{}}}
	d.account.status = d.status
	if d.account.doubtWithout(p.sim, "ResourceQuota"); !p.DisableEviction {
		d.account.doubtWithout(p.sim, "PodDisruptionBudget")
	}
	p.controllers, p.accounts, p.others, p.healthy = []controller{d}, []*account{&d.account}, &d.account, d.allowances.note
	p.closed = func(node string) bool {
		_, found := slices.BinarySearch(nodes, node)
		return found
	}
	for _, node := range nodes {
		if annotation := protection(p.sim, node); remove && annotation != "" {
			d.blocked = append(d.blocked, obstacle{Pod: "node/" + node, Count: 1, Node: node, Cause: Protected, Message: "it has the annotation " + annotation})
		}
	}
	for i := range residents {
		r := &residents[i]
		if cause, message := p.objection(r.pod, remove); cause != "" {
			d.blocked = append(d.blocked, r.obstacle(cause, message))
		} else if stays(r.pod) {
			d.staying = append(d.staying, r)
		} else if d.leaving = append(d.leaving, &evictee{resident: r}); !p.DisableEviction {
			d.leaving[len(d.leaving)-1].budgets = d.allowances.of(r.Namespace, r.pod.Labels)
		}
		if r.controller.Kind == jobKind {
			p.replacer.templateOf(r.pod).evictions++
		}
	}
	return d
}

func (r *resident) obstacle(cause Cause, message string) obstacle {
	return obstacle{Pod: r.String(), Count: 1, Node: r.node, Cause: cause, Message: message}
}

func (d *drainer) run() error {
	if d.hasty && len(d.blocked) > 0 {
		return nil
	}
	for before := -1; before != len(d.nodes); {
		before = len(d.nodes)
		if err := d.settle(); err != nil || !d.remove {
			return err
		}
		if err := d.deleteEmptyNodes(); err != nil {
			return err
		}
	}
	return nil
}

func (d *drainer) sync() (err error) {
	shuffle(d.order, d.leaving)
	position := map[*allowance]int{}
	for _, e := range d.leaving {
		if e.mayGo() {
			err = cmp.Or(err, d.evict(e))
		} else if len(e.budgets) > 1 {
			d.blocked = append(d.blocked, e.obstacle(Budget, whyHeld(e.budgets)))
		} else if at, ok := position[e.budgets[0]]; !ok {
			position[e.budgets[0]], d.held = len(d.held), append(d.held, []*evictee{e})
		} else if e.phase == ready {
			d.held[at] = append(d.held[at], e)
		} else { // it may go whenever a healthy one may, so only the first of a line need be tried
			d.held[at] = slices.Insert(d.held[at], 0, e)
		}
	}
	d.leaving = nil
	for i, line := range d.held {
		for ; len(line) > 0 && line[0].mayGo(); line = line[1:] {
			err = cmp.Or(err, d.evict(line[0]))
		}
		d.held[i] = line
	}
	return err
}

func (e *evictee) mayGo() bool { return mayEvict(e.budgets, e.pod, e.phase == ready) }

func (d *drainer) evict(e *evictee) error {
	if d.replacer.comesBack(e.pod) {
		r, err := d.replace(e.pod, e.given, &d.account)
		if err != nil {
			return err
		}
		if d.closed(r.design.node) {
			d.blocked = append(d.blocked, e.obstacle(Returns, "its controller's template names the node, so its replacement comes back"))
			return nil
		}
		d.controllers = append(d.controllers, r)
	} else if !isLeaving(e.pod) {
		d.account.lost = append(d.account.lost, e.String())
	}
	for i := 0; i < len(e.budgets) && e.phase == ready; i++ {
		e.budgets[i].healthy--
	}
	return d.plane.evict(e.member)
}

func (d *drainer) deleteEmptyNodes() (err error) {
	occupied := map[string]bool{}
	for _, e := range slices.Concat(d.held...) {
		occupied[e.node] = true
	}
	for _, o := range d.blocked {
		occupied[o.Node] = true
	}
	d.staying = slices.DeleteFunc(d.staying, func(r *resident) bool {
		if !occupied[r.node] {
			err = errors.Join(err, d.plane.evict(r.member))
		}
		return !occupied[r.node]
	})
	d.nodes = slices.DeleteFunc(d.nodes, func(node string) bool {
		if !occupied[node] {
			d.late, d.changes = true, d.changes+1
			err = errors.Join(err, deleteNode(d.sim, node))
		}
		return !occupied[node]
	})
	return err
}

func (d *drainer) status() status {
	s := status{blocked: slices.Clone(d.blocked)}
	for _, e := range slices.Concat(d.held...) {
		s.blocked = append(s.blocked, e.obstacle(Budget, whyHeld(e.budgets)))
	}
	for _, c := range d.controllers {
		r, ok := c.(*replicaSet)
		if !ok || r.alive() > 0 {
			continue
		}
		if s.blocked = append(s.blocked, r.blocked()...); r.refused == nil && r.waits != nil {
			s.blocked = append(s.blocked, obstacle{
				Pod: r.design.name, Count: 1, Node: r.design.from, Cause: Waiting, Message: "its StatefulSet recreates it only once " + r.awaited() + " is ready",
			})
		}
	}
	slices.SortStableFunc(s.blocked, func(a, b obstacle) int { return strings.Compare(a.Pod, b.Pod) })
	return s
}
