package fit_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/testkit"
)

// Clusters that are ordinary somewhere, and that break a careless index.

// heapMeter returns a function that tells by how much the live heap has grown since.
func heapMeter() func() int {
	start := testkit.LiveHeap()
	return func() int { return int(testkit.LiveHeap() - start) }
}

// slack is what scratch memory and the runtime may add to a heap that is back at its level.
const slack = 128 << 10

func termsExamined(t *testing.T, c *fit.Cluster, pod *corev1.Pod) int {
	n, err := c.TermsExamined(compile(t, pod))
	require.NoError(t, err)
	return n
}

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i) }

func TestJobPodsWithLabelsOfTheirOwn(t *testing.T) {
	const nodes = 1000
	pods, cluster := scaled(100_000), load(t, fleet("n", nodes)...)
	job := func(i int) *corev1.Pod {
		return pod(numbered("job-pod-", i), on(numbered("n", i%nodes)), requests("cpu", "10m"),
			labelled("app", "batch", "job-name", numbered("job-", i), "controller-uid", numbered("0b5e1f6c-7d1a-4c53-", i)))
	}
	wary := pod("p", avoids(podTerm(hostKey, "app", "batch", "job-name", "job-7")), spreads(zoneKey, "app", "batch"))
	before := ranked(t, cluster, wary)
	grown := heapMeter()
	for i := range pods {
		require.NoError(t, cluster.Set(job(i)))
	}
	require.NotContains(t, ranked(t, cluster, wary), "n7")
	require.Contains(t, ranked(t, cluster, wary), "n8")
	perPod := grown() / pods
	t.Log("bytes per pod:", perPod)
	require.Less(t, perPod, 650)

	for i := range pods {
		require.NoError(t, cluster.Delete(pod(numbered("job-pod-", i))))
	}
	require.Less(t, grown(), slack)
	require.Equal(t, before, ranked(t, cluster, wary))
}

func TestATermPerPodThroughMatchLabelKeys(t *testing.T) {
	term := podTerm(hostKey, "app", "web")
	term.MatchLabelKeys = []string{"shard"}
	replica := func(name string, shard int) *corev1.Pod {
		return pod(name, unstored, labelled("app", "web", "shard", numbered("s", shard)), avoids(term))
	}
	cluster, loaded := load(t, fleet("n", 100)...), 0
	for _, size := range []int{100, scaled(10_000), scaled(20_000)} {
		for ; loaded < size; loaded++ {
			set(t, cluster, with(replica(numbered("web-", loaded), loaded), on(numbered("n", loaded%100))))
		}
		require.LessOrEqual(t, termsExamined(t, cluster, replica("p", size-1)), 3)
		require.Equal(t, fit.PodAntiAffinity|fit.ExistingAntiAffinity, check(t, cluster, replica("p", size-1), "n99").Failed)
		require.Len(t, feasible(t, cluster, replica("p", size-1)), 99)
	}
}

func TestSelectorsThatOnlyNegateOrAreEmpty(t *testing.T) {
	work := func(n int) (bytes, objects float64) {
		pods := make([]apiruntime.Object, n)
		for i := range pods {
			term := corev1.PodAffinityTerm{TopologyKey: hostKey, NamespaceSelector: &metav1.LabelSelector{}}
			switch i % 3 {
			case 0:
				term.LabelSelector = expression("tenant", "NotIn", numbered("t", i))
			case 1:
				term.LabelSelector = expression(numbered("friend-", i), "DoesNotExist")
			default:
				term.LabelSelector, term.NamespaceSelector = &metav1.LabelSelector{}, expression("tenant", "NotIn", numbered("t", i))
			}
			pods[i] = pod(numbered("p", i), on(numbered("n", min(i, 8))), labelled("tenant", numbered("t", i)), avoids(term))
		}
		cluster := load(t, fleet("n", 10)...)
		before := memStats()
		set(t, cluster, pods...)
		after := memStats()
		guest := pod("guest", labelled("tenant", "t3", "friend-4", ""))
		require.Equal(t, []string{"n3", "n4", "n9"}, feasible(t, cluster, guest))
		require.LessOrEqual(t, termsExamined(t, cluster, guest), n, "each term is tested once")
		return float64(after.TotalAlloc - before.TotalAlloc), float64(after.Mallocs - before.Mallocs)
	}
	n := scaled(6000)
	bytes, objects := work(n)
	moreBytes, moreObjects := work(2 * n)
	require.Less(t, moreBytes/bytes, 2.3)
	require.Less(t, moreObjects/objects, 2.3)
}

func TestThousandsOfTopologyKeys(t *testing.T) {
	nodes, keys := scaled(50_000), scaled(2000)
	grown, cluster := heapMeter(), load(t)
	for i := range nodes {
		set(t, cluster, node(numbered("n", i), numbered("rack-", i%keys), numbered("r", i/keys%5)))
	}
	for i := range keys {
		set(t, cluster, pod(numbered("p", i), on(numbered("n", i)), labelled("app", "db"), avoids(podTerm(numbered("rack-", i), "app", numbered("rival-", i)))))
	}
	var r fit.Result
	ask := func(key string) int {
		require.NoError(t, cluster.Rank(compile(t, pod("p", spreads(key, "app", "web"), avoids(podTerm(key, "app", "db")))), &r))
		return r.Len()
	}
	ask("rack-0")
	loaded := grown()
	t.Log("bytes per node:", loaded/nodes)
	require.Less(t, loaded/nodes, 1200)
	for i := range keys {
		require.Equal(t, nodes/keys*4/5, ask(numbered("rack-", i)))
		require.Zero(t, ask(numbered("unknown-", i)))
	}
	require.Less(t, grown()-loaded, slack, "queries left something behind")
	runtime.KeepAlive(cluster)
	runtime.KeepAlive(&r)
}

func TestTaintsWithATimestampPerNode(t *testing.T) {
	for name, inValue := range map[string]bool{"in timeAdded": false, "in the value": true} {
		t.Run(name, func(t *testing.T) {
			heap := func(nodes int) float64 {
				grown, cluster := heapMeter(), load(t, node("clean"))
				for i := range nodes {
					n := with(node(numbered("n", i)), tainted("ToBeDeleted", "", corev1.TaintEffectNoSchedule))
					n.Spec.Taints[0].TimeAdded = &metav1.Time{Time: time.Unix(int64(i), 0)}
					if inValue {
						n.Spec.Taints[0].Value = strconv.Itoa(1_800_000_000 + i)
					}
					set(t, cluster, n)
				}
				size := grown()
				require.Less(t, size/nodes, 1200)
				require.Equal(t, []string{"clean"}, feasible(t, cluster, pod("p")))
				require.Len(t, explain(t, cluster, pod("p")).Groups(), 1)
				if !inValue {
					require.Equal(t, 1, cluster.TaintGroups())
				}
				return float64(size)
			}
			require.Less(t, heap(scaled(20_000))/heap(scaled(10_000)), 2.2)
		})
	}
}

func TestThousandsOfNamespaces(t *testing.T) {
	const nodes = 50
	n := scaled(10_000)
	across := func(selector *metav1.LabelSelector) podEdit {
		term := podTerm(hostKey, "app", "web")
		term.NamespaceSelector = selector
		return avoids(term)
	}
	now := model{objects: map[string]apiruntime.Object{}}
	for _, object := range fleet("n", nodes) {
		now.set(object)
	}
	for i := range n {
		name := numbered("ns", i)
		now.set(pod("web", in(name), on(numbered("n", i%nodes)), labelled("app", "web")))
		if i != 3 {
			now.set(namespace(name, "cell", numbered("c", i%nodes), "team", name))
		}
		if i%10 == 0 {
			now.set(pod("guard", in(name), on("n9"), across(expression("team", "In", name))))
		}
	}
	grown, cluster := heapMeter(), load(t, now.list()...)
	require.Less(t, grown()/n, 1500, "bytes per namespace")

	// The selectors take in one namespace, a few, and very many.
	lone := pod("p", across(expression("team", "In", "ns3")))
	cell := pod("p", across(expression("cell", "In", "c1")))
	most := pod("p", across(expression("cell", "NotIn", "c1", "c2")))
	guarded := pod("p", in("ns10"), labelled("app", "web"))
	pods := []*fit.Pod{compile(t, lone), compile(t, cell), compile(t, most), compile(t, guarded)}
	requireFits := func(want ...int) {
		for i, pod := range []*corev1.Pod{lone, cell, most, guarded} {
			require.Len(t, feasible(t, cluster, pod), want[i], "pod %d", i)
		}
		require.Equal(t, observe(t, load(t, now.list()...), pods...), observe(t, cluster, pods...))
	}
	change := func(object apiruntime.Object) {
		set(t, cluster, object)
		now.set(object)
	}
	requireFits(nodes, nodes-1, 2, nodes-1)
	change(namespace("ns3", "team", "ns3", "cell", "c1")) // a late arrival
	change(namespace("ns2", "cell", "c0"))
	change(namespace("ns10"))
	requireFits(nodes-1, nodes-2, 1, nodes)
	for _, name := range []string{"ns2", "ns3"} {
		remove(t, cluster, namespace(name))
		delete(now.objects, modelKey(namespace(name)))
	}
	requireFits(nodes, nodes-1, 2, nodes)
}

func TestANodeRelabelledUnderItsPods(t *testing.T) {
	db := pod("db", on("a"), labelled("app", "db"), avoids(podTerm(zoneKey, "app", "web")))
	cluster := load(t, node("a", zoneKey, "east"), node("b", zoneKey, "east"), node("c", zoneKey, "west"), db)
	web := pod("web", labelled("app", "web"))
	var held fit.Result
	require.NoError(t, cluster.Rank(compile(t, web), &held))

	set(t, cluster, node("a", zoneKey, "west"))
	require.Equal(t, []string{"b"}, feasible(t, cluster, web))
	set(t, cluster, with(node("c", zoneKey, "west"), cordoned, tainted("k", "", corev1.TaintEffectNoExecute), offering(gpu, "1")))
	remove(t, cluster, node("c"))
	set(t, cluster, node("d")) // takes the slot of c
	require.Equal(t, []string{"b", "d"}, feasible(t, cluster, web))

	pods := []*fit.Pod{compile(t, web), compile(t, pod("p", requests(gpu, "1"), spreads(zoneKey, "app", "db")))}
	require.Equal(t, observe(t, load(t, db, node("d"), node("b", zoneKey, "east"), node("a", zoneKey, "west")), pods...), observe(t, cluster, pods...))
	require.Equal(t, []string{"c"}, names(&held))
}

func TestAMillionObjectsComeAndGoBesideASimulation(t *testing.T) {
	const nodesPerWave, podsPerNode = 500, 19
	cluster := load(t, append(fleet("n", 70), pod("db", on("n1"), labelled("app", "db")))...)
	p := compile(t, pod("p", labelled("app", "web"), hostPort("", 80), avoids(podTerm(hostKey, "app", "db")), spreads(zoneKey, "app", "web")))
	simulation := cluster.Simulate()
	remove(t, cluster, fleet("n", 35)...) // their numbers are reused from now on
	frozen, level := observe(t, simulation, p), observe(t, cluster, p)
	grown := heapMeter()

	// Only names change from one object to the next, which keeps the test quick.
	n := with(node(""), tainted("joined", "", corev1.TaintEffectPreferNoSchedule))
	plain := pod("", labelled("app", "web"), requests("cpu", "10m"))
	rich := with(plain.DeepCopy(), avoids(podTerm(hostKey)), hostPort("", 80), claims(""))
	wave := func(first int, apply func(apiruntime.Object) error) {
		for i := first; i < first+nodesPerWave; i++ {
			id := numbered("h", i)
			n.Name, n.Labels[hostKey], n.Labels[zoneKey], n.Spec.Taints[0].Value = id, id, id, id
			rich.Namespace, rich.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = id, id
			require.NoError(t, apply(n))
			for j := range podsPerNode {
				pod := plain
				if j == 0 {
					pod = rich
				}
				pod.Name, pod.Spec.NodeName, pod.Labels["hash"] = id+numbered("-", j), id, id
				require.NoError(t, apply(pod))
			}
		}
	}
	waves := scaled(1_000_000) / nodesPerWave / (podsPerNode + 1)
	for i := range waves {
		wave(i*nodesPerWave, cluster.Set)
		if i > 0 {
			wave((i-1)*nodesPerWave, cluster.Delete)
		}
		require.NoError(t, cluster.Rank(p, new(fit.Result)))
	}
	require.Len(t, cluster.Nodes(), 35+nodesPerWave)
	require.Equal(t, frozen, observe(t, simulation, p))
	wave((waves-1)*nodesPerWave, cluster.Delete)

	require.Less(t, grown(), slack)
	require.Equal(t, level, observe(t, cluster, p))
	require.Equal(t, frozen, observe(t, simulation, p))
}

func TestADroppedSimulationLeavesNothingBehind(t *testing.T) {
	cluster, replica := load(t, fleet("n", 100)...), compile(t, pod("", labelled("app", "web"), avoids(podTerm(hostKey, "app", "web"))))
	grown := heapMeter()
	for range 20 {
		s := cluster.Simulate()
		s.Checkpoint()
		for i := range 1000 {
			require.NoError(t, s.Place(replica, numbered("n", i%100)))
		}
		require.Len(t, s.Pods("n0"), 10)
	}
	require.Less(t, grown(), slack)
	require.Empty(t, cluster.Pods("n0"))
}
