package cli

import "github.com/podfit/podfit/fit"

// A heading is how every line of JSON starts. An answer embeds it first.
type heading struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Verdict string `json:"verdict"`
}

// The verdicts.
const (
	fits      = "fits"
	preempts  = "preempts"  // runs once others are evicted
	unchecked = "unchecked" // fits by the rules that were evaluated
	pending   = "pending"
)

func verdict(placed bool, rules fit.Rules) string {
	switch {
	case !placed:
		return pending
	case rules != 0:
		return unchecked
	}
	return fits
}

// report prints one answer: as JSON if that is the format, and else by calling asText.
func (s *inquiry) report(answer any, asText func()) error {
	if s.Format == "json" {
		return s.out.json(answer)
	}
	asText()
	return nil
}

// shown returns as much of a long list as is printed without -all.
func shown[T any](s *inquiry, list []T) []T {
	const most = 20
	if s.All {
		return list
	}
	return list[:min(len(list), most)]
}

// brief bounds the JSON of an explanation, which may be nil, unless -all is given.
func (s *inquiry) brief(e *fit.Explanation) *fit.Explanation {
	if e == nil || s.All {
		return e
	}
	return e.Brief()
}
