package admit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/admit"
)

// A refusal is a piece of a manifest, the path of its fault from there, and a
// word that the message must hold.
type refusal struct{ given, path, word string }

// refuse puts each case in the place of the % in template, which path leads to.
func refuse(t *testing.T, template, path string, cases []refusal) {
	t.Helper()
	for _, c := range cases {
		pod, err := admitPod(t, strings.Replace(template, "%", c.given, 1))
		assert.Nil(t, pod, c.given)
		assertFault(t, err, path+c.path, c)
	}
}

func assertFault(t *testing.T, err error, path string, c refusal) {
	t.Helper()
	var fault *field.Error
	if assert.ErrorAs(t, err, &fault, c.given) {
		assert.Equal(t, path, fault.Field, c.given)
		assert.Contains(t, fault.ErrorBody(), c.word, c.given)
	}
}

func TestRefusedNames(t *testing.T) {
	refuse(t, "{%}", "", []refusal{
		{"metadata: {namespace: Prod}", "metadata.namespace", `"Prod"`},
		{"metadata: {namespace: a.b}", "metadata.namespace", `"a.b"`},
		{"metadata: {labels: {a: b c}}", "metadata.labels[a]", `"b c"`},
		{`metadata: {labels: {"a\e": b}}`, `metadata.labels[a\x1b]`, `"a\x1b"`},
		{"spec: {nodeSelector: {a/b/c: d}}", "spec.nodeSelector[a/b/c]", `"a/b/c"`},
		{"spec: {nodeName: node_1}", "spec.nodeName", `"node_1"`},
		{"spec: {nodeName: a, schedulingGates: [{name: g}]}", "spec.nodeName", "schedulingGates"},
		{"spec: {schedulingGates: [{name: g}, {name: g}]}", "spec.schedulingGates[1].name", `"g"`},
		{"spec: {schedulingGates: [{name: g h}]}", "spec.schedulingGates[0].name", `"g h"`},
		{"spec: {volumes: [{persistentVolumeClaim: {}}]}", "spec.volumes[0].persistentVolumeClaim.claimName", "Required"},
		{
			"metadata: {name: p}, spec: {volumes: [{persistentVolumeClaim: {claimName: p-tmp}}, {name: tmp, ephemeral: {}}]}",
			"spec.volumes[0].persistentVolumeClaim.claimName", "ephemeral",
		},
	})
}

func TestTheSmallestBadKeyIsReported(t *testing.T) {
	for range 20 {
		_, err := admitPod(t, "metadata: {labels: {a: ok, b: '-', c: '-', d: '-', e: '-'}}")
		require.ErrorContains(t, err, "metadata.labels[b]")
	}
}

func TestRefusedTolerations(t *testing.T) {
	refuse(t, "spec: {tolerations: [{key: ok}, {%}]}", "spec.tolerations[1].", []refusal{
		{"key: a, effect: PreferNoschedule", "effect", `"PreferNoschedule"`},
		{"key: a, operator: exists", "operator", `"exists"`},
		{"key: a b", "key", `"a b"`},
		{"key: a, value: b c", "value", `"b c"`},
		{"operator: Equal", "operator", "key is empty"},
		{"key: a, operator: Exists, value: b", "value", `"b"`},
		{"key: a, tolerationSeconds: 1", "effect", "tolerationSeconds"},
		{"key: a, operator: Gt, value: '007'", "value", `"007"`},
		{"key: a, operator: Lt, value: '9223372036854775808'", "value", "9223372036854775808"},
	})
}

func TestRefusedNodeAffinity(t *testing.T) {
	const template, path = "spec: {affinity: {nodeAffinity: {%}}}", "spec.affinity.nodeAffinity."
	refuse(t, template, path, []refusal{
		{hard + ": {}", hard + ".nodeSelectorTerms", "at least one"},
		{soft + ": [{weight: 101}]", soft + "[0].weight", "101"},
		{soft + ": [{weight: 1, preference: {matchExpressions: [{key: a}]}}]", soft + "[0].preference.matchExpressions[0].operator", `""`},
	})
	refuse(t, strings.Replace(template, "%", hard+": {nodeSelectorTerms: [{%}]}", 1), path+hard+".nodeSelectorTerms[0].", []refusal{
		{"matchExpressions: [{key: a, operator: in, values: [b]}]", "matchExpressions[0].operator", `"in"`},
		{"matchExpressions: [{key: a, operator: NotIn}]", "matchExpressions[0].values", "at least one"},
		{"matchExpressions: [{key: a, operator: Exists, values: [b]}]", "matchExpressions[0].values", "no values"},
		{"matchExpressions: [{key: a, operator: Gt, values: ['1', '2']}]", "matchExpressions[0].values", "exactly one"},
		{"matchExpressions: [{key: a, operator: Lt, values: ['-5']}]", "matchExpressions[0].values[0]", `"-5"`},
		{"matchExpressions: [{key: a b, operator: Exists}]", "matchExpressions[0].key", `"a b"`},
		{"matchFields: [{key: name, operator: In, values: [a]}]", "matchFields[0].key", `"name"`},
		{"matchFields: [{key: metadata.name, operator: Exists}]", "matchFields[0].operator", `"Exists"`},
		{"matchFields: [{key: metadata.name, operator: In, values: [a, b]}]", "matchFields[0].values", "exactly one"},
		{"matchFields: [{key: metadata.name, operator: In, values: [A]}]", "matchFields[0].values[0]", `"A"`},
	})
}

func TestRefusedPodAffinity(t *testing.T) {
	refuse(t, "spec: {affinity: {podAntiAffinity: {"+soft+": [{%}]}}}", "spec.affinity.podAntiAffinity."+soft+"[0].", []refusal{
		{"weight: 0", "weight", "0"},
		{"weight: 1", "podAffinityTerm.topologyKey", "Required"},
		{"weight: 1, podAffinityTerm: {topologyKey: a b}", "podAffinityTerm.topologyKey", `"a b"`},
	})
	const template = "{metadata: {labels: {app: web}}, spec: {affinity: {podAffinity: {" + hard + ": [{topologyKey: z, %}]}}}}"
	refuse(t, template, "spec.affinity.podAffinity."+hard+"[0].", []refusal{
		{"namespaces: [a, B]", "namespaces[1]", `"B"`},
		{"namespaceSelector: {matchLabels: {a: '-'}}", "namespaceSelector.matchLabels[a]", `"-"`},
		{"labelSelector: {matchExpressions: [{key: a, operator: Gt, values: ['1']}]}", "labelSelector.matchExpressions[0].operator", `"Gt"`},
		{"labelSelector: {matchExpressions: [{key: a, operator: In}]}", "labelSelector.matchExpressions[0].values", "at least one"},
		{"mismatchLabelKeys: [app]", "labelSelector", "need one"},
		{"labelSelector: {}, matchLabelKeys: [a b]", "matchLabelKeys[0]", `"a b"`},
		{"labelSelector: {}, mismatchLabelKeys: [a b]", "mismatchLabelKeys[0]", `"a b"`},
		{"labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]", "matchLabelKeys[0]", "mismatchLabelKeys"},
		{"labelSelector: {}, matchLabelKeys: [app, app]", "matchLabelKeys[0]", "twice"},
		{"labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]", "matchLabelKeys[0]", "labelSelector"},
	})
}

func TestRefusedSpread(t *testing.T) {
	const valid = "maxSkew: 1, topologyKey: z, whenUnsatisfiable: "
	refuse(t, "spec: {topologySpreadConstraints: [{"+valid+"DoNotSchedule}, {%}]}", "spec.topologySpreadConstraints[1].", []refusal{
		{"", "maxSkew", "0"},
		{"maxSkew: 1", "topologyKey", "Required"},
		{valid + "Never", "whenUnsatisfiable", `"Never"`},
		{valid + "DoNotSchedule", "topologyKey", "already"},
		{valid + "DoNotSchedule, minDomains: 0", "minDomains", "at least 1"},
		{valid + "ScheduleAnyway, minDomains: 2", "minDomains", "DoNotSchedule"},
		{valid + "ScheduleAnyway, nodeAffinityPolicy: honor", "nodeAffinityPolicy", `"honor"`},
		{valid + "ScheduleAnyway, nodeTaintsPolicy: Honour", "nodeTaintsPolicy", `"Honour"`},
		{valid + "ScheduleAnyway, matchLabelKeys: [a]", "labelSelector", "need one"},
	})
}

func TestRefusedResources(t *testing.T) {
	refuse(t, "spec: {containers: [{resources: {%}}]}", "spec.containers[0].resources", []refusal{
		{"requests: {cpu: -1}", ".requests[cpu]", `"-1"`},
		{"limits: {ephemeral-storage: -1Gi}", ".limits[ephemeral-storage]", `"-1Gi"`},
		{"requests: {cpu: 2}, limits: {cpu: 1}", ".requests[cpu]", "above the limit of 1"},
		{"requests: {a.io/gpu: 1}, limits: {a.io/gpu: 2}", ".requests[a.io/gpu]", "equal the limit of 2"},
		{"requests: {a.io/gpu: 500m}", ".requests[a.io/gpu]", `"500m"`},
		{"requests: {gpu: 1}", ".requests[gpu]", `"gpu"`},
		{"requests: {a b: 1}", ".requests[a b]", `"a b"`},
		{"requests: {requests.a.io/gpu: 1}", ".requests[requests.a.io/gpu]", "extended"},
		{"limits: {cpu: 1, hugepages-2Mi: 3Mi}", ".limits[hugepages-2Mi]", `"3Mi"`},
		{"limits: {cpu: 1, hugepages-0: 1}", ".limits[hugepages-0]", "pages"},
		{"limits: {hugepages-2Mi: 2Mi}", "", "cpu or memory"},
	})
	const container = "containers: [{resources: {requests: {cpu: 2}, limits: {cpu: 4}}}]"
	refuse(t, "spec: {%}", "spec.", []refusal{
		{"overhead: {cpu: -1}", "overhead[cpu]", `"-1"`},
		{"initContainers: [{resources: {requests: {Memory: 1}}}]", "initContainers[0].resources.requests[Memory]", `"Memory"`},
		{"initContainers: [{restartPolicy: always}]", "initContainers[0].restartPolicy", `"always"`},
		{"resources: {requests: {a.io/gpu: 1}}", "resources.requests[a.io/gpu]", "level of the pod"},
		{"resources: {requests: {cpu: 1}, limits: {cpu: -1}}", "resources.limits[cpu]", "negative"},
		{"resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "resources.requests[cpu]", "above the limit"},
		{"resources: {requests: {cpu: 1}}, " + container, "resources.requests[cpu]", "total of 2"},
		{"resources: {limits: {cpu: 3}}, " + container, "containers[0].resources.limits[cpu]", "pod's limit of 3"},
		{"resources: {claims: [{name: a}]}", "resources.claims", "containers"},
		{"resources: {}, os: {name: windows}", "resources", "Windows"},
	})
}

func TestRefusedHostPorts(t *testing.T) {
	refuse(t, "spec: {%}", "spec.", []refusal{
		{"containers: [{ports: [{hostPort: 65536}]}]", "containers[0].ports[0].hostPort", "65536"},
		{"containers: [{ports: [{hostPort: 80, protocol: tcp}]}]", "containers[0].ports[0].protocol", `"tcp"`},
		{"containers: [{ports: [{hostPort: 80}]}, {ports: [{hostPort: 80, protocol: TCP}]}]", "containers[1].ports[0].hostPort", "twice"},
		{"initContainers: [{ports: [{hostPort: 80}, {hostPort: 80}]}]", "initContainers[0].ports[1].hostPort", "twice"},
		{"hostNetwork: true, containers: [{ports: [{hostPort: 80, containerPort: 81}]}]", "containers[0].ports[0].hostPort", "containerPort"},
	})
}

func TestRefusedNodes(t *testing.T) {
	for _, c := range []refusal{
		{"metadata: {labels: {a: b c}}", "metadata.labels[a]", `"b c"`},
		{"spec: {taints: [{key: a, effect: PreferNoschedule}]}", "spec.taints[0].effect", `"PreferNoschedule"`},
		{"spec: {taints: [{effect: NoSchedule}]}", "spec.taints[0].key", `""`},
		{"spec: {taints: [{key: a, value: '-5', effect: NoSchedule}]}", "spec.taints[0].value", `"-5"`},
		{"spec: {taints: [{key: a, effect: NoExecute}, {key: a, value: b, effect: NoExecute}]}", "spec.taints[1]", "a:NoExecute"},
		{"status: {capacity: {cpu: -1}}", "status.capacity[cpu]", `"-1"`},
		{"status: {allocatable: {pods: 1.5}}", "status.allocatable[pods]", "whole number"},
	} {
		node, err := admit.Node(parse[corev1.Node](t, c.given))
		assert.Nil(t, node)
		assertFault(t, err, c.path, c)
	}
}
