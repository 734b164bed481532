package rule

// A Loss is what a rule loses, for one pod, when the objects of a kind are withheld.
type Loss uint8

// The losses. After either of the last two the rule is unchecked.
const (
	NoLoss   Loss = iota
	Doubtful      // it may pass nodes that the scheduler would refuse
	Blind         // it may refuse nodes wrongly too, so it is not run
)

// LossIf returns a loss if the kind matters, and else NoLoss.
func LossIf(matters bool, loss Loss) Loss {
	if matters {
		return loss
	}
	return NoLoss
}

// weighLosses notes which rules suffer from the kinds that are withheld.
func (q *Query) weighLosses() {
	var blind, doubtful Set
	for r := range q.Rules {
		switch _, loss := q.worstLoss(r); loss {
		case Blind:
			blind |= r.ID
		case Doubtful:
			doubtful |= r.ID
		}
	}
	q.blind, q.lossy = blind, blind|doubtful
}

func (q *Query) worstLoss(r *Rule) (kind string, worst Loss) {
	for i := 0; i < len(q.Store.Withheld) && r.Without != nil; i++ {
		if loss := r.Without(q, q.Store.Withheld[i]); loss > worst {
			kind, worst = q.Store.Withheld[i], loss
		}
	}
	return kind, worst
}

// Losses yields each rule that is unchecked for want of a kind, with that kind.
func (q *Query) Losses(yield func(*Rule, string) bool) {
	for _, r := range q.Profile.Rules {
		if r.ID&q.lossy != 0 {
			if kind, _ := q.worstLoss(r); !yield(r, kind) {
				return
			}
		}
	}
}
