package fit

import (
	"errors"

	"github.com/podfit/podfit/internal/opaque"
)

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
	return s.engine().Answer(p.compiled(), r.inner(), filter, score)
}

// Check applies every rule to one node. The errors are Filter's, and
// ErrUnknownNode. With an error the verdict fails every rule, so it never fits.
func (s *state) Check(p *Pod, node string) (Verdict, error) {
	failed, unchecked, err := s.engine().Check(p.compiled(), node)
	return Verdict{Rules(failed), Rules(unchecked)}, err
}

// Explain applies every rule to every node, and keeps the reasons. Its errors
// are Rank's.
func (s *state) Explain(p *Pod) (*Explanation, error) {
	e, err := s.engine().Explain(p.compiled())
	if err != nil {
		return nil, err
	}
	return &Explanation{explanationBox: opaque.Wrap(*e)}, nil
}

// ExplainNode is Check with the reasons: the report that Explain would give for one
// node, but with no scores, as those depend on the other nodes. Its errors are Check's.
func (s *state) ExplainNode(p *Pod, node string) (NodeReport, error) {
	r, err := s.engine().ExplainNode(p.compiled(), node)
	return nodeReport(r), err
}
