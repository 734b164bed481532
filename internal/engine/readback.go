package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
)

// A pod that was stored without a UID is read back with this and its name, so that
// it is not admitted a second time.
const standInUID = "podfit:"

// StandInUID returns the UID of an admitted pod that has no real one yet.
func StandInUID(pod *corev1.Pod) types.UID {
	return types.UID(standInUID + pod.Namespace + "/" + pod.Name)
}

func realUID(uid types.UID) types.UID {
	if strings.HasPrefix(string(uid), standInUID) {
		return ""
	}
	return uid
}

// A pod that was placed without its source is read back with no spec. This
// annotation then names the stored pod, whose compiled spec stands for it.
const placedAnnotation = "podfit/placed"

var errPlaced = errors.New("it was placed from fit.Compile, which keeps no spec: give it unedited to the Compile or Set of a Simulation that still holds it")

// PodIn returns a new object with all that is kept of a bound pod.
func PodIn(s *store.Store, id int) *corev1.Pod {
	return complete(s, id, s.Spec(id).Decode(s.NodeOf(id)))
}

// A Reader is PodIn for many pods, which it decodes once for all replicas. They share their
// lists and maps, which must not be changed. The zero value is ready, for one goroutine.
type Reader struct{ decoded map[*store.Spec]*corev1.Pod }

// Pod returns a bound pod.
func (r *Reader) Pod(s *store.Store, id int) *corev1.Pod {
	spec := s.Spec(id)
	if r.decoded == nil {
		r.decoded = map[*store.Spec]*corev1.Pod{}
	}
	if r.decoded[spec] == nil {
		r.decoded[spec] = spec.DecodeUnbound()
	}
	pod := *r.decoded[spec]
	pod.Status.Conditions = slices.Clip(pod.Status.Conditions)
	return complete(s, id, store.Bind(&pod, s.NodeOf(id)))
}

// complete adds to a decoded pod what sets it apart from its replicas.
func complete(s *store.Store, id int, pod *corev1.Pod) *corev1.Pod {
	spec, facts := s.Spec(id), s.Facts(id)
	pod.Namespace, pod.Name = s.PodName(id)
	pod.Labels = s.PodLabels().Labels(id)
	setIdentity(pod, &facts)
	if s.Terminating(id) {
		pod.DeletionTimestamp = &metav1.Time{Time: time.Unix(0, 0)}
	}
	if facts.Started != store.NotStarted {
		pod.Status.StartTime = &metav1.Time{Time: time.Unix(0, facts.Started)}
	}
	if facts.Ready {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	} else if facts.Unready {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
	}
	if plugins.Annotate(s, pod); spec.Source == "" {
		pod.Annotations = map[string]string{placedAnnotation: pod.Namespace + "/" + pod.Name}
		maps.Copy(pod.Annotations, spec.Annotations)
		priority := spec.Priority
		if pod.Spec.Priority = &priority; spec.EmptyDir {
			pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", EmptyDir: &corev1.EmptyDirVolumeSource{}}}
		}
	}
	return pod
}

func setIdentity(pod *corev1.Pod, facts *store.Facts) {
	if pod.UID = facts.UID; pod.UID == "" {
		pod.UID = StandInUID(pod)
	}
	if c, controls := facts.Controller, true; c != (store.Controller{}) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: c.APIVersion, Kind: c.Kind, Name: c.Name, UID: c.UID, Controller: &controls}}
	}
}

// PendingIn returns new objects with all that is kept of the pods that wait for a node.
func PendingIn(s *store.Store) (pods []*corev1.Pod) {
	for key, p := range s.AllPending {
		pod := (&store.Spec{Source: p.Source}).Decode("")
		pod.Namespace, pod.Name, pod.Labels, pod.Status.NominatedNodeName = key.Namespace, key.Name, maps.Clone(p.Labels), p.Nominated
		setIdentity(pod, &p.Facts)
		pods = append(pods, pod)
	}
	return pods
}

// resolve compiles a pod that has the placed annotation.
func resolve(s *store.Store, p *rule.Pod, pod *corev1.Pod) error {
	namespace, name, _ := strings.Cut(pod.Annotations[placedAnnotation], "/")
	id := s.FindPod(namespace, name)
	if id < 0 || s.Spec(id).Source != "" || namespace != pod.Namespace || edited(&pod.Spec) {
		return errPlaced
	}
	identify(p, pod)
	p.Spec, p.Labels, p.UID = *s.Spec(id), match.NewLabels(pod.Labels), realUID(pod.UID)
	p.Pinned = ""
	return nil
}

// edited reports whether a spec has more than PodIn gave it.
func edited(spec *corev1.PodSpec) bool {
	rest := *spec
	if rest.NodeName, rest.Priority = "", nil; len(rest.Volumes) == 1 && rest.Volumes[0].EmptyDir != nil {
		rest.Volumes = nil
	}
	return rest.Size() != new(corev1.PodSpec).Size()
}
