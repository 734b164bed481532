package score

import (
	"errors"
	"fmt"
)

// maxPointScore is the highest Score of a Point, which stands for Max.
const maxPointScore = 10

// A Point is a corner of a Shape, as a scheduler's configuration writes it. It
// is a plain value.
type Point struct {
	Utilization int32 `json:"utilization"` // 0 to 100
	Score       int32 `json:"score"`       // 0 to 10
}

// A Shape maps the percentage of a resource that is in use to a score, along
// straight lines between its points, and flat beyond the first and the last. An
// empty one is invalid, and scores 0. It is safe for concurrent reads.
type Shape []Point

// At returns the score, from 0 to Max, at a utilization from 0 to 100.
func (s Shape) At(utilization int64) int64 {
	var x0, y0 int64
	for i, p := range s {
		x, y := int64(p.Utilization), int64(p.Score)*(Max/maxPointScore)
		if utilization <= x {
			if i == 0 {
				return y
			}
			return y0 + (y-y0)*(utilization-x0)/(x-x0)
		}
		x0, y0 = x, y
	}
	return y0
}

// Check returns an error unless the shape has points, each in range, in
// increasing order of utilization.
func (s Shape) Check() error {
	if len(s) == 0 {
		return errors.New("shape: needs at least one point")
	}
	for i, p := range s {
		switch {
		case p.Utilization < 0 || p.Utilization > 100:
			return fmt.Errorf("shape[%d].utilization: %d is outside 0 to 100", i, p.Utilization)
		case i > 0 && p.Utilization <= s[i-1].Utilization:
			return fmt.Errorf("shape[%d].utilization: %d is not above the one before", i, p.Utilization)
		case p.Score < 0 || p.Score > maxPointScore:
			return fmt.Errorf("shape[%d].score: %d is outside 0 to %d", i, p.Score, maxPointScore)
		}
	}
	return nil
}
