package topology_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/taint"
	"github.com/podfit/podfit/topology"
)

// A machine changes an Index and the model alike.
type machine struct {
	model
	x topology.Index

	nodeSet topology.NodeSet // kept across changes
	totals  map[string]int64 // what it should hold
}

func (m *machine) set(t *rapid.T, object runtime.Object) {
	input := object.DeepCopyObject()
	switch o := object.(type) {
	case *corev1.Node:
		require.NoError(t, m.x.SetNode(input.(*corev1.Node)))
		m.nodes[o.Name] = o
	case *corev1.Namespace:
		require.NoError(t, m.x.SetNamespace(input.(*corev1.Namespace)))
		m.namespaces[o.Name] = o.Labels
	case *corev1.Pod:
		require.NoError(t, m.x.SetPod(input.(*corev1.Pod)))
		m.pods[[2]string{o.Namespace, o.Name}] = o
		if o.Spec.NodeName == "" || o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			delete(m.pods, [2]string{o.Namespace, o.Name})
		}
	}
	require.Equal(t, object, input, "the input was modified")
	testkit.Scribble(input)
}

func (m *machine) remove(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.Node:
		m.x.DeleteNode(o.Name)
		delete(m.nodes, o.Name)
	case *corev1.Namespace:
		m.x.DeleteNamespace(o.Name)
		delete(m.namespaces, o.Name)
	case *corev1.Pod:
		m.x.DeletePod(o.Namespace, o.Name)
		delete(m.pods, [2]string{o.Namespace, o.Name})
	}
}

func (m *machine) requireTotals(t *rapid.T, step string) {
	require.Equal(t, m.totals, maps.Collect(m.nodeSet.All()), step)
	require.Equal(t, len(m.totals), m.nodeSet.Len(), step)
	want := ""
	for _, name := range slices.Sorted(maps.Keys(m.totals)) {
		if want == "" || m.totals[name] > m.totals[want] {
			want = name
		}
	}
	best, ok := m.nodeSet.Best()
	require.Equal(t, want, best, step)
	require.Equal(t, want != "", ok, step)
}

// refill starts again from all nodes but one.
func (m *machine) refill(t *rapid.T) {
	dropped := gen.NodeName().Draw(t, "dropped")
	m.x.All(&m.nodeSet)
	m.nodeSet.Keep(func(name string) bool { return name != dropped })
	m.totals = map[string]int64{}
	for name := range m.nodes {
		m.totals[name] = 0
	}
	delete(m.totals, dropped)
}

func (m *machine) filtered(t *rapid.T, step string, fits func(*corev1.Node) bool) {
	maps.DeleteFunc(m.totals, func(name string, _ int64) bool { return m.nodes[name] == nil || !fits(m.nodes[name]) })
	m.requireTotals(t, step)
}

func (m *machine) scored(t *rapid.T, err error, p score.Plugin, weight int64, raw func(name string) int64) {
	names := slices.Sorted(maps.Keys(m.totals))
	scores := make([]int64, len(names))
	for i, name := range names {
		scores[i] = raw(name)
	}
	p.Normalize(scores)
	outside := slices.ContainsFunc(scores, func(s int64) bool { return s < 0 || s > score.Max })
	require.Equal(t, outside, err != nil, "%s: %v, %v", p, scores, err)
	for i, name := range names {
		if err == nil {
			m.totals[name] += weight * scores[i]
		}
	}
	m.requireTotals(t, p.String())
}

func (m *machine) ask(t *rapid.T) {
	pod := rapid.OneOf(gen.Pod(), gen.BoundPod()).Draw(t, "pod")
	input := pod.DeepCopy()
	required, tolerations := affinity.CompileRequired(&input.Spec), taint.Compile(input.Spec.Tolerations)
	preferred, _ := affinity.CompilePreferred(&input.Spec) // a malformed one prefers nothing
	interPod, interPodErr := affinity.CompileInterPod(input)
	spread, spreadErr := topology.CompileSpread(input)
	require.Equal(t, termsOf(pod).malformed, interPodErr != nil)
	require.Equal(t, pod, input, "the input was modified")
	testkit.Scribble(input)
	if interPodErr != nil || spreadErr != nil {
		return
	}
	in := topology.Inclusion{Affinity: new(topology.NodeSet), Taints: new(topology.NodeSet)}
	m.x.All(in.Affinity)
	m.x.All(in.Taints)
	required.Filter(&m.x, in.Affinity)
	m.x.FilterTaints(in.Taints, tolerations)

	m.refill(t)
	required.Filter(&m.x, &m.nodeSet)
	m.filtered(t, "Required", func(n *corev1.Node) bool { return required.Matches(n.Name, n.Labels) })
	m.refill(t)
	interPod.Filter(&m.x, &m.nodeSet)
	m.filtered(t, "InterPod", func(n *corev1.Node) bool { fits, _ := m.interPod(pod, n.Name, 0); return fits })
	m.refill(t)
	spread.Filter(&m.x, &m.nodeSet, in)
	m.filtered(t, "Spread", func(n *corev1.Node) bool { return m.spreadFits(pod, n.Name) })

	m.refill(t)
	hardWeight := rapid.Int32Range(0, 100).Draw(t, "hardWeight")
	interPod.Score(&m.x, &m.nodeSet, 2, hardWeight)
	m.scored(t, nil, score.InterPodAffinity, 2, func(name string) int64 { _, raw := m.interPod(pod, name, int64(hardWeight)); return raw })
	m.scored(t, preferred.Score(&m.x, &m.nodeSet, 3), score.NodeAffinity, 3, func(name string) int64 { return preferred.Weight(name, m.nodes[name].Labels) })
	// A maxSkew below 1 can make a raw score look like score.Ignored.
	if soft := constraintsOf(pod, corev1.ScheduleAnyway); len(soft) > 0 && !slices.ContainsFunc(soft, func(c corev1.TopologySpreadConstraint) bool { return c.MaxSkew < 1 }) {
		m.scored(t, spread.Score(&m.x, &m.nodeSet, in, 5), score.PodTopologySpread, 5, func(name string) int64 { return m.spreadRaw(pod, name, m.totals) })
	}
	m.x.FilterTaints(&m.nodeSet, tolerations)
	m.filtered(t, "FilterTaints", func(n *corev1.Node) bool { return tolerations.Admits(n.Spec.Taints) })
}

func indexAsModel(t *rapid.T) {
	m := &machine{totals: map[string]int64{}}
	m.model = model{map[string]*corev1.Node{}, map[[2]string]*corev1.Pod{}, map[string]map[string]string{}}
	// Nodes that come first and then go leave the others astride two words.
	spacers := rapid.SampledFrom([]int{0, 60}).Draw(t, "spacers")
	for i := range spacers {
		require.NoError(t, m.x.SetNode(node(fmt.Sprint("spacer", i), "")))
	}
	for _, object := range gen.Cluster().Draw(t, "cluster") {
		m.set(t, object)
	}
	for i := range spacers {
		m.x.DeleteNode(fmt.Sprint("spacer", i))
	}
	t.Repeat(map[string]func(*rapid.T){
		"set":    func(t *rapid.T) { m.set(t, gen.Object().Draw(t, "object")) },
		"delete": func(t *rapid.T) { m.remove(gen.Object().Draw(t, "object")) },
		"ask":    m.ask,
		"count": func(t *rapid.T) {
			source := gen.PodAffinityTerm().Draw(t, "term")
			s, _ := selector.Compile(source.LabelSelector) // a malformed one matches nothing
			require.Equal(t, m.counts(source.TopologyKey, s, source.Namespaces), m.x.Counts(source.TopologyKey, s, source.Namespaces...))
		},
		"filter the old set": func(t *rapid.T) {
			s, err := selector.Parse(rapid.SampledFrom([]string{"", "disk!=hdd", "example.com/cores>2"}).Draw(t, "selector"))
			require.NoError(t, err)
			m.x.FilterLabels(&m.nodeSet, s)
			for name, total := range m.nodeSet.All() { // totals may have been cleared
				if _, ok := m.totals[name]; ok && total == 0 {
					m.totals[name] = 0
				}
			}
			m.filtered(t, "FilterLabels", func(n *corev1.Node) bool { return s.Matches(n.Labels) })
		},
		"": func(t *rapid.T) { m.requireTotals(t, "after a step") },
	})
}

func TestIndexAgreesWithTheModel(t *testing.T) { rapid.Check(t, indexAsModel) }

func FuzzIndex(f *testing.F) { gen.Fuzz(f, indexAsModel) }
