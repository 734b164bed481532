package fit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/ports"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/volumes"
)

// A resident is what the scheduler reads of a pod once it is bound.
type resident struct {
	index.Pod
	charge
}

// read fills in all but the labels, and reports whether the pod has an inline disk.
func (r *resident) read(pod *corev1.Pod, terms []match.Term, usage resources.Usage) bool {
	r.Pod = index.NewPod(pod, terms)
	mounts, inlineDisk := volumes.Mounts(pod)
	r.charge = charge{hashUID(pod.UID), usage, ports.Of(&pod.Spec), mounts}
	return inlineDisk
}

func (s *state) setPod(key objectKey, pod *corev1.Pod) (err error) {
	finished := index.Finished(pod)
	if pod.UID == "" && !finished {
		if pod, err = admit.Pod(pod); err != nil {
			return err
		}
	}
	if finished || pod.Spec.NodeName == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.removeNamedPod(key.namespace, key.name)
		return nil
	}

	usage, err := resources.UsageOf(pod)
	if err != nil {
		return err
	}
	var r resident
	r.read(pod, interpod.Compile(pod.Spec.Affinity, pod.Namespace).All, usage)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.labels = s.labels.Refill(pod.Labels)
	r.Labels = s.labels
	return s.bind(&r, pod.Spec.NodeName)
}

// own returns what the stored pod of the given number, or -1, uses and where.
func (s *state) own(id int) resources.Own {
	if id < 0 {
		return resources.Own{Slot: -1}
	}
	return resources.Own{Slot: s.index.Host(id), Usage: s.ledger.get(id).usage}
}

// bind adds a pod, or replaces the one of its name.
func (s *state) bind(r *resident, node string) error {
	old := s.index.FindPod(r.Namespace, r.Name)
	if slot := s.index.FindSlot(node); slot >= 0 {
		own := s.own(old)
		if err := s.resources.CanCharge(slot, &r.usage, &own); err != nil {
			return err
		}
	}
	if old >= 0 {
		s.vacate(old)
	} else if s.journal.open() {
		namespace, name := r.Namespace, r.Name
		s.journal.add(func() { s.removeNamedPod(namespace, name) })
	}
	id := s.index.SetPod(&r.Pod, node)
	s.resize()
	s.ledger.add(id, &r.charge)
	s.hold(id, r.Namespace, &r.charge, true)
	return nil
}

func (s *state) removeNamedPod(namespace, name string) {
	if id := s.index.FindPod(namespace, name); id >= 0 {
		s.removePod(id)
	}
}

func (s *state) removePod(id int) {
	s.vacate(id)
	s.index.DeletePod(id)
	s.resize()
}

// vacate gives up what a pod holds, ahead of its replacement or removal.
func (s *state) vacate(id int) {
	c := s.ledger.get(id)
	if s.journal.open() {
		pod, node := s.index.Pod(id)
		r := resident{pod, c}
		s.journal.add(func() { _ = s.bind(&r, node) }) // these totals have fitted before
	}
	namespace, _ := s.index.PodName(id)
	s.hold(id, namespace, &c, false)
	s.ledger.remove(id)
}

func (s *state) hold(id int, namespace string, c *charge, holds bool) {
	sign := int64(-1)
	if holds {
		sign = 1
	}
	s.resources.Charge(s.index.Host(id), &c.usage, sign)
	s.ports.Put(id, c.ports, holds)
	s.volumes.PutUser(id, namespace, c.mounts, holds)
}
