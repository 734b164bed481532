package whatif

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/store"
)

// A design is a pod that is yet to be placed, or any number of alike replicas.
type design struct {
	*candidate
	key    store.Key
	labels map[string]string
	kin    any // equal for designs that one explanation serves, or nil

	// malformed is why the scheduler gives up on it. Then pod may be nil.
	malformed error
	// failedAt is one more than the plane's changes when it last found no node.
	// Alike designs may share it.
	failedAt *int
}

// newDesign compiles a pod that a controller is about to create.
func newDesign(sim *fit.Simulation, pod *corev1.Pod) (*design, error) {
	c, err := candidateAs(sim, pod, fit.Manifest)
	return designOf(c, pod), err
}

// storedDesign compiles a pod that exists. One that is malformed is no error.
func storedDesign(sim *fit.Simulation, pod *corev1.Pod) *design {
	c, err := candidateAs(sim, pod, fit.Stored)
	d := designOf(c, pod)
	d.malformed = err
	return d
}

func designOf(c *candidate, pod *corev1.Pod) *design {
	return &design{candidate: c, key: keyOf(pod), labels: pod.Labels, failedAt: new(int)}
}

func candidateAs(sim *fit.Simulation, pod *corev1.Pod, origin fit.Origin) (*candidate, error) {
	compiled, err := sim.CompileAs(pod, origin)
	return candidateOf(pod, compiled), err
}

// spec returns what the store would keep of the pod.
func (d *design) spec() *store.Spec {
	if d.pod == nil {
		return new(store.Spec)
	}
	return &opaque.Open(d.pod).Spec
}
