package fit_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/internal/testing/workload"
	"github.com/podfit/podfit/score"
)

// troubled is a cluster in which node a can fail in every way.
func troubled() []runtime.Object {
	zoned := volume("zoned")
	zoned.Labels = pairs(zoneKey, "west__south")
	return []runtime.Object{
		node("a", zoneKey, "east", "disk", "hdd", "cores", "8"), node("b", zoneKey, "east"), node("c", zoneKey, "west"),
		with(node("closed"), cordoned, tainted("team", "red", corev1.TaintEffectNoExecute), tainted("soft", "", corev1.TaintEffectPreferNoSchedule)),
		with(node("other"), tainted("team", "blue", corev1.TaintEffectNoExecute)),
		with(node("full"), offering("pods", "1")), pod("filler", on("full")),
		pod("web-1", on("a"), labelled("app", "web"), requests("cpu", "3", "memory", "1Gi"), hostPort("", 80), claims("solo")),
		pod("web-2", on("b"), labelled("app", "web")), pod("web-3", on("b"), labelled("app", "web"), terminating),
		pod("web-4", on("c"), labelled("app", "web")),
		pod("guard", on("b"), avoids(podTerm(hostKey, "app", "none")), avoids(podTerm(zoneKey, "app", "noisy"))),
		claim("solo", corev1.ReadWriteOncePod), volume("solo"), claim("zoned"), zoned,
		claim("local"), volume("local", nodeTerm(is(hostKey, "In", "c"))),
		claim("either"), volume("either", nodeTerm(is(hostKey, "In", "b")), nodeTerm(is(hostKey, "In", "c"))),
	}
}

func TestFailuresHoldTheFacts(t *testing.T) {
	type failures = []fit.Failure
	label := func(wanted corev1.NodeSelectorRequirement, found ...string) *fit.LabelMismatch {
		if found == nil {
			return &fit.LabelMismatch{Wanted: wanted}
		}
		return &fit.LabelMismatch{Wanted: wanted, Found: &found[0]}
	}
	short := func(name corev1.ResourceName, requested, allocatable, used, short string) *fit.Shortfall {
		q := resource.MustParse
		return &fit.Shortfall{Name: name, Requested: q(requested), Allocatable: q(allocatable), Used: q(used), Short: q(short)}
	}
	const request, constraint, firstVolume = "spec.containers[*].resources.requests", "spec.topologySpreadConstraints[0]", "spec.volumes[0]"
	east := &fit.Domain{Key: zoneKey, Value: "east"}
	web1, web2 := fit.Blocker{Namespace: "default", Name: "web-1"}, fit.Blocker{Namespace: "default", Name: "web-2"}
	fiveDomains := func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints[0].MinDomains = new(int32(5)) }

	cluster := load(t, troubled()...)
	for name, c := range map[string]struct {
		pod        *corev1.Pod
		node       string
		resolvable bool
		want       failures // Found need only be part of the text
	}{
		"another node": {pod("p", unstored, on("b"), requests("cpu", "9")), "a", false, failures{{Rule: fit.NodeName, Field: "spec.nodeName"}}},
		"cordon and taint": {pod("p"), "closed", false, failures{
			{Rule: fit.Cordon, Found: "cordon"},
			{Rule: fit.Taints, Field: "spec.tolerations", Found: "team=red:NoExecute", Taint: &corev1.Taint{Key: "team", Value: "red", Effect: "NoExecute"}},
		}},
		"another value of the taint": {pod("p"), "other", false, failures{
			{Rule: fit.Taints, Field: "spec.tolerations", Found: "team=blue", Taint: &corev1.Taint{Key: "team", Value: "blue", Effect: "NoExecute"}},
		}},
		"nodeSelector": {pod("p", selectsNode("disk", "ssd", "rack", "1", zoneKey, "east")), "a", false, failures{
			{Rule: fit.NodeAffinity, Field: "spec.nodeSelector[disk]", Found: "disk=hdd", Label: label(is("disk", "In", "ssd"), "hdd")},
			{Rule: fit.NodeAffinity, Field: "spec.nodeSelector[rack]", Found: "no label rack", Label: label(is("rack", "In", "1"))},
		}},
		"node terms": {
			pod("p", requiresNode(nodeTerm(is("disk", "Exists"), is("cores", "Gt", "8"), is("disk", "DoesNotExist")), nameTerm("NotIn", "a"), nodeTerm())),
			"a", false, failures{
				{Rule: fit.NodeAffinity, Field: firstNodeTermAt + ".matchExpressions[1]", Label: label(is("cores", "Gt", "8"), "8")},
				{Rule: fit.NodeAffinity, Field: firstNodeTermAt + ".matchExpressions[2]", Label: label(is("disk", "DoesNotExist"), "hdd")},
				{Rule: fit.NodeAffinity, Field: nodeAffinityAt + ".nodeSelectorTerms[1].matchFields[0]", Found: "that node"},
				{Rule: fit.NodeAffinity, Field: nodeAffinityAt + ".nodeSelectorTerms[2]", Found: "empty"},
			},
		},
		"no node terms": {pod("p", requiresNode()), "a", false, failures{{Rule: fit.NodeAffinity, Field: nodeAffinityAt, Found: "no terms"}}},
		"host port": {pod("p", hostPort("10.0.0.1", 80), hostPort("", 81)), "a", true, failures{
			{Rule: fit.HostPorts, Field: "spec.containers[*].ports", Found: "default/web-1", Resolvable: true, HostPort: "10.0.0.1:80/TCP", Pods: []fit.Blocker{web1}},
		}},
		"too little free": {pod("p", requests("cpu", "1500m", "memory", "8Gi")), "a", true, failures{
			{Rule: fit.Resources, Field: request + "[cpu]", Found: "1 free of 4", Resolvable: true, Resource: short("cpu", "1500m", "4", "3", "500m")},
			{Rule: fit.Resources, Field: request + "[memory]", Found: "7Gi free of 8Gi", Resolvable: true, Resource: short("memory", "8Gi", "8Gi", "1Gi", "1Gi")},
		}},
		"too small": {pod("p", requests("cpu", "2", gpu, "1")), "a", false, failures{
			{Rule: fit.Resources, Field: request + "[cpu]", Resolvable: true, Resource: short("cpu", "2", "4", "3", "1")},
			{Rule: fit.Resources, Field: request + "[" + gpu + "]", Found: "no " + gpu, Resource: short(gpu, "1", "0", "0", "1")},
		}},
		"without its own use": {pod("web-1", requests("cpu", "5")), "a", false, failures{
			{Rule: fit.Resources, Field: request + "[cpu]", Found: "4 free of 4", Resource: short("cpu", "5", "4", "0", "1")},
		}},
		"too many pods": {pod("p"), "full", true, failures{{Rule: fit.Resources, Found: "1 of 1 pods", Resolvable: true, Resource: short("pods", "1", "1", "1", "1")}}},
		"a claim in use": {pod("p", claims("solo")), "c", true, failures{
			{Rule: fit.VolumeRestrictions, Field: firstVolume, Found: "default/web-1", Resolvable: true, Claim: "solo", Pods: []fit.Blocker{web1}},
		}},
		"a volume's node": {pod("p", claims("local"), claims("either")), "a", false, failures{
			{Rule: fit.VolumeBinding, Field: firstVolume, Claim: "local", Volume: "local", Label: label(is(hostKey, "In", "c"), "a")},
			{Rule: fit.VolumeBinding, Field: "spec.volumes[1]", Found: "node affinity", Claim: "either", Volume: "either"},
		}},
		"a volume's zone": {pod("p", claims("zoned")), "a", false, failures{
			{Rule: fit.VolumeZone, Field: firstVolume, Claim: "zoned", Volume: "zoned", Label: label(is(zoneKey, "In", "south", "west"), "east")},
		}},
		"skew": {pod("p", labelled("app", "web"), spreads(zoneKey, "app", "web")), "a", true, failures{
			{Rule: fit.Spread, Field: constraint, Found: "2 pods", Resolvable: true, Domain: east, Skew: &fit.Skew{Count: 2, Minimum: 1, Skew: 2, MaxSkew: 1}},
		}},
		"too few domains": {pod("p", spreads(zoneKey, "app", "web"), fiveDomains), "a", true, failures{
			{Rule: fit.Spread, Field: constraint, Found: "minDomains (5)", Resolvable: true, Domain: east, Skew: &fit.Skew{Count: 2, Skew: 2, MaxSkew: 1}},
		}},
		"no topology key": {pod("p", spreads("rack", "app", "web"), joins(podTerm("row"))), "a", false, failures{
			{Rule: fit.Spread, Field: constraint, Label: label(is("rack", "Exists"))},
			{Rule: fit.PodAffinity, Field: affinityAt + "[0]", Label: label(is("row", "Exists"))},
		}},
		"no partner": {pod("p", joins(podTerm(zoneKey, "app", "db"))), "a", false, failures{{Rule: fit.PodAffinity, Field: affinityAt + "[0]", Domain: east}}},
		"rivals": {pod("p", avoids(podTerm(zoneKey, "app", "db")), avoids(podTerm(zoneKey, "app", "web"))), "a", true, failures{{
			Rule: fit.PodAntiAffinity, Field: antiAffinityAt + "[1]", Found: "web-3 (terminating)", Resolvable: true, Domain: east,
			Pods: []fit.Blocker{web1, web2, {Namespace: "default", Name: "web-3", Terminating: true}},
		}}},
		"repelled": {pod("p", labelled("app", "noisy")), "a", true, failures{{
			Rule: fit.ExistingAntiAffinity, Field: "metadata.labels", Resolvable: true, Domain: east,
			Pods: []fit.Blocker{{Namespace: "default", Name: "guard", Field: antiAffinityAt + "[1]"}},
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			report, _ := explain(t, cluster, c.pod).Node(c.node)
			require.Empty(t, cmp.Diff(c.want, report.Failures, cmpopts.IgnoreFields(fit.Failure{}, "Needs", "Found", "Reason")))
			require.Equal(t, c.resolvable, report.Resolvable)
			require.Empty(t, report.Scores)
			for i, f := range report.Failures {
				require.Contains(t, f.Found, c.want[i].Found)
				require.NotContains(t, []string{f.Needs, f.Found, f.Reason}, "")
			}
		})
	}
}

func TestLongListsAreCutShort(t *testing.T) {
	cluster := load(t, node("a"))
	var hosts []string
	for i := range 25 {
		set(t, cluster, pod("web-"+strconv.Itoa(124-i), on("a")))
		hosts = append(hosts, numbered("h", i))
	}
	report, _ := explain(t, cluster, pod("p", requiresNode(nodeTerm(is(hostKey, "In", hosts...))), avoids(podTerm(hostKey)))).Node("a")
	values, pods := report.Failures[0], report.Failures[1]
	require.Contains(t, values.Needs, "20 more")
	require.ElementsMatch(t, hosts, values.Label.Wanted.Values)
	require.Len(t, pods.Pods, 10)
	require.Equal(t, []string{"web-100", "web-109"}, []string{pods.Pods[0].Name, pods.Pods[9].Name})
	require.Equal(t, 15, pods.MorePods)
	require.Contains(t, pods.Found, "and 22 more")
}

func TestScoresByPlugin(t *testing.T) {
	cluster := loadWith(t, []fit.Option{fit.WithWeight(score.NodeResourcesBalancedAllocation, 0)},
		with(node("a", "disk", "ssd"), tainted("soft", "", corev1.TaintEffectPreferNoSchedule)), node("b"))
	e := explain(t, cluster, pod("p", requests("cpu", "1", "memory", "2Gi"), prefersNode(7, nodeTerm(is("disk", "Exists")))))
	reports := e.Feasible()
	require.Equal(t, []any{"b", int64(375), "a", int64(275)}, []any{reports[0].Name, reports[0].Total, reports[1].Name, reports[1].Total})
	require.ElementsMatch(t, []fit.PluginScore{
		{Plugin: score.TaintToleration, Raw: 1},
		{Plugin: score.NodeAffinity, Raw: 7, Normalized: 100, Weighted: 200},
		{Plugin: score.NodeResourcesFit, Raw: 75, Normalized: 75, Weighted: 75},
		{Plugin: score.PodTopologySpread}, {Plugin: score.InterPodAffinity}, {Plugin: score.NodeResourcesBalancedAllocation},
		{Plugin: score.ImageLocality}, {Plugin: score.VolumeBinding},
	}, reports[1].Scores)
	require.Contains(t, e.String(), "b  375  (TaintToleration 300, NodeAffinity 0)\n")
}

func TestMessagesOfAPinnedManifest(t *testing.T) {
	cluster := load(t, node("a"), node("b"), node("c"))
	for want, edit := range map[string]podEdit{
		"1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [NodeName]":       requests("cpu", "5"),
		"node(s) didn't satisfy plugin(s) [NodeAffinity NodeName] simultaneously": requiresNode(nameTerm("In", "b")),
	} {
		require.Equal(t, "0/3 nodes are available: "+want+".", explain(t, cluster, pod("p", unstored, on("a"), edit)).Message())
	}
}

func TestExplanationAsJSON(t *testing.T) {
	cluster := load(t, node("a", "size", "large"))
	gated := func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} }
	failure := `{
		"rule": "NodeAffinity", "field": "spec.nodeSelector[size]", "needs": "size=Large", "found": "size=large",
		"reason": "node(s) didn't match Pod's node affinity/selector", "resolvable": false,
		"label": {"wanted": {"key": "size", "operator": "In", "values": ["Large"]}, "found": "large"}
	}`
	require.JSONEq(t, `{
		"pod": "default/p",
		"summary": "default/p fits 0 of 1 node: no node has size=Large; change size=Large to size=large in the nodeSelector",
		"preemption": {"message": "preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.", "unchecked": "SchedulingGates"},
		"message": "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
		"unchecked": "SchedulingGates",
		"hints": [{
			"kind": "UnknownLabelValue", "field": "spec.nodeSelector[size]", "nearMiss": "size=large",
			"text": "no node has size=Large; did you mean size=large?"
		}],
		"suggestions": [{
			"changes": [{"rule": "NodeAffinity", "field": "spec.nodeSelector[size]", "action": "change size=Large to size=large in the nodeSelector"}],
			"nodes": ["a"]
		}],
		"groups": [{"nodes": ["a"], "failures": [`+failure+`]}],
		"feasible": [],
		"failed": [{"name": "a", "failed": "NodeAffinity", "failures": [`+failure+`]}]
	}`, encode(t, explain(t, cluster, pod("p", selectsNode("size", "Large"), gated))))

	require.Contains(t, encode(t, explain(t, cluster, pod("", func(p *corev1.Pod) { p.GenerateName = "web-" }))),
		`{"pod":"default/web-*","summary":"default/web-* fits 1 of 1 node","feasible":[{"name":"a","total":397,"scores":[{"plugin":"TaintToleration","raw":0,"normalized":100,"weighted":300},`)
}

func TestTextEscapesControlCharacters(t *testing.T) {
	const odd = "x\x1b[2J\r\n\t\x00\xff\u202e"
	cluster := load(t, node(odd, "k", odd), with(node("b"), tainted(odd, odd, corev1.TaintEffectNoSchedule)),
		pod("rival"+odd, on(odd), labelled(odd, odd)))
	for _, p := range []*corev1.Pod{
		pod(odd),
		pod(odd, selectsNode("k", "v", odd, odd), avoids(podTerm(hostKey))),
		pod("p", claims(odd), spreads(odd), requiresNode(nodeTerm(is(odd, odd)))),
	} {
		text := explain(t, cluster, p).String()
		require.Contains(t, text, `x\x1b[2J\r\n\t\x00\xff\u202e`)
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) || r == unicode.ReplacementChar }), "%q", text)
		for _, line := range strings.Split(strings.TrimSpace(text), "\n")[1:] {
			require.True(t, strings.HasPrefix(line, "  "), "a name began the line %q", line)
		}
	}
}

func TestThousandsOfNodesReadAsAFewLines(t *testing.T) {
	cluster, plan := loadWorkload(t, workload.Config{Nodes: scaled(5000)})
	for _, shape := range append(workload.Unschedulable(), workload.Everything, workload.NodesIn500) {
		e := explain(t, cluster, plan.Incoming(shape, 0))
		lines := strings.Split(e.String(), "\n")
		t.Log(shape, "takes", len(lines), "lines")
		require.Less(t, len(lines), 25, e.String())
		for _, line := range lines {
			require.Less(t, len(line), 300, line)
		}
		nodes := len(e.Feasible())
		for _, group := range e.Groups() {
			nodes += len(group.Nodes)
		}
		require.Equal(t, plan.Size(), nodes)
	}
}

func TestAnExplanationIsImmutable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects, p := gen.Cluster().Draw(t, "cluster"), compile(t, gen.Pod().Draw(t, "pod"))
		cluster, err := answer.Load(gen.Profiles().Draw(t, "profile"), objects)
		require.NoError(t, err)
		read, err := cluster.Explain(p)
		if err != nil {
			return
		}
		unread, _ := cluster.Explain(p)
		want := encode(t, read)
		for _, result := range []any{read.Groups(), read.Feasible(), read.Suggestions(), read.Hints()} {
			testkit.Scribble(result)
		}
		again, _ := cluster.Explain(p)
		require.Equal(t, want, encode(t, again), "a report shares memory with the pod or the cluster")

		remove(t, cluster, objects...)
		set(t, cluster, gen.Cluster().Draw(t, "successor")...)
		_, _ = cluster.Explain(p) // only to reuse the scratch memory
		require.Equal(t, want, encode(t, read))
		require.Equal(t, want, encode(t, unread))
	})
}

func TestReportsDecodeFromTheirJSON(t *testing.T) {
	explanation, err := newCluster().Explain(compile(t, webPod("web-2")))
	require.NoError(t, err)
	for _, node := range []string{"node-a", "node-c"} {
		want, _ := explanation.Node(node)
		encoded, err := json.Marshal(want)
		require.NoError(t, err)
		var got fit.NodeReport
		require.NoError(t, json.Unmarshal(encoded, &got))
		require.Empty(t, cmp.Diff(want, got))
	}
	var report fit.NodeReport
	require.ErrorContains(t, json.Unmarshal([]byte(`{"failed": "Taints, Luck"}`), &report), `unknown rule "Luck"`)
	require.ErrorContains(t, json.Unmarshal([]byte(`{"scores": [{"plugin": "Luck"}]}`), &report), `unknown score plugin "Luck"`)
}

func TestAnExplanationRefusesToBeDecoded(t *testing.T) {
	var holder struct{ Why *fit.Explanation }
	holder.Why = explain(t, load(t, node("a")), pod("p", selectsNode("a", "b")))
	require.ErrorContains(t, json.Unmarshal([]byte(encode(t, holder)), &holder), "a fit.Explanation cannot be decoded")
	require.NoError(t, json.Unmarshal([]byte(`{"Why": null}`), &holder))
}
