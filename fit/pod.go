package fit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
)

// A Pod is a pod's placement rules, compiled for any number of queries on any
// Cluster. It is immutable and safe for concurrent use. The zero value is a
// nameless pod with no rules; use Compile.
type Pod struct {
	podBox
}

type podBox = opaque.Box[rule.Pod]

func (p *Pod) compiled() *rule.Pod {
	if p == nil {
		return nil
	}
	return opaque.In(&p.podBox)
}

// An Origin says whether an object has passed the API server. It is a plain value.
//
// A stored pod compiles even with malformed rules, which then fail where they do
// upstream. Its spec.nodeName is where it runs, and queries ask where it could run
// if it did not.
//
// A manifest gets the API server's defaults, and is an error if the server would
// refuse its placement fields. Its spec.nodeName bypasses the scheduler: only that
// node and the kubelet's checks apply.
type Origin uint8

// The origins.
const (
	ByUID    Origin = iota // stored if it has a UID, and a manifest if not; the default
	Stored                 // even without a UID, as from a fake client
	Manifest               // even with a UID, as in a validating webhook
)

// Compile prepares a pod for queries, and keeps no reference to it. A pod with a
// UID is taken as stored, and one without for a manifest; see [Origin].
func Compile(pod *corev1.Pod) (*Pod, error) { return CompileAs(pod, ByUID) }

// CompileAs is Compile for a caller who knows the pod's origin.
func CompileAs(pod *corev1.Pod, origin Origin) (*Pod, error) {
	p := new(Pod)
	if err := engine.Compile(p.compiled(), pod, engine.Origin(origin)); err != nil {
		return nil, err
	}
	return p, nil
}

// Compile is the function [Compile] with the origin that WithOrigin has set, and
// with this cluster's admission: a manifest gets what its LimitRanges, PriorityClass
// and RuntimeClass give it. One that they refuse fails every node by [Admission].
// A manifest from the function is Unchecked wherever admission would matter.
//
// It also keeps the pod's spec, for Pod to give back after Place, and so takes longer.
func (s *state) Compile(pod *corev1.Pod) (*Pod, error) {
	return s.CompileAs(pod, Origin(s.engine().Config().Origin))
}

// CompileAs is the method Compile with another origin for this one pod.
func (s *state) CompileAs(pod *corev1.Pod, origin Origin) (*Pod, error) {
	p := new(Pod)
	if err := s.engine().Compile(p.compiled(), pod, engine.Origin(origin)); err != nil {
		return nil, err
	}
	return p, nil
}
