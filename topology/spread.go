package topology

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/score"
)

// Spread is the topology spread constraints of a pod, as the PodTopologySpread
// plugin applies them. The stored pod of the same namespace and name is not
// counted. Nil and the zero value have no constraints. It is immutable and safe
// for concurrent use.
type Spread struct {
	pod        index.Meta
	hard, soft spread.Constraints
}

// CompileSpread compiles a pod's own constraints, and keeps no reference to it.
// It fails for a nil pod or a malformed selector.
func CompileSpread(pod *corev1.Pod) (*Spread, error) {
	if pod == nil {
		return nil, errors.New("the Pod is nil")
	}
	s := &Spread{
		pod:  index.MetaOf(pod),
		hard: spread.Compile(pod.Spec.TopologySpreadConstraints, corev1.DoNotSchedule, pod.Labels),
		soft: spread.Compile(pod.Spec.TopologySpreadConstraints, corev1.ScheduleAnyway, pod.Labels),
	}
	s.pod.Labels = match.NewLabels(pod.Labels)
	if err := errors.Join(s.hard.Err, s.soft.Err); err != nil {
		return nil, s.pod.Wrap(err)
	}
	return s, nil
}

// Inclusion tells spread constraints which nodes their two policies honour. A
// nil set stands for all nodes, so the zero value suits a pod with no node
// affinity and the default policies. Like its sets, it is for one goroutine.
type Inclusion struct {
	Affinity *NodeSet // all the nodes that match the pod's nodeSelector and required node affinity
	Taints   *NodeSet // all the nodes whose taints it tolerates
}

func (in Inclusion) resolve(q *index.Query) spread.Inclusion {
	bits := func(s *NodeSet) bitset.Set {
		if s == nil {
			return q.Nodes()
		}
		return q.Borrow(s.inner().Bits(q.Index))
	}
	return spread.Inclusion{Affinity: bits(in.Affinity), Taints: bits(in.Taints)}
}

// Filter removes the nodes that fail a DoNotSchedule constraint.
func (s *Spread) Filter(x *Index, nodes *NodeSet, in Inclusion) {
	if s == nil {
		return
	}
	x.shared().Narrow(&s.pod, nodes.inner(), func(q *index.Query, nodes bitset.Set) { s.hard.Filter(q, in.resolve(q), nodes) })
}

// Score adds the normalised score of the ScheduleAnyway constraints, times a
// weight, to the totals. Only a maxSkew below 1 can lead to an error.
func (s *Spread) Score(x *Index, nodes *NodeSet, in Inclusion, weight int32) (err error) {
	if s == nil || len(s.soft.List) == 0 {
		return nil
	}
	x.shared().Narrow(&s.pod, nodes.inner(), func(q *index.Query, members bitset.Set) {
		s.soft.Score(q, in.resolve(q), members)
		err = q.Raw.AddTo(nodes.inner(), score.PodTopologySpread, int64(weight))
	})
	return err
}
