package store

import (
	"encoding/binary"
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
	pod             corev1.Pod
	amounts, buffer []byte
	last            string // which the next pod may well share
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// A source is a byte of these flags, the length of its amounts, those, and the rest as protobuf.
const (
	// The pod ends on the two tolerations that the API server gives to nearly all. They
	// would be a third of it.
	andDefaults = 1 << iota
	// The protobuf has no list of resources, in which it spells some vast quantities as small ones.
	exact
)

// Trimmed shows visit what is read of a pod, less what sets it apart from its replicas. What it
// makes of that holds for every pod of the same source. node is the node that the pod will be
// stored on, or "" if that is open.
func Trimmed(pod *corev1.Pod, node string, visit func(*corev1.Pod) error) error {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	return visit(e.trim(pod, node))
}

func (e *encoder) trim(pod *corev1.Pod, node string) *corev1.Pod {
	kept := &e.pod
	kept.ObjectMeta = metav1.ObjectMeta{Namespace: pod.Namespace, Annotations: trim.Annotations(pod.Annotations)}
	for i := range pod.Spec.Volumes {
		if pod.Spec.Volumes[i].Ephemeral != nil {
			kept.Name, kept.UID = pod.Name, pod.UID // its claims are named after it, so it shares its spec with none
		}
	}
	trim.Spec(&kept.Spec, &pod.Spec)
	trim.Status(&kept.Status, pod)
	if kept.Spec.NodeName = ""; node != "" {
		kept.Spec.Affinity = renameNode(kept.Spec.Affinity, node, ownNode)
	}
	return kept
}

// Encode returns the source of a pod: what Trimmed shows, in few bytes.
func Encode(pod *corev1.Pod, node string) (string, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	kept, flags := e.trim(pod, node), byte(0)
	if own, ok := admit.CutDefaultTolerations(kept.Spec.Tolerations); ok {
		flags, kept.Spec.Tolerations = andDefaults, own
	}
	var all bool
	e.amounts, all = trim.TakeAmounts(e.amounts[:0], &kept.Spec)
	if s := &kept.Status; all && kept.Name == "" && len(s.ContainerStatuses)+len(s.InitContainerStatuses)+len(s.AllocatedResources) == 0 && s.Resources == nil {
		flags |= exact
	}
	e.buffer = append(binary.AppendUvarint(append(e.buffer[:0], flags), uint64(len(e.amounts))), e.amounts...)
	start, size := len(e.buffer), kept.Size()
	e.buffer = slices.Grow(e.buffer, size)[:start+size]
	_, err := kept.MarshalToSizedBuffer(e.buffer[start:])
	if e.last != string(e.buffer) {
		e.last = string(e.buffer)
	}
	return e.last, err
}

// Decode returns a new pod with what the spec keeps, bound to a node.
func (s *Spec) Decode(node string) *corev1.Pod { return Bind(s.DecodeUnbound(), node) }

// DecodeUnbound is the part of Decode that is the same for every node.
func (s *Spec) DecodeUnbound() *corev1.Pod {
	pod := new(corev1.Pod)
	if s.Source != "" {
		source := []byte(s.Source[1:])
		length, start := binary.Uvarint(source)
		_ = pod.Unmarshal(source[start+int(length):]) // Encode wrote it
		if trim.RestoreAmounts(source[start:], &pod.Spec); s.Source[0]&andDefaults != 0 {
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
