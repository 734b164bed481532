package fit_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

func noSchedule(key string) func(*corev1.Node) { return tainted(key, "", corev1.TaintEffectNoSchedule) }

func suffering(kind corev1.NodeConditionType, status corev1.ConditionStatus, message string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: kind, Status: status, Message: message})
	}
}

func ofDaemonSet(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
}

func TestTheSummaryNamesTheCauseAndAHarmlessWayOut(t *testing.T) {
	const gpu = "example.com/gpu"
	cordon := func(n *corev1.Node) { n.Spec.Unschedulable = true }
	for name, c := range map[string]struct {
		objects []apiruntime.Object
		pod     *corev1.Pod
		want    string
		changes bool // whether a change to the pod is suggested too
	}{
		"unreachable": {
			objects: []apiruntime.Object{with(node("a"), noSchedule(corev1.TaintNodeUnreachable), tainted(corev1.TaintNodeUnreachable, "", corev1.TaintEffectNoExecute),
				suffering(corev1.NodeReady, corev1.ConditionUnknown, "Kubelet stopped posting node status."))},
			pod: pod("p"), want: "a is unreachable (Kubelet stopped posting node status); bring a back",
		},
		"under pressure": {
			objects: []apiruntime.Object{with(node("a"), noSchedule(corev1.TaintNodeDiskPressure)), with(node("b"), noSchedule(corev1.TaintNodeDiskPressure))},
			pod:     pod("p"), want: "a and 1 more are short of disk space; relieve the disk pressure on a",
		},
		"cordoned": {
			objects: []apiruntime.Object{with(node("a"), cordon, noSchedule(corev1.TaintNodeUnschedulable))},
			pod:     pod("p"), want: "a is cordoned; uncordon a",
		},
		"cordoned and reserved": {
			objects: []apiruntime.Object{with(node("a"), cordon, noSchedule("team"))},
			pod:     pod("p"), want: "a has the taint team:NoSchedule, which it does not tolerate, and a is cordoned; uncordon a, and add the toleration {key: team, operator: Exists, effect: NoSchedule}",
		},
		"starting": {
			objects: []apiruntime.Object{with(node("a"), noSchedule("node.cilium.io/agent-not-ready"))},
			pod:     pod("p"), want: "a is still starting, with the taint node.cilium.io/agent-not-ready; let a finish starting",
		},
		"leaving": {
			objects: []apiruntime.Object{with(node("a"), noSchedule("ToBeDeletedByClusterAutoscaler"))},
			pod:     pod("p"), want: "a is on the way out, with the taint ToBeDeletedByClusterAutoscaler; add a node like a",
		},
		"the control plane is no spare room": {
			objects: []apiruntime.Object{with(node("a"), noSchedule("node-role.kubernetes.io/control-plane")), node("b"), pod("big", on("b"), requests("cpu", "4"))},
			pod:     pod("p", requests("cpu", "1")), want: "it needs 1 of cpu, and b has none free; add a node like b",
		},
		"the one GPU": {
			objects: []apiruntime.Object{node("a"), with(node("b", zoneKey, "west"), offering(gpu, "1")), pod("trainer", on("b"), requests(gpu, "1"))},
			pod:     pod("p", requests(gpu, "1")), want: "it needs 1 of example.com/gpu, and b has none free; add a node like b in zone west",
		},
		"no GPU at all": {
			objects: []apiruntime.Object{node("a"), node("b")},
			pod:     pod("p", requests(gpu, "1")), want: "it needs 1 of example.com/gpu, which a and 1 more do not offer; add a node like a with room for 1 of example.com/gpu",
		},
		"a node that offers nothing": {
			objects: []apiruntime.Object{with(node("a"), func(n *corev1.Node) { n.Status = corev1.NodeStatus{} })},
			pod:     pod("p"), want: "; add a node like a with room for 1 of pods",
		},
		"a new node would be full of daemons too": {
			objects: []apiruntime.Object{node("a"), pod("agent", on("a"), ofDaemonSet, requests("cpu", "3"))},
			pod:     pod("p", requests("cpu", "3")), want: "it needs 3 of cpu, and a has only 1 free; free 2 of cpu on a",
		},
		"a DaemonSet's pod": {
			objects: []apiruntime.Object{node("a"), node("b"), pod("big", on("a"), requests("cpu", "4"))},
			pod:     pod("p", unstored, ofDaemonSet, on("a"), requests("cpu", "1")), want: "it needs 1 of cpu, and a has none free; free 1 of cpu on a",
		},
		"another platform": {
			objects: []apiruntime.Object{node("a", corev1.LabelArchStable, "amd64")},
			pod:     pod("p", selectsNode(corev1.LabelArchStable, "s390x")), want: "no node has kubernetes.io/arch=s390x; add a node like a with kubernetes.io/arch=s390x",
		},
		"its own pool, among others": {
			objects: []apiruntime.Object{node("a"), node("b"), with(node("c", "pool", "batch"), noSchedule("batch"))},
			pod:     pod("p", selectsNode("pool", "batch")), changes: true,
			want: "c has the taint batch:NoSchedule, which it does not tolerate; add the toleration {key: batch, operator: Exists, effect: NoSchedule}",
		},
		"a zone that it could never use": {
			objects: []apiruntime.Object{node("a", zoneKey, "east"), with(node("b", zoneKey, "west"), noSchedule(corev1.TaintNodeOutOfService)), pod("web-1", on("a"), labelled("app", "web"))},
			pod:     pod("p", labelled("app", "web"), spreads(zoneKey, "app", "web")), changes: true,
			want: "; set nodeTaintsPolicy: Honor on the spread constraint",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := explain(t, load(t, c.objects...), c.pod)
			require.True(t, strings.HasSuffix(e.Summary(), c.want), e.String())
			require.True(t, strings.HasPrefix(e.String(), e.Summary()+"\n"))
			require.Equal(t, c.changes, e.Suggestions() != nil, e.String())
		})
	}
}

func TestSlipsAreCorrected(t *testing.T) {
	cluster := load(t, node("a", zoneKey, "east", "disk", "ssd"), node("b", zoneKey, "west"), pod("db", on("b"), labelled("app", "postgres")))
	for action, c := range map[string]struct{ wrong, right func(*corev1.Pod) }{
		"change disk=SSD to disk=ssd in the nodeSelector":                    {selectsNode("disk", "SSD"), selectsNode("disk", "ssd")},
		"change dsik=ssd to disk=ssd in the required node affinity":          {requiresNode(nodeTerm(is("dsik", "In", "ssd"))), requiresNode(nodeTerm(is("disk", "In", "ssd")))},
		"change app=postgre to app=postgres in the pod affinity":             {joins(podTerm(zoneKey, "app", "postgre")), joins(podTerm(zoneKey, "app", "postgres"))},
		"change the topologyKey zone to " + zoneKey + " in the pod affinity": {joins(podTerm("zone", "app", "postgres")), joins(podTerm(zoneKey, "app", "postgres"))},
		"change the topologyKey zone to " + zoneKey:                          {spreads("zone", "app", "postgres"), spreads(zoneKey, "app", "postgres")},
	} {
		e := explain(t, cluster, pod("p", c.wrong))
		require.True(t, strings.HasSuffix(e.Summary(), "; "+action), e.String())
		var r fit.Result
		require.NoError(t, cluster.Filter(compile(t, pod("p", c.right)), &r))
		require.Equal(t, names(&r), e.Suggestions()[0].Nodes)
	}
	e := explain(t, cluster, pod("p", requiresNode(nodeTerm(is("disk", "In", "SSD")), nodeTerm(is("disk", "In", "tape")))))
	require.True(t, strings.HasSuffix(e.Summary(), "did you mean disk=ssd?"), e.String())
}

func TestAShortageNamesTheRoomiestNodeAndItsPods(t *testing.T) {
	text := explain(t, load(t, node("a"), node("b"), node("c"),
		pod("x", on("a"), requests("cpu", "3")), pod("y", on("b"), requests("cpu", "500m")), pod("z", on("b"), requests("cpu", "1500m")), pod("w", on("c"), requests("cpu", "4")),
	), pod("p", requests("cpu", "3"))).String()
	require.Contains(t, text, "b has 2 of 4 cpu free; the rest is held by default/z (1500m) and default/y (500m)\n")
	require.Contains(t, text, "The 3 nodes that it could use have 3 of cpu free in all, but not in one place\n")
	require.Contains(t, text, "request at most 2 of cpu (then on b)\n")
}

func TestTheSummaryOfAPreemption(t *testing.T) {
	urgent := func(p *corev1.Pod) { p.Spec.Priority = new(int32(9)) }
	cluster := load(t, node("a"), pod("x", on("a"), requests("cpu", "2")), pod("y", on("a"), requests("cpu", "2")))
	require.Equal(t, "default/p runs on a after evicting default/x and default/y", explain(t, cluster, pod("p", urgent, requests("cpu", "3"))).Summary())
	require.Contains(t, explain(t, cluster, pod("p", requests("cpu", "3"))).String(), "No eviction helps: no pod in its way has a lower priority")
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTheSmallestSetAmongManyTaintedPools(t *testing.T) {
	for _, pools := range []int{26, scaled(5000)} {
		for _, policy := range []corev1.NodeInclusionPolicy{corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor} {
			cluster := load(t)
			for i := range pools {
				set(t, cluster, with(node("n"+strconv.Itoa(i), zoneKey, "z"+strconv.Itoa(i%3)), noSchedule("pool-"+strconv.Itoa(i))))
			}
			p := pod("p", labelled("app", "web"), spreads(zoneKey, "app", "web"), joins(podTerm(hostKey, "app", "cache")))
			p.Spec.TopologySpreadConstraints[0].NodeTaintsPolicy = &policy
			var e *fit.Explanation
			require.Less(t, allocatedBy(func() { e = explain(t, cluster, p) }), uint64(64<<20))
			require.NotEmpty(t, e.Suggestions())
			for _, s := range e.Suggestions() {
				require.Len(t, s.Changes, 2)
			}
		}
	}
}

func TestJSONGrowsWithNodesPlusTerms(t *testing.T) {
	sizes := func(nodes, terms int) (whole, brief int) {
		cluster := load(t)
		for i := range nodes {
			set(t, cluster, node(fmt.Sprintf("n%04d", i), "rack", "r"))
		}
		var list []corev1.NodeSelectorTerm
		for i := range terms {
			list = append(list, nodeTerm(is("rack", "In", fmt.Sprintf("rack-%04d", i))))
		}
		e := explain(t, cluster, pod("p", requiresNode(list...)))
		require.Less(t, strings.Count(e.String(), "\n"), 30)
		require.Less(t, allocatedBy(func() { whole = len(encode(t, e)) }), uint64(nodes*(64<<10)+terms*(4<<10)))

		var cut struct {
			Failed     []fit.NodeReport
			MoreFailed int
		}
		text := encode(t, e.Brief())
		require.NoError(t, json.Unmarshal([]byte(text), &cut))
		require.Equal(t, nodes, len(cut.Failed)+cut.MoreFailed)
		require.Equal(t, terms, len(cut.Failed[0].Failures)+cut.Failed[0].MoreFailures)
		return whole, len(text)
	}
	whole, brief := sizes(100, 100)
	moreWhole, moreBrief := sizes(1000, 1000)
	require.Less(t, moreWhole, 11*whole)
	require.Less(t, moreBrief, brief+100)
}
