package store

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/trim"
)

// A Spec is all that replicas have in common, compiled. The store keeps one for
// all the pods that have the same Source. The zero value has no rules. It is
// immutable once compiled.
type Spec struct {
	Parts parts.List   // what each rule has compiled
	Terms []match.Term // of inter-pod affinity, which the index keeps too

	SchedulerName string
	Pinned        string // the node that a manifest names, bypassing the scheduler
	Priority      int32
	NeverPreempts bool
	Preempted     bool // the scheduler has marked it as a victim

	EmptyDir    bool
	Annotations map[string]string // those that are read

	// Source is the trimmed pod as Encode writes it. It is empty where that would
	// cost more than the query that the pod was compiled for.
	Source string
}

// ownNode stands for a pod's own node in its node affinity, so that the pods of a
// DaemonSet have one source. No node can have this name.
const ownNode = "\x00"

type encoder struct {
	pod    corev1.Pod
	buffer []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// The first byte of a source says whether the pod ends on the two tolerations that the
// API server gives to nearly all. They would be a third of it.
const (
	asWritten   = 'w'
	andDefaults = 'd'
)

// Encode returns what is read of a pod, less what sets it apart from its replicas, as
// protobuf. node is the node that it will be stored on, or "" if that is open.
//
// Unless compile is nil, it gets the pod as trimmed. What it makes of that holds for
// every pod of the same source. Its error is returned.
func Encode(pod *corev1.Pod, node string, compile func(trimmed *corev1.Pod) error) (string, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	kept := &e.pod
	kept.ObjectMeta = metav1.ObjectMeta{Namespace: pod.Namespace, Annotations: trim.Annotations(pod.Annotations)}
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		kept.Name, kept.UID = pod.Name, pod.UID // its claims are named after it, so it shares its spec with none
	}
	trim.Spec(&kept.Spec, &pod.Spec)
	trim.Status(&kept.Status, pod)
	if kept.Spec.NodeName = ""; node != "" {
		kept.Spec.Affinity = renameNode(kept.Spec.Affinity, node, ownNode)
	}
	if compile != nil {
		if err := compile(kept); err != nil {
			return "", err
		}
	}
	form := byte(asWritten)
	if own, ok := admit.CutDefaultTolerations(kept.Spec.Tolerations); ok {
		form, kept.Spec.Tolerations = andDefaults, own
	}
	size := 1 + kept.Size()
	e.buffer = append(slices.Grow(e.buffer[:0], size), form)[:size]
	_, err := kept.MarshalToSizedBuffer(e.buffer[1:])
	return string(e.buffer), err
}

// Decode returns a new pod with what the spec keeps, bound to a node.
func (s *Spec) Decode(node string) *corev1.Pod { return Bind(s.DecodeUnbound(), node) }

// DecodeUnbound is the part of Decode that is the same for every node.
func (s *Spec) DecodeUnbound() *corev1.Pod {
	pod := new(corev1.Pod)
	if s.Source != "" {
		_ = pod.Unmarshal([]byte(s.Source[1:])) // Encode wrote it
		if s.Source[0] == andDefaults {
			pod.Spec.Tolerations = admit.AppendDefaultTolerations(pod.Spec.Tolerations)
		}
	}
	return pod
}

// Bind is the rest of Decode. It changes nothing that the pod points to.
func Bind(pod *corev1.Pod, node string) *corev1.Pod {
	pod.Spec.NodeName = node
	pod.Spec.Affinity = renameNode(pod.Spec.Affinity, ownNode, node)
	return pod
}

// renameNode returns an affinity that asks for one node by name in place of
// another. It copies only what it changes.
func renameNode(a *corev1.Affinity, from, to string) *corev1.Affinity {
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return a
	}
	renamed := a
	for t, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for f, field := range term.MatchFields {
			if len(field.Values) != 1 || field.Values[0] != from {
				continue
			}
			if renamed == a {
				renamed = &corev1.Affinity{NodeAffinity: a.NodeAffinity.DeepCopy(), PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
			}
			renamed.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[t].MatchFields[f].Values[0] = to
		}
	}
	return renamed
}
