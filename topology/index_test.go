package topology_test

import (
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/taint"
	"github.com/podfit/podfit/topology"
)

// zoned has n nodes in four zones, with a pod on each node of zone 0.
func zoned(t *testing.T, n int) *topology.Index {
	x := new(topology.Index)
	for i := range n {
		name := fmt.Sprint("n", i)
		require.NoError(t, x.SetNode(node(name, fmt.Sprint(i%4))))
		if i%4 == 0 {
			require.NoError(t, x.SetPod(demanding(name, name)))
		}
	}
	return x
}

// demanding returns a pod whose every rule keeps it out of zone 0.
func demanding(name, node string) *corev1.Pod {
	pod := web(name, node)
	peers := metav1.SetAsLabelSelector(pod.Labels)
	apart := corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: peers}
	elsewhere := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: "Gt", Values: []string{"0"}}}}
	pod.Spec.Affinity = &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{elsewhere}},
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: elsewhere}},
		},
		PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  []corev1.PodAffinityTerm{apart},
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: apart}},
		},
	}
	pod.Spec.TopologySpreadConstraints = constraints{
		{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers},
		{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers},
	}
	return pod
}

// rules returns each rule of a demanding pod. After any of them n1 is best.
func rules(t *testing.T, x *topology.Index) map[string]func(*topology.NodeSet) {
	pod := demanding("next", "")
	required := affinity.CompileRequired(&pod.Spec)
	preferred, err := affinity.CompilePreferred(&pod.Spec)
	require.NoError(t, err)
	interPod, err := affinity.CompileInterPod(pod)
	require.NoError(t, err)
	spread, err := topology.CompileSpread(pod)
	require.NoError(t, err)
	elsewhere, err := selector.Parse("zone!=0")
	require.NoError(t, err)
	return map[string]func(*topology.NodeSet){
		"FilterLabels":    func(s *topology.NodeSet) { x.FilterTaints(s, taint.Tolerations{}); x.FilterLabels(s, elsewhere) },
		"Keep":            func(s *topology.NodeSet) { s.Keep(func(name string) bool { return name != "n0" }) },
		"Required.Filter": func(s *topology.NodeSet) { required.Filter(x, s) },
		"Preferred.Score": func(s *topology.NodeSet) { assert.NoError(t, preferred.Score(x, s, 1)) },
		"InterPod.Filter": func(s *topology.NodeSet) { interPod.Filter(x, s) },
		"InterPod.Score":  func(s *topology.NodeSet) { interPod.Score(x, s, 1, 1) },
		"Spread.Filter":   func(s *topology.NodeSet) { spread.Filter(x, s, topology.Inclusion{}) },
		"Spread.Score":    func(s *topology.NodeSet) { assert.NoError(t, spread.Score(x, s, topology.Inclusion{Taints: s}, 1)) },
	}
}

func TestRulesDoNotAllocate(t *testing.T) {
	for _, n := range []int{4, 5000} {
		x := zoned(t, n)
		var nodes topology.NodeSet
		for name, rule := range rules(t, x) {
			testkit.NoAllocs(t, fmt.Sprint(name, "/", n), func() bool {
				x.All(&nodes)
				rule(&nodes)
				best, _ := nodes.Best()
				seen := 0
				for range nodes.All() {
					seen++
				}
				return best == "n1" && seen == nodes.Len()
			})
		}
	}
}

func TestReadersBesideAWriter(t *testing.T) {
	x := zoned(t, 63)
	var group sync.WaitGroup
	for name, rule := range rules(t, x) {
		group.Go(func() {
			var nodes topology.NodeSet
			for range 200 {
				x.All(&nodes)
				rule(&nodes)
				best, _ := nodes.Best()
				assert.Equal(t, "n1", best, name)
			}
		})
	}
	for i := range 500 {
		name, old := fmt.Sprint("x", i), fmt.Sprint("x", i-3)
		require.NoError(t, x.SetNode(node(name, "0")))
		require.NoError(t, x.SetPod(demanding(name, name)))
		x.DeleteNode(old)
		x.DeletePod("shop", old)
	}
	group.Wait()
}

func TestTotalsLastUntilNodesComeOrGo(t *testing.T) {
	x := zoned(t, 64)
	var nodes topology.NodeSet
	x.All(&nodes)
	prefer, everything := rules(t, x)["Preferred.Score"], selector.FromMap(nil)
	total := func() int64 { return maps.Collect(nodes.All())["n1"] }
	prefer(&nodes)

	// A pod on an unknown node makes the index grow by a word.
	require.NoError(t, x.SetPod(web("early", "unknown")))
	prefer(&nodes)
	require.EqualValues(t, 200, total())
	x.DeletePod("shop", "early")
	prefer(&nodes)
	require.EqualValues(t, 300, total())

	x.DeleteNode("n2")
	require.NoError(t, x.SetNode(node("heir", "2")))
	x.FilterLabels(&nodes, everything)
	require.Zero(t, total())
	require.Equal(t, 63, nodes.Len())
}

func TestBadInputIsRefused(t *testing.T) {
	var x topology.Index
	for _, err := range []error{
		x.SetNode(nil), x.SetNode(&corev1.Node{}), x.SetPod(nil), x.SetPod(web("", "n")), x.SetNamespace(nil), x.SetNamespace(&corev1.Namespace{}),
	} {
		require.ErrorContains(t, err, "metadata.name")
	}
	require.Empty(t, x.Counts("zone", selector.FromMap(nil)))
	_, err := topology.CompileSpread(nil)
	require.ErrorContains(t, err, "nil")
	for i := range 2 {
		pod := demanding("next", "")
		pod.Spec.TopologySpreadConstraints[i].LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"": ""}}
		_, err = topology.CompileSpread(pod)
		require.ErrorContains(t, err, fmt.Sprintf(`Pod "shop/next": spec.topologySpreadConstraints[%d].labelSelector`, i))
	}
}

func TestZeroRulesChangeNothing(t *testing.T) {
	x := twoZones()
	var nodes topology.NodeSet
	x.All(&nodes)
	new(topology.Spread).Filter(x, &nodes, topology.Inclusion{})
	require.NoError(t, new(topology.Spread).Score(x, &nodes, topology.Inclusion{}, 1))
	new(affinity.InterPod).Filter(x, &nodes)
	new(affinity.InterPod).Score(x, &nodes, 1, 1)
	require.Equal(t, map[string]int64{"a1": 0, "b1": 0}, maps.Collect(nodes.All()))
}

func TestNilArgumentsAreEmpty(t *testing.T) {
	var x topology.Index
	require.NoError(t, x.SetNode(&corev1.Node{Name: "a"}))
	var noSpread *topology.Spread
	var noPod *affinity.InterPod
	for name, apply := range map[string]func(*topology.Index, *topology.NodeSet){
		"All":      (*topology.Index).All,
		"labels":   func(x *topology.Index, nodes *topology.NodeSet) { x.FilterLabels(nodes, selector.FromMap(nil)) },
		"taints":   func(x *topology.Index, nodes *topology.NodeSet) { x.FilterTaints(nodes, taint.Tolerations{}) },
		"required": affinity.Required{}.Filter,
		"preferred": func(x *topology.Index, nodes *topology.NodeSet) {
			require.NoError(t, affinity.Preferred{}.Score(x, nodes, 1))
		},
		"inter-pod": func(x *topology.Index, nodes *topology.NodeSet) {
			noPod.Filter(x, nodes)
			noPod.Score(x, nodes, 1, 1)
		},
		"spread": func(x *topology.Index, nodes *topology.NodeSet) {
			noSpread.Filter(x, nodes, topology.Inclusion{})
			require.NoError(t, noSpread.Score(x, nodes, topology.Inclusion{}, 1))
			new(topology.Spread).Filter(x, nodes, topology.Inclusion{})
		},
	} {
		var nodes topology.NodeSet
		x.All(&nodes)
		apply(&x, nil)
		apply(&x, &nodes)
		require.Equal(t, 1, nodes.Len(), name)
		apply(nil, &nodes)
		require.Zero(t, nodes.Len(), name)
	}
}
