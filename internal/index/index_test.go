package index

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/testing/gen"
)

func TestAForkKeepsWhatTheOriginalDeletes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var live Index
		nodes, pods := map[string]*corev1.Node{}, map[int]Meta{}
		hosts, terms := map[int]string{}, map[int]match.Term{}
		for _, n := range rapid.SliceOfN(gen.Node(), 4, 12).Draw(t, "nodes") {
			live.SetNode(n.Name, n.Labels, &n.Spec)
			nodes[n.Name] = n
		}
		for _, source := range rapid.SliceOfN(gen.BoundPod(), 8, 20).Draw(t, "pods") {
			sourceTerm := gen.PodAffinityTerm().Draw(t, "term")
			term, _ := match.CompileTerm(&sourceTerm, source.Namespace) // a malformed one selects nothing
			p := MetaOf(source)
			p.Labels = match.NewLabels(map[string]string{"node": source.Spec.NodeName})
			id := live.SetPod(&p, []match.Term{term}, source.Spec.NodeName)
			pods[id], hosts[id], terms[id] = p, source.Spec.NodeName, term
		}
		live.PutNamespace("shop", &match.Labels{})

		x := live.Fork()
		for name := range nodes {
			live.DeleteNode(live.FindNode(name))
		}
		for id := range pods {
			live.DeletePod(id)
		}
		live.PutNamespace("shop", nil)
		require.Zero(t, live.slots.Len()+live.taints.Len()+live.namespaces.Len()+live.pods.Len()+live.terms.Len()+live.terminating.Len())
		require.Zero(t, len(live.Roster())+len(live.Cordoned())+len(live.PodLabels().All())+len(live.namespaceLabels.All()))

		require.NotNil(t, x.Namespace("shop"))
		require.Equal(t, slices.Sorted(maps.Keys(nodes)), x.Roster().Names(x.Roster().Least(x.Nodes(), math.MaxInt, nil)))
		for name, n := range nodes {
			slot := x.FindNode(name)
			require.Equal(t, n.Labels, x.NodeLabels().Labels(slot))
			require.Equal(t, n.Spec.Unschedulable, x.Cordoned().Has(slot))
			require.True(t, slices.EqualFunc(n.Spec.Taints, x.Taints(slot), func(a, b corev1.Taint) bool { a.TimeAdded = nil; return a == b }))
		}
		for id, want := range pods {
			node, term := x.NodeOf(id), terms[id]
			require.Len(t, x.podTerms.Get(id), 1)
			require.Equal(t, term.AppendIdentity(nil), x.terms.At(int(x.podTerms.Get(id)[0])).term.AppendIdentity(nil))
			require.Equal(t, want, x.Meta(id))
			require.Equal(t, hosts[id], node)
			require.True(t, x.PodsOn(x.FindSlot(node)).Has(id))
		}
	})
}

func TestTimestampsDoNotSplitTaintGroups(t *testing.T) {
	var x Index
	for i := range 100 {
		added := metav1.Unix(int64(i), 0)
		x.SetNode(fmt.Sprint(i), nil, &corev1.NodeSpec{Taints: []corev1.Taint{{Key: "k", TimeAdded: &added}}})
	}
	require.Equal(t, 1, x.taints.Len())
}

func TestBestAcrossPagesAndChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var x Index
		var s NodeSet
		want := map[string]int64{}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, 1<<20), 300, 300).Draw(t, "toggled") {
			name := fmt.Sprint(i % 251)
			if slot := x.FindNode(name); slot >= 0 {
				x.DeleteNode(slot)
				delete(want, name)
			} else {
				x.SetNode(name, nil, &corev1.NodeSpec{})
				want[name] = int64(i%3 - 5)
			}
		}
		s.Fill(&x)
		s.Add(func(name string) int64 { return want[name] })
		require.Equal(t, want, maps.Collect(s.All))
		for len(want) > 0 {
			best, _ := s.Best()
			for name, total := range want {
				if total > want[best] || total == want[best] && name < best {
					t.Fatalf("%s is better than %s", name, best)
				}
			}
			s.Keep(func(name string) bool { return name != best })
			require.Contains(t, want, best)
			delete(want, best)
		}
		s.Fill(&x)
		s.Clear()
		require.True(t, s.Bits(&x).Empty())
	})
}

// tenants has 1,000 namespaces of 20 pods, and a term for the first few
// namespaces and for one more by name.
func tenants(selected int) (*Query, match.Term) {
	var x Index
	x.SetNode("n", nil, &corev1.NodeSpec{})
	web := map[string]string{"app": "web"}
	for i := range 1000 {
		labels := match.NewLabels(map[string]string{"chosen": fmt.Sprint(i < selected-1)})
		x.PutNamespace(fmt.Sprint(i), &labels)
		for j := range 20 {
			p := Meta{Namespace: fmt.Sprint(i), Name: fmt.Sprint(j)}
			if j%2 == 0 {
				p.Labels = match.NewLabels(web)
			}
			x.SetPod(&p, nil, "n")
		}
	}
	var q Query
	q.Reset(&x, &Meta{Namespace: "0", Name: "0"})
	return &q, match.Term{Selector: match.FromMap(web), Namespaces: []string{"999"}, NamespaceSelector: match.FromMap(map[string]string{"chosen": "true"})}
}

func TestNamespaceSelectorOnBothSidesOfTheLimit(t *testing.T) {
	for _, n := range []int{2, maxListedNamespaces, maxListedNamespaces + 1} {
		q, term := tenants(n)
		q.SelectPods(term)
		require.Len(t, slices.Collect(q.Selected()), 10*n-1)
		require.True(t, q.SelectedAny())
		unlisted := term
		unlisted.Namespaces = nil
		q.SelectPods(term, unlisted)
		require.Equal(t, 10*(n-1)-1, q.SelectedAtMost())

		q.PutNamespace("0", nil)
		q.SelectPods(term)
		require.Len(t, slices.Collect(q.Selected()), 10*(n-1))
	}
}

func TestSelectSetOnKeepsThePodsOfTheNodes(t *testing.T) {
	var x Index
	for i := range 100 {
		node := fmt.Sprint(i % 10)
		x.SetNode(node, nil, &corev1.NodeSpec{})
		x.SetPod(&Meta{Name: fmt.Sprint(i), Terminating: i < 50}, nil, node)
	}
	var q Query
	q.Reset(&x, &Meta{Name: "13"})
	nodes := q.Borrow(x.Nodes())
	q.SelectSetOn(&x.terminating, nodes)
	require.Equal(t, 49, q.SelectedAtMost())
	q.KeepNamed(nodes, "3")
	q.SelectSetOn(&x.terminating, nodes)
	require.Equal(t, []int{3, 23, 33, 43}, slices.Sorted(q.Selected()))
}

// BenchmarkNamespaceSelector selects pods in a number of namespaces around
// maxListedNamespaces.
func BenchmarkNamespaceSelector(b *testing.B) {
	const limit = maxListedNamespaces
	for _, n := range []int{limit / 8, limit / 2, limit, limit + 1, 2 * limit, 8 * limit} {
		b.Run(fmt.Sprint("namespaces=", n), func(b *testing.B) {
			q, term := tenants(n)
			for b.Loop() {
				q.SelectPods(term)
			}
		})
	}
}
