package workload

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Perf is one of the affinity and topology spreading cases of Kubernetes'
// scheduler_perf, halfway through its run: the initial pods and half of the
// measured ones are bound. It comes from PerfCases and is safe for concurrent use.
type Perf struct {
	// Name is the case's name in scheduler_perf, without "Scheduling".
	Name string

	nodes   int
	zones   int
	tainted bool // every fifth node is
	service bool
	groups  []perfGroup // the last is measured
}

// A perfGroup is a number of identical pods.
type perfGroup struct {
	color      string // their label, if any
	rule       func(*corev1.PodSpec, *metav1.LabelSelector)
	count      int // at 5,000 nodes
	namespaces int // that they are dealt into, if more than one
	perNode    int // if they gather on nodes
}

// PerfCases returns the cases, scaled from 5,000 nodes to the given number.
func PerfCases(nodes int) []Perf {
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	type addFunc = func(*corev1.PodSpec, corev1.PodAffinityTerm, int32)
	listed := corev1.PodAffinityTerm{Namespaces: []string{perfNamespace(1), perfNamespace(0)}}
	selected := corev1.PodAffinityTerm{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "devops"}}}
	term := func(color string, add addFunc, scope corev1.PodAffinityTerm, key string, weight int32) perfGroup {
		return perfGroup{color: color, rule: func(spec *corev1.PodSpec, own *metav1.LabelSelector) {
			t := scope
			t.LabelSelector, t.TopologyKey = own, key
			add(spec, t, weight)
		}}
	}
	byZone := func(when corev1.UnsatisfiableConstraintAction) perfGroup {
		return perfGroup{color: "blue", rule: func(spec *corev1.PodSpec, own *metav1.LabelSelector) { spread(spec, own, zone, 5, when) }}
	}
	var (
		plain      perfGroup
		apart      = term("green", repel, listed, host, required)
		together   = term("blue", attract, listed, zone, required)
		nearby     = term("red", attract, listed, host, 1).gathered()
		farApart   = term("yellow", repel, listed, host, 1)
		inZone     = perfGroup{rule: perfNodeAffinity}
		withPolicy = perfGroup{color: "blue", rule: perfInclusionPolicy}
	)
	run := func(initial, measured perfGroup, initialPods, measuredPods int) []perfGroup {
		return []perfGroup{initial.times(initialPods), measured.times(measuredPods / 2)}
	}
	overNamespaces := func(g perfGroup, pods int) []perfGroup {
		initial := g
		initial.namespaces = perfNamespaces
		return run(initial, g, pods, 1000)
	}
	cases := []Perf{
		{Name: "PodAntiAffinity", groups: run(apart, apart, 1000, 1000)},
		{Name: "PodMatchingAntiAffinity", groups: run(apart, perfGroup{color: "green"}, 1000, 5000)},
		{Name: "PodAffinity", zones: 1, groups: run(together, together, 5000, 1000)},
		{Name: "PreferredPodAffinity", groups: run(nearby, nearby, 5000, 1000)},
		{Name: "PreferredPodAntiAffinity", groups: run(farApart, farApart, 5000, 1000)},
		{Name: "NodeAffinity", zones: 1, groups: run(inZone, inZone, 5000, 1000)},
		{Name: "MixedBasePod", zones: 1, groups: []perfGroup{
			plain.times(2000), together.times(2000), apart.times(2000), farApart.times(2000), nearby.times(2000), plain.times(500),
		}},
		{Name: "RequiredPodAntiAffinityWithNSSelector", groups: overNamespaces(term("green", repel, selected, host, required), 4000)},
		{Name: "PreferredAntiAffinityWithNSSelector", groups: overNamespaces(term("green", repel, selected, host, 1), 4000)},
		{Name: "RequiredPodAffinityWithNSSelector", zones: 1, groups: overNamespaces(term("blue", attract, selected, zone, required), 5000)},
		{Name: "PreferredAffinityWithNSSelector", groups: overNamespaces(term("red", attract, selected, host, 1).gathered(), 5000)},
		{Name: "TopologySpreading", zones: 3, groups: run(plain, byZone(corev1.DoNotSchedule), 5000, 2000)},
		{Name: "PreferredTopologySpreading", zones: 3, groups: run(plain, byZone(corev1.ScheduleAnyway), 5000, 2000)},
		{Name: "DefaultTopologySpreading", zones: 3, service: true, groups: run(plain, perfGroup{color: "blue"}, 5000, 10000)},
		{Name: "WithNodeInclusionPolicy", tainted: true, groups: run(plain, withPolicy, 0, 4000)},
	}
	for i := range cases {
		cases[i].nodes = max(nodes, MinNodes)
	}
	return cases
}

func perfNodeAffinity(spec *corev1.PodSpec, _ *metav1.LabelSelector) {
	requireNodes(spec, nodeRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zoneName(0), zoneName(1)))
}

func perfInclusionPolicy(spec *corev1.PodSpec, own *metav1.LabelSelector) {
	honor := corev1.NodeInclusionPolicyHonor
	constraint := spread(spec, own, corev1.LabelHostname, 1, corev1.DoNotSchedule)
	constraint.NodeAffinityPolicy, constraint.NodeTaintsPolicy = &honor, &honor
}

func (g perfGroup) times(count int) perfGroup {
	g.count = count
	return g
}

// gathered leaves room on each node for the measured pod.
func (g perfGroup) gathered() perfGroup {
	g.perNode = 30
	return g
}

func (g perfGroup) labels() map[string]string {
	if g.color == "" {
		return nil
	}
	return map[string]string{"color": g.color}
}

func (g perfGroup) pod(name string, namespace int) *corev1.Pod {
	pod := pending(perfNamespace(namespace), g.labels(), container("pause", size{100, 500}))
	pod.Name, pod.UID = name, types.UID("uid-"+name)
	if g.rule != nil {
		g.rule(&pod.Spec, &metav1.LabelSelector{MatchLabels: g.labels()})
	}
	return pod
}

// Initial pods are in the namespaces from 1 on, and measured ones in 0.
const perfNamespaces = 100

func perfNamespace(i int) string { return fmt.Sprintf("sched-%d", i) }

// Objects yields the cluster, built afresh.
func (p Perf) Objects() iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		for _, object := range p.objects() {
			if !yield(object) {
				return
			}
		}
	}
}

func (p Perf) objects() []runtime.Object {
	var objects []runtime.Object
	for i := range perfNamespaces + 1 {
		objects = append(objects, namespace(perfNamespace(i), "devops"))
	}
	if p.service {
		objects = append(objects, fresh(&corev1.Service{
			Name: "measured", Namespace: perfNamespace(0), UID: "uid-service",
			Spec: corev1.ServiceSpec{Selector: p.measured().labels()},
		}))
	}
	var open []string
	for i := range p.nodes {
		n := p.node(i)
		objects = append(objects, n)
		if len(n.Spec.Taints) == 0 {
			open = append(open, n.Name)
		}
	}
	next := 0 // each group starts on the node after the last one used
	for j, g := range p.groups {
		count, perNode := g.count*p.nodes/5000, max(1, g.perNode)
		for i := range count {
			ns := 1 + i%max(1, g.namespaces)
			if j == len(p.groups)-1 {
				ns = 0
			}
			pod := g.pod(fmt.Sprintf("pod-%d-%d", j, i), ns)
			pod.Spec.NodeName = open[(next+i/perNode)%len(open)]
			objects = append(objects, fresh(pod))
		}
		next += (count + perNode - 1) / perNode
	}
	return objects
}

func (p Perf) node(i int) *corev1.Node {
	room := size{4000, 32 << 10}.list()
	room[corev1.ResourcePods] = *resource.NewQuantity(maxPods, resource.DecimalSI)
	n := &corev1.Node{
		Name: nodeName(i), UID: types.UID("uid-" + nodeName(i)), Labels: map[string]string{corev1.LabelHostname: nodeName(i)},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	if p.zones > 0 {
		n.Labels[corev1.LabelTopologyZone] = zoneName(uint8(i % p.zones))
	}
	if p.tainted && i%5 == 0 {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	}
	return fresh(n)
}

func (p Perf) measured() perfGroup { return p.groups[len(p.groups)-1] }

// Incoming returns the i-th measured pod that is still pending.
func (p Perf) Incoming(i int) *corev1.Pod {
	return fresh(p.measured().pod(fmt.Sprintf("incoming-%d", i), 0))
}

// Landing returns a node to bind the i-th incoming pod to. The pods take the
// last few nodes in turn, which the initial pods reach last.
func (p Perf) Landing(i int) string { return nodeName(p.nodes - 1 - i%(p.nodes/10)) }
