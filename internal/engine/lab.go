package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/rules/taints"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// findRemedies tries an explanation's changes on the store itself, and undoes each
// before it gives up the write lock. A fork would cost more than the explanation.
func (s *State) findRemedies(e *explain.Explanation, p *rule.Pod) {
	l := lab{s}
	if len(s.Config().Plugins) > 0 { // they must not take a trial for a change to the cluster
		l.State = new(State)
		s.ForkInto(l.State)
	}
	_ = l.Write(func(*store.Store) error {
		e.FindRemedies(l, p)
		return nil
	})
}

// A lab is a State whose write lock is held.
type lab struct{ *State }

// newNode is a name that the API server gives no node.
const newNode = "NEW"

func (l lab) Node(name string) *corev1.Node {
	node, _ := NodeIn(&l.store, name)
	return node
}

func (l lab) Edit(node *corev1.Node, p *rule.Pod) bool {
	return l.try(node, p, func() error { return nil })
}

func (l lab) Add(node *corev1.Node, p *rule.Pod) bool {
	s, model := &l.store, node.Name
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, plugins.CopyOf, model)
	node.Name, node.Labels[corev1.LabelHostname] = newNode, newNode
	// A new node has neither the old one's cordon nor its ailments.
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return taints.IsPassing(t.Key) })
	return l.try(node, p, func() error {
		volumes.CopyCSINode(s, model, newNode)
		var selectors []match.Selector
		for i := range p.Terms {
			selectors = append(selectors, p.Terms[i].Selector)
		}
		l.query(p, func(q *rule.Query) {
			for _, c := range spread.Hard(q) {
				selectors = append(selectors, c.Selector)
			}
		})
		for _, id := range s.PodsOn(s.FindNode(model)).AppendTo(nil) {
			if err := l.copyIfOnEveryNode(int(id), selectors); err != nil {
				return err
			}
		}
		return nil
	})
}

// copyIfOnEveryNode gives the new node its own static or DaemonSet pod. To index its labels is
// most of the work, so they are left out unless one of the selectors could tell.
func (l lab) copyIfOnEveryNode(id int, selectors []match.Selector) error {
	s := &l.store
	if _, static := s.Spec(id).Annotations[corev1.MirrorPodAnnotationKey]; !static && s.ControllerKind(id) != "DaemonSet" {
		return nil
	}
	meta, facts := s.Meta(id), s.Facts(id)
	tells := func(s match.Selector) bool { return s.MatchesLabels(meta.Labels) != s.MatchesLabels(match.Labels{}) }
	if meta.Name += newNode; len(l.Config().Plugins) == 0 && !slices.ContainsFunc(selectors, tells) {
		meta.Labels = match.Labels{}
	}
	if err := bind(s, &meta, &facts, s.Spec(id), newNode); err != nil || len(l.Config().Plugins) == 0 {
		return err
	}
	return l.Config().Plugins.Set(s, store.Key{Namespace: meta.Namespace, Name: meta.Name}, PodIn(s, s.FindPod(meta.Namespace, meta.Name)))
}

// try sets a node, lets furnish add to it, and reports whether the pod then fits it.
func (l lab) try(node *corev1.Node, p *rule.Pod, furnish func() error) (fits bool) {
	s := &l.store
	puts, err := readNode(node)
	if err != nil {
		return false
	}
	mark := s.Journal.Mark()
	defer s.Journal.Release(mark)
	defer s.Journal.Rollback(mark)
	putNode(s, node, puts)
	if l.Config().Plugins.Set(s, store.Key{Name: node.Name}, node) != nil || furnish() != nil {
		return false
	}
	l.query(p, func(q *rule.Query) { fits = q.Abort() == nil && q.Check(s.FindNode(node.Name)) == 0 && q.Err == nil })
	return fits
}
