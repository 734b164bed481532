package whatif

import (
	"cmp"

	"github.com/podfit/podfit/internal/rule"
)

// shortestSeries is the fewest replicas for which it pays to start a series
// (BenchmarkSeries).
const shortestSeries = 56

// placeWhileFits places up to n pods on their best nodes, and returns the first
// that does not fit, or nil. While next returns the same pod again it must leave
// the Simulation alone, because the ranking is kept from one replica to the next.
func (s *scheduler) placeWhileFits(n int, next func() (*candidate, error)) (stuck *candidate, err error) {
	var (
		last    *candidate
		repeats int
		series  *rule.Series
	)
	for ; n > 0; n-- {
		c, err := next()
		if err != nil {
			return nil, err
		}
		if repeats++; c != last {
			last, repeats, series = c, 0, nil
		}
		// The first replica may be the first of its kind, which affinity treats apart.
		if repeats == 1 && n >= shortestSeries {
			if err := ask(s.sim, c, func(q *rule.Query) { series = q.Series(s.Destinations) }); err != nil {
				return nil, err
			}
		}
		if series != nil {
			if node := series.Best(); node != "" {
				if series, err = s.follow(series, c, node); err != nil {
					return nil, err
				}
				continue
			}
			series = nil
		}
		if placed, err := s.place(c, s.best); !placed || err != nil {
			return c, err
		}
	}
	return nil, nil
}

// follow places a replica, and returns the series if it can go on.
func (s *scheduler) follow(series *rule.Series, c *candidate, node string) (*rule.Series, error) {
	placement := s.plan.Placed[len(s.plan.Placed)-1]
	placement.Node = node
	s.plan.Placed = append(s.plan.Placed, placement)
	if err := cmp.Or(s.ctx.Err(), placePod(s.sim, c.pod, node)); err != nil {
		return nil, err
	}
	err := ask(s.sim, c, func(q *rule.Query) {
		if !series.Placed(q) {
			series = nil
		}
	})
	return series, err
}
