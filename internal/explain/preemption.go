package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/preempt"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// A Preemption is fit.Preemption. It is a plain value.
type Preemption struct {
	Node       string
	Victims    []store.Key
	Violations int
	Message    string
	Obstacle   Obstacle

	aborted bool // by a plugin's error, which is then the whole message
}

// An Obstacle is why no eviction helps. It is a plain value.
type Obstacle uint8

// The obstacles.
const (
	NoObstacle      Obstacle = iota
	NeverPreempts            // the pod's preemptionPolicy
	AwaitingVictims          // of its earlier preemption
	Unresolvable             // no node fails for the sake of its pods
	NoLowerPriority          // those that do have no pod that it may evict
	StillFails               // even with those pods gone
	TurnedOff                // the profile does not preempt
)

// Preempt returns what the scheduler's PostFilter makes of the pod. It is zero if the
// pod fits, or if there are no nodes.
func Preempt(q *rule.Query) Preemption {
	nodes := q.Borrow(q.Nodes())
	if q.Filter(nodes); !nodes.Empty() {
		return Preemption{}
	}
	return preemption(q, func() *explainer { return survey(q, q.Nodes()) })
}

// preemption mirrors upstream's RunPostFilterPlugins. It calls surveyed only if it has
// to say why no eviction helps.
func preemption(q *rule.Query, surveyed func() *explainer) Preemption {
	if q.Nodes().Empty() || q.Pod.Pinned != "" {
		return Preemption{}
	}
	p, search := Preemption{Obstacle: TurnedOff}, q.Search()
	// Asked now, since a search for victims would show the plugin more nodes.
	devices, prepared := deviceWords(q, search)
	var words []string
	for _, plugin := range q.Profile.PostFilters {
		switch {
		case plugin == config.DefaultPreemption:
			if p = evictions(q, search, surveyed); p.Node != "" || p.aborted {
				return p
			}
			words = append(words, p.Message)
		case plugin != config.DynamicResources:
		case !prepared: // it trips over the state that it never got to write
			return Preemption{Message: "not found", Obstacle: Unresolvable}
		case devices != "":
			words = append(words, devices)
		}
	}
	p.Message = strings.Join(words, ", ")
	return p
}

// deviceWords returns those of the PostFilter of DynamicResources, if its preFilter has run.
func deviceWords(q *rule.Query, search rule.Search) (words string, prepared bool) {
	at, rejector := slices.Index(q.Profile.PreFilters, config.DynamicResources), slices.Index(q.Profile.PreFilters, search.RejectedBy)
	if at < 0 || search.Rejection != "" && rejector >= 0 && rejector < at {
		return "", false
	}
	for r := range q.Rules {
		if r.PostFilter != nil {
			words = r.PostFilter(q)
		}
	}
	return words, true
}

// evictions mirrors the PostFilter of DefaultPreemption.
func evictions(q *rule.Query, early rule.Search, surveyed func() *explainer) Preemption {
	const prefix = "preemption: "
	switch {
	case q.Pod.NeverPreempts:
		return Preemption{Message: prefix + "not eligible due to preemptionPolicy=Never.", Obstacle: NeverPreempts}
	case awaitsVictims(q):
		return Preemption{Message: prefix + "not eligible due to a terminating pod on the nominated node.", Obstacle: AwaitingVictims}
	}
	search := preempt.NewSearch(q)
	var best preempt.Choice
	if early.Rejection == "" {
		best = search.Best()
	}
	if best.Victims == nil {
		x := surveyed()
		counts, obstacle := x.countObstacles(search)
		if x.fault != "" {
			return Preemption{Message: prefix + x.fault, Obstacle: obstacle, aborted: true}
		}
		return Preemption{Message: prefix + unavailable(q.Nodes().Len(), histogram(counts)), Obstacle: obstacle}
	}
	p := chosen(q, best)
	if !q.Profile.Gates.SilentPreemption {
		p.Message = fmt.Sprintf("%sfound a potential placement for pod on node %s, preempting %d victims", prefix, p.Node, len(p.Victims))
	}
	return p
}

func chosen(q *rule.Query, best preempt.Choice) (p Preemption) {
	for _, v := range best.Victims {
		namespace, name := q.PodName(int(v.ID))
		p.Node, p.Violations, p.Victims = q.Roster().Name(best.Slot), best.Violations, append(p.Victims, store.Key{Namespace: namespace, Name: name})
	}
	return p
}

// PreemptAmong is Preempt for a pod that fits on none of the nodes that pass a test,
// which may be nil. It has no words, since those take a survey of every node.
func PreemptAmong(q *rule.Query, allowed func(node string) bool) Preemption {
	if q.Pod.Pinned != "" || q.Pod.NeverPreempts || !slices.Contains(q.Profile.PostFilters, config.DefaultPreemption) || q.Search().Rejection != "" || awaitsVictims(q) {
		return Preemption{}
	}
	return chosen(q, preempt.NewSearch(q).BestAmong(allowed))
}

// awaitsVictims reports whether pods that were preempted still hold the node that the
// pod is nominated to. It mirrors upstream's PodEligibleToPreemptOthers.
func awaitsVictims(q *rule.Query) bool {
	slot := q.FindNode(q.Pod.Nominated)
	if slot < 0 {
		return false
	}
	for id := range q.PodsOn(slot).All() {
		if spec := q.Store.Spec(id); spec.Preempted && q.Terminating(id) && spec.Priority < q.Pod.Priority && id != q.Self {
			return One(q, slot).Resolvable
		}
	}
	return false
}

// countObstacles counts the scheduler's reasons for which evictions help on no node.
func (x *explainer) countObstacles(search *preempt.Search) (map[string]int, Obstacle) {
	counts, obstacle := map[string]int{}, Unresolvable
	var unhelpful, victimless int
	for slot := range x.e.nodes.All() {
		switch {
		case !x.e.resolvable(slot):
			unhelpful++
		case !search.EvictAll(slot):
			victimless++
			obstacle = max(obstacle, NoLowerPriority)
		default:
			for _, reason := range x.trialStatus(slot, search.Nominees()).Reasons {
				counts[reason]++
			}
			obstacle = StillFails
		}
	}
	counts["Preemption is not helpful for scheduling"], counts["No preemption victims found for incoming pod"] = unhelpful, victimless
	return counts, obstacle
}
