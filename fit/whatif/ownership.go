package whatif

import (
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/selector"
)

// A workload's pods are those that it selects and controls, and the orphans that it
// would adopt.

const generationLabel = "pod-template-generation" // of a DaemonSet's pod

// boundPods returns the workload's pods that have a node, sorted by name.
func (w *workload) boundPods(sim *fit.Simulation) (pods []*member) {
	compiled, _ := match.Compile(w.selector) // check has passed it
	eachSelected(sim, w.namespace, compiled, func(s *store.Store, id int) {
		m := memberAt(s, id)
		m.revision, m.generation = s.PodLabels().Value(id, w.distinguisher()), s.PodLabels().Value(id, generationLabel)
		pods = append(pods, m)
	})
	pods = w.own(sim, pods)
	slices.SortFunc(pods, func(a, b *member) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// distinguisher returns the label that a member's revision comes from.
func (w *workload) distinguisher() string {
	if w.kind.Kind == jobKind {
		return batchv1.JobCompletionIndexAnnotation
	}
	return w.revisionKey
}

// podsOf returns a workload's pods, bound or pending, that no other controller of
// the plane has taken.
func (p *plane) podsOf(w *workload) []*member {
	var pending []*member
	for _, pod := range p.roster.candidates(w) {
		if selected, _ := selector.Match(w.selector, pod.Labels); selected {
			m := pendingMember(p.sim, pod)
			m.revision, m.generation, m.design.kin = pod.Labels[w.distinguisher()], pod.Labels[generationLabel], m.spec.Source
			pending = append(pending, m)
		}
	}
	return slices.DeleteFunc(append(w.boundPods(p.sim), w.own(p.sim, pending)...), func(m *member) bool { return !p.claim(m.Key) })
}

// claim reports whether a stored pod was free for a controller to take.
func (p *plane) claim(pod store.Key) bool {
	taken := p.claimed[pod]
	p.claimed[pod] = true
	return !taken
}

// own keeps those of the pods that the workload selects that are its own.
func (w *workload) own(sim *fit.Simulation, selected []*member) []*member {
	verdicts := map[store.Controller]bool{}
	return slices.DeleteFunc(selected, func(m *member) bool {
		if m.controller == (store.Controller{}) {
			return !w.adopts(m)
		}
		owned, known := verdicts[m.controller]
		if !known {
			owned = w.is(m.controller) || m.controller.Kind == replicaSetKind && w.ownsSet(sim, m.controller.Name, m.revision)
			verdicts[m.controller] = owned
		}
		return !owned
	})
}

func (w *workload) is(c store.Controller) bool {
	return c.Name == w.name && c.Kind == w.kind.Kind && path.Dir(c.APIVersion) == path.Dir(w.kind.GroupVersion().String())
}

// adopts reports whether the workload takes a pod that it selects and that has no
// controller.
func (w *workload) adopts(orphan *member) bool {
	switch w.kind.Kind {
	case statefulSetKind:
		return w.ordinal(orphan.Name) >= 0
	case deploymentKind: // its ReplicaSets select a hash too
		return false
	}
	return !w.generatesSelector && orphan.phase != stopping
}

// ownsSet reports whether a ReplicaSet is the workload's. If the set is unknown or
// tells nothing, its name does: a Deployment gives it its own and the pods' hash.
func (w *workload) ownsSet(sim *fit.Simulation, name, revision string) bool {
	set, known := record(sim, owners.ReplicaSets, w.namespace, name)
	if set.Owner != (store.Controller{}) || w.kind.Kind != deploymentKind {
		return w.is(set.Owner)
	}
	if known {
		if adopted, _ := selector.Match(w.selector, set.Decode(owners.ReplicaSets).(*appsv1.ReplicaSet).Labels); adopted {
			return true
		}
	}
	return revision != "" && name == w.name+"-"+revision
}

// replicaSets returns the stored ReplicaSets of a Deployment that want pods, or
// have some of the given ones. Only those of some names may want pods.
func (w *workload) replicaSets(sim *fit.Simulation, names []string, pods []*member) (sets []*appsv1.ReplicaSet) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		set, _ := record(sim, owners.ReplicaSets, w.namespace, name)
		return !w.is(set.Owner) || set.Replicas == 0
	})
	revisions := map[string]string{}
	for _, m := range pods {
		revisions[m.controller.Name] = m.revision
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(revisions))))) {
		set, known := stored(sim, owners.ReplicaSets, w.namespace, name).(*appsv1.ReplicaSet)
		if !known {
			set = w.replicaSet(revisions[name])
			set.Spec.Template = corev1.PodTemplateSpec{}
		}
		sets = append(sets, set)
	}
	slices.SortStableFunc(sets, func(a, b *appsv1.ReplicaSet) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return sets
}

// replicaSet returns the set that a Deployment makes for a revision, with no replicas.
func (w *workload) replicaSet(revision string) *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{
		Selector: metav1.AddLabelToSelector(w.selector.DeepCopy(), w.revisionKey, revision), Template: *w.source.DeepCopy(),
	}}
	metav1.SetMetaDataLabel(&set.Spec.Template.ObjectMeta, w.revisionKey, revision)
	set.Namespace, set.Name = w.namespace, w.name+"-"+revision
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: w.name, UID: w.uid}, w.kind)}
	return set
}

func commonestRevision(pods []*member) (revision string) {
	counts := map[string]int{}
	for _, m := range pods {
		if counts[m.revision]++; m.revision != "" && (revision == "" || counts[m.revision] > counts[revision]) {
			revision = m.revision
		}
	}
	return revision
}

// hasTemplate reports whether applying the workload over its live template gives a
// stored one.
func (w *workload) hasTemplate(stored, live *corev1.PodTemplateSpec) bool {
	// What kubectl rollout restart and the server have added outlasts an apply.
	const restarted = "kubectl.kubernetes.io/restartedAt"
	applied := w.source.DeepCopy()
	if at, ok := live.Annotations[restarted]; ok && applied.Annotations[restarted] == "" {
		metav1.SetMetaDataAnnotation(&applied.ObjectMeta, restarted, at)
	}
	for _, key := range jobLabels {
		if value, ok := live.Labels[key]; ok && w.generatesSelector {
			metav1.SetMetaDataLabel(&applied.ObjectMeta, key, value)
		}
	}
	return admit.SameTemplate(applied, stored)
}

// editedSince reports whether a workload that has a UID was edited after it was
// read, so that its status names a revision that it no longer has. Only the pods
// of that revision can show it.
func (w *workload) editedSince(pods []*member, revision string) bool {
	running := specimen(pods, revision)
	return w.stored && running != nil && !mayBeFrom(running, &w.source.Spec)
}

// specimen returns a pod of a revision, or nil.
func specimen(pods []*member, revision string) *corev1.Pod {
	at := slices.IndexFunc(pods, func(m *member) bool { return m.revision == revision && m.spec.Source != "" })
	if at < 0 {
		return nil
	}
	return pods[at].spec.Decode("")
}

// mayBeFrom reports whether a pod could have been made from a spec. Admission adds
// to a pod, so only what the spec states is compared.
func mayBeFrom(pod *corev1.Pod, spec *corev1.PodSpec) bool {
	return asksAsStated(pod, spec) && !slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(have corev1.Container) bool {
			return have.Name == c.Name && path.Base(have.Image) == path.Base(c.Image) // a webhook may change the registry
		})
	})
}

// asksAsStated reports whether a pod has the requests and the rules for nodes that a
// spec states.
func asksAsStated(pod *corev1.Pod, spec *corev1.PodSpec) bool {
	for key, value := range spec.NodeSelector {
		if pod.Spec.NodeSelector[key] != value {
			return false
		}
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && pinnedNode(pod) == "" && // a DaemonSet replaces it
		!equality.Semantic.DeepEqual(a.NodeAffinity, ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity) {
		return false
	}
	within := func(stated, have corev1.ResourceList) bool {
		for name, amount := range stated {
			if !amount.Equal(have[name]) {
				return false
			}
		}
		return true
	}
	return !slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(have corev1.Container) bool {
			return have.Name == c.Name && within(c.Resources.Requests, have.Resources.Requests) && within(c.Resources.Limits, have.Resources.Limits)
		})
	})
}

// lookalikes counts the running pods, if they could all have been made from the
// workload's template.
func (w *workload) lookalikes(pods []*member) (n int) {
	revision := commonestRevision(pods)
	if running := specimen(pods, revision); running == nil || !mayBeFrom(running, &w.source.Spec) {
		return 0
	}
	for _, m := range pods {
		if m.revision != revision {
			return 0
		} else if m.bound() {
			n++
		}
	}
	return n
}

// inject gives the workload's pods the containers that a pod has beyond the template
// that it was made from. A webhook has added those, and will again.
func (w *workload) inject(pod *corev1.Pod, from *corev1.PodTemplateSpec) {
	if pod == nil || len(from.Spec.Containers) == 0 {
		return
	}
	add := func(to *[]corev1.Container, running, declared []corev1.Container) {
		for _, c := range running {
			named := func(other corev1.Container) bool { return other.Name == c.Name }
			if !slices.ContainsFunc(declared, named) && !slices.ContainsFunc(*to, named) {
				*to = append(slices.Clip(*to), c)
			}
		}
	}
	add(&w.template.Spec.Containers, pod.Spec.Containers, from.Spec.Containers)
	add(&w.template.Spec.InitContainers, pod.Spec.InitContainers, from.Spec.InitContainers)
}

// replicasOr returns a count of replicas within the limits.
func replicasOr(replicas *int32, otherwise int) int {
	return min(MaxCount, max(0, int(ptr.Deref(replicas, int32(otherwise)))))
}
