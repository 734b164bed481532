package whatif

import (
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rules/admission"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// applyOthers applies the objects that make no pods. Claims come last, since the
// others may refuse them. The pods of a refused claim stay pending.
func applyOthers(sim *fit.Simulation, objects []runtime.Object) error {
	var claims []*corev1.PersistentVolumeClaim
	for _, object := range objects {
		meta, _ := object.(metav1.Object)
		if meta != nil && isManifest(sim, meta) {
			if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
				claims = append(claims, claim)
				continue
			}
			object = overLive(sim, object)
		}
		if object != nil {
			if err := sim.Set(object); err != nil && !errors.Is(err, fit.ErrUnsupportedKind) {
				return err
			}
		}
	}
	quotas := quotas{sim: sim}
	for _, claim := range claims {
		if _, err := quotas.createClaim(claim); err != nil {
			return err
		}
	}
	return quotas.save()
}

// overLive returns what a manifest makes of the live object of its name, or nil if
// that stays as it is. An apply keeps what controllers have filled in.
func overLive(sim *fit.Simulation, manifest runtime.Object) runtime.Object {
	switch o := manifest.(type) {
	case *corev1.PersistentVolume: // nothing that placement reads can change
		if sim.Has(o) {
			return nil
		}
	case *corev1.ResourceQuota:
		merged := *o
		opaque.Open(sim).Read(func(s *store.Store) {
			if live := admission.Quotas.Get(s, namespaceOf(o), o.Name); live != nil {
				merged.Status = (*live).Status
			}
		})
		return &merged
	case *corev1.Node:
		if live, err := sim.Node(o.Name); err == nil {
			maps.Copy(live.Labels, o.Labels)
			if live.Spec.Unschedulable = live.Spec.Unschedulable || o.Spec.Unschedulable; o.Spec.Taints != nil {
				live.Spec.Taints = o.Spec.Taints
			}
			return live
		}
	}
	return manifest
}

// createClaim creates a claim unless it exists or is refused. The design of a
// refusal is left to the caller.
func (q *quotas) createClaim(manifest *corev1.PersistentVolumeClaim) (*refusal, error) {
	claim, namespace := *manifest, namespaceOf(manifest)
	var policy admit.Policy
	var exists, settled bool
	opaque.Open(q.sim).Read(func(s *store.Store) {
		policy = admission.PolicyOf(s, namespace)
		exists, settled = volumes.ClaimState(s, store.Key{Namespace: namespace, Name: claim.Name})
		if class := volumes.DefaultClass(s); class != "" && claim.Spec.StorageClassName == nil && admit.ClassOf(&claim) == "" {
			claim.Spec.StorageClassName = &class
		}
	})
	if settled {
		return nil, nil
	}
	if claim.Namespace = namespace; !exists {
		if message := policy.ClaimRefusal(&claim); message != "" {
			return &refusal{cause: NotAdmitted, message: func() string { return "its claim is refused: " + message }}, nil
		}
		if _, why := q.take(namespace, admit.ClaimCharge(&claim), 1); why != nil {
			return &refusal{cause: OverQuota, message: func() string { return "its claim is refused: " + why() }}, nil
		}
	}
	return nil, q.sim.Set(&claim) // one that still waits for a volume may now find it
}

// createClaims creates the missing claims of a StatefulSet's pod.
func (q *quotas) createClaims(w *workload, pod *corev1.Pod) (*refusal, error) {
	for i := range w.claims {
		claim := corev1.PersistentVolumeClaim{Spec: w.claims[i].Spec}
		claim.Namespace, claim.Name, claim.Annotations = w.namespace, pod.Spec.Volumes[i].PersistentVolumeClaim.ClaimName, w.claims[i].Annotations
		if q.sim.Has(&claim) {
			continue
		}
		if refused, err := q.createClaim(&claim); refused != nil || err != nil {
			return refused, err
		}
	}
	return nil, nil
}

// otherChargesIn returns the charges for a namespace's claims and workloads.
func otherChargesIn(sim *fit.Simulation, namespace string) (charges []admit.Charge) {
	opaque.Open(sim).Read(func(s *store.Store) {
		for _, claim := range volumes.ClaimsIn(s, namespace) {
			charges = append(charges, admit.ClaimCharge(claim))
		}
		for _, kind := range owners.Controllers {
			for key, w := range kind.All(s) {
				if key.Namespace == namespace {
					charges = append(charges, countCharge(kinds.Of(w.Decode(kind))))
				}
			}
		}
	})
	return charges
}
