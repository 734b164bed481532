package whatif

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/store"
)

// A replicaSet keeps a number of pods. It also stands for a ReplicationController,
// a Job, a bare pod and the replacement of one evicted pod.
type replicaSet struct {
	crew
	plane *plane
	want  int
	pods  []*member // some may have gone

	// next returns the design of the next pod. It is nil if the template is unknown.
	next   func() (*design, error)
	design *design // that of a replacement
	// singly is set if each pod has its own design.
	singly bool
	// waits reports whether another pod, which awaited then names, must be ready
	// first. Both may be nil.
	waits   func() bool
	awaited func() string

	related  []*replicaSet // the sets of its Deployment, itself included
	unsorted int           // pods to delete before they are sorted again
}

func (p *plane) newReplicaSet(a *account, pods []*member) *replicaSet {
	r := &replicaSet{crew: newCrew(a), plane: p, pods: pods}
	r.related = []*replicaSet{r}
	for _, m := range pods {
		p.join(&r.crew, m)
	}
	return r
}

// makes has the set create the pods of a workload.
func (r *replicaSet) makes(w *workload) {
	var d *design
	taken, replica := map[string]bool{}, -1
	for _, m := range r.pods {
		taken[m.revision] = true // an indexed Job's pod has its index there
	}
	r.singly = w.indexed
	r.next = func() (_ *design, err error) {
		if d == nil || w.indexed && r.refused == nil {
			for replica++; w.indexed && taken[w.index(replica)]; {
				replica++
			}
			d, err = newDesign(r.plane.sim, w.pod(replica))
			d.kin = r
		}
		return d, w.wrap(err)
	}
}

func (r *replicaSet) sync() error {
	if r.alive() >= r.want {
		r.refused = nil
		return r.shrink()
	}
	for r.next != nil && r.alive() < r.want && (r.waits == nil || !r.waits()) {
		d, err := r.next()
		if err != nil {
			return err
		}
		n := r.want - r.alive()
		if r.singly {
			n = 1
		}
		if r.pods, r.unsorted = append(r.pods, r.plane.create(&r.crew, d, n)...), 0; r.refused != nil {
			break
		}
	}
	return nil
}

// shrink deletes the pods that are too many.
func (r *replicaSet) shrink() error {
	// Pods go in a new order each time, but a large set need not be sorted that often.
	const sortEvery = 8
	surplus := r.alive() - r.want
	if surplus > 0 && (r.unsorted < surplus || r.count[ready] < r.alive()) {
		r.sort()
		r.unsorted = len(r.pods) / sortEvery
	}
	for r.unsorted -= surplus; r.alive() > r.want; r.pods = r.pods[1:] {
		if m := r.pods[0]; m.alive() {
			if err := r.plane.delete(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// sort puts first the pods that go first, as ActivePodsWithRanks does. That tells
// pods of about one age apart by their UIDs, so here the order does.
func (r *replicaSet) sort() {
	r.pods = slices.DeleteFunc(r.pods, func(m *member) bool { return !m.alive() })
	if r.want == 0 {
		return
	}
	onNode := map[string]int{}
	for _, set := range r.related {
		for _, m := range set.pods {
			if m.bound() {
				onNode[m.node]++
			}
		}
	}
	type ranked struct {
		*member
		readiness, cost, crowding int
		age                       int64
	}
	shuffle(r.plane.order, r.pods)
	list, costs := make([]ranked, len(r.pods)), map[*store.Spec]int{}
	for i, m := range r.pods {
		cost, known := costs[m.spec]
		if !known {
			cost, _ = strconv.Atoi(m.spec.Decode("").Annotations[corev1.PodDeletionCost]) // 0 if it is no number
			costs[m.spec] = cost
		}
		list[i] = ranked{m, [...]int{queued: 0, starting: 1, unready: 2, ready: 3}[m.phase], cost, onNode[m.node], 0}
		if r.plane.order.random == nil {
			list[i].age = -m.started
		}
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(a.readiness-b.readiness, cmp.Compare(a.cost, b.cost), b.crowding-a.crowding, cmp.Compare(a.age, b.age))
	})
	for i := range list {
		r.pods[i] = list[i].member
	}
}

// blocked returns what keeps the set from creating its missing pods, if anything.
func (r *replicaSet) blocked() []obstacle {
	if r.refused == nil || r.alive() >= r.want {
		return nil
	}
	return []obstacle{r.refused.obstacle(r.want - r.alive())}
}

func (r *replicaSet) status() status {
	return status{wanted: r.want, running: r.bound(), updated: r.bound(), pending: r.want - r.bound(), blocked: r.blocked()}
}
