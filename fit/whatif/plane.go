package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/store"
)

// A plane is a small control plane over a Simulation. Its controllers create and
// delete pods, its scheduler places them, and they start and stop, until nothing
// changes. It plays one order of events, once.
type plane struct {
	*scheduler
	staging
	order    order
	replacer replacer
	quotas   quotas
	closed   func(node string) bool                                      // the nodes that are being drained; may be nil
	late     bool                                                        // whether a drained node has been deleted
	healthy  func(namespace string, labels map[string]string, delta int) // told when pods become ready or are preempted; may be nil

	controllers []controller
	accounts    []*account // one for each answer
	strangers   crew       // of the evicted pods
	others      *account   // has the replacements of preempted pods

	members                   []*member
	queue, starting, stopping []*member
	parked                    []*member             // taken out of the queue for a while
	byName                    map[store.Key]*member // of members[:indexed], for victims
	indexed                   int

	roster   *roster            // nil unless objects are applied
	claimed  map[store.Key]bool // the stored pods that a controller has taken
	evicted  map[store.Key]bool
	rehoused map[*Victim]string // filled in once the plane is at rest

	rounds  int      // counts the turns of the scheduler
	stalled bool     // whether nothing happened in the last one
	events  int      // counts all that happens, so that rest can be told
	changes int      // counts the pods that come to a node or leave one
	freed   []string // the nodes that pods have left since the last scheduling
	effort  effortSpent
}

// staging says how a question is played.
type staging struct {
	worst bool // show an order that sticks, if there is one
	// hasty asks only whether the plain order ends without preemption, and explains nothing.
	// A drain that does end is kept, even if it is not sure.
	hasty   bool
	chooser chooser // in place of the best node; may be nil
	// brief tries no other order if the plain one sticks, and explains only so many problems.
	brief    bool
	explains int
}

// A controller brings its pods one step nearer to what it wants.
type controller interface{ sync() error }

// A phase is how far a pod has come.
type phase uint8

const (
	queued   phase = iota // waits for a node
	starting              // has a node, and will be ready
	ready
	unready // a stored pod that is not ready, and is taken to stay so
	stopping
	gone
)

// A member is a pod that a plane follows.
type member struct {
	store.Key // the name is "" until a nameless pod is placed
	node      string
	phase     phase
	spec      *store.Spec
	crew      *crew

	// Of a stored pod.
	controller           store.Controller
	revision, generation string // its labels that tell which template it has
	started              int64

	// Of a pod that is queued, or was.
	design    *design
	placement Placement
	replaces  *Victim
	rounds    int  // how many it has waited in the queue
	existed   bool // whether it was stored as pending
	bystander bool // whether it existed, and is none of the question's
}

func (m *member) alive() bool { return m != nil && m.phase < stopping }

func (m *member) bound() bool { return m.alive() && m.phase != queued }

func (m *member) become(next phase) {
	m.crew.count[m.phase]--
	m.crew.count[next]++
	m.phase = next
}

// A crew is the pods of one controller.
type crew struct {
	count   [gone + 1]int
	account *account // lists its new pods
	blame   *account // lists the victims of its pods
	// vacancies are its preempted pods that have no replacement yet.
	vacancies []*Victim
	preempted int // how many of its pods have been
	// refused is set while the API server will not create its next pod.
	refused *refusal
	// resting is its controller, if that has been set aside with nothing left to do.
	resting controller
}

func newCrew(a *account) crew { return crew{account: a, blame: a} }

func (c *crew) alive() int { return c.count[queued] + c.bound() }

func (c *crew) bound() int { return c.count[starting] + c.count[ready] + c.count[unready] }

// join makes a pod one of a crew.
func (p *plane) join(c *crew, m *member) {
	m.crew = c
	c.count[m.phase]++
	p.members = append(p.members, m)
	switch m.phase {
	case queued:
		p.queue, c.account.pods = append(p.queue, m), append(c.account.pods, m)
	case stopping:
		p.stopping = append(p.stopping, m)
	}
}

// create asks the API server for n pods of one design, and returns those that it
// admits.
func (p *plane) create(c *crew, d *design, n int) []*member {
	admitted, refused := p.quotas.admit(d, n)
	c.refused = refused
	pods := make([]*member, admitted)
	for i := range pods {
		pods[i] = &member{Key: d.key, design: d, spec: d.spec()}
		if len(c.vacancies) > 0 {
			pods[i].replaces, c.vacancies = c.vacancies[0], c.vacancies[1:]
		}
		p.join(c, pods[i])
	}
	p.events += admitted
	return pods
}

// delete asks for a pod to go. One that is on a node may take a while.
func (p *plane) delete(m *member) error {
	if m.phase == queued || !p.order.lingers() {
		return p.remove(m)
	}
	p.events++
	p.changes++
	p.stopping = append(p.stopping, m)
	m.become(stopping)
	return markTerminating(p.sim, m.Key)
}

// remove takes a pod away at once.
func (p *plane) remove(m *member) error {
	if m.phase != queued {
		p.changes++
		p.freed = append(p.freed, m.node)
	}
	p.events++
	m.become(gone)
	p.quotas.refund(m.Namespace, m.spec)
	if m.Name == "" {
		return nil
	}
	return deletePod(p.sim, m.Key)
}

// evict takes away at once a stored pod that no controller of the plane has.
func (p *plane) evict(stored member) error {
	if p.evicted == nil {
		p.evicted = map[store.Key]bool{}
	}
	p.evicted[stored.Key], stored.crew = true, &p.strangers
	return p.remove(&stored)
}

// settle runs until nothing changes.
func (p *plane) settle() error {
	for p.stalled = false; !p.stalled || len(p.parked) > 0; {
		before := p.events
		for _, step := range [...]func() error{p.ctx.Err, p.syncAll, p.schedule, p.advance} {
			if err := step(); err != nil {
				return err
			}
		}
		p.stalled = before == p.events
	}
	return nil
}

func (p *plane) syncAll() error {
	p.controllers = slices.DeleteFunc(p.controllers, func(c controller) bool {
		r, ok := c.(*replicaSet)
		if ok = ok && r.design != nil && r.alive() > 0; ok { // a replacement that has been created
			r.resting = r
		}
		return ok
	})
	shuffle(p.order, p.controllers)
	var delayed []controller
	before := p.events
	for i := 0; i < len(p.controllers); i++ { // which may grow
		if len(p.controllers) > 1 && p.order.delays() {
			delayed = append(delayed, p.controllers[i])
		} else if err := p.controllers[i].sync(); err != nil {
			return err
		}
	}
	// They wait only while others act, as a round that delays none of many is rare.
	for i := 0; i < len(delayed) && p.events == before && len(p.starting)+len(p.stopping) == 0; i++ {
		if err := delayed[i].sync(); err != nil {
			return err
		}
	}
	return nil
}

// advance lets pods become ready, and lets those that were deleted go.
func (p *plane) advance() (err error) {
	p.starting = p.some(p.starting, starting, func(m *member) {
		if m.become(ready); p.healthy != nil {
			p.healthy(m.Namespace, m.design.labels, +1)
		}
	})
	p.stopping = p.some(p.stopping, stopping, func(m *member) { err = cmp.Or(err, p.remove(m)) })
	return err
}

// some moves on those pods of a phase that are not delayed, and returns the others.
func (p *plane) some(pods []*member, in phase, move func(*member)) []*member {
	p.events += len(pods)
	return slices.DeleteFunc(pods, func(m *member) bool {
		if m.phase == in && !p.order.delays() {
			move(m)
		}
		return m.phase != in
	})
}

// member returns the pod of a name, if the plane follows it.
func (p *plane) member(name store.Key) *member {
	if p.byName == nil {
		p.byName = map[store.Key]*member{}
	}
	for ; p.indexed < len(p.members); p.indexed++ {
		if m := p.members[p.indexed]; m.node != "" {
			p.byName[m.Key] = m
		}
	}
	if m := p.byName[name]; m != nil && m.phase != gone {
		return m
	}
	return nil
}

// keyOf names a pod as the store does.
func keyOf(pod *corev1.Pod) store.Key { return store.Key{Namespace: namespaceOf(pod), Name: pod.Name} }
