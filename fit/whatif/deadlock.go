package whatif

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// A rollout is a controller that replaces old pods with new ones.
type rollout interface {
	// oldPods returns the pods that it has yet to replace. Some may have gone.
	oldPods() []*member
	// cures returns the changes of strategy to try, the mildest first.
	cures() []cure
}

// A cure is a workload with another strategy.
type cure struct {
	change string
	object runtime.Object
}

// deadlock returns nil unless a rollout that has stuck is held up by its old pods.
func (p *plane) deadlock(r rollout, a *account) (*Deadlock, error) {
	start := p.sim.Checkpoint()
	defer p.sim.Release(start)
	blockers, err := p.blockers(slices.DeleteFunc(r.oldPods(), func(m *member) bool { return !m.bound() }), a.obstacles(a.status()))
	if err = errors.Join(err, p.sim.Rollback(start)); err != nil || len(blockers) == 0 {
		return nil, err
	}
	slices.Sort(blockers)
	d := &Deadlock{Blockers: blockers}
	for _, c := range r.cures() {
		outcomes, err := p.apply(p.roster, []runtime.Object{c.object}, false)
		if err = errors.Join(err, p.sim.Rollback(start)); err != nil {
			return nil, err
		}
		if outcomes[0].Pending == 0 {
			d.Cure = c.change
			break
		}
	}
	return d, nil
}

// blockers takes the old pods away, and names those that stood in a new one's way.
func (p *plane) blockers(old []*member, obstacles []obstacle) (names []string, err error) {
	quotas, opened := quotas{sim: p.sim}, map[string]bool{}
	if err := quotas.remove(old); err != nil || len(old) == 0 {
		return nil, err
	}
	helps, tried := false, map[any]bool{}
	for _, o := range obstacles {
		switch {
		case o.old:
		case o.Cause == OverQuota && o.design != nil:
			if admitted, _ := quotas.admit(o.design, 1); admitted > 0 {
				helps, opened = true, nil
			}
		case o.Cause == Unschedulable && opened != nil && (o.Node != "" || o.kin == nil || !tried[o.kin]):
			if err := p.filter(o.design.candidate); err != nil {
				return nil, err
			}
			tried[o.kin] = true
			for node := range p.result.All() {
				helps, opened[node] = true, true
			}
		}
	}
	// If none was on a node that has opened, they act from afar, as by a quota or a zone.
	near := slices.ContainsFunc(old, func(m *member) bool { return opened[m.node] })
	for _, m := range old {
		if helps && (!near || opened[m.node]) {
			names = append(names, m.String())
		}
	}
	return names, nil
}
