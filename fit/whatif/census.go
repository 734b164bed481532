package whatif

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/store"
)

// A parting is a way to lose a node.
type parting bool

const (
	outage  parting = false
	removal parting = true
)

// A census knows what becomes of the pods of any node that is lost. Replicas share
// the work of finding out.
type census struct {
	plane      // for its replacer and quotas; nothing is played on it
	how        parting
	allowances allowances
	tenants    map[tenantKey]*tenant
	moved      map[store.Key]int  // the tenants that the pods were that a scale-down has moved
	made       int                // how many tenants there have been
	waiting    map[*template]bool // whether a StatefulSet has a pod that is not ready
	reader     engine.Reader
	labels     []byte // scratch
}

// A tenant is stored pods that are alike, and what becomes of one that loses its node.
type tenant struct {
	traits        // of the replacement
	number    int // from 1
	spec      *store.Spec
	oldLabels match.Labels
	design    *design // nil if there is none
	down      bool    // whether it is lost with the node
	objection Problem // why it may not be evicted, if it has a Cause
	doubtful  bool    // whether only a play can tell
	malformed error   // why the scheduler may give up on the replacement
	budgets   []*allowance
	stays     bool // whether it goes only with its node

	needs   []resources.Amount // of the replacement
	options *options           // for any of them, once they are known
}

type tenantKey struct {
	spec                 *store.Spec
	controller           int
	labels               string
	unready, terminating bool
	// before stands alone, for a pod that has moved: the numbers of its labels and
	// controller may once have meant others.
	before int
}

// A lodger is one stored pod.
type lodger struct {
	*tenant
	store.Key
}

func newCensus(s scheduler, how parting) *census {
	return &census{
		scheduler: &s, replacer: replacer{sim: s.sim}, quotas: quotas{sim: s.sim}, how: how,
		allowances: allowances{sim: s.sim, known: map[store.Key]*allowance{}},
		tenants:    map[tenantKey]*tenant{}, moved: map[store.Key]int{}, waiting: map[*template]bool{},
	}
}

// thin forgets the tenants if they take much memory. In a large cluster most are of one pod.
func (c *census) thin() {
	const most = 8192
	if len(c.tenants) > most {
		c.tenants, c.reader = map[tenantKey]*tenant{}, engine.Reader{}
	}
}

func (c *census) keyOf(held *store.Store, id int) tenantKey {
	// A replacement gets these two labels anew from its node.
	c.labels = held.PodLabels().AppendIdentity(c.labels[:0], id, corev1.LabelTopologyZone, corev1.LabelTopologyRegion)
	return tenantKey{held.Spec(id), held.ControllerNumber(id), string(c.labels), held.Unready(id), held.Terminating(id), 0}
}

// lodgers returns the pods of a node, sorted by name.
func (c *census) lodgers(slot int) ([]lodger, error) {
	return c.lodgersAmong(storeOf(c.sim).PodsOn(slot).AppendTo(nil))
}

func (c *census) lodgersAmong(pods []int32) (list []lodger, err error) {
	held := storeOf(c.sim)
	list = make([]lodger, 0, len(pods))
	for _, number := range pods {
		id := int(number)
		var l lodger
		l.Namespace, l.Name = held.PodName(id)
		key := tenantKey{before: c.moved[l.Key]}
		if key.before == 0 {
			key = c.keyOf(held, id)
		}
		if l.tenant = c.tenants[key]; l.tenant == nil {
			if l.tenant, err = c.newTenant(held, id); err != nil {
				return nil, err
			}
			c.tenants[key] = l.tenant
		}
		list = append(list, l)
	}
	slices.SortFunc(list, func(a, b lodger) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return list, nil
}

func (c *census) newTenant(held *store.Store, id int) (t *tenant, err error) {
	pod := c.reader.Pod(held, id)
	c.made++
	t = &tenant{number: c.made, spec: held.Spec(id), oldLabels: match.NewLabels(pod.Labels), stays: stays(pod)}
	t.namespace = pod.Namespace
	if known := storeOf(c.sim).Namespace(pod.Namespace); known != nil {
		t.namespaceLabels = *known
	}
	if c.how == removal {
		t.objection.Cause, t.objection.Message = c.objection(pod, true)
	}
	if t.objection.Cause != "" || t.stays {
		return t, nil
	}
	if c.how == removal && !c.DisableEviction {
		t.budgets = c.allowances.of(pod.Namespace, pod.Labels)
		t.doubtful = !mayEvict(t.budgets, pod, !held.Unready(id))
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
	if t.traits, t.malformed = traitsOf(c.sim, d.candidate); t.malformed == nil {
		t.needs, t.malformed = needsOf(c.sim, d.candidate)
	}
	t.malformed = cmp.Or(t.malformed, scoringFault(c.sim, d.candidate))
	t.doubtful = t.doubtful || t.malformed != nil || t.reach == rule.Anywhere || c.mayWait(pod) ||
		slices.ContainsFunc(t.spreads, func(s spreadTerm) bool { return s.minDomains > 1 }) || // which the loss may fall below
		c.mayExceedQuota(pod.Namespace, held.Spec(id), d.spec())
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
	return len(quotas) > 0 && (old.Source == "" || len(c.quotas.missed[namespace]) > 0 || !reflect.DeepEqual(c.quotas.charge(old), c.quotas.charge(fresh)))
}

// renamed returns the candidate under another name, or under none.
func (c *candidate) renamed(name string) *candidate {
	copied, pod := *c, new(fit.Pod)
	*opaque.Open(pod) = *opaque.Open(c.pod)
	copied.pod, opaque.Open(pod).Name = pod, name
	return &copied
}
