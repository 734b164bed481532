package engine

import (
	"cmp"

	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/rule"
)

// A Result is fit.Result. The zero value is empty, and for one goroutine.
type Result struct {
	Nodes     index.NodeSet
	Unchecked rule.Set

	nominated     string // the pod's nominated node, if it has one
	nominatedSlot int
}

// Best is fit.Result.Best.
func (r *Result) Best() (string, bool) {
	if r.nominated != "" && r.Nodes.Has(r.nominatedSlot) {
		return r.nominated, true
	}
	return r.Nodes.Best()
}

// Ask runs a query for a pod under the read lock, and names the pod in its error.
func (s *State) Ask(p *rule.Pod, run func(*rule.Query) error) error {
	if p == nil {
		return ErrNilPod
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	q := s.queries.Get()
	defer s.queries.Put(q)
	q.Reset(&s.store, s.Config().ProfileOf(p), p)
	err := q.Validate()
	if err == nil {
		err = cmp.Or(run(q), q.Err)
	}
	if err != nil {
		return p.Wrap(err)
	}
	return nil
}

// query runs a query under a lock that the caller holds.
func (s *State) query(p *rule.Pod, run func(*rule.Query)) {
	q := s.queries.Get()
	defer s.queries.Put(q)
	q.Reset(&s.store, s.Config().ProfileOf(p), p)
	run(q)
}

// Answer filters into r, scores r, or does both. On an error it empties r.
func (s *State) Answer(p *rule.Pod, r *Result, filter, score bool) error {
	err := s.Ask(p, func(q *rule.Query) error {
		if filter {
			if err := q.Abort(); err != nil {
				return err
			}
			r.Nodes.Fill(q.Index)
			q.Filter(r.Nodes.Bits(q.Index))
			r.Unchecked = q.Unchecked()
		}
		if r.nominated = q.Pod.Nominated; r.nominated != "" {
			r.nominatedSlot = q.FindNode(r.nominated)
		}
		if score {
			r.Unchecked |= q.Profile.Unscored
			return q.Score(&r.Nodes)
		}
		return nil
	})
	if err != nil {
		r.Nodes.Clear()
		r.Unchecked = 0
	}
	return err
}

// askAbout is Ask about one node, for a pod that the scheduler does not give up on.
func (s *State) askAbout(p *rule.Pod, node string, run func(q *rule.Query, slot int)) error {
	return s.Ask(p, func(q *rule.Query) error {
		slot, err := FindNode(q.Store, node)
		if err == nil {
			err = q.Abort()
		}
		if err == nil {
			run(q, slot)
		}
		return err
	})
}

// Check is fit.Cluster.Check.
func (s *State) Check(p *rule.Pod, node string) (failed, unchecked rule.Set, err error) {
	err = s.askAbout(p, node, func(q *rule.Query, slot int) { failed, unchecked = q.Check(slot), q.Unchecked() })
	if err != nil {
		for _, r := range Rules {
			if r.Filter != nil {
				failed |= r.ID
			}
		}
	}
	return failed, unchecked, err
}

// Explain is fit.Cluster.Explain.
func (s *State) Explain(p *rule.Pod) (e *explain.Explanation, err error) {
	err = s.Ask(p, func(q *rule.Query) (err error) {
		if err = q.Abort(); err == nil {
			e, err = explain.All(q)
		}
		return err
	})
	if err == nil && e.Feasible() == 0 && e.Preemption.Node == "" {
		s.findRemedies(e, p) // under another lock, so they hold for what may be a moment later
	}
	return e, err
}

// ExplainNode is fit.Cluster.ExplainNode.
func (s *State) ExplainNode(p *rule.Pod, node string) (r explain.NodeReport, err error) {
	err = s.askAbout(p, node, func(q *rule.Query, slot int) { r = explain.One(q, slot) })
	return r, err
}

// Preempt is fit.Cluster.Preempt.
func (s *State) Preempt(p *rule.Pod) (found explain.Preemption, unchecked rule.Set, err error) {
	err = s.Ask(p, func(q *rule.Query) (err error) {
		if err = q.Abort(); err == nil {
			found, unchecked = explain.Preempt(q), q.Unchecked()
		}
		return err
	})
	return found, unchecked, err
}
