package whatif_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

var object = one[runtime.Object]

const (
	claims     = "volumeClaimTemplates: [{metadata: {name: data}}]"
	controller = "apiVersion: v1\nkind: ReplicationController\nmetadata: {name: web}\nspec: {replicas: 2, template: {metadata: {labels: {app: web}}}}"
)

func TestPodOfADeployment(t *testing.T) {
	p := must(whatif.Pod(object(workload("Deployment", "web", "", "")), 0))
	hash := p.Labels["pod-template-hash"]
	require.NotEmpty(t, hash)
	require.Equal(t, []string{"default", "", "web-" + hash + "-"}, []string{p.Namespace, p.Name, p.GenerateName})
	require.Equal(t, []string{"ReplicaSet", "web-" + hash}, []string{p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name})
	require.Equal(t, hash, must(whatif.Pod(object(workload("Deployment", "web", "replicas: 9", "")), 3)).Labels["pod-template-hash"])
	require.NotEqual(t, hash, must(whatif.Pod(object(workload("Deployment", "web", "", cpu("1"))), 0)).Labels["pod-template-hash"])
}

func TestPodOfAStatefulSet(t *testing.T) {
	p := must(whatif.Pod(object(workload("StatefulSet", "web", claims+", ordinals: {start: 5}", "volumes: [{name: tmp, emptyDir: {}}, {name: data, emptyDir: {}}]")), 1))
	require.Equal(t, "web-6", p.Name)
	require.Subset(t, p.Labels, map[string]string{"statefulset.kubernetes.io/pod-name": "web-6", "apps.kubernetes.io/pod-index": "6"})
	require.True(t, strings.HasPrefix(p.Labels["controller-revision-hash"], "web-"))
	require.Len(t, p.Spec.Volumes, 2)
	require.Equal(t, "data-web-6", p.Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
	require.Equal(t, "tmp", p.Spec.Volumes[1].Name)
}

func TestPodOfAJob(t *testing.T) {
	require.Subset(t, must(whatif.Pod(object(job("completionMode: Indexed")), 2)).Labels,
		map[string]string{"job-name": "web", "batch.kubernetes.io/job-name": "web", "batch.kubernetes.io/job-completion-index": "2"})
	require.Equal(t, map[string]string{"app": "web"},
		must(whatif.Pod(object(job("manualSelector: true, selector: {matchLabels: {app: web}}")), 0)).Labels)
	generated := object(strings.Replace(job(""), "name: web", "generateName: nightly-", 1))
	require.Equal(t, "nightly-xxxxx", must(whatif.Pod(generated, 0)).Labels["job-name"])
}

func TestPlaceCountsReplicasAndNeverTwice(t *testing.T) {
	for document, want := range map[string]int{
		workload("Deployment", "web", "", ""):                                 1,
		workload("Deployment", "web", "replicas: 0", ""):                      0,
		workload("Deployment", "web", "replicas: 2", apart):                   2,
		workload("Deployment", strings.Repeat("w", 60), "replicas: 2", apart): 2,
		workload("ReplicaSet", "web", "replicas: 2", apart):                   2,
		workload("StatefulSet", "web", "replicas: 2", apart):                  2,
		workload("DaemonSet", "web", "", "hostNetwork: true, "+apart):         2,
		workload("DaemonSet", "web", "", "nodeName: b1"):                      1,
		workload("DaemonSet", "web", "", "nodeSelector: {disk: ssd}"):         0,
		workload("DaemonSet", "web", "", "tolerations: [{operator: Exists}]"): 3,
		controller: 2,
		job(""):    1,
		job("parallelism: 5, completions: 3, completionMode: Indexed"): 3,
		job("parallelism: 5, suspend: true"):                           0,
	} {
		sim, _ := simulate(node("a1", ""), node("b1", ""), node("c1", gpu))
		for range 2 {
			plan := must(whatif.Place(sim, object(document)))
			require.True(t, plan.Fits(), document)
			require.Len(t, plan.Placed, want, document)
			require.Equal(t, want, len(sim.Pods("a1"))+len(sim.Pods("b1"))+len(sim.Pods("c1")), document)
		}
	}
}

func TestPlaceLeavesOtherWorkloadsThatItSelects(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""),
		pod("name: web-old-abcde, labels: {app: web, pod-template-hash: old}, "+ownedBy("ReplicaSet", "web-old"), "nodeName: a1"),
		pod("name: web-canary-new-abcde, labels: {app: web, pod-template-hash: new}, "+ownedBy("ReplicaSet", "web-canary-new"), "nodeName: b1"))
	plan := must(whatif.Place(sim, object(workload("Deployment", "web", "replicas: 3", apart))))
	require.Equal(t, []string{"a1"}, nodesOf(plan))
	require.Equal(t, 2, plan.Pending)
	require.Contains(t, plan.Why.String(), "default/web-canary-new-abcde")
}

func TestReplicasAreSpreadByDefault(t *testing.T) {
	// Resources alone would keep the replicas off the busy node.
	for _, document := range []string{
		workload("Deployment", "web", "replicas: 2", ""), workload("ReplicaSet", "web", "replicas: 2", ""), workload("StatefulSet", "web", "replicas: 2", ""), controller,
	} {
		sim, _ := simulate(node("a1", ""), node("b1", ""), pod("name: busy", "nodeName: b1, "+cpu("1")))
		require.Equal(t, []string{"a1", "b1"}, nodesOf(must(whatif.Place(sim, object(document)))), document)
	}
}

func TestStatefulSetClaims(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""),
		"apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: disk, labels: {topology.kubernetes.io/zone: b}}",
		"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data-web-0, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}\nspec: {volumeName: disk}")
	plan := must(whatif.Place(sim, object(workload("StatefulSet", "web", "replicas: 2, "+claims, ""))))
	require.Equal(t, []whatif.Placement{{Pod: "default/web-0", Node: "b1"}, {Pod: "default/web-1", Node: "a1", Unchecked: fit.VolumeBinding}}, plan.Placed)
	require.Zero(t, plan.Pending)
	require.False(t, plan.Fits())
}

func TestDaemonSetTriesEveryNode(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", "unschedulable: true"), node("c1", gpu), pod("name: busy", "nodeName: a1, "+cpu("4")))
	set := one[*appsv1.DaemonSet](workload("DaemonSet", "web", "", cpu("1")+`,
		tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}],
		affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: x, operator: DoesNotExist}]}]}}}`))
	original := set.DeepCopy()
	require.Equal(t, []string{"a1", "b1"}, must(whatif.DaemonNodes(sim, set)))
	plan := must(whatif.Place(sim, set))
	require.Equal(t, []string{"b1"}, nodesOf(plan))
	require.Equal(t, 1, plan.Pending)
	require.Contains(t, plan.Why.Message(), "1 Insufficient cpu")
	require.Empty(t, must(whatif.Room(sim, set)).Placed, "b1 has its pod")

	p := must(whatif.DaemonPod(set, "a1"))
	require.Len(t, p.Spec.Tolerations, 6)
	require.Nil(t, p.Spec.Tolerations[0].TolerationSeconds)
	require.Equal(t, []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{"a1"}}}}},
		p.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms)
	require.Equal(t, original, set)
}

func TestGrowJoinsTheRunningRevision(t *testing.T) {
	sim, _ := simulate(node("a1", ""), node("b1", ""), pod("name: busy", "nodeName: b1, "+cpu("4")),
		pod("name: web-old-abcde, labels: {app: web, pod-template-hash: old}, "+ownedBy("ReplicaSet", "web-old"), "nodeName: a1"))
	plan := must(whatif.Grow(sim, object(workload("Deployment", "web", "", cpu("1")+", "+spread("matchLabelKeys: [pod-template-hash]"))), 1))
	require.Equal(t, "default/web-old-*", plan.Stuck)
}

func TestGrowTakesFreeIndexes(t *testing.T) {
	sim, _ := simulate(node("a1", ""), pod("name: web-1, "+web, "nodeName: a1"))
	plan := must(whatif.Grow(sim, object(workload("StatefulSet", "web", "", "")), 2))
	require.Equal(t, []whatif.Placement{{Pod: "default/web-0", Node: "a1"}, {Pod: "default/web-2", Node: "a1"}}, plan.Placed)

	indexed := object(job("completionMode: Indexed"))
	must(whatif.Place(sim, indexed))
	require.Equal(t, "default/web-1-*", must(whatif.Grow(sim, indexed, 1)).Placed[0].Pod)
}

func TestRoomForCopiesOfARunningPod(t *testing.T) {
	sim, pods := simulate(node("a1", ""), node("b1", ""), pod("name: p", "nodeName: a1, "+cpu("1")))
	before := state(t, sim)
	plan := must(whatif.Room(sim, pods[0]))
	require.Len(t, plan.Placed, 7)
	require.Equal(t, whatif.Placement{Pod: "default/p-*", Node: "b1"}, plan.Placed[0])
	require.True(t, plan.Fits())
	require.Equal(t, "0/2 nodes are available: 2 Insufficient cpu.", plan.Why.Message())
	require.Equal(t, before, state(t, sim))
}

func TestBadWorkloadsChangeNothing(t *testing.T) {
	sim, _ := simulate(node("a1", ""), pod("name: web-0, "+web, "nodeName: a1"))
	before, good := state(t, sim), workload("StatefulSet", "web", "", "")
	const comparing = "tolerations: [{key: k, operator: Gt, value: '1'}]"
	for want, bad := range map[string]runtime.Object{
		"the workload is nil":          nil,
		"is nil":                       (*appsv1.Deployment)(nil),
		"unsupported kind":             &corev1.Node{},
		"metadata.name":                &appsv1.Deployment{},
		"spec.selector is missing":     object(strings.Replace(good, "selector: {matchLabels: {app: web}},", "", 1)),
		"spec.selector does not match": object(strings.Replace(good, "app: web", "app: db", 1)),
		"spec.selector: ":              object(strings.Replace(good, "app: web", "app: '?'", 1)),
		`StatefulSet "default/web": spec.replicas: -1`: object(workload("StatefulSet", "web", "replicas: -1", "")),
		"is not between 0 and 1000000":                 object(workload("Deployment", "web", "replicas: 2000000000", "")),
		"spec.parallelism":                             object(job("parallelism: -1")),
		"spec.ordinals.start":                          object(workload("StatefulSet", "web", "ordinals: {start: -1}", "")),
		"spec.nodeSelector":                            object(workload("StatefulSet", "web", "replicas: 0", "nodeSelector: {a: '?'}")),
		"needs the feature gate":                       object(workload("StatefulSet", "web", "", comparing)),
		`DaemonSet "default/web"`:                      object(workload("DaemonSet", "web", "", comparing)),
	} {
		plan, err := whatif.Place(sim, bad)
		require.ErrorContains(t, err, want)
		require.Zero(t, plan)
		require.Equal(t, before, state(t, sim), want)
	}
}

func TestBadArguments(t *testing.T) {
	sim, _ := simulate(node("a1", ""))
	good, template := object(workload("Deployment", "web", "", "")), one[*corev1.Node](node("a1", ""))
	badSet := one[*appsv1.DaemonSet](workload("DaemonSet", "web", "", "nodeSelector: {a: '?'}"))
	badPod, twice := one[*corev1.Pod](pod("name: p", "nodeName: a1, nodeSelector: {a: '?'}")), one[*corev1.Pod](pod("name: p", ""))
	hopeless := []*corev1.Pod{twice, one[*corev1.Pod](pod("name: q, namespace: default, uid: q", malformed))}
	badNode := one[*corev1.Node](node("a1", "taints: [{key: k, effect: Never}]"))
	before := state(t, sim)
	failure := func(_ any, err error) error { return err }
	for want, errs := range map[string][]error{
		"the simulation is nil": {
			failure(whatif.Place(nil, good)), failure(whatif.Room(nil, good)), failure(whatif.DaemonNodes(nil, badSet)),
			failure(whatif.Audit(nil, nil)), failure(whatif.Drain(nil, nil)), whatif.Cordon(nil, "a1"),
		},
		"is not between": {
			failure(whatif.Grow(sim, good, -1)), failure(whatif.Grow(sim, good, whatif.MaxCount+1)), failure(whatif.Pod(good, -1)),
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template, Max: -1}, nil)),
		},
		"the workload is nil": {
			failure(whatif.Pod(nil, 0)), failure(whatif.DaemonPod(nil, "a1")), failure(whatif.DaemonNodes(sim, nil)), failure(whatif.Grow(sim, (*corev1.Pod)(nil), 1)),
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template, DaemonSets: []*appsv1.DaemonSet{nil}}, nil)),
		},
		"pod 0 is nil": {
			failure(whatif.Audit(sim, []*corev1.Pod{nil})), failure(whatif.Drain(sim, []*corev1.Pod{nil}, "a1")),
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template}, []*corev1.Pod{nil})),
		},
		"spec.nodeSelector": {
			failure(whatif.DaemonNodes(sim, badSet)), failure(whatif.Grow(sim, badPod, 1)), failure(whatif.Audit(sim, []*corev1.Pod{badPod})),
			failure(whatif.FirstFit(sim, []*corev1.Pod{badPod}, nil)),
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template, DaemonSets: []*appsv1.DaemonSet{badSet}}, nil)),
		},
		`unknown node "z"`: {failure(whatif.Drain(sim, nil, "a1", "z")), failure(whatif.FirstFit(sim, nil, []string{"z"})), whatif.Cordon(sim, "z")},
		"given twice":      {failure(whatif.FirstFit(sim, []*corev1.Pod{twice, twice}, nil))},
		"no template":      {failure(whatif.ScaleUp(sim, whatif.NodeGroup{}, nil))},
		"Never": {
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: badNode}, nil)),
			failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: badNode}, []*corev1.Pod{one[*corev1.Pod](pod("name: p", cpu("9")))})),
		},
		`Pod "default/q"`: {failure(whatif.FirstFit(sim, hopeless, []string{"a1"})), failure(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template}, hopeless))},
	} {
		for i, err := range errs {
			require.ErrorContains(t, err, want, "call %d", i)
		}
	}
	require.Equal(t, before, state(t, sim))
}
