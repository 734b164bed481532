package whatif_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

func budget(name, spec string) string {
	return thing("policy/v1", "PodDisruptionBudget", "name: "+name, "spec: {selector: {matchLabels: {app: web}}, "+spec+"}")
}

func TestDrainAsKubectlDoes(t *testing.T) {
	const (
		scratch = "volumes: [{name: tmp, emptyDir: {}}]"
		safe    = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	)
	on := func(name, meta, spec string) string { return pod("name: "+name+", "+meta, "nodeName: a1, "+spec) }
	replica := func(name, spec string) string { return on(name, web+", "+owned, spec) }
	two := func(cpus string) []string { return list(replica("p", cpu(cpus)), replica("q", cpu(cpus))) }
	set := func(spec, podSpec string) string { return workload("ReplicaSet", "r", spec, podSpec) }
	stateful := func(name, node, spec string) string {
		return pod("name: "+name+", namespace: default, uid: "+name+", labels: {app: web, controller-revision-hash: old}, "+ownedBy("StatefulSet", "web"), "nodeName: '"+node+"', "+spec)
	}
	jobPod := func(meta string) string { return on("p", ownedBy("Job", "web")+", "+web+meta, cpu("5")) }
	for name, c := range map[string]struct {
		objects []string
		planner whatif.Planner
		want    string
		removed string // if it differs; "-" for nothing
		message string
	}{
		"every pod is listed": {objects: list(on("bare", "", ""), replica("data", scratch), replica("big", cpu("5"))), want: " unschedulable:1 no-controller:1 local-data:1"},
		"kubectl's flags":     {objects: list(on("bare", "", ""), replica("data", scratch)), planner: whatif.Planner{Force: true, DeleteEmptyDirData: true}, want: " loses:default/bare"},
		"safe to evict":       {objects: list(on("bare", "annotations: {"+safe+": 'true'}", scratch)), want: " no-controller:1", removed: " loses:default/bare"},
		"a safe volume":       {objects: list(on("p", owned+", annotations: {"+safe+"-local-volumes: 'x,tmp'}", scratch)), want: " local-data:1", removed: "-"},
		"not safe to evict":   {objects: list(on("p", owned+", annotations: {"+safe+": 'false'}", "")), removed: " protected:1"},
		"do not disrupt":      {objects: list(on("p", daemon+", annotations: {karpenter.sh/do-not-disrupt: 'true'}", "")), removed: " protected:1"},

		"one at a time":         {objects: append(two("1"), budget("b", "maxUnavailable: 1"))},
		"until one cannot run":  {objects: append(two("5"), budget("b", "minAvailable: 50%")), want: " unschedulable:1 budget:1", message: "it needs 1 healthy pod and has 1"},
		"no eviction at all":    {objects: append(two("1"), budget("b", "minAvailable: 2")), want: " budget:1 budget:1"},
		"budgets are ignored":   {objects: append(two("1"), budget("b", "minAvailable: 2")), planner: whatif.Planner{DisableEviction: true}},
		"two budgets":           {objects: list(replica("p", ""), budget("b", "minAvailable: 0"), budget("c", "minAvailable: 0")), want: " budget:1", message: "more than one"},
		"a budget with no rule": {objects: list(replica("p", ""), budget("b", "")), want: " budget:1", message: "expects no pods"},
		"a bad budget":          {objects: list(replica("p", ""), budget("b", "minAvailable: half")), want: " budget:1", message: "spec.minAvailable"},
		"a budget over a Job":   {objects: list(jobPod(""), budget("b", "maxUnavailable: 1")), want: " budget:1", message: "pods of a Job"},
		"a replica is missing":  {objects: append(two("1"), set("replicas: 3", cpu("1")), budget("b", "maxUnavailable: 1")), want: " budget:1 budget:1"},
		"its status knows that": {objects: append(two("1"), strings.Replace(budget("b", "maxUnavailable: 1"), "name: b", "name: b, namespace: default, uid: b", 1)+"\nstatus: {expectedPods: 3}"), want: " budget:1 budget:1"},
		"a pending pod's controller counts": {
			objects: append(two("1"), budget("b", "maxUnavailable: 1"), pod("name: x, namespace: default, uid: x, "+web+", "+ownedBy("ReplicaSet", "canary"), cpu("9"))), want: " budget:1 budget:1",
		},
		"its controller has failed": {
			objects: append(two("1"), strings.Replace(budget("b", "maxUnavailable: 1"), "name: b", "name: b, namespace: default, uid: b", 1)+
				"\nstatus: {conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed, message: no scale}]}"), want: " budget:1 budget:1", message: "no scale",
		},
		"so does the Deployment": {
			objects: append(two("1"), strings.Replace(set("replicas: 2", cpu("1")), "name: r", "name: r, "+ownedBy("Deployment", "web"), 1), workload("Deployment", "web", "replicas: 3", ""), budget("b", "maxUnavailable: 1")),
			want:    " budget:1 budget:1",
		},
		"a pod that is not ready": {objects: list(on("p", web+", namespace: default, uid: p, "+owned, "")+notReady, budget("b", "minAvailable: 1")), want: " budget:1"},
		"may always go":           {objects: list(on("p", web+", namespace: default, uid: p, "+owned, "")+notReady, budget("b", "minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow"))},

		"the template is larger":  {objects: list(replica("p", cpu("1")), set("", cpu("5"))), want: " unschedulable:1"},
		"the template is smaller": {objects: list(replica("p", cpu("5")), set("", cpu("1")))},
		"a sidecar comes again":   {objects: list(replica("p", "containers: [{name: c}, {name: proxy, resources: {requests: {cpu: 4}}}]"), set("", cpu("1"))), want: " unschedulable:1"},
		"it names the node":       {objects: list(replica("p", ""), set("", "nodeName: a1, "+cpu("1"))), want: " returns:1"},
		"it is not admitted":      {objects: list(replica("p", ""), set("", cpu("3")), limitRange("type: Container, max: {cpu: 2}")), want: " not-admitted:1"},
		"a quota is overdrawn":    {objects: append(two("1"), quota("pods: 1")), want: " over-quota:1"},
		"it wants no pods":        {objects: list(replica("p", cpu("5")), set("replicas: 0", "")), want: " loses:default/p"},
		"a malformed pod":         {objects: list(on("p", "namespace: default, uid: p, "+owned, malformed), replica("q", "")), want: " malformed:1"},
		"a Job tries again":       {objects: list(jobPod(""), batch("name: web", "", cpu("5"))), want: " unschedulable:1"},
		"or fails":                {objects: list(jobPod(""), batch("name: web", "backoffLimit: 0", cpu("5"))), want: " loses:default/p"},
		"or fails by two pods": {
			objects: list(jobPod(""), on("q", ownedBy("Job", "web"), ""), batch("name: web", "backoffLimit: 1", cpu("5"))), want: " loses:default/p loses:default/q",
		},
		"but not by one": {objects: list(jobPod(""), batch("name: web", "backoffLimit: 1", cpu("5"))), want: " unschedulable:1"},
		"a replacement is preempted in turn": {
			objects: list(replica("p", cpu("3")), on("q", web+", "+ownedBy("ReplicaSet", "high"), "priority: 1, "+cpu("3")), budget("b", "maxUnavailable: 1")), want: " unschedulable:1",
		},
		"each pod has its own cause": {objects: list(replica("p", cpu("5")), replica("q", "nodeSelector: {a: b}")), want: " unschedulable:1 unschedulable:1", message: "selector"},
		"or has done so already":     {objects: list(jobPod(", "+leaving), batch("name: web", "", cpu("5")))},
		"a new revision": {
			objects: list(stateful("web-0", "a1", cpu("1")), workload("StatefulSet", "web", "updateStrategy: {type: OnDelete}", cpu("5"))+"\nstatus: {updateRevision: new}"), want: " unschedulable:1",
		},
		"but not below the partition": {objects: list(stateful("web-0", "a1", cpu("1")), workload("StatefulSet", "web", "updateStrategy: {rollingUpdate: {partition: 1}}", cpu("5")))},
		"an earlier pod is pending": {
			objects: list(stateful("web-0", "", cpu("5")), stateful("web-1", "a1", cpu("1")), workload("StatefulSet", "web", "replicas: 2", cpu("1"))), want: " waiting:1", message: "once default/web-0 is ready",
		},
		"a victim is left pending": {
			objects: list(replica("p", "priority: 1, "+cpu("3")), pod("name: v, "+owned, "nodeName: b1, "+cpu("3"))), want: " unschedulable:1 evicts:default/v>",
		},
		"or is lost": {objects: list(replica("p", "priority: 1, "+cpu("3")), pod("name: v", "nodeName: b1, "+cpu("3"))), want: " evicts:default/v> loses:default/v"},
		"the order decides": {
			objects: list(replica("p", cpu("3")), replica("q", cpu("2")), node("c1", ""), pod("name: x", "nodeName: c1, "+cpu("2"))), want: " uncertain", message: "it may stick",
		},
	} {
		t.Run(name, func(t *testing.T) {
			base, _ := simulate(append(c.objects, node("a1", ""), node("b1", ""))...)
			sim := base.Simulate()
			plan := must(c.planner.Drain(t.Context(), sim, nil, "a1"))
			require.Equal(t, c.want, causes(plan))
			require.Contains(t, messages(plan), c.message)
			require.Equal(t, plan.Pending > 0, plan.Why != nil)
			require.Equal(t, plan.Fits(), state(t, base) != state(t, sim))
			if c.removed != "" {
				c.want = strings.TrimPrefix(c.removed, "-")
			}
			require.Equal(t, c.want, causes(must(c.planner.Remove(t.Context(), base, nil, "a1"))))
		})
	}
}

func TestRemoveSaysWhoWaitsForTheNodeToGo(t *testing.T) {
	replica := func(name, node string) string {
		return pod("name: "+name+", "+web+", "+owned, "nodeName: "+node+", "+spread(""))
	}
	sim, _ := simulate(node("a1", ""), node("b1", ""), replica("p", "a1"), replica("q", "a1"), replica("r", "b1"))
	require.Equal(t, []whatif.Placement{
		{Pod: "default/p", From: "a1", Node: "b1", AfterRemoval: true}, {Pod: "default/q", From: "a1", Node: "b1", AfterRemoval: true},
	}, must(whatif.Remove(sim.Simulate(), nil, "a1")).Placed)

	// The node goes only once it is empty, and the budget waits for the second pod.
	require.NoError(t, sim.Set(object(budget("b", "maxUnavailable: 1"))))
	require.NoError(t, sim.Set(object(replica("s", "a1"))))
	require.Equal(t, " unschedulable:1 budget:1", causes(must(whatif.Remove(sim, nil, "a1"))))
}

func TestAnAnnotationProtectsANode(t *testing.T) {
	sim, _ := simulate(node("b1", ""), strings.Replace(node("a1", ""), "name: a1,", "name: a1, annotations: {karpenter.sh/do-not-disrupt: 'true'},", 1))
	require.True(t, must(whatif.Drain(sim, nil, "a1")).Fits())
	require.Equal(t, "node/a1", must(whatif.Remove(sim, nil, "a1")).Stuck)
	require.NoError(t, sim.Set(object(node("a1", ""))))
	require.True(t, must(whatif.Remove(sim, nil, "a1")).Fits())
}

func TestAReplacementGetsNewEphemeralVolumes(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""), storageClass, pod("name: p, namespace: default, uid: p, "+owned,
		"nodeName: a1, volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]"))
	plan := must(whatif.Drain(sim, nil, "a1"))
	require.Equal(t, []string{"b1"}, nodesOf(plan))
	require.False(t, plan.Unchecked().Has(fit.VolumeBinding))
}

func TestDrainSaysWhoMayReturn(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""), pod("name: p, "+owned, "nodeName: a1, tolerations: [{operator: Exists}]"))
	require.Equal(t, []whatif.Placement{{Pod: "default/p", From: "a1", Node: "b1", MayReturn: true}}, must(whatif.Drain(sim, nil, "a1")).Placed)
}

func TestAGivenPodStandsForItsReplacementOnlyIfItDiffers(t *testing.T) {
	sim, pods := simulate(node("a1", ""), node("b1", ""), workload("ReplicaSet", "r", "", cpu("5")),
		pod("name: p, namespace: default, uid: p, "+web+", "+owned, "nodeName: a1, "+cpu("1")))
	require.Equal(t, " unschedulable:1", causes(must(whatif.Drain(sim, pods, "a1"))))
	pods[0].Spec.Containers = one[*corev1.Pod](pod("name: p", cpu("2"))).Spec.Containers
	require.True(t, must(whatif.Drain(sim, pods, "a1")).Fits())
}

func TestAnswersDoubtAKindThatIsWithheld(t *testing.T) {
	cluster, _ := load(parse(node("a1", "")))
	cluster.Withhold("PodDisruptionBudget", true)
	require.Contains(t, must(whatif.Drain(cluster.Simulate(), nil, "a1")).Uncertain, "PodDisruptionBudget")
	require.True(t, must(whatif.Planner{DisableEviction: true}.Drain(t.Context(), cluster.Simulate(), nil, "a1")).Fits())
	cluster.Withhold("ResourceQuota", true)
	require.Equal(t, list("unchecked 1/1/1 uncertain"), briefs(must(whatif.Apply(cluster.Simulate(), object(pod("name: p", ""))))))
}

func TestAuditGoesByADaemonSetsTemplate(t *testing.T) {
	const tolerant = "tolerations: [{operator: Exists}], "
	for i, c := range []struct{ node, pod, template, want string }{
		{"", "nodeSelector: {old: label}", "", "NodeAffinity false"},
		{"taints: [{key: k, effect: NoExecute}]", tolerant, "", "Taints true"},
		{gpu, tolerant, "", ""},
	} {
		sim, _ := simulate(node("a1", c.node), workload("DaemonSet", "d", "", c.template+cpu("1")), pod("name: p, "+daemon, "nodeName: a1, "+c.pod))
		got := ""
		for _, v := range must(whatif.Audit(sim, nil)) {
			got += fmt.Sprint(v.Failed, " ", v.Evicted)
		}
		require.Equal(t, c.want, got, i)
	}
}
