package topology_test

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/taint"
	"github.com/podfit/podfit/topology"
)

// A model is the slow reference: it scans every object for every question, with
// the one-object matchers.
type model struct {
	nodes      map[string]*corev1.Node
	pods       map[[2]string]*corev1.Pod
	namespaces map[string]map[string]string
}

// others returns the pods on known nodes, but for the stored record of pod.
func (m *model) others(pod *corev1.Pod) (list []*corev1.Pod) {
	for key, p := range m.pods {
		if m.nodes[p.Spec.NodeName] != nil && key != [2]string{pod.Namespace, pod.Name} {
			list = append(list, p)
		}
	}
	return list
}

func (m *model) has(node, key string) bool {
	_, ok := m.nodes[node].Labels[key]
	return ok
}

func (m *model) together(a, b, key string) bool {
	return m.has(a, key) && m.has(b, key) && m.nodes[a].Labels[key] == m.nodes[b].Labels[key]
}

func (m *model) counts(key string, s selector.Selector, namespaces []string) map[string]topology.Count {
	counts := map[string]topology.Count{}
	for name, node := range m.nodes {
		if !m.has(name, key) {
			continue
		}
		c := counts[node.Labels[key]]
		c.Nodes++
		for _, p := range m.pods {
			switch {
			case p.Spec.NodeName != name || !s.Matches(p.Labels) || len(namespaces) > 0 && !slices.Contains(namespaces, p.Namespace):
			case p.DeletionTimestamp != nil:
				c.Terminating++
			default:
				c.Pods++
			}
		}
		counts[node.Labels[key]] = c
	}
	return counts
}

type term struct {
	affinity.Term
	source corev1.PodAffinityTerm
	weight int64
}

type terms struct {
	near, apart, preferred []term
	malformed              bool
}

// termsOf leaves out each list that has a malformed term.
func termsOf(pod *corev1.Pod) (all terms) {
	compile := func(sign int64, required []corev1.PodAffinityTerm, weighted []corev1.WeightedPodAffinityTerm) (list []term) {
		for _, source := range required {
			weighted = append(weighted, corev1.WeightedPodAffinityTerm{PodAffinityTerm: source})
		}
		for _, w := range weighted {
			compiled, err := affinity.CompileTerm(w.PodAffinityTerm, pod.Namespace)
			if err != nil {
				all.malformed = true
				return nil
			}
			list = append(list, term{compiled, w.PodAffinityTerm, sign * int64(w.Weight)})
		}
		return list
	}
	a := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	near, apart := ptr.Deref(a.PodAffinity, corev1.PodAffinity{}), ptr.Deref(a.PodAntiAffinity, corev1.PodAntiAffinity{})
	all.near = compile(0, near.RequiredDuringSchedulingIgnoredDuringExecution, nil)
	all.apart = compile(0, apart.RequiredDuringSchedulingIgnoredDuringExecution, nil)
	all.preferred = append(compile(1, nil, near.PreferredDuringSchedulingIgnoredDuringExecution),
		compile(-1, nil, apart.PreferredDuringSchedulingIgnoredDuringExecution)...)
	return all
}

// seeks matches an incoming pod's term, whose namespace selector sees known namespaces only.
func (m *model) seeks(t term, p *corev1.Pod) bool {
	labels, known := m.namespaces[p.Namespace]
	if s := t.source.NamespaceSelector; !known && s.Size() > 0 && !slices.Contains(t.source.Namespaces, p.Namespace) {
		return false
	}
	return t.Matches(p.Namespace, labels, p.Labels)
}

// interPod returns whether a node passes, and its raw score.
func (m *model) interPod(pod *corev1.Pod, node string, hardWeight int64) (fits bool, raw int64) {
	own := termsOf(pod)
	partner := func(p *corev1.Pod) bool {
		return !slices.ContainsFunc(own.near, func(t term) bool { return !m.seeks(t, p) })
	}
	fits, first, joined := true, partner(pod), map[int]bool{}
	for _, p := range m.others(pod) {
		theirs := termsOf(p)
		near := func(t term) bool { return m.together(node, p.Spec.NodeName, t.source.TopologyKey) }
		sought := func(t term) bool { return near(t) && m.seeks(t, p) }
		seeking := func(t term) bool { return near(t) && t.Matches(pod.Namespace, m.namespaces[pod.Namespace], pod.Labels) }
		for i, t := range own.near {
			if partner(p) && m.has(p.Spec.NodeName, t.source.TopologyKey) {
				first, joined[i] = false, joined[i] || near(t)
			}
		}
		fits = fits && !slices.ContainsFunc(own.apart, sought) && !slices.ContainsFunc(theirs.apart, seeking)
		for _, t := range own.preferred {
			if sought(t) {
				raw += t.weight
			}
		}
		for i := range theirs.near {
			theirs.near[i].weight = hardWeight
		}
		for _, t := range slices.Concat(theirs.near, theirs.preferred) {
			if seeking(t) {
				raw += t.weight
			}
		}
	}
	for i, t := range own.near {
		fits = fits && m.has(node, t.source.TopologyKey) && (first || joined[i])
	}
	return fits, raw
}

type constraints = []corev1.TopologySpreadConstraint

func constraintsOf(pod *corev1.Pod, action corev1.UnsatisfiableConstraintAction) constraints {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != action
	})
}

func (m *model) keyed(node string, list constraints) bool {
	return !slices.ContainsFunc(list, func(c corev1.TopologySpreadConstraint) bool { return !m.has(node, c.TopologyKey) })
}

// peers counts a constraint's pods per node and per eligible domain.
func (m *model) peers(pod *corev1.Pod, c corev1.TopologySpreadConstraint, list constraints) (perNode, perDomain map[string]int64, self int64) {
	same := map[string]string{}
	for _, key := range c.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok {
			same[key] = value
		}
	}
	matches := func(p *corev1.Pod) bool {
		ok, _ := selector.Match(c.LabelSelector, p.Labels) // a malformed one has failed to compile
		return ok && selector.FromMap(same).Matches(p.Labels)
	}
	perNode, perDomain = map[string]int64{}, map[string]int64{}
	for _, p := range m.others(pod) {
		if c.LabelSelector.Size()+len(same) > 0 && p.Namespace == pod.Namespace && p.DeletionTimestamp == nil && matches(p) {
			perNode[p.Spec.NodeName]++
		}
	}
	for name, node := range m.nodes {
		if m.keyed(name, list) &&
			(ptr.Deref(c.NodeAffinityPolicy, "Honor") != "Honor" || affinity.CompileRequired(&pod.Spec).Matches(name, node.Labels)) &&
			(ptr.Deref(c.NodeTaintsPolicy, "Ignore") != "Honor" || taint.Compile(pod.Spec.Tolerations).Admits(node.Spec.Taints)) {
			perDomain[node.Labels[c.TopologyKey]] += perNode[name]
		}
	}
	if matches(pod) {
		self = 1
	}
	return perNode, perDomain, self
}

func (m *model) spreadFits(pod *corev1.Pod, node string) bool {
	hard := constraintsOf(pod, corev1.DoNotSchedule)
	for _, c := range hard {
		_, counts, self := m.peers(pod, c, hard)
		least := int64(math.MaxInt32)
		for _, n := range counts {
			least = min(least, n)
		}
		if len(counts) < int(ptr.Deref(c.MinDomains, 1)) {
			least = 0
		}
		if counts[m.nodes[node].Labels[c.TopologyKey]]+self-least > int64(c.MaxSkew) {
			return false
		}
	}
	return m.keyed(node, hard)
}

func (m *model) spreadRaw(pod *corev1.Pod, node string, feasible map[string]int64) int64 {
	soft := constraintsOf(pod, corev1.ScheduleAnyway)
	if !m.keyed(node, soft) {
		return score.Ignored
	}
	var sum float64
	for _, c := range soft {
		perNode, perDomain, _ := m.peers(pod, c, soft)
		domain := func(name string) string { return m.nodes[name].Labels[c.TopologyKey] }
		if c.TopologyKey == corev1.LabelHostname {
			perDomain, domain = perNode, func(name string) string { return name }
		}
		domains := map[string]bool{}
		for name := range maps.Keys(feasible) {
			if m.keyed(name, soft) {
				domains[domain(name)] = true
			}
		}
		sum += float64(perDomain[domain(node)])*math.Log(float64(len(domains)+2)) + float64(c.MaxSkew-1)
	}
	return int64(math.Round(sum))
}
