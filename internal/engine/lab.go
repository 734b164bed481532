package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// A lab tries an explanation's changes to the cluster, each on a fork of its own.
// It is for one goroutine.
type lab struct{ base State }

// newNode is a name that the API server gives no node.
const newNode = "NEW"

func (l *lab) Node(name string) (node *corev1.Node) {
	l.base.Read(func(s *store.Store) { node, _ = NodeIn(s, name) })
	return node
}

func (l *lab) Edit(node *corev1.Node, p *rule.Pod) bool { return l.try(node, "", nil, p) }

func (l *lab) Add(node *corev1.Node, p *rule.Pod) bool {
	var pods []*corev1.Pod
	l.base.Read(func(s *store.Store) {
		for id := range s.PodsOn(s.FindNode(node.Name)).All() {
			if _, static := s.Spec(id).Annotations[corev1.MirrorPodAnnotationKey]; static || s.Controller(id).Kind == "DaemonSet" {
				pod := PodIn(s, id)
				pod.Name, pod.Spec.NodeName = pod.Name+newNode, newNode
				pods = append(pods, pod)
			}
		}
	})
	model := node.Name
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, plugins.CopyOf, model)
	node.Name, node.Labels[corev1.LabelHostname] = newNode, newNode
	// A new node has neither the old one's cordon nor its ailments.
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return taints.IsPassing(t.Key) })
	return l.try(node, model, pods, p)
}

// try sets a node. A new one has a model, and pods that come with it.
func (l *lab) try(node *corev1.Node, model string, pods []*corev1.Pod, p *rule.Pod) bool {
	var trial State
	l.base.ForkInto(&trial)
	puts, err := readNode(node)
	if err == nil {
		err = trial.Write(func(s *store.Store) error {
			putNode(s, node, puts)
			volumes.CopyCSINode(s, model, node.Name)
			return trial.Config().Plugins.Set(s, store.Key{Name: node.Name}, node)
		})
	}
	for i := 0; i < len(pods) && err == nil; i++ {
		err = trial.Set(pods[i])
	}
	if err != nil {
		return false
	}
	failed, _, err := trial.Check(p, node.Name)
	return failed == 0 && err == nil
}
