package whatif

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/budgets"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/internal/text"
)

// An allowance is the status of a PodDisruptionBudget during a drain. It is worked
// out from the pods, as pkg/controller/disruption does, so that it follows the
// Simulation.
type allowance struct {
	budgets.Budget
	healthy, desired, expected int
	broken                     string // why the controller cannot work it out, or ""
}

// allowances finds the budgets of pods, and keeps count of their healthy pods.
type allowances struct {
	sim    *fit.Simulation
	finder budgets.Finder
	known  map[store.Key]*allowance
}

// of returns the budgets of a pod. It counts a budget's pods when it first meets it.
func (a *allowances) of(namespace string, labels map[string]string) (list []*allowance) {
	var unknown []*allowance
	a.each(namespace, labels, func(key store.Key, b *budgets.Budget) {
		if a.known[key] == nil {
			a.known[key] = &allowance{Budget: *b}
			unknown = append(unknown, a.known[key])
		}
		list = append(list, a.known[key])
	})
	for _, b := range unknown {
		b.count(a.sim, namespace)
	}
	return list
}

func (a *allowances) each(namespace string, labels map[string]string, visit func(store.Key, *budgets.Budget)) {
	opaque.Open(a.sim).Read(func(s *store.Store) {
		if budgets.All.Len(s) > 0 {
			for _, b := range a.finder.Of(s, namespace, match.NewLabels(labels)) {
				visit(store.Key{Namespace: namespace, Name: b.Name}, b)
			}
		}
	})
}

// note counts a pod that has become healthy, or no longer is.
func (a *allowances) note(namespace string, labels map[string]string, delta int) {
	if len(a.known) == 0 {
		return
	}
	a.each(namespace, labels, func(key store.Key, _ *budgets.Budget) {
		if b := a.known[key]; b != nil {
			b.healthy += delta
		}
	})
}

func (b *allowance) count(sim *fit.Simulation, namespace string) {
	podsOf := map[store.Controller]int{}
	eachSelected(sim, namespace, b.Selector, func(s *store.Store, id int) {
		if b.expected++; !s.Unready(id) && !s.Terminating(id) {
			b.healthy++
		}
		podsOf[s.Controller(id)]++
	})
	least, most := b.Spec.MinAvailable, b.Spec.MaxUnavailable
	switch {
	case most == nil && least == nil:
		b.expected = 0
		return
	case most == nil && least.Type == intstr.Int:
		b.desired = least.IntValue()
		return
	}
	opaque.Open(sim).Read(func(s *store.Store) {
		for key, pod := range s.AllPending {
			if key.Namespace == namespace && b.Selector.Matches(pod.Labels) {
				podsOf[pod.Controller]++
			}
		}
	})
	b.expect(sim, namespace, podsOf)
	var err error
	if most != nil {
		b.desired, err = scaled("spec.maxUnavailable", *most, b.expected, true)
		b.desired = max(0, b.expected-b.desired)
	} else {
		b.desired, err = scaled("spec.minAvailable", *least, b.expected, true)
	}
	if err != nil {
		b.broken = err.Error()
	}
}

// expect sums the replicas of the pods' controllers. Where one is unknown, the
// budget's own status stands in, or else the pods that run.
func (b *allowance) expect(sim *fit.Simulation, namespace string, podsOf map[store.Controller]int) {
	scales, guessed := map[store.Controller]int{}, false
	for c, pods := range podsOf {
		kind := owners.KindOf(&c)
		if c == (store.Controller{}) {
			continue
		} else if kind == owners.Jobs || kind == owners.DaemonSets {
			b.broken = "it selects pods of a Job or DaemonSet, which allow only a number for minAvailable"
		}
		w := owners.Workload{Replicas: -1}
		if kind != nil {
			if found, ok := record(sim, kind, namespace, c.Name); ok {
				w = found
			}
		}
		if owners.KindOf(&w.Owner) == owners.Deployments {
			if d, ok := record(sim, owners.Deployments, namespace, w.Owner.Name); ok && d.Replicas >= 0 {
				c, w = store.Controller{Name: w.Owner.Name}, d
			}
		}
		if scales[c] = w.Replicas; w.Replicas < 0 {
			scales[c], guessed = pods, true
		}
	}
	b.expected = 0
	for _, n := range scales {
		b.expected += n
	}
	if guessed && b.Failure != "" {
		b.broken = "its controller reports: " + b.Failure
	} else if guessed && b.Status.ExpectedPods > 0 {
		b.expected = int(b.Status.ExpectedPods)
	}
}

// mayEvict mirrors the eviction subresource, for a pod with these budgets.
func mayEvict(list []*allowance, pod *corev1.Pod, healthy bool) bool {
	if len(list) == 0 || isLeaving(pod) || pod.Status.Phase == corev1.PodPending && !healthy {
		return true
	}
	b := list[0]
	working := len(list) == 1 && b.broken == ""
	if !healthy && len(list) == 1 && (ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow || working && b.healthy >= b.desired && b.desired > 0) {
		return true
	}
	return working && b.expected > 0 && b.healthy > b.desired
}

// whyHeld says why mayEvict is false.
func whyHeld(list []*allowance) string {
	switch b := list[0]; {
	case len(list) > 1:
		return fmt.Sprintf("it has more than one PodDisruptionBudget, %q and %q, so it cannot be evicted", b.Name, list[1].Name)
	case b.broken != "" || b.expected == 0:
		return fmt.Sprintf("the PodDisruptionBudget %q never allows an eviction: %s", b.Name, cmp.Or(b.broken, "it expects no pods"))
	default:
		return fmt.Sprintf("the PodDisruptionBudget %q allows no eviction: it needs %s and has %d", b.Name, text.Count(b.desired, "healthy pod"), b.healthy)
	}
}
