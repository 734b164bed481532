package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/store"
)

// Apply asks what happens if some objects are applied together, as by kubectl
// apply. It returns an [Outcome] for each pod and workload, in the order given.
//
// Objects that make no pods take effect first, and kinds that placement does not
// read are passed over. Then the controllers roll out their workloads side by
// side, through admission, quotas and preemption, until nothing changes. New pods
// are taken to become ready. Where the end depends on chance, the Outcome says so.
//
// An object of the same name in the Simulation is the live one: a manifest without
// replicas keeps its count, and an unchanged template starts no rollout. Of two
// objects of one name, a manifest wins over a stored one, and otherwise the later.
// A pod or ReplicaSet that another of the objects controls gets no Outcome.
//
// A CronJob is judged by its next Job, alone, after the rest. Any other kind with a
// pod template, typed or unstructured, is judged by that template, and is never sure
// to fit. A list stands for its items.
//
// It leaves in the Simulation the objects and the pods as they end up, whether or
// not all fit, but for pods that stay pending and those of CronJobs.
func Apply(sim *fit.Simulation, objects ...runtime.Object) ([]Outcome, error) {
	return Planner{}.Apply(context.Background(), sim, objects...)
}

// Apply is [Apply] with the Planner's options.
func (p Planner) Apply(ctx context.Context, sim *fit.Simulation, objects ...runtime.Object) ([]Outcome, error) {
	s := p.scheduler(ctx, sim)
	return atomically(sim, func() ([]Outcome, error) {
		workloads, others, err := sortOut(sim, objects)
		if err == nil {
			err = applyOthers(sim, others)
		}
		if err != nil {
			return nil, err
		}
		isCron := func(o runtime.Object) bool { _, ok := o.(*batchv1.CronJob); return ok }
		roster := newRoster(sim)
		outcomes, err := s.apply(roster, slices.DeleteFunc(slices.Clone(workloads), isCron), true)
		var all []Outcome
		for i := 0; i < len(workloads) && err == nil; i++ {
			var o *Outcome
			if cron, ok := workloads[i].(*batchv1.CronJob); ok {
				o, err = s.applyCron(roster, cron)
			} else {
				o, outcomes = outcomes[0], outcomes[1:]
			}
			if o != nil {
				all = append(all, *o)
			}
		}
		return all, err
	})
}

// sortOut returns the objects that make pods, once each, and the others.
func sortOut(sim *fit.Simulation, objects []runtime.Object) (workloads, others []runtime.Object, err error) {
	type identity struct {
		kind string
		store.Key
	}
	position := map[identity]int{}
	if objects, err = flatten(objects); err != nil {
		return nil, nil, err
	}
	for _, object := range objects {
		if object, err = typed(object); err != nil {
			return nil, nil, err
		}
		if !makesPods(object) {
			others = append(others, object)
			continue
		}
		meta := object.(metav1.Object)
		id := identity{kindOf(object), store.Key{Namespace: namespaceOf(meta), Name: meta.GetName()}}
		if at, seen := position[id]; !seen || id.Name == "" {
			position[id], workloads = len(workloads), append(workloads, object)
		} else if isManifest(sim, meta) || !isManifest(sim, workloads[at].(metav1.Object)) {
			workloads[at] = object
		}
	}
	return workloads, others, nil
}

// flatten puts the items of each list in its place.
func flatten(objects []runtime.Object) (flat []runtime.Object, err error) {
	for i, object := range objects {
		if isNil(object) {
			return nil, fmt.Errorf("object %d is nil", i)
		}
		items := []runtime.Object{object}
		if raw, ok := object.(*runtime.Unknown); ok { // as the items of a v1.List are
			if items[0], err = runtime.Decode(unstructured.UnstructuredJSONScheme, raw.Raw); err == nil {
				items, err = flatten(items)
			}
		} else if kinds.Of(object) == nil && apimeta.IsListType(object) {
			if items, err = apimeta.ExtractList(object); err == nil {
				items, err = flatten(items)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("in object %d: %w", i, err)
		}
		flat = append(flat, items...)
	}
	return flat, nil
}

func isNil(object runtime.Object) bool {
	v := reflect.ValueOf(object)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// typed converts an unstructured object of a kind that podfit has a type for, and
// makes a workload of any other type unstructured.
func typed(object runtime.Object) (runtime.Object, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return foreign(object), nil
	}
	at := slices.IndexFunc(kinds.All, func(k *kinds.Kind) bool { return k.GroupVersionKind == u.GroupVersionKind() })
	if at < 0 {
		return object, nil
	}
	object = kinds.All[at].New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, object); err != nil {
		return nil, fmt.Errorf("%s %q: %w", u.GetKind(), nameOf(u), err)
	}
	return object, nil
}

func kindOf(object runtime.Object) string {
	if u, ok := object.(*unstructured.Unstructured); ok {
		return u.GetKind()
	}
	return kinds.Of(object).Kind
}

func makesPods(object runtime.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod, *corev1.ReplicationController, *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet, *appsv1.DaemonSet,
		*batchv1.Job, *batchv1.CronJob:
		return true
	case *unstructured.Unstructured:
		_, template := findTemplate(o.Object["spec"])
		_, refers, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "workloadRef") // an Argo Rollout may borrow its template
		return template != nil || refers
	}
	return false
}

// An applied workload is the controller of one object.
type applied interface {
	controller
	status() status
	// save stores the workload as it stands.
	save() error
}

// apply returns an outcome for each workload, or nil for one that belongs to another.
func (s *scheduler) apply(roster *roster, workloads []runtime.Object, advise bool) ([]*Outcome, error) {
	controllers, accounts := make([]applied, len(workloads)), make([]*account, len(workloads))
	roster = roster.stillPending(s.sim)
	p, err := s.rehearse(staging{worst: true}, func(p *plane) (err error) {
		p.roster, p.claimed = roster, map[store.Key]bool{}
		// Owners come first, so that they take their pods and sets.
		for _, owners := range [...]bool{true, false} {
			for i, object := range workloads {
				if (metav1.GetControllerOfNoCopy(object.(metav1.Object)) == nil && kindOf(object) != "Pod") != owners {
					continue
				}
				accounts[i] = new(account)
				accounts[i].doubtWithout(s.sim, "ResourceQuota", replicaSetKind, kindOf(object))
				if controllers[i], err = p.control(object, accounts[i]); err != nil {
					return err
				} else if controllers[i] != nil {
					accounts[i].status = controllers[i].status
					p.controllers, p.accounts = append(p.controllers, controllers[i]), append(p.accounts, accounts[i])
				}
			}
		}
		p.addBystanders()
		return p.settle()
	})
	if err != nil {
		return nil, err
	}
	if err := p.doubtForTerminating(); err != nil {
		return nil, err
	}
	outcomes := make([]*Outcome, len(workloads))
	for i, c := range controllers {
		if c == nil {
			continue
		}
		status, meta := c.status(), workloads[i].(metav1.Object)
		o := &Outcome{Kind: kindOf(workloads[i]), Name: nameOf(meta), Wanted: status.wanted, Running: status.running, Updated: status.updated}
		if o.Plan, err = p.report(accounts[i]); err != nil {
			return nil, err
		}
		if o.MayStick, outcomes[i] = o.Pending > 0 && accounts[i].mayEnd, o; o.Pending > 0 && accounts[i].lookalikes >= o.Wanted {
			o.MayStick, o.Uncertain = true, "it may stick, if its template differs from the live one, which was not supplied"
		}
		if err := c.save(); err != nil {
			return nil, err
		}
	}
	if err := p.finish(); err != nil {
		return nil, err
	}
	for i, c := range controllers {
		if r, ok := c.(rollout); ok && advise && outcomes[i].Pending > 0 {
			if outcomes[i].Deadlock, err = p.deadlock(r, accounts[i]); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, nil
}

// doubtForTerminating doubts each answer whose pods would find a node without the
// terminating pods of others. Those may go in seconds, or never.
func (p *plane) doubtForTerminating() error {
	if !p.effort.failed {
		return nil
	}
	start, leaving := p.sim.Checkpoint(), terminatingPods(p.sim)
	defer p.sim.Release(start)
	var err error
	for _, name := range leaving {
		err = cmp.Or(err, deletePod(p.sim, name))
	}
	for i := 0; i < len(p.accounts) && len(leaving) > 0; i++ {
		a := p.accounts[i]
		if slices.ContainsFunc(a.obstacles(a.status()), func(o obstacle) bool {
			return o.Cause == Unschedulable && p.filter(o.design.candidate) == nil && p.result.Len() > 0
		}) {
			a.doubt("more of its pods run once the pods that are terminating have gone")
		}
	}
	return errors.Join(err, p.sim.Rollback(start))
}

// finish writes back the quotas, less the new pods that are pending and so not kept.
func (p *plane) finish() error {
	for _, m := range p.queue {
		if m.phase == queued && !m.existed {
			p.quotas.refund(m.Namespace, m.spec)
		}
	}
	return p.quotas.save()
}
