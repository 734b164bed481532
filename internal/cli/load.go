package cli

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/kinds"
)

// load reads the input into s.cluster. It first hands each object to keep, which
// says whether the cluster is to have it.
func (s *inquiry) load(keep func(kinds.Object) (store bool, err error)) error {
	var sc scheduler
	var err error
	if s.cluster, err = fit.NewCluster(s.With...); err != nil {
		return err
	}
	var overrides []kinds.Object // of the files, which count for more than the live cluster's
	wanted := map[string]bool{}  // true if some must exist, as the claims of a running pod do
	err = s.read(func(object kinds.Object) error {
		if err := sc.note(object); err != nil || isConfiguration(object) {
			return err
		}
		store, err := keep(object)
		if err != nil {
			return cause(err)
		}
		if kind := refersTo(object); kind != "" {
			pod, isPod := object.(*corev1.Pod)
			wanted[kind] = wanted[kind] || !isPod || pod.Spec.NodeName != "" && !index.Finished(pod)
		}
		// A manifest with only a generateName can be asked about, but not stored.
		if !store || object.GetName() == "" && object.GetGenerateName() != "" {
			return nil
		}
		if s.Live != nil && !s.live && s.counts["Node"] == 0 {
			overrides = append(overrides, object)
		}
		return s.set(object)
	})
	for i := 0; i < len(overrides) && s.live && err == nil; i++ {
		err = s.set(overrides[i])
	}
	if err != nil {
		return err
	}
	s.noteLacking(wanted)
	for kind := range s.missing {
		s.cluster.Withhold(kind, true)
	}
	return s.configure(&sc)
}

func (s *inquiry) set(object kinds.Object) error {
	err := s.cluster.Set(object)
	// A stored pod that waits holds nothing, and its own answer gives the fault.
	if pod, ok := object.(*corev1.Pod); ok && pod.UID != "" && waiting(pod) || errors.Is(err, fit.ErrUnsupportedKind) {
		return nil
	}
	return cause(err)
}

// refersTo returns a kind that a stored object shows its cluster to have, or "".
func refersTo(object kinds.Object) string {
	if object.GetUID() == "" {
		return ""
	}
	switch o := object.(type) {
	case *corev1.Pod:
		for i := range o.Spec.Volumes {
			if o.Spec.Volumes[i].PersistentVolumeClaim != nil {
				return "PersistentVolumeClaim"
			}
		}
	case *corev1.PersistentVolumeClaim:
		if o.Spec.VolumeName != "" {
			return "PersistentVolume"
		} else if o.Spec.StorageClassName != nil && *o.Spec.StorageClassName != "" {
			return "StorageClass"
		}
	case *corev1.PersistentVolume:
		if o.Spec.CSI != nil {
			return "CSINode"
		}
	}
	return ""
}

// noteLacking names the kinds that seem to have been left out of the files.
func (s *inquiry) noteLacking(wanted map[string]bool) {
	var lacking []string
	for _, k := range kinds.All {
		if exist, ok := wanted[k.Kind]; ok && s.version == "" && s.counts[k.Kind] == 0 {
			lacking = append(lacking, k.Resource)
			if exist && k.Kind == "PersistentVolumeClaim" { // the rules notice the other kinds for themselves
				s.missing[k.Kind] = true
			}
		}
	}
	if lacking != nil {
		s.Note("the input has no %s at all, though its objects refer to some; add them with: -f <(kubectl get %s -A -o json)",
			strings.Join(lacking, " or "), strings.Join(lacking, ","))
	}
}

// cause takes the object's name off an error of podfit's, as the reader adds it.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// nameOf returns an object's "namespace/name", as podfit's reports spell it.
func nameOf(object metav1.Object) string {
	namespace, name := object.GetNamespace(), object.GetName()
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	if name == "" {
		name = object.GetGenerateName() + "*"
	}
	return namespace + "/" + name
}

// waiting reports whether a pod is waiting for the scheduler.
func waiting(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !index.Finished(pod)
}
