package whatif

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/selector"
)

const (
	deploymentKind  = "Deployment"
	replicaSetKind  = "ReplicaSet"
	statefulSetKind = "StatefulSet"
	daemonSetKind   = "DaemonSet"
	jobKind         = "Job"
	controllerKind  = "ReplicationController"
)

// A workload is what all controllers have in common.
type workload struct {
	kind            schema.GroupVersionKind
	namespace, name string
	uid             types.UID
	replicas        int
	selector        *metav1.LabelSelector
	source          *corev1.PodTemplateSpec // the object's own template, for reading
	template        *corev1.PodTemplateSpec // a copy, with the controller's additions

	stored            bool   // whether the object has passed the API server
	generatesSelector bool   // whether its selector is the server's, which no orphan matches
	setName           string // of a Deployment's ReplicaSet, if that exists

	revisionKey string // the label that holds the template's hash, if any
	indexed     bool   // whether replicas differ by their number
	firstIndex  int
	claims      []corev1.PersistentVolumeClaim
}

// Pod returns a pod as a workload's controller would create it: with its
// namespace, owner and revision label; a StatefulSet's with the name, labels and
// claims of the given replica, counting from 0; a Job's with its labels and index;
// a DaemonSet's with its added tolerations, but not yet pinned to a node as by
// [DaemonPod]. The revision follows the template, but is not Kubernetes' hash.
//
// A workload is a Deployment, ReplicaSet, ReplicationController, StatefulSet, Job
// or DaemonSet. Any other type gives fit.ErrUnsupportedKind.
func Pod(workload runtime.Object, replica int) (*corev1.Pod, error) {
	w, err := readWorkload(workload)
	if err != nil {
		return nil, err
	}
	if err := checkCount("replica", replica); err != nil {
		return nil, w.wrap(err)
	}
	return w.pod(replica), nil
}

func readWorkload(object runtime.Object) (*workload, error) {
	if isNil(object) {
		return nil, errors.New("the workload is nil")
	}
	w := new(workload)
	switch o := object.(type) {
	case *appsv1.Deployment:
		w.read(appsv1.SchemeGroupVersion.WithKind(deploymentKind), o, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
		w.revise(appsv1.DefaultDeploymentUniqueLabelKey, "")
	case *appsv1.ReplicaSet:
		w.read(appsv1.SchemeGroupVersion.WithKind(replicaSetKind), o, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
	case *corev1.ReplicationController:
		template, labels := cmp.Or(o.Spec.Template, &corev1.PodTemplateSpec{}), o.Spec.Selector
		if len(labels) == 0 {
			labels = template.Labels
		}
		w.read(corev1.SchemeGroupVersion.WithKind(controllerKind), o, o.Spec.Replicas, &metav1.LabelSelector{MatchLabels: labels}, template)
	case *appsv1.StatefulSet:
		w.read(appsv1.SchemeGroupVersion.WithKind(statefulSetKind), o, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
		w.revise(appsv1.StatefulSetRevisionLabel, w.name+"-")
		w.indexed, w.claims = true, o.Spec.VolumeClaimTemplates
		if o.Spec.Ordinals != nil {
			w.firstIndex = int(o.Spec.Ordinals.Start)
		}
	case *appsv1.DaemonSet:
		w.read(appsv1.SchemeGroupVersion.WithKind(daemonSetKind), o, nil, o.Spec.Selector, &o.Spec.Template)
		w.revise(appsv1.DefaultDaemonSetUniqueLabelKey, "")
		addDaemonTolerations(&w.template.Spec)
	case *batchv1.Job:
		w.readJob(o)
	default:
		return nil, fmt.Errorf("%w: %T is no workload", fit.ErrUnsupportedKind, object)
	}
	return w, w.wrap(w.check())
}

func (w *workload) read(kind schema.GroupVersionKind, meta metav1.Object, replicas *int32, s *metav1.LabelSelector, t *corev1.PodTemplateSpec) {
	*w = workload{
		kind: kind, namespace: namespaceOf(meta), name: meta.GetName(), uid: meta.GetUID(),
		replicas: 1, selector: s, source: t, template: t.DeepCopy(),
	}
	if w.name == "" && meta.GetGenerateName() != "" { // as a webhook may see it
		w.name = meta.GetGenerateName() + "xxxxx"
	}
	if replicas != nil {
		w.replicas = int(*replicas)
	}
	if w.template.Labels == nil {
		w.template.Labels = map[string]string{}
	}
}

func (w *workload) revise(key, prefix string) {
	encoded, _ := json.Marshal(w.template) // API types always encode
	w.revisionKey, w.template.Labels[key] = key, fmt.Sprintf("%s%08x", prefix, crc32.ChecksumIEEE(encoded))
}

// jobLabels are those that the server gives a Job's template: its name, and its UID.
var jobLabels = [...]string{"job-name", batchv1.JobNameLabel, "controller-uid", batchv1.ControllerUidLabel}

func (w *workload) readJob(job *batchv1.Job) {
	spec := &job.Spec
	w.read(batchv1.SchemeGroupVersion.WithKind(jobKind), job, spec.Parallelism, spec.Selector, &spec.Template)
	if spec.Completions != nil {
		w.replicas = min(w.replicas, int(*spec.Completions))
	}
	if spec.Suspend != nil && *spec.Suspend {
		w.replicas = min(w.replicas, 0)
	}
	w.indexed = spec.CompletionMode != nil && *spec.CompletionMode == batchv1.IndexedCompletion
	if spec.ManualSelector != nil && *spec.ManualSelector {
		return
	}
	uid := cmp.Or(string(w.uid), w.name)
	for i, value := range [...]string{w.name, w.name, uid, uid} {
		w.template.Labels[jobLabels[i]] = value
	}
	w.generatesSelector, w.selector = true, &metav1.LabelSelector{MatchLabels: map[string]string{"job-name": w.name}}
}

// check refuses what the API server would, of the fields that are read here.
func (w *workload) check() error {
	switch matches, err := selector.Match(w.selector, w.template.Labels); {
	case w.name == "":
		return errors.New("metadata.name is empty")
	case err != nil:
		return fmt.Errorf("spec.selector: %w", err)
	case w.selector == nil || len(w.selector.MatchLabels)+len(w.selector.MatchExpressions) == 0:
		return errors.New("spec.selector is missing or empty")
	case !matches:
		return errors.New("spec.selector does not match spec.template.metadata.labels")
	case w.firstIndex < 0:
		return errors.New("spec.ordinals.start is negative")
	case w.kind.Kind == jobKind:
		return checkCount("spec.parallelism or spec.completions", w.replicas)
	}
	return checkCount("spec.replicas", w.replicas)
}

func (w *workload) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", w.kind.Kind, w.namespace+"/"+w.name, err)
}

// owner returns the pods' controller, which for a Deployment is its ReplicaSet.
func (w *workload) owner(revision string) (schema.GroupVersionKind, *metav1.ObjectMeta) {
	if w.kind.Kind == deploymentKind {
		return appsv1.SchemeGroupVersion.WithKind(replicaSetKind), &metav1.ObjectMeta{Namespace: w.namespace, Name: cmp.Or(w.setName, w.name+"-"+revision)}
	}
	return w.kind, &metav1.ObjectMeta{Namespace: w.namespace, Name: w.name, UID: w.uid}
}

func (w *workload) storedKind() *owners.Kind {
	return owners.KindOf(&store.Controller{APIVersion: w.kind.GroupVersion().String(), Kind: w.kind.Kind})
}

func (w *workload) key() store.Key { return store.Key{Namespace: w.namespace, Name: w.name} }

func (w *workload) revision() string { return w.template.Labels[w.revisionKey] }

// pod returns a replica, which shares memory with the template.
func (w *workload) pod(replica int) *corev1.Pod {
	kind, owner := w.owner(w.revision())
	pod := &corev1.Pod{
		Spec:      w.template.Spec,
		Namespace: w.namespace, GenerateName: owner.Name + "-",
		Labels: maps.Clone(w.template.Labels), Annotations: w.template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
	}
	switch index := w.index(replica); {
	case w.kind.Kind == statefulSetKind:
		pod.Name = w.name + "-" + index
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, index
		pod.Spec.Volumes = w.volumes(pod.Name)
	case w.indexed:
		pod.GenerateName += index + "-"
		pod.Labels[batchv1.JobCompletionIndexAnnotation] = index
	}
	return pod
}

func (w *workload) index(replica int) string {
	return strconv.FormatInt(int64(w.firstIndex)+int64(replica), 10)
}

// volumes returns a StatefulSet pod's claims, and then the template's other volumes.
func (w *workload) volumes(pod string) []corev1.Volume {
	var volumes []corev1.Volume
	for i := range w.claims {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.claims[i].Name + "-" + pod}
		volumes = append(volumes, corev1.Volume{Name: w.claims[i].Name, PersistentVolumeClaim: claim})
	}
	for _, v := range w.template.Spec.Volumes {
		if !slices.ContainsFunc(volumes[:len(w.claims)], func(claim corev1.Volume) bool { return claim.Name == v.Name }) {
			volumes = append(volumes, v)
		}
	}
	return volumes
}
