package whatif

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/podfit/podfit/fit"
)

// An order decides what a cluster leaves to chance: which of the best nodes a pod
// takes, which old pod goes first, and who is quicker. The zero value is the
// plain order, in which ties go to the smallest name and nothing takes time. Any
// other is drawn from a seed, so that an answer depends on the objects alone.
type order struct{ random *rand.Rand }

func newOrder(seed int) order {
	if seed == 0 {
		return order{}
	}
	return order{rand.New(rand.NewPCG(uint64(seed), 0))}
}

// lingers reports whether a deleted pod holds its room for a while.
func (o order) lingers() bool { return o.random != nil }

// delays reports whether something that could happen now happens later.
func (o order) delays() bool { return o.random != nil && o.random.IntN(3) == 0 }

func shuffle[T any](o order, list []T) {
	if o.random != nil {
		o.random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
}

// breakTie returns one of the nodes that score as well as the best.
func (o order) breakTie(best string, r *fit.Result, closed func(string) bool) string {
	if o.random == nil {
		return best
	}
	// By a hash of the name, since the nodes come in no fixed order.
	salt, top, lowest, hash := o.random.Uint64()|1, int64(-1), uint64(0), fnv.New64a()
	for node, total := range r.All() {
		if total < top || closed != nil && closed(node) {
			continue
		}
		hash.Reset()
		hash.Write([]byte(node))
		if rank := hash.Sum64() * salt; total > top || rank < lowest {
			best, top, lowest = node, total, rank
		}
	}
	return best
}

// effortSpent is what a play shows of how much the order could matter.
type effortSpent struct {
	placed, fewestNodes int
	failed              bool // whether some pod had to wait for a node
}

func (e *effortSpent) note(placed, feasible int) {
	if e.placed == 0 || feasible < e.fewestNodes {
		e.fewestNodes = feasible
	}
	e.placed += placed
}

// rehearsals returns how many other orders to try. None is needed if nothing
// happened, or if every pod had more nodes to choose from than the others could
// have filled, or a good part of the cluster.
func (p *plane) rehearsals() int {
	const (
		most    = 32
		budget  = 256 // pods to place in all, beyond the first rehearsal
		ample   = 8
		cheaper = 16 // pods to follow for the cost of placing one
	)
	e := p.effort
	if p.hasty || p.changes == 0 || e.placed == 0 && p.closed != nil ||
		!e.failed && e.fewestNodes >= max(ample, min(e.placed, countNodes(p.sim)/4)) {
		return 0
	}
	cost := e.placed + len(p.members)/cheaper
	if p.roster != nil {
		cost += len(p.roster.pending)
	}
	return min(most, max(1, budget/max(1, cost)))
}

// A tally is what must be the same in every order for an answer to be sure.
type tally struct {
	running, updated, pending int
	victims, homeless         int
	causes                    string
}

// rehearse plays a question in the plain order, and in others if they may end
// differently. It notes in each account whether they do, and leaves the Simulation
// as the plain order does; or, if it is to show the worst, as the first order that sticks.
func (s *scheduler) rehearse(how staging, stage func(*plane) error) (*plane, error) {
	start := s.sim.Checkpoint()
	defer s.sim.Release(start)
	play := func(seed int) (*plane, error) {
		p := &plane{scheduler: s, staging: how, replacer: replacer{sim: s.sim}, order: newOrder(seed), quotas: quotas{sim: s.sim}, others: new(account)}
		if err := s.sim.Rollback(start); err != nil {
			return nil, err
		}
		return p, stage(p)
	}
	p, err := play(0)
	if err != nil || p.rehearsals() == 0 {
		return p, err
	}
	sticks := func(tallies []tally) bool {
		return slices.ContainsFunc(tallies, func(t tally) bool { return t.pending > 0 })
	}
	plays := [][]tally{p.tallies()}
	if how.brief && sticks(plays[0]) {
		return p, nil
	}
	for seed := range p.rehearsals() {
		other, err := play(seed + 1)
		if err != nil {
			return nil, err
		}
		plays = append(plays, other.tallies())
	}
	shown := 0
	if how.worst {
		shown = max(0, slices.IndexFunc(plays, sticks))
	}
	if p, err = play(shown); err != nil {
		return nil, err
	}
	mayEnd := slices.ContainsFunc(plays, func(tallies []tally) bool { return !sticks(tallies) })
	for i, a := range p.accounts {
		least, most, differs := plays[0][i].pending, 0, false
		for _, tallies := range plays {
			least, most, differs = min(least, tallies[i].pending), max(most, tallies[i].pending), differs || tallies[i] != plays[0][i]
		}
		const chance = "the order in which pods come and go"
		switch a.mayEnd = mayEnd; {
		case least == 0 && most > 0:
			a.doubt(fmt.Sprintf("it may stick: depending on %s, up to %s pending", chance, countPods(most)))
		case differs:
			a.doubt("which pods run depends on " + chance)
		}
	}
	return p, nil
}

func countPods(n int) string {
	if n == 1 {
		return "1 pod stays"
	}
	return fmt.Sprint(n, " pods stay")
}

func (p *plane) tallies() []tally {
	tallies := make([]tally, len(p.accounts))
	for i, a := range p.accounts {
		status, causes := a.status(), []Cause(nil)
		t := tally{running: status.running, updated: status.updated, victims: len(a.victims)}
		for _, o := range a.obstacles(status) {
			t.pending, causes = t.pending+o.Count, append(causes, o.Cause)
		}
		t.causes = fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(causes))))
		for _, v := range p.victims(a) {
			if v.Node == "" {
				t.homeless++
			}
		}
		tallies[i] = t
	}
	return tallies
}
