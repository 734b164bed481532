package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/pack"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/admission"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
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

// A family is classes that differ only in their requests for cpu, memory and disk.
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
	if k.pods == nil || k.any.from != "" {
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
	sim     *fit.Simulation
	store   *store.Store
	plugins plugins.List
	classes []*class

	byKey       map[string]*class
	familyByKey map[string]*family
	seen        map[string]struct{}

	// Scratch.
	key, amounts []byte
	keys, values []string // of labels
	spec         corev1.PodSpec
	pod          corev1.Pod
}

func classify(sim *fit.Simulation, demands []Demand) ([]*class, error) {
	c := classifier{
		sim: sim, store: storeOf(sim), plugins: opaque.Open(sim).Config().Plugins,
		byKey: map[string]*class{}, familyByKey: map[string]*family{}, seen: make(map[string]struct{}, len(demands)),
	}
	total := 0
	for i, d := range demands {
		if d.Pod == nil {
			return nil, fmt.Errorf("pod %d is nil", i)
		}
		if err := checkCount("Count", d.Count); err != nil {
			return nil, fmt.Errorf("pod %d: %w", i, err)
		}
		total += max(d.Count, 1)
		if err := c.add(d); err != nil {
			return nil, err
		}
	}
	if err := checkCount("the number of pods", total); err != nil {
		return nil, err
	}
	for _, k := range c.classes {
		if err := c.compile(k); err != nil {
			return nil, err
		}
	}
	return c.classes, nil
}

func (c *classifier) add(d Demand) error {
	pod, name := d.Pod, nameOf(d.Pod)
	if d.Count > 1 {
		pod = nameless(pod, new(corev1.Pod))
	} else if before := len(c.seen); pod.Name != "" {
		if c.seen[name] = struct{}{}; len(c.seen) == before { // the second would only move the first
			return fmt.Errorf("the pod %q is given twice", name)
		}
	}
	familyKey, err := c.encode(pod)
	if err != nil {
		return err
	}
	k := c.byKey[string(c.key)]
	if k == nil || d.Count > 1 {
		f := c.familyByKey[string(familyKey)]
		if f == nil {
			f = &family{source: pod}
			c.familyByKey[string(familyKey)] = f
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
	case k.count == 1:
		k.any, err = c.sketch(k.pods[0])
	default:
		if k.any, err = c.sketch(nameless(k.pods[0], &c.pod)); err != nil {
			_, named := newCandidate(c.sim, k.pods[0])
			err = cmp.Or(named, err)
		}
	}
	if err != nil {
		return err
	}
	if admission.Refusal(opaque.Open[rule.Pod](k.any.pod)) != "" { // perhaps for its size, unlike its kin
		k.family = &family{source: k.source}
	}
	if k.first == nil {
		k.first = k.any
		k.traits, err = traitsOf(c.sim, k.any)
	}
	return err
}

// sketch is newCandidate for a pod that is placed only in private. Nothing reads it back
// there, so where the cluster has nothing to add to it, its spec need not be kept.
func (c *classifier) sketch(pod *corev1.Pod) (*candidate, error) {
	if !isManifest(c.sim, pod) && len(c.plugins) == 0 {
		if compiled, err := fit.CompileAs(pod, fit.Stored); err == nil {
			return candidateOf(pod, compiled), nil
		}
	}
	return newCandidate(c.sim, pod)
}

// nameless overwrites copied with a pod of which each placement is another replica.
func nameless(pod, copied *corev1.Pod) *corev1.Pod {
	*copied = corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	if copied.Name = ""; pod.GenerateName == "" && pod.Name != "" {
		copied.GenerateName = pod.Name + "-"
	}
	copied.Spec.NodeName, copied.DeletionTimestamp = "", nil
	return copied
}

// encode leaves the key of a pod's class in c.key, and returns the start of it,
// which is that of its family.
func (c *classifier) encode(pod *corev1.Pod) (familyKey []byte, err error) {
	if !c.readValues(pod.Labels) { // replicas mostly come in a row, and have the same keys
		c.keys = slices.AppendSeq(c.keys[:0], maps.Keys(pod.Labels))
		slices.Sort(c.keys)
		c.readValues(pod.Labels)
	}
	c.key = match.AppendStrings(match.AppendStrings(c.key[:0], c.keys...), c.values...)
	c.key = match.AppendStrings(c.key, pod.Namespace)
	c.key = strconv.AppendBool(c.key, pod.UID == "")
	if len(c.plugins) > 0 && !c.plugins.OnlyDevices() { // which may read them
		c.key = fmt.Appendf(c.key, "%q", pod.Annotations)
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil { // default spreading reads it
		c.key = match.AppendStrings(c.key, owner.APIVersion, owner.Kind, owner.Name)
	}
	if pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || pod.DeletionTimestamp != nil ||
		len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, isEphemeral) ||
		c.store.FindPod(namespaceOf(pod), pod.Name) >= 0 {
		c.key = match.AppendStrings(c.key, strconv.Itoa(len(c.classes))) // something is its alone
	}

	trim.Spec(&c.spec, &pod.Spec)
	c.amounts, _ = trim.TakeAmounts(c.amounts[:0], &c.spec)
	start, end := len(c.key), len(c.key)+c.spec.Size()
	c.key = slices.Grow(c.key, end-start)[:end]
	_, err = c.spec.MarshalToSizedBuffer(c.key[start:])
	c.key = append(c.key, c.amounts...)
	return c.key[:end], err
}

// readValues fills c.values, and reports whether c.keys are those of the labels.
func (c *classifier) readValues(labels map[string]string) bool {
	c.values = c.values[:0]
	for _, key := range c.keys {
		if value, ok := labels[key]; ok {
			c.values = append(c.values, value)
		}
	}
	return len(c.values) == len(c.keys) && len(c.keys) == len(labels)
}

func isEphemeral(v corev1.Volume) bool { return v.Ephemeral != nil }
