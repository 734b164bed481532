package volumes

import (
	"math"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// Score prefers the nodes where a pod's waiting claims take the least share of
// their volumes, or of their drivers' capacity.
var Score = rule.Score{
	Plugins: []score.Plugin{score.VolumeBinding}, Mirrors: "volumebinding.VolumeBinding.Score",
	Data: &data, Kinds: bindingKinds, Raw: rawScores,
}

// Args are the VolumeBinding plugin's arguments. A release without the score has none.
type Args struct{ Shape score.Shape }

func rawScores(q *rule.Query, nodes bitset.Set) (bool, error) {
	defer q.Release(q.Mark())
	b := startBinder(q, usesOf(q))
	if b == nil || !b.shelved && len(b.reserved) == 0 {
		return false, nil
	}
	// The plugin scores what its filter has found.
	args := parts.Get[Args](q.Profile.Args)
	if args == nil || q.Pod.Pinned != "" || !binds(q) {
		return false, nil
	}
	b.each(q, nodes, func(slot int, alike bitset.Set) {
		if !b.try(slot) {
			return
		}
		switch raw := b.score(args.Shape); {
		case raw == 0:
		case alike == nil:
			q.Raw.AddNode(slot, raw)
		default:
			q.Raw.AddBits(alike, raw)
		}
	})
	return true, nil
}

// score is the mean over classes. New volumes count only if no claim has matched a
// free one.
func (b *binder) score(shape score.Shape) float64 {
	static := false
	for i := range b.requests {
		static = static || b.requests[i].volume != nil && !b.requests[i].early
	}
	var sum, classes int64
	for i := range b.requests {
		class, ok := b.requests[i].scoredClass(static)
		var requested, size int64
		for j := 0; ok && j < len(b.requests); j++ {
			r := &b.requests[j]
			if other, counts := r.scoredClass(static); !counts || other != class {
				continue
			}
			ok = j >= i // or else the class has been counted
			if requested += r.found.size; static {
				size += r.volume.size
			} else {
				size = r.capacity.total
			}
		}
		if !ok {
			continue
		}
		utilization := int64(100)
		if size != 0 && requested <= size {
			utilization = requested * 100 / size
		}
		sum, classes = sum+shape.At(utilization), classes+1
	}
	if classes <= 1 {
		return float64(sum)
	}
	return math.Round(float64(sum) / float64(classes))
}

func (r *request) scoredClass(static bool) (class string, counts bool) {
	switch {
	case r.early:
	case static && r.volume != nil:
		return r.volume.scoredClass, true
	case !static && r.capacity != nil && r.found.defaulted:
		return r.className, true
	case !static && r.capacity != nil:
		return r.found.scoredClass, true
	}
	return "", false
}
