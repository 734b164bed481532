package whatif

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/pack"
	"github.com/podfit/podfit/internal/trim"
)

// A class is pods that differ in nothing that placement reads, such as the
// replicas of a Deployment.
type class struct {
	*family
	any   *candidate // stands for each of them
	count int
	pods  []*corev1.Pod // nil for copies, which have no names
	names []string

	settled int // how many went to the present nodes before any were added
}

// A family is classes that differ only in their requests for cpu and memory.
type family struct {
	traits
	number int
	source *corev1.Pod
	first  *candidate

	// tied says that arithmetic cannot tell where its pods fit, as a rule ties
	// them to other pods. Each is then tried in a Simulation.
	tied     bool
	limits   []pack.Rule
	verdicts []*fit.Verdict // by group, on a new node; nil until asked for
}

func (k *class) name(i int) string {
	if k.pods == nil {
		return k.any.name
	}
	return k.names[i]
}

// member returns one of the pods as itself.
func (k *class) member(sim *fit.Simulation, i int) (*candidate, error) {
	if len(k.pods) < 2 {
		return k.any, nil
	}
	return newCandidate(sim, k.pods[i])
}

// standIn is member for a trial, where a copy will do unless some rule might see
// a difference.
func (k *class) standIn(sim *fit.Simulation, i int) (*candidate, error) {
	if k.opaque() {
		return k.member(sim, i)
	}
	return k.any, nil
}

// A classifier sorts pods into classes.
type classifier struct {
	sim      *fit.Simulation
	classes  []*class
	families []*family

	byKey       map[string]*class
	familyByKey map[string]*family
	seen        map[string]bool
	key         []byte
	labels      []string
	spec        corev1.PodSpec
}

func classify(sim *fit.Simulation, demands []Demand) ([]*class, []*family, error) {
	c := classifier{sim: sim, byKey: map[string]*class{}, familyByKey: map[string]*family{}, seen: make(map[string]bool, len(demands))}
	total := 0
	for i, d := range demands {
		if d.Pod == nil {
			return nil, nil, fmt.Errorf("pod %d is nil", i)
		}
		if err := checkCount(fmt.Sprint("the count of pod ", i), d.Count); err != nil {
			return nil, nil, err
		}
		total += max(d.Count, 1)
		if err := c.add(d); err != nil {
			return nil, nil, err
		}
	}
	if err := checkCount("the number of pods", total); err != nil {
		return nil, nil, err
	}
	for _, k := range c.classes {
		if err := c.compile(k); err != nil {
			return nil, nil, err
		}
	}
	return c.classes, c.families, nil
}

func (c *classifier) add(d Demand) error {
	pod, name := d.Pod, nameOf(d.Pod)
	if d.Count > 1 {
		pod = nameless(pod)
	} else if pod.Name != "" {
		if c.seen[name] { // the second would only move the first
			return fmt.Errorf("the pod %q is given twice", name)
		}
		c.seen[name] = true
	}
	familyKey, err := c.encode(pod)
	if err != nil {
		return err
	}
	k := c.byKey[string(c.key)]
	if k == nil || d.Count > 1 {
		f := c.familyByKey[string(familyKey)]
		if f == nil {
			f = &family{number: len(c.families), source: pod}
			c.families, c.familyByKey[string(familyKey)] = append(c.families, f), f
		}
		k = &class{family: f}
		if c.classes = append(c.classes, k); d.Count > 1 {
			k.count = d.Count
			k.any, err = newCandidate(c.sim, pod)
			return err
		}
		c.byKey[string(c.key)] = k
	}
	k.pods, k.names, k.count = append(k.pods, pod), append(k.names, name), k.count+1
	return nil
}

func (c *classifier) compile(k *class) (err error) {
	switch {
	case k.pods == nil:
	case k.pods[0].Spec.NodeName != "":
		k.any, err = recreated(c.sim, k.pods[0])
	default:
		// The pod itself comes first, so that an error names it.
		if k.any, err = newCandidate(c.sim, k.pods[0]); err == nil && k.count > 1 {
			k.any, err = newCandidate(c.sim, nameless(k.pods[0]))
		}
	}
	if err == nil && k.first == nil {
		k.first = k.any
	}
	return err
}

// nameless returns a pod of which each placement is another replica.
func nameless(pod *corev1.Pod) *corev1.Pod {
	copied := &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	if copied.Name = ""; pod.GenerateName == "" && pod.Name != "" {
		copied.GenerateName = pod.Name + "-"
	}
	copied.Spec.NodeName, copied.DeletionTimestamp = "", nil
	return copied
}

// encode leaves the key of a pod's class in c.key, and returns the start of it,
// which is that of its family.
func (c *classifier) encode(pod *corev1.Pod) (familyKey []byte, err error) {
	var owner, name string
	for i := range pod.OwnerReferences { // default spreading reads it
		owner += pod.OwnerReferences[i].Name + pod.OwnerReferences[i].Kind
	}
	if pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || pod.DeletionTimestamp != nil || c.sim.Has(pod) ||
		len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, isEphemeral) {
		name = fmt.Sprint(len(c.classes)) // something is its alone
	}
	c.labels = c.labels[:0]
	for key := range pod.Labels {
		c.labels = append(c.labels, key)
	}
	slices.Sort(c.labels)
	for _, key := range c.labels {
		c.labels = append(c.labels, pod.Labels[key])
	}
	stored := pod.UID[:min(len(pod.UID), 1)] != ""
	c.key = match.AppendStrings(c.key[:0], pod.Namespace, owner, name, map[bool]string{true: "stored"}[stored])
	c.key = match.AppendStrings(c.key, c.labels...)

	trim.Spec(&c.spec, &pod.Spec)
	c.labels = c.labels[:0]
	for i := range c.spec.Containers {
		r := &c.spec.Containers[i].Resources
		c.labels, r.Requests = takeAmounts(c.labels, r.Requests)
		c.labels, r.Limits = takeAmounts(c.labels, r.Limits)
	}
	start, end := len(c.key), len(c.key)+c.spec.Size()
	c.key = slices.Grow(c.key, end-start)[:end]
	_, err = c.spec.MarshalToSizedBuffer(c.key[start:])
	c.key = match.AppendStrings(c.key, c.labels...)
	return c.key[:end], err
}

// takeAmounts appends the cpu and memory of a list, and returns the list only if
// it has more than those.
func takeAmounts(amounts []string, list corev1.ResourceList) ([]string, corev1.ResourceList) {
	rest := len(list)
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		var text string
		if amount, ok := list[name]; ok {
			text, rest = amount.String(), rest-1
		}
		amounts = append(amounts, text)
	}
	if rest == 0 {
		return amounts, nil
	}
	return amounts, list
}

func isEphemeral(v corev1.Volume) bool { return v.Ephemeral != nil }
