package whatif

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/explain"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// schedule tries every pod that waits for a node.
func (p *plane) schedule() error {
	p.park()
	queue := slices.DeleteFunc(p.queue, func(m *member) bool { return m.phase != queued })
	// The scheduler takes a pod as it comes, and sorts only those that wait together.
	if shuffle(p.order, queue); !p.order.delays() {
		slices.SortStableFunc(queue, func(a, b *member) int { return cmp.Compare(b.design.priority, a.design.priority) })
	}
	freed := p.freed
	p.queue, p.freed = queue, nil
	if err := p.placeRuns(); err != nil {
		return err
	}
	_, err := retry(len(queue), func(i int) int32 { return queue[i].design.priority }, func(i int) (effort, error) {
		placed, err := p.try(queue[i], freed)
		return effort{placed, placed}, err
	})
	return err
}

// park sets aside the pods that have waited long, as the scheduler does, so that
// they are not tried at each step of a long rollout or drain. They return when room
// that would do comes free, at ever longer intervals, and when nothing else happens.
func (p *plane) park() {
	const patience = 4
	if p.rounds++; p.stalled || p.rounds&(p.rounds-1) == 0 {
		p.queue, p.parked = append(p.parked, p.queue...), nil
		return
	}
	p.queue = slices.DeleteFunc(p.queue, func(m *member) bool {
		if m.rounds++; m.rounds > patience {
			p.parked = append(p.parked, m)
		}
		return m.rounds > patience
	})
	if p.closed != nil {
		p.freed = slices.DeleteFunc(p.freed, p.closed)
	}
	if len(p.freed) == 0 {
		return
	}
	var woken []*member
	var last *design // replicas come in a row
	fits := false
	p.parked = slices.DeleteFunc(p.parked, func(m *member) bool {
		if m.design != last {
			last, fits = m.design, m.design.pod != nil && p.mayFit(m.design, p.freed)
		}
		if fits {
			woken = append(woken, m)
		}
		return fits || m.phase != queued
	})
	p.queue = append(woken, p.queue...)
}

// placeRuns places the long runs of replicas at the head of the queue, for as long as
// they fit, without ranking all nodes for each.
func (p *plane) placeRuns() error {
	for queue := p.queue; len(queue) > shortestSeries && p.order == (order{}) && p.closed == nil; {
		d, n := queue[0].design, 1
		for n < len(queue) && queue[n].design == d {
			n++
		}
		if n <= shortestSeries || d.malformed != nil || *d.failedAt == p.changes+1 {
			break
		}
		p.plan.Placed = p.plan.Placed[:0]
		stuck, err := p.placeWhileFits(n, func() (*candidate, error) { return d.candidate, nil })
		if err = cmp.Or(err, p.filter(d.candidate)); err != nil {
			return err
		}
		p.effort.note(len(p.plan.Placed), p.result.Len()+1)
		for i, placement := range p.plan.Placed {
			p.bind(queue[i], placement, len(p.plan.Placed)-1-i)
		}
		if queue = queue[n:]; stuck != nil {
			break
		}
	}
	return nil
}

// bind takes note of a pod that has been placed, ahead of some more.
func (p *plane) bind(m *member, at Placement, since int) {
	m.placement, m.node, m.Name = at, at.Node, opaque.Open(p.sim).PlacedName(opaque.Open(m.design.pod), since)
	m.become(starting)
	if p.starting = append(p.starting, m); p.byName != nil {
		p.byName[m.Key] = m
	}
	m.crew.account.placed = append(m.crew.account.placed, m)
	p.events++
	p.changes++
}

// try places a pod if it can, by preemption if need be.
func (p *plane) try(m *member, freed []string) (placed bool, err error) {
	d := m.design
	if m.phase != queued || d.pod == nil || *d.failedAt == p.changes+1 || m.bystander && *d.failedAt > 0 && !p.mayFit(d, freed) {
		return false, nil
	}
	mayReturn := false
	d.malformed, p.plan.Placed = nil, p.plan.Placed[:0]
	placed, err = p.place(d.candidate, func(c *candidate) (node string, err error) {
		if node, mayReturn, err = p.choose(c); node == "" && err == nil && !m.bystander {
			node, err = p.preempt(m)
		}
		return node, err
	})
	if err != nil && !placed && p.ctx.Err() == nil && (m.existed || d.from != "") {
		d.malformed, err = err, nil // a stored pod that the scheduler gives up on stops no other
	}
	if !placed || err != nil {
		*d.failedAt = p.changes + 1
		p.effort.failed = p.effort.failed || !m.bystander
		return false, err
	}
	at := p.plan.Placed[0]
	at.MayReturn, at.AfterRemoval = mayReturn, p.late
	p.bind(m, at, 0)
	return true, nil
}

// mayFit is a quick look at whether room that has come free takes a pod, so that
// a long rollout does not try every pending pod on every node at each step.
func (p *plane) mayFit(d *design, freed []string) bool {
	const few = 8
	return len(freed) > few || slices.ContainsFunc(freed, func(node string) bool {
		verdict, _ := p.sim.Check(d.pod, node) // which fails with an error
		return verdict.Failed == 0
	})
}

// choose returns the best node that is not being drained, or "", and whether the
// scheduler would rather take one that is.
func (p *plane) choose(c *candidate) (node string, mayReturn bool, err error) {
	if p.chooser != nil {
		node, err = p.chooser(c)
		return node, false, err
	}
	if node, err = p.best(c); c.node != "" {
		if node == "" || p.closed != nil && p.closed(node) {
			return "", false, err
		}
		p.effort.note(1, 1)
		return node, false, err
	} else if node != "" && p.closed != nil && p.closed(node) {
		p.result.Keep(func(node string) bool { return !p.closed(node) })
		node, _ = p.result.Best()
		mayReturn = true
	}
	if node != "" {
		p.effort.note(1, p.result.Len())
		if node != opaque.Open(c.pod).Nominated {
			node = p.order.breakTie(node, &p.result, p.closed)
		}
	}
	return node, mayReturn, err
}

// preempt evicts the pods that the scheduler would evict for one that fits
// nowhere, and returns their node, or "".
func (p *plane) preempt(m *member) (node string, err error) {
	if p.hasty || p.lowest != nil && m.design.priority <= *p.lowest {
		return "", nil
	}
	var found explain.Preemption
	err = ask(p.sim, m.design.candidate, func(q *rule.Query) {
		found = explain.PreemptAmong(q, func(node string) bool {
			return (p.closed == nil || !p.closed(node)) && (p.Destinations == nil || p.Destinations(node))
		})
	})
	if node = found.Node; err != nil || node == "" {
		return "", err
	}
	p.effort.note(1, 1)
	for _, name := range found.Victims {
		if err := p.evictFor(m, name, node); err != nil {
			return "", err
		}
	}
	return node, p.filter(m.design.candidate) // for what is unchecked
}

// evictFor removes a victim, and has its controller replace it.
func (p *plane) evictFor(preemptor *member, name store.Key, node string) error {
	pod, _ := p.sim.Pod(name.Namespace, name.Name)
	blame, m := preemptor.crew.blame, p.member(name)
	followed := m != nil
	if !followed {
		m = storedMember(p.sim, name)
	}
	// A pod that is leaving anyway, or that has only just been placed, is no loss.
	victim := m.replaces
	if m.design == nil && m.alive() {
		victim = &Victim{Pod: name.String(), From: node, By: preemptor.design.name}
		blame.victims = append(blame.victims, victim)
	}
	if m.phase == ready && p.healthy != nil {
		p.healthy(m.Namespace, pod.Labels, -1)
	}
	if followed {
		m.crew.vacancies, m.crew.preempted = append(m.crew.vacancies, victim), m.crew.preempted+1
		if m.crew.resting != nil {
			p.controllers, m.crew.resting = append(p.controllers, m.crew.resting), nil
		}
		p.replacer.forgetProgress(pod)
		return p.remove(m)
	}
	if p.replacer.comesBack(pod) {
		r, err := p.replace(pod, false, p.others)
		if err != nil {
			return err
		}
		r.blame, r.vacancies, p.controllers = blame, []*Victim{victim}, append(p.controllers, r)
	} else if p.closed != nil && !isLeaving(pod) && !isStatic(pod) {
		blame.lost = append(blame.lost, name.String())
	}
	return p.evict(*m)
}

// addBystanders queues the stored pending pods that no controller of the plane
// has claimed. They take room that a rollout frees, as they do in a cluster.
func (p *plane) addBystanders() {
	own, c := p.queue, newCrew(new(account))
	p.queue = nil // they have waited longest
	failedAt := map[store.Controller]*int{}
	for _, pod := range p.roster.pending {
		if p.claimed[keyOf(pod)] {
			continue
		}
		m := pendingMember(p.sim, pod)
		if m.bystander = true; m.design.malformed != nil || p.filter(m.design.candidate) != nil || p.result.Unchecked().Has(fit.SchedulingGates|fit.SchedulerName) {
			continue
		}
		if m.controller.Kind == replicaSetKind { // whose pods are alike
			failedAt[m.controller] = cmp.Or(failedAt[m.controller], m.design.failedAt)
			m.design.failedAt = failedAt[m.controller]
		}
		p.join(&c, m)
	}
	p.queue = append(p.queue, own...)
}
