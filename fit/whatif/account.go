package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/admission"
)

// An account gathers what one answer reports: that for an applied workload, or
// for a drain.
type account struct {
	status  func() status
	pods    []*member // those that were queued
	placed  []*member // in the order of placing
	victims []*Victim
	lost    []string

	uncertain string
	mayEnd    bool // whether some other order leaves no pod of the question pending
	// lookalikes counts the running pods that may have the applied template already,
	// if their own is unknown.
	lookalikes int
}

// A status is a controller's own view of its pods.
type status struct {
	wanted, running, updated int
	// pending counts the pods that should run and do not, those of blocked included.
	pending int
	blocked []obstacle // what keeps pods from being created or evicted
	old     []obstacle // what keeps pods of an earlier template from running
	waiting obstacle   // stands for the pending pods that nothing else accounts for
}

// An obstacle is a Problem that is yet to be explained.
type obstacle struct {
	Problem
	design *design // nil if the pod is one that runs
	kin    any     // equal for obstacles that one explanation serves, or nil
	old    bool    // whether the pod has an earlier template
}

func (a *account) doubt(reason string) { a.uncertain = cmp.Or(a.uncertain, reason) }

// doubtWithout doubts the answer if the Simulation was not allowed one of some kinds.
func (a *account) doubtWithout(sim *fit.Simulation, kinds ...string) {
	for _, kind := range sim.Withheld() {
		if slices.Contains(kinds, kind) {
			a.doubt("it depends on the objects of kind " + kind + ", which could not be read")
		}
	}
}

// obstacles lists every pending pod, at little cost.
func (a *account) obstacles(s status) (list []obstacle) {
	position := map[*design]int{}
	for _, m := range a.pods {
		if m.phase != queued {
			continue
		}
		d := m.design
		if at, ok := position[d]; ok {
			list[at].Count++
			continue
		}
		o := obstacle{Pod: d.name, Count: 1, Node: cmp.Or(d.node, d.from), Cause: Unschedulable, design: d, kin: d.kin}
		if d.malformed != nil {
			o.Cause, o.Message = Malformed, d.malformed.Error()
		}
		position[d], list = len(list), append(list, o)
	}
	list = append(list, s.blocked...)
	s.waiting.Count = s.pending
	for _, o := range list {
		s.waiting.Count -= o.Count
	}
	for _, o := range s.old { // each stands for a pod that waits, while there is one
		o.Count, o.old = min(o.Count, max(0, s.waiting.Count)), true
		list, s.waiting.Count = append(list, o), s.waiting.Count-o.Count
	}
	if s.waiting.Count > 0 {
		s.waiting.Cause = Waiting
		list = append(list, s.waiting)
	}
	return list
}

// victims returns an account's victims, each with the node of its replacement.
func (p *plane) victims(a *account) (list []Victim) {
	if len(a.victims) == 0 {
		return nil
	}
	if p.rehoused == nil {
		p.rehoused = map[*Victim]string{}
		for _, m := range p.members {
			if m.replaces != nil && m.bound() {
				p.rehoused[m.replaces] = m.node
			}
		}
	}
	for _, v := range a.victims {
		v.Node = p.rehoused[v]
		list = append(list, *v)
	}
	return list
}

// report makes the Plan of an account, once the plane is at rest.
func (p *plane) report(a *account) (Plan, error) {
	plan := Plan{Victims: p.victims(a), Lost: a.lost, Uncertain: a.uncertain}
	for _, m := range a.placed {
		if m.alive() {
			plan.Placed = append(plan.Placed, m.placement)
		}
	}
	explained := map[any]*fit.Explanation{}
	for _, o := range a.obstacles(a.status()) {
		if err := p.ctx.Err(); err != nil {
			return Plan{}, err
		}
		if p.hasty || p.brief && len(plan.Problems) >= p.explains {
			o.Message = cmp.Or(o.Message, noOtherNode)
			plan.add(o.Problem)
		} else {
			plan.explain(p.sim, o, explained)
		}
	}
	return plan, nil
}

// explain adds an obstacle to the Plan. explained has the explanations so far, by kin.
func (p *Plan) explain(sim *fit.Simulation, o obstacle, explained map[any]*fit.Explanation) {
	if o.Cause == Unschedulable {
		var err error
		if o.Why = explained[o.kin]; o.Why == nil || o.kin == nil {
			o.Why, err = sim.Explain(o.design.pod)
			explained[o.kin] = o.Why
		}
		if err != nil {
			o.Cause, o.Message = Malformed, err.Error()
		} else {
			o.Message = cmp.Or(misfit(sim, o.design), unschedulable(o.Why))
		}
	}
	if p.add(o.Problem); p.Why == nil {
		if p.Why = o.Why; o.Why == nil {
			p.Why = refusedExplanation(sim, o.Pod, o.Message)
		}
	}
}

// misfit says why a pod does not fit on the one node that it is meant for, or "".
func misfit(sim *fit.Simulation, d *design) string {
	if d.node == "" {
		return ""
	}
	var reasons []string
	report, _ := sim.ExplainNode(d.pod, d.node) // which is empty if there is no such node
	for _, f := range report.Failures {
		reasons = append(reasons, f.Reason)
	}
	if len(reasons) == 0 {
		return ""
	}
	return fmt.Sprintf("it does not fit on %s: %s", d.node, strings.Join(slices.Compact(reasons), ", "))
}

func unschedulable(why *fit.Explanation) string {
	return cmp.Or(why.Message(), "only nodes that are no destination would take it")
}

// add counts the pods of a problem as pending.
func (p *Plan) add(problem Problem) {
	p.Stuck, p.Pending, p.Problems = cmp.Or(p.Stuck, problem.Pod), p.Pending+problem.Count, append(p.Problems, problem)
}

// refusedExplanation explains a pod that no node is to blame for.
func refusedExplanation(sim *fit.Simulation, pod, cause string) *fit.Explanation {
	namespace, name, _ := strings.Cut(pod, "/")
	refused := new(fit.Pod)
	opaque.Open(refused).Namespace, opaque.Open(refused).Name = namespace, name
	admission.Refuse(opaque.Open(refused), cause)
	why, _ := sim.Explain(refused) // it has no rule that could be malformed
	return why
}
