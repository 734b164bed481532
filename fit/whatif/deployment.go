package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kinds"
)

// A deployment moves pods from its old ReplicaSets to a new one, as
// pkg/controller/deployment does.
type deployment struct {
	plane  *plane
	w      *workload
	object *appsv1.Deployment

	recreates          bool
	surge, unavailable int

	current *replicaSet
	noSet   string                             // why the current set cannot be created, or ""
	old     []*replicaSet                      // oldest first
	objects map[*replicaSet]*appsv1.ReplicaSet // as they are to be stored
}

func (p *plane) newDeployment(w *workload, object, live *appsv1.Deployment, a *account) (*deployment, error) {
	d := &deployment{plane: p, w: w, object: object, objects: map[*replicaSet]*appsv1.ReplicaSet{}}
	d.readSets(p.podsOf(w), live, a)
	before := 0 // the replicas that it had
	for _, set := range d.sets() {
		before = max(before, set.want)
	}
	if live != nil {
		before = replicasOr(live.Spec.Replicas, 1)
		if live.Spec.Paused && live.UID != "" && !object.Spec.Paused && !w.stored {
			a.doubt("the Deployment is paused, and stays so unless a manifest paused it")
		}
	}
	if object.Spec.Replicas == nil && (live != nil || before > 0) {
		w.replicas = before
	}
	if err := d.readStrategy(); err != nil {
		return nil, err
	}
	d.rescale(before)
	return d, nil
}

func (d *deployment) sets() []*replicaSet { return append(slices.Clip(d.old), d.current) }

// readSets finds the ReplicaSets, and makes a new one unless the template is known.
func (d *deployment) readSets(pods []*member, live *appsv1.Deployment, a *account) {
	p, w := d.plane, d.w
	objects, podsOf := w.replicaSets(p.sim, p.roster.sets[w.key()], pods), map[string][]*member{}
	for _, m := range pods {
		podsOf[m.controller.Name] = append(podsOf[m.controller.Name], m)
	}
	known := func(set *appsv1.ReplicaSet) bool { return len(set.Spec.Template.Spec.Containers) > 0 }
	current := slices.IndexFunc(objects, func(set *appsv1.ReplicaSet) bool {
		template, liveTemplate := &set.Spec.Template, &set.Spec.Template
		if live != nil {
			liveTemplate = &live.Spec.Template
		}
		if !known(set) && len(objects) == 1 && !w.editedSince(pods, commonestRevision(pods)) { // a lone set is the live template's
			template = liveTemplate
		}
		return set.Name == w.name+"-"+w.revision() || len(template.Spec.Containers) > 0 && w.hasTemplate(template, liveTemplate)
	})
	if current < 0 {
		if live == nil && !slices.ContainsFunc(objects, known) {
			a.lookalikes = w.lookalikes(pods)
		}
		if _, why := p.quotas.take(w.namespace, countCharge(kinds.Of(&appsv1.ReplicaSet{})), 1); why != nil {
			d.noSet = "its ReplicaSet is refused: " + why()
		}
		current, objects = len(objects), append(objects, w.replicaSet(w.revision()))
	} else if revision, ok := cmp.Or(objects[current].Spec.Selector, &metav1.LabelSelector{}).MatchLabels[w.revisionKey]; ok {
		w.template.Labels[w.revisionKey] = revision
	}
	for i, object := range objects {
		owned := podsOf[object.Name]
		if len(owned) > 0 {
			w.inject(owned[0].spec.Decode(""), &object.Spec.Template)
		}
		setAccount := new(account) // old pods are no part of the answer
		if i == current {
			setAccount = a
		}
		set := p.newReplicaSet(setAccount, owned)
		set.want, set.blame, d.objects[set] = replicasOr(object.Spec.Replicas, set.alive()), a, object
		if i == current {
			d.current, w.setName = set, object.Name
			set.makes(w)
			p.roster.addSet(w.key(), object.Name)
			continue
		}
		old, err := readWorkload(object)
		if err == nil {
			_, err = newDesign(p.sim, old.pod(0))
		}
		if err == nil && known(object) {
			set.makes(old)
		} else {
			set.want = min(set.want, set.alive())
		}
		d.old = append(d.old, set)
	}
	for _, set := range d.sets() {
		set.related = d.sets()
	}
}

func (d *deployment) readStrategy() (err error) {
	const path = "spec.strategy."
	strategy := d.object.Spec.Strategy
	switch d.recreates = strategy.Type == appsv1.RecreateDeploymentStrategyType; {
	case d.recreates && strategy.RollingUpdate != nil:
		return errors.New(path + "rollingUpdate: it may not be set when the type is Recreate")
	case d.recreates:
		return nil
	case cmp.Or(strategy.Type, appsv1.RollingUpdateDeploymentStrategyType) != appsv1.RollingUpdateDeploymentStrategyType:
		return fmt.Errorf(path+"type: %q is neither RollingUpdate nor Recreate", strategy.Type)
	}
	rolling, quarter := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	surge := paceOf(path+"rollingUpdate.maxSurge", rolling.MaxSurge, quarter)
	unavailable := paceOf(path+"rollingUpdate.maxUnavailable", rolling.MaxUnavailable, quarter)
	var other error
	d.surge, err = scaled(surge.field, surge.value, d.w.replicas, true)
	d.unavailable, other = scaled(unavailable.field, unavailable.value, d.w.replicas, false)
	if d.surge == 0 && d.unavailable == 0 { // by rounding
		d.unavailable = 1
	}
	d.unavailable = min(d.unavailable, d.w.replicas)
	return cmp.Or(err, other, unavailable.checkShare(), checkProgress(surge, unavailable))
}

// rescale gives a new count of replicas to the sets that have pods, which the
// controller does before it looks at the template.
func (d *deployment) rescale(before int) {
	n, total := d.w.replicas, d.total()
	active := slices.DeleteFunc(d.sets(), func(set *replicaSet) bool { return set.want == 0 })
	if n == before || len(active) == 0 {
		return
	}
	allowed := n
	if len(active) > 1 && n > 0 {
		allowed += d.surge
	}
	// The largest set changes first, and takes what rounding leaves. Of equal sets
	// the newer grows and the older shrinks.
	left := allowed - total
	if left > 0 {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *replicaSet) int { return b.want - a.want })
	for _, set := range active {
		share := int(math.Round(float64(set.want)*float64(allowed)/float64(total))) - set.want
		share = max(min(share, max(0, left)), min(0, left))
		set.want, left = set.want+share, left-share
	}
	active[0].want = max(0, active[0].want+left)
}

func (d *deployment) total() int {
	total := d.current.want
	for _, set := range d.old {
		total += set.want
	}
	return total
}

func (d *deployment) sync() error {
	if err := d.syncSets(); err != nil || d.object.Spec.Paused {
		return err
	}
	for {
		before := [2]int{d.total(), d.current.want}
		if d.recreates {
			d.recreate()
		} else if d.noSet == "" {
			d.roll()
		}
		if before == [2]int{d.total(), d.current.want} {
			return nil
		}
		if err := d.syncSets(); err != nil {
			return err
		}
	}
}

func (d *deployment) syncSets() error {
	for _, set := range d.old {
		if err := set.sync(); err != nil {
			return err
		}
	}
	return d.current.sync()
}

func (d *deployment) recreate() {
	left := 0
	for _, set := range d.old {
		set.want, left = 0, left+set.alive()+set.count[stopping]
	}
	if left == 0 && d.noSet == "" {
		d.current.want = d.w.replicas
	}
}

// roll takes one step of rolloutRolling.
func (d *deployment) roll() {
	n, current := d.w.replicas, d.current
	current.want = min(n, current.want+max(0, n+d.surge-d.total()))

	least := n - d.unavailable
	spare := d.total() - least - (current.want - min(current.want, current.count[ready]))
	if spare <= 0 {
		return
	}
	available := current.count[ready]
	for _, set := range d.old { // pods that are not ready cost nothing
		cut := min(spare, max(0, set.want-set.count[ready]))
		set.want, spare, available = set.want-cut, spare-cut, available+set.count[ready]
	}
	for _, set := range d.old {
		cut := min(set.want, max(0, available-least))
		set.want, available = set.want-cut, available-cut
	}
}

func (d *deployment) status() status {
	s := status{wanted: d.w.replicas, updated: d.current.bound(), blocked: d.current.blocked()}
	for _, set := range d.sets() {
		s.running += set.bound()
	}
	s.waiting.Pod, s.waiting.Message = nameOf(d.w.pod(0)), "the rollout goes on only when more pods are ready"
	if s.pending = s.wanted - s.updated; d.object.Spec.Paused {
		s.pending, s.waiting.Message = max(0, s.wanted-s.running), "the Deployment is paused"
	} else if d.noSet != "" && s.pending > 0 {
		s.blocked = []obstacle{{Pod: s.waiting.Pod, Count: s.pending, Cause: OverQuota, Message: d.noSet}}
	}
	for i := 0; i < len(d.old) && s.pending > 0; i++ {
		s.old = append(s.old, d.old[i].account.obstacles(status{blocked: d.old[i].blocked()})...)
	}
	return s
}

func (d *deployment) oldPods() (pods []*member) {
	for _, set := range d.old {
		pods = append(pods, set.pods...)
	}
	return pods
}

func (d *deployment) save() error {
	saved := *d.object
	saved.Namespace, saved.Name, saved.UID, saved.Spec.Replicas = d.w.namespace, d.w.name, d.w.uid, new(int32(d.w.replicas))
	err := d.plane.sim.Set(&saved)
	for _, set := range d.sets() {
		if d.objects[set].Spec.Replicas = new(int32(set.want)); set != d.current || d.noSet == "" {
			err = errors.Join(err, d.plane.sim.Set(d.objects[set]))
		}
	}
	return err
}

// cures returns changes of strategy, the mildest first.
func (d *deployment) cures() (list []cure) {
	with := func(text string, strategy appsv1.DeploymentStrategy) {
		changed := *d.object
		changed.Spec.Strategy = strategy
		list = append(list, cure{text, &changed})
	}
	if d.recreates {
		return nil
	}
	surge := ptr.Deref(d.object.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxSurge
	for n := max(1, 2*d.unavailable); n < d.w.replicas || n == 1; n *= 2 {
		with(fmt.Sprint("maxUnavailable: ", n), appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: surge, MaxUnavailable: new(intstr.FromInt(n))}})
	}
	with("type: Recreate", appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType})
	return list
}
