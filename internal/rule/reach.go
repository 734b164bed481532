package rule

// A Reach says where another pod has to be to change a rule's verdict on a node.
// The what-if questions save work where it is short.
type Reach uint8

// The reaches, from the shortest.
const (
	Nowhere  Reach = iota // other pods do not matter
	SameNode              // those on the node matter, and more of them never help
	Anywhere
)

// Reaches returns the Reach function of a rule that has one for all pods.
func Reaches(r Reach) func(*Query) Reach { return func(*Query) Reach { return r } }

// ReachesIf is the Reach of a rule that only some pods have.
func ReachesIf(has bool, r Reach) Reach {
	if has {
		return r
	}
	return Nowhere
}

// ReachOf returns the rule's Reach for a pod. A filter that does not say is taken
// to reach Anywhere, which is slow but never wrong.
func (r *Rule) ReachOf(q *Query) Reach {
	if r.Reach != nil {
		return r.Reach(q)
	}
	return ReachesIf(r.Filter != nil, Anywhere)
}
