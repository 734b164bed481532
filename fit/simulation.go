package fit

import (
	"cmp"
	"strconv"
)

// A Simulation is a private view of a cluster at one point in time, with the
// Cluster's Set, Delete and queries. Changes to either never show in the other,
// and neither waits for the other. It needs no closing. It is for one goroutine,
// and must not be copied. The zero value is empty, with the default profile.
type Simulation struct {
	state
}

// Simulate returns a Simulation of the present state. The two share most of
// their memory until they are changed, so it costs far less than loading.
func (s *state) Simulate() *Simulation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Simulation{state{profile: s.profile, tables: s.fork()}}
}

// Place binds a pod to a node, or moves it there, whether or not it fits. Each
// call adds another replica of a nameless pod, which is named by its
// generateName, "#" and a number. On an error, such as ErrUnknownNode, nothing
// changes.
func (s *Simulation) Place(p *Pod, node string) error {
	if p == nil {
		return errNilPod
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index.FindNode(node) < 0 {
		return p.self.Wrap(unknownNode(node))
	}
	r, replicas := p.self, s.replicas
	if r.Name == "" {
		replicas++
		r.Name = cmp.Or(p.generateName, "replica-") + "#" + strconv.Itoa(replicas)
	}
	if err := s.bind(&r, node); err != nil {
		return p.self.Wrap(err)
	}
	s.replicas = replicas
	return nil
}

// A Checkpoint is a state of one Simulation to roll back to. It is a plain
// value, and the zero value is stale.
type Checkpoint struct {
	mark *mark
}

type mark struct{ position, replicas int }

// Checkpoint marks the present state, in constant time. From the first
// checkpoint on, the Simulation remembers how to undo each change.
func (s *Simulation) Checkpoint() Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := &mark{len(s.journal), s.replicas}
	s.journal = append(s.journal, step{mark: m})
	return Checkpoint{m}
}

// Rollback undoes the changes since a checkpoint, in time proportional to
// their number. The checkpoint stays valid, and later ones go stale. A stale
// one gives ErrStaleCheckpoint and changes nothing.
func (s *Simulation) Rollback(c Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := s.journal
	if c.mark == nil || c.mark.position >= len(steps) || steps[c.mark.position].mark != c.mark {
		return ErrStaleCheckpoint
	}
	s.journal = nil // so that undoing is not recorded
	for i := len(steps) - 1; i > c.mark.position; i-- {
		if steps[i].undo != nil {
			steps[i].undo()
		}
		steps[i] = step{}
	}
	s.journal, s.replicas = steps[:c.mark.position+1], c.mark.replicas
	return nil
}

// A journal lists checkpoints and changes, from the first checkpoint on.
type journal []step

type step struct {
	mark *mark
	undo func()
}

func (j *journal) open() bool { return len(*j) > 0 }

func (j *journal) add(undo func()) { *j = append(*j, step{undo: undo}) }
