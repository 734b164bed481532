package whatif

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A parting is a way to lose a node.
type parting bool

const (
	outage  parting = false
	removal parting = true
)

// A census settles the loss of most nodes without playing it. If each pod that
// leaves has more nodes to go to than the others could take, all of them find one,
// in any order and whatever the scores. If one has none, it is stuck. Replicas
// share the work of finding out.
type census struct {
	plane      // for its replacer and quotas; nothing is played on it
	how        parting
	allowances allowances
	tenants    map[tenantKey]*tenant
	waiting    map[*template]bool // whether a StatefulSet has a pod that is not ready
	lowest     *int32
	labels     []byte // scratch
}

// A tenant is stored pods that are alike, and what becomes of one that loses its node.
type tenant struct {
	traits    // of the replacement
	oldLabels match.Labels
	design    *design // nil if there is none
	down      bool    // whether it is lost with the node
	objection Problem // why it may not be evicted, if it has a Cause
	doubtful  bool    // whether only a play can tell
	budgets   []*allowance
	pod       *corev1.Pod

	options *options // for any of them, unless they depend on where the pod is
}

type tenantKey struct {
	spec                 *store.Spec
	controller           store.Controller
	labels               string
	unready, terminating bool
}

// Options are the nodes that a replacement could go to.
type options struct {
	count     int
	first     int // a slot
	unchecked fit.Rules
}

// A lodger is one stored pod.
type lodger struct {
	*tenant
	store.Key
}

func newCensus(s scheduler, how parting) *census {
	return &census{
		plane: plane{scheduler: &s, replacer: replacer{sim: s.sim}, quotas: quotas{sim: s.sim}}, how: how,
		allowances: allowances{sim: s.sim, known: map[store.Key]*allowance{}},
		tenants:    map[tenantKey]*tenant{}, waiting: map[*template]bool{},
	}
}

// lodgers returns the pods of a node, sorted by name.
func (c *census) lodgers(slot int) (list []lodger, err error) {
	held := storeOf(c.sim)
	for id := range held.PodsOn(slot).All() {
		// A replacement gets these two labels anew from its node.
		c.labels = held.PodLabels().AppendIdentity(c.labels[:0], id, corev1.LabelTopologyZone, corev1.LabelTopologyRegion)
		key := tenantKey{held.Spec(id), held.Controller(id), string(c.labels), held.Unready(id), held.Terminating(id)}
		t := c.tenants[key]
		if t == nil {
			if t, err = c.newTenant(engine.PodIn(held, id), key); err != nil {
				return nil, err
			}
			c.tenants[key] = t
		}
		l := lodger{tenant: t}
		l.Namespace, l.Name = held.PodName(id)
		list = append(list, l)
	}
	slices.SortFunc(list, func(a, b lodger) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return list, nil
}

func (c *census) newTenant(pod *corev1.Pod, key tenantKey) (t *tenant, err error) {
	t = &tenant{oldLabels: match.NewLabels(pod.Labels), pod: pod}
	t.namespace = pod.Namespace
	if known := storeOf(c.sim).Namespace(pod.Namespace); known != nil {
		t.namespaceLabels = *known
	}
	if c.how == removal {
		t.objection.Cause, t.objection.Message = c.objection(pod, true)
	}
	if t.objection.Cause != "" || stays(pod) {
		return t, nil
	}
	if c.how == removal && !c.DisableEviction {
		t.budgets = c.allowances.of(pod.Namespace, pod.Labels)
		t.doubtful = !mayEvict(t.budgets, pod, !key.unready)
	}
	if c.how == removal && !c.replacer.comesBack(pod) || c.how == outage && (isLeaving(pod) || !c.replacer.outlivesOutage(pod)) {
		t.down = !isLeaving(pod)
		return t, nil
	}
	d, err := c.replacer.replacement(pod, false)
	if err != nil || d.malformed != nil || d.node != "" {
		t.doubtful = true
		return t, err
	}
	t.design = d
	t.traits, err = traitsOf(c.sim, d.candidate)
	t.doubtful = t.doubtful || err != nil || t.reach == rule.Anywhere || c.mayWait(pod) || c.mayExceedQuota(pod.Namespace, key.spec, d.spec())
	return t, nil
}

// mayWait reports whether a StatefulSet might not recreate a pod at once.
func (c *census) mayWait(pod *corev1.Pod) bool {
	t := c.replacer.templateOf(pod)
	if t.set == nil || t.workload == nil {
		return false
	}
	waits, known := c.waiting[t]
	if !known {
		waits = c.firstUnready(t, t.replicas) < t.replicas
		c.waiting[t] = waits
	}
	return waits
}

func (c *census) mayExceedQuota(namespace string, old, fresh *store.Spec) bool {
	quotas := c.quotas.in(namespace)
	for _, quota := range quotas {
		for name, hard := range quota.Spec.Hard {
			if hard.Cmp(quota.Status.Used[name]) < 0 {
				return true
			}
		}
	}
	return len(quotas) > 0 && (old.Source == "" || !reflect.DeepEqual(c.quotas.charge(old), c.quotas.charge(fresh)))
}

// wide yields the terms under which one pod bears on more than its own node, or
// may help another.
func (t *traits) wide(yield func(*match.Term) bool) {
	for i := range t.spreads {
		if !yield(&t.spreads[i].Term) {
			return
		}
	}
	for i := range t.attracts {
		if !yield(&t.attracts[i]) {
			return
		}
	}
	for i := range t.repels {
		if t.repels[i].TopologyKey != corev1.LabelHostname && !yield(&t.repels[i]) {
			return
		}
	}
}

// isLocal reports whether only the pods of a node itself can keep the pod off it.
func (t *traits) isLocal() bool {
	for range t.wide {
		return false
	}
	return t.reach != rule.Anywhere
}

// entangled reports whether a wide rule of one pod is about another that leaves
// with it, or means something else once the node is lost.
func (c *census) entangled(list []lodger, i int) bool {
	t := list[i].tenant
	if t.design == nil {
		return false
	}
	if slices.ContainsFunc(t.spreads, func(s spreadTerm) bool { return s.minDomains > 1 }) ||
		len(t.repels) > 0 && !storeOf(c.sim).NodeLabels().Key(corev1.LabelHostname).Unique() {
		return true
	}
	wide := 0
	for term := range t.wide {
		// In an outage the old pod stops counting for a spread, but not for the other rules.
		if wide++; rule.SeesNode(term.Selector) || c.how == outage && len(t.spreads) > 0 && wide > len(t.spreads) {
			return true
		}
		for j, other := range list {
			if j != i && (term.Matches(other.oldLabels, other.namespace, other.namespaceLabels) || other.design != nil && other.isSelectedBy(term)) {
				return true
			}
		}
	}
	return false
}

// optionsOf finds where a pod's replacement could go, its present node included.
func (c *census) optionsOf(l lodger) (*options, error) {
	if l.options != nil {
		return l.options, nil
	}
	// By its name a query leaves the old pod out.
	shared, name := l.isLocal() && l.reach == rule.Nowhere, l.Name
	if shared || c.how == outage && len(l.spreads) == 0 {
		name = ""
	}
	replacement := l.design.renamed(name)
	if err := c.filter(replacement); err != nil {
		return nil, err
	}
	o := &options{count: c.result.Len(), unchecked: c.unchecked(replacement)}
	for o.first = range c.feasible().All() {
		break
	}
	if shared {
		l.options = o
	}
	return o, nil
}

// settle fills in the loss of a node, and reports whether it could.
func (c *census) settle(loss *Loss) (settled bool, err error) {
	if len(loss.Nodes) > 1 || len(c.sim.Withheld()) > 0 {
		return false, c.ctx.Err()
	}
	if c.how == removal && protection(c.sim, loss.Nodes[0]) != "" {
		return false, c.ctx.Err()
	}
	slot := storeOf(c.sim).FindNode(loss.Nodes[0])
	list, err := c.lodgers(slot)
	if err = cmp.Or(err, c.ctx.Err()); err != nil {
		return false, err
	}
	moving, ample := 0, true
	for _, l := range list {
		if l.objection.Cause != "" {
			loss.Problems = []Problem{l.problem(loss.Nodes[0], l.objection.Cause, l.objection.Message)}
			return true, nil
		}
		if l.design != nil {
			moving++
		}
	}
	found := *loss
	for i, l := range list {
		if ample = ample && !l.doubtful && !c.entangled(list, i); l.down {
			found.Down = append(found.Down, l.String())
		}
		if l.design == nil || l.doubtful || !ample && (c.how == outage || !l.isLocal()) {
			continue
		}
		o, err := c.optionsOf(l)
		if err != nil { // a play says whose fault it is
			return false, c.ctx.Err()
		}
		if c.how == removal && l.isLocal() && (o.count == 0 || o.count == 1 && o.first == slot) && c.cannotPreempt(list) {
			loss.Problems = []Problem{l.problem(loss.Nodes[0], Unschedulable, noOtherNode)}
			return true, nil
		}
		ample = ample && o.count > moving
		found.Unchecked |= o.unchecked
	}
	if ample {
		slices.Sort(found.Down)
		*loss = found
	}
	return ample, nil
}

const noOtherNode = "no other node takes it"

func (l lodger) problem(node string, cause Cause, message string) Problem {
	return Problem{Pod: l.String(), Count: 1, Node: node, Cause: cause, Message: message}
}

// lowestPriority is that of the least pod. A pod that has no more cannot preempt.
func (c *census) lowestPriority() int32 {
	if c.lowest == nil {
		held, lowest := storeOf(c.sim), int32(math.MaxInt32)
		for id := range held.Pods().All() {
			lowest = min(lowest, held.Spec(id).Priority)
		}
		c.lowest = &lowest
	}
	return *c.lowest
}

// cannotPreempt reports whether no replacement gets room by evicting another pod.
func (c *census) cannotPreempt(list []lodger) bool {
	return !slices.ContainsFunc(list, func(l lodger) bool {
		if l.design == nil || l.design.priority <= c.lowestPriority() {
			return false
		}
		found, err := c.sim.Preempt(l.design.renamed("").pod)
		return err != nil || found.Node != ""
	})
}

// renamed returns the candidate under another name, or under none.
func (c *candidate) renamed(name string) *candidate {
	copied, pod := *c, new(fit.Pod)
	*opaque.Open(pod) = *opaque.Open(c.pod)
	copied.pod, opaque.Open(pod).Name = pod, name
	return &copied
}
