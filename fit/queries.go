package fit

import "errors"

var errNilResult = errors.New("the result is nil")

// Filter fills r with every node that the pod may be scheduled on. An error,
// after which r is empty, is one that makes the scheduler give up on the pod.
func (s *state) Filter(p *Pod, r *Result) error { return s.answer(p, r, true, false) }

// Score sets the totals of the nodes in r to the scheduler's, and drops those
// that have been deleted since. A malformed preference is an error, after which
// r is empty, unless only one node is left: the scheduler takes that one
// unscored, and its total is then 0.
func (s *state) Score(p *Pod, r *Result) error { return s.answer(p, r, false, true) }

// Rank is Filter and then Score, on one state of the cluster.
func (s *state) Rank(p *Pod, r *Result) error { return s.answer(p, r, true, true) }

func (s *state) answer(p *Pod, r *Result, filter, score bool) error {
	if r == nil {
		return errNilResult
	}
	err := s.ask(p, func(q *query) error {
		if filter {
			if err := q.prefilter(); err != nil {
				return err
			}
			r.nodes.Fill(&s.index)
			q.filter(r.nodes.Bits(&s.index))
			r.unchecked = q.unchecked()
		}
		if score {
			return q.score(&r.nodes)
		}
		return nil
	})
	if err != nil {
		r.nodes.Clear()
		r.unchecked = 0
	}
	return err
}

// Check applies every rule to one node. The errors are Filter's, and
// ErrUnknownNode. With an error the verdict fails every rule, so it never fits.
func (s *state) Check(p *Pod, node string) (Verdict, error) {
	verdict := Verdict{Failed: evaluatedRules}
	err := s.ask(p, func(q *query) error {
		slot := s.index.FindNode(node)
		if slot < 0 {
			return unknownNode(node)
		}
		if err := q.prefilter(); err != nil {
			return err
		}
		verdict = Verdict{q.check(slot), q.unchecked()}
		return nil
	})
	return verdict, err
}

// ask runs a query under the read lock.
func (s *state) ask(p *Pod, run func(*query) error) error {
	if p == nil {
		return errNilPod
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	q := s.queries.Get()
	defer s.queries.Put(q)
	q.reset(s, p)
	err := p.comparisonErr
	if err == nil || q.profile.comparisons {
		err = run(q)
	}
	if err != nil {
		return p.self.Wrap(err)
	}
	return nil
}
