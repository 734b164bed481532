package oracle

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// nominator stands for the scheduling queue, where upstream keeps the pending
// pods that are nominated to each node.
type nominator struct {
	// Upstream finishes a preemption in the background, and reads pods from there.
	mu   sync.RWMutex
	pods map[string][]fwk.PodInfo
}

// nominate keeps a pending pod if the queue would: one of this scheduler's.
func (s *Scheduler) nominate(pod *corev1.Pod) {
	node := pod.Status.NominatedNodeName
	if node == "" || !s.upstream.Profiles.HandlesSchedulerName(cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)) {
		return
	}
	info, _ := framework.NewPodInfo(pod) // like the queue, go on without the malformed terms
	s.nominated.mu.Lock()
	defer s.nominated.mu.Unlock()
	s.nominated.pods[node] = append(s.nominated.pods[node], info)
}

func (n *nominator) reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pods = map[string][]fwk.PodInfo{}
}

func (n *nominator) NominatedPodsForNode(node string) []fwk.PodInfo {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.pods[node]
}

// Only Load and Add change the nominations.

func (*nominator) AddNominatedPod(klog.Logger, fwk.PodInfo, *fwk.NominatingInfo) {}
func (*nominator) UpdateNominatedPod(klog.Logger, *corev1.Pod, fwk.PodInfo)      {}
func (*nominator) DeleteNominatedPodIfExists(*corev1.Pod)                        {}

// ahead returns the pods that hold room on a node against pod.
func (n *nominator) ahead(pod *corev1.Pod, node string) []fwk.PodInfo {
	return slices.DeleteFunc(slices.Clone(n.NominatedPodsForNode(node)), func(other fwk.PodInfo) bool {
		return other.GetPod().UID == pod.UID || corehelpers.PodPriority(other.GetPod()) < corehelpers.PodPriority(pod)
	})
}
