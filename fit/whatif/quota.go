package whatif

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/admission"
	"github.com/podfit/podfit/internal/store"
)

// A refusal is why the API server does not create a pod.
type refusal struct {
	design  *design
	cause   Cause
	message func() string
}

// of gives a refusal, unless it is nil, its design.
func (r *refusal) of(d *design) *refusal {
	if r != nil {
		r.design = d
	}
	return r
}

// obstacle stands for n pods that are refused.
func (r *refusal) obstacle(n int) obstacle {
	d := r.design
	return obstacle{Pod: d.name, Count: n, Node: cmp.Or(d.from, d.node), Cause: r.cause, Message: r.message(), design: d}
}

// quotas keeps the usage of ResourceQuotas during one question. It starts from
// each one's status.used, and counts what that lacks.
type quotas struct {
	sim         *fit.Simulation
	byNamespace map[string][]*corev1.ResourceQuota // copies
	charges     map[string]admit.Charge            // by the source of a spec
	missed      map[string][]omission              // by namespace
}

// An omission is how much more pods use than the status of a quota says.
type omission struct {
	quota  *corev1.ResourceQuota
	name   corev1.ResourceName
	amount resource.Quantity
}

func (q *quotas) in(namespace string) []*corev1.ResourceQuota {
	list, loaded := q.byNamespace[namespace]
	if loaded {
		return list
	}
	opaque.Open(q.sim).Read(func(s *store.Store) { list = slices.Clone(admission.Quotas.In(s, namespace)) })
	if q.byNamespace == nil {
		q.byNamespace, q.missed = map[string][]*corev1.ResourceQuota{}, map[string][]omission{}
	}
	for i := range list {
		list[i] = list[i].DeepCopy()
		list[i].Namespace = namespace
		q.complete(list[i])
		q.audit(list[i], sourcesIn(q.sim, namespace, false))
	}
	q.byNamespace[namespace] = list
	return list
}

// complete does the quota controller's work for limits that have no usage yet.
func (q *quotas) complete(quota *corev1.ResourceQuota) {
	fresh := quota.DeepCopy()
	maps.DeleteFunc(fresh.Spec.Hard, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, known := quota.Status.Used[name]
		return known
	})
	fresh.Status.Used = corev1.ResourceList{}
	if len(fresh.Spec.Hard) > 0 {
		q.count(fresh, sourcesIn(q.sim, quota.Namespace, true))
		for _, charge := range otherChargesIn(q.sim, quota.Namespace) {
			charge.Add(fresh, 1)
		}
		for name := range fresh.Spec.Hard {
			fresh.Status.Used[name] = fresh.Status.Used[name].DeepCopy() // so that zero is known too
		}
	}
	maps.Copy(fresh.Status.Used, quota.Status.Used)
	quota.Status.Used = fresh.Status.Used
}

// count adds pods to the usage of a quota.
func (q *quotas) count(quota *corev1.ResourceQuota, sources map[string]int) {
	for source, n := range sources {
		q.charge(&store.Spec{Source: source}).Add(quota, n)
	}
}

// audit notes what the status of a quota has missed, as happens to pods that are created
// along with it. The API server goes by the status until a deletion has it counted again.
func (q *quotas) audit(quota *corev1.ResourceQuota, sources map[string]int) {
	counted := quota.DeepCopy()
	counted.Status.Used = corev1.ResourceList{}
	q.count(counted, sources)
	for name, amount := range counted.Status.Used {
		if amount.Sub(quota.Status.Used[name]); amount.Sign() > 0 {
			q.missed[quota.Namespace] = append(q.missed[quota.Namespace], omission{quota, name, amount})
		}
	}
}

func (q *quotas) charge(spec *store.Spec) admit.Charge {
	charge, ok := q.charges[spec.Source]
	if !ok {
		if charge = admit.PodCharge(spec.Decode("")); q.charges == nil {
			q.charges = map[string]admit.Charge{}
		}
		q.charges[spec.Source] = charge
	}
	return charge
}

// take charges for up to n objects. It returns how many, and why no more.
func (q *quotas) take(namespace string, charge admit.Charge, n int) (taken int, why func() string) {
	for _, quota := range q.in(namespace) {
		if room, refusal := charge.Room(quota); room < n {
			n, why = room, refusal
		}
	}
	q.add(namespace, charge, n)
	return n, why
}

func (q *quotas) add(namespace string, charge admit.Charge, n int) {
	for _, quota := range q.in(namespace) {
		charge.Add(quota, n)
	}
}

// admit returns how many of n pods the API server creates, and charges for them.
func (q *quotas) admit(d *design, n int) (int, *refusal) {
	if d.pod == nil {
		return n, nil
	}
	if message := admission.Refusal(opaque.Open(d.pod)); message != "" {
		return 0, &refusal{d, NotAdmitted, func() string { return message }}
	}
	if len(q.in(d.key.Namespace)) == 0 {
		return n, nil
	}
	if taken, why := q.take(d.key.Namespace, q.charge(d.spec()), n); taken < n {
		return taken, &refusal{d, OverQuota, why}
	}
	return n, nil
}

// refund takes a pod off the quotas.
func (q *quotas) refund(namespace string, spec *store.Spec) {
	if len(q.in(namespace)) == 0 {
		return
	}
	for _, o := range q.missed[namespace] {
		o.amount.Add(o.quota.Status.Used[o.name])
		o.quota.Status.Used[o.name] = o.amount
	}
	delete(q.missed, namespace)
	q.refundAll(namespace, spec, 1)
}

func (q *quotas) refundAll(namespace string, spec *store.Spec, n int) {
	if n > 0 && len(q.in(namespace)) > 0 {
		q.add(namespace, q.charge(spec), -n)
	}
}

// remove deletes stored pods at once, and refunds them.
func (q *quotas) remove(pods []*member) error {
	for _, m := range pods {
		q.refund(m.Namespace, m.spec)
		if err := deletePod(q.sim, m.Key); err != nil {
			return err
		}
	}
	return nil
}

// save writes the usage to the Simulation, for the next question.
func (q *quotas) save() error {
	return opaque.Open(q.sim).Write(func(s *store.Store) error {
		for _, namespace := range slices.Sorted(maps.Keys(q.byNamespace)) {
			for _, quota := range q.byNamespace[namespace] {
				admission.Quotas.Put(s, store.Key{Namespace: namespace, Name: quota.Name}, quota.DeepCopy())
			}
		}
		return nil
	})
}
